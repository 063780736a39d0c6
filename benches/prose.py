"""Seeded files to store. Their text is invented, and packs about as tightly as English does."""

import itertools
import json
import random
from pathlib import Path


class Prose:
    """Words and phrases recur by Zipf's law."""

    def __init__(self, seed: int) -> None:
        self.chance = chance = random.Random(seed)
        self.ranks = list(itertools.accumulate(1 / rank for rank in range(1, 200_001)))
        letters = "etaoinshrdlcumwfgypbvk"
        words = ["".join(chance.choices(letters, range(44, 0, -2), k=chance.randint(2, 9))) for _ in range(30_000)]
        common = self.ranks[: len(words)]
        self.phrases = [" ".join(chance.choices(words, cum_weights=common, k=chance.randint(1, 4))) for _ in self.ranks]

    def sentence(self, fewest: int, most: int) -> str:
        phrases = self.chance.choices(self.phrases, cum_weights=self.ranks, k=self.chance.randint(fewest, most))
        return " ".join(phrases).capitalize() + "."

    def answer(self, number: int) -> str:
        return json.dumps({"id": f"item-{number:07d}", "response": self.sentence(15, 90)}) + "\n"

    def recording(self, folder: Path, size: int) -> None:
        """One file of about so many bytes."""
        folder.mkdir(parents=True)
        with (folder / "responses.jsonl").open("w") as file:
            for number in itertools.count():
                size -= file.write(self.answer(number))
                if size <= 0:
                    return

    def tree(self, folder: Path, files: int) -> None:
        """Small files, as of a harness with its dependencies."""
        for number in range(files):
            path = folder / f"pkg{number // 500:03d}/mod{number // 25 % 20:02d}/file{number:06d}.py"
            path.parent.mkdir(parents=True, exist_ok=True)
            lines = min(2000, int(self.chance.lognormvariate(3.6, 1.2)) + 1)
            path.write_text("".join(f"    {self.sentence(1, 6)}\n" for _ in range(lines)))

    def series(self, folder: Path, items: int) -> None:
        """A year of weekly recordings. Each week a tenth of the answers change."""
        asked = "".join(json.dumps({"id": f"item-{n:07d}", "prompt": self.sentence(4, 14)}) + "\n" for n in range(items))
        answers = [self.answer(number) for number in range(items)]
        for week in range(1, 53):
            (own := folder / f"week-{week:02d}").mkdir(parents=True)
            (own / "items.jsonl").write_text(asked)
            (own / "responses.jsonl").write_text("".join(answers))
            for number in self.chance.sample(range(items), items // 10):
                answers[number] = self.answer(number)

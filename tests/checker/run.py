"""A run as a pack holds it."""

from dataclasses import dataclass
from typing import Any

from log import Log
from pack import Pack, Tree


@dataclass
class Run:
    pack: Pack
    log: Log
    address: bytes
    index: int  # Of its first entry.
    body: Any
    trees: dict[str, Tree]  # By kind.

    def file(self, kind: str, path: str) -> bytes:
        return self.pack.file(self.trees[kind], path)

    @property
    def recipe(self) -> dict[str, Any]:
        """The recipe of a built-in or a command harness, and nothing for any other."""
        recipe = self.trees["harness"].body["recipe"]
        return recipe if isinstance(recipe, dict) else {}

    @property
    def rules(self) -> int | None:
        return int(self.recipe["builtin"]["rules"]) if "builtin" in self.recipe else None

    @property
    def seed(self) -> int:
        """The seed that the built-in grader uses."""
        return 1 if self.body["seed"] is None else int(self.body["seed"])

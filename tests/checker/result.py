"""What a check can come to. A check fails only on proof, and one that cannot be made is never a pass."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

EXIT_CODES = {"ok": 0, "partial": 5, "inconclusive": 3, "failed": 1}  # From the best to the worst.


class Failed(Exception):
    """Something is provably false."""


class Unchecked(Exception):
    """Something is missing, or is not understood."""


def need(condition: object, reason: str) -> None:
    if not condition:
        raise Failed(reason)


def expect(condition: object, reason: str) -> None:
    if not condition:
        raise Unchecked(reason)


@dataclass
class Result:
    subject: str
    problems: list[tuple[str, str]] = field(default_factory=list)
    findings: list[str] = field(default_factory=list)

    @property
    def status(self) -> str:
        return max((status for status, _ in self.problems), key=list(EXIT_CODES).index, default="ok")

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Note what stops a check and go on, so that a missing file cannot hide a false one."""
        try:
            yield
        except Failed as error:
            self.problems.append(("failed", str(error)))
        except Unchecked as error:
            self.problems.append(("inconclusive", str(error)))
        except Exception as error:  # noqa: BLE001 - whatever cannot be read does not pass
            self.problems.append(("inconclusive", f"cannot be read: {type(error).__name__}: {error}"))

    @contextmanager
    def noting(self, what: str) -> Iterator[None]:
        """Make a finding of what is wrong with something that the status does not rest on."""
        aside = Result(what)
        with aside.checking():
            yield
        self.findings += [f"{what} does not count: {reason}" for _, reason in aside.problems]

    def __str__(self) -> str:
        notes = [f"{status}: {reason}" for status, reason in self.problems] + [f"finding: {f}" for f in self.findings]
        printable = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in note) for note in notes)
        return "\n  ".join([f"{self.status} {self.subject}", *printable])

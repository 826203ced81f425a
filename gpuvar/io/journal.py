"""What a run has to tell the user about its input."""

import errno
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Journal:
    def __init__(self) -> None:
        self.failures: list[str] = []
        self.dropped: Counter[str] = Counter()
        self._notices: dict[str, tuple[str, set[str]]] = {}
        self._file = ""
        self.stars: Counter[str] = Counter()
        """How many stars each notice about the whole run concerns, by its wording."""

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Notices inside the block are about this file, and an error is its failure alone."""
        outer, self._file = self._file, name
        try:
            yield
        except Exception as error:  # Damaged bytes make the libraries raise almost any type.
            if getattr(error, "errno", None) in NO_ROOM:  # A full disk is not this file's fault.
                raise
            self.failures.append(f"{name}: {one_line(error)}")
        finally:
            self._file = outer

    def note(self, message: str, topic: str = "") -> None:
        """Each topic (by default, each message) is reported once, however many files raise it."""
        first = f"{self._file}: {message}" if self._file else message
        self._notices.setdefault(topic or message, (first, set()))[1].add(self._file)

    @property
    def notices(self) -> list[str]:
        return [
            message + (f" (likewise in {len(files) - 1:,} more)" if len(files) > 1 else "")
            for message, files in self._notices.values()
        ] + [wording.format(count) for wording, count in self.stars.items() if count]

    def to_json(self) -> dict[str, Any]:
        notices = {topic: [text, sorted(files)] for topic, (text, files) in self._notices.items()}
        entries = {"failures": self.failures, "dropped": +self.dropped, "stars": +self.stars}
        return {name: value for name, value in (entries | {"notices": notices}).items() if value}

    def merge(self, other: "Journal") -> None:
        """Adds the journal of a step, which kept its own so that threads need share none."""
        if other.failures or other.dropped or other.stars or other._notices:
            self.absorb(other.to_json())

    def absorb(self, other: Mapping[str, Any]) -> None:
        """Adds what `to_json` gave for another share of the same run."""
        self.failures += [line for line in other.get("failures", ()) if line not in self.failures]
        self.dropped.update(other.get("dropped", {}))
        self.stars.update(other.get("stars", {}))
        for topic, (text, files) in other.get("notices", {}).items():
            self._notices.setdefault(topic, (text, set()))[1].update(files)


def attempt(name: str, work: Callable[[Journal], T]) -> tuple[T | None, Journal]:
    """The result of some work on a file, or None if it failed, and what there is to tell of it."""
    journal = Journal()
    with journal.reading(name):
        return work(journal), journal
    return None, journal


def one_line(error: Exception) -> str:
    if isinstance(error, EOFError) or type(error).__name__ == "ReadError":  # That of tarfile.
        return "the file is truncated"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return "".join(c if c.isprintable() else " " for c in text.strip().splitlines()[0])[:400]

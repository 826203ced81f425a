"""What a run has to tell the user about its input."""

import tarfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager


class Journal:
    def __init__(self) -> None:
        self.failures: list[str] = []
        self.dropped: Counter[str] = Counter()
        self._notices: dict[str, tuple[str, set[str]]] = {}
        self._file = ""

    @contextmanager
    def reading(self, name: str) -> Iterator[None]:
        """Notices inside the block are about this file, and an error is its failure alone."""
        outer, self._file = self._file, name
        try:
            yield
        except Exception as error:  # Damaged bytes make the libraries raise almost any type.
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
        ]


def one_line(error: Exception) -> str:
    if isinstance(error, EOFError | tarfile.ReadError):
        return "the file is truncated"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return "".join(c if c.isprintable() else " " for c in text.strip().splitlines()[0])[:400]

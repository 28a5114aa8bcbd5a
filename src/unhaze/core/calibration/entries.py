"""The named values of a calibration file, and the numbers in them."""

from collections.abc import Iterable
from typing import Any

from unhaze.core.errors import InputError

# No matrix of a calibration is longer.
MOST_NUMBERS = 20


class Entries(dict[str, Any]):
    """A name that was given two different values is an error, but only if it is read."""

    def __init__(self, pairs: Iterable[tuple[str, Any]] = ()) -> None:
        self._disputed: set[str] = set()
        for key, value in pairs:
            if key in self and super().__getitem__(key) != value:
                self._disputed.add(key)
            self[key] = value

    def __getitem__(self, key: str) -> Any:
        if key in self._disputed:
            raise InputError(f"gives {key} twice, with different values")
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    @classmethod
    def joined(cls, files: list["Entries"]) -> "Entries":
        entries = cls(pair for file in files for pair in file.items())
        entries._disputed.update(*(file._disputed for file in files))
        return entries

    def first_of(self, *keys: str) -> str:
        """The one of several spellings that the file uses, or else the first."""
        return next((key for key in keys if key in self), keys[0])

    def section(self, key: str) -> "Entries":
        if not isinstance(self[key], Entries):
            raise InputError(f"{key} must hold named values")
        return self[key]

    def numbers(self, key: str, count: int | None = None) -> tuple[float, ...]:
        """Of a number, a list, a list of rows, or a matrix with its `data`."""
        value = self[key]["data"] if isinstance(self[key], dict) else self[key]
        words = [word for row in _as_list(value) for word in _as_list(row)]
        if count is not None and len(words) != count:
            raise InputError(f"{key} has {len(words)} numbers, not {count}")
        if not all(type(word) in (str, int, float) for word in words):
            raise InputError(f"{key} must hold numbers")
        try:
            return tuple(map(float, words))
        except ValueError as error:
            raise InputError(f"{key} must hold numbers: {error}") from error

    def number(self, key: str) -> float:
        return self.numbers(key, 1)[0]

    def pair(self, key: str) -> tuple[float, float]:
        first, second = self.numbers(key, 2)
        return first, second


def _as_list(value: object) -> list[Any]:
    return value[:MOST_NUMBERS] if isinstance(value, list) else [value]

"""The errors that unhaze raises on purpose. Each message is one line that names its cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class UnhazeError(Exception):
    """Base of every error that the user can put right."""


class InputError(UnhazeError, ValueError):
    """An array, file or option that cannot be used as given."""


class OutputError(UnhazeError):
    """A result that cannot be written where, or as, it was asked for."""


def missing_extra(user: str, module: str | None, extra: str) -> UnhazeError:
    return UnhazeError(
        f'{user} needs {module}; in the unhaze folder, run: pip install ".[{extra}]"'
    )


@contextmanager
def prefix_errors(name: str) -> Iterator[None]:
    """Put a file's name before any InputError, for code that sees only its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error

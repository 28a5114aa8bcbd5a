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
def prefix_errors(*names: str) -> Iterator[None]:
    """Put the first name before an InputError that begins with none: arrays have no file name."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(names):
            raise
        raise InputError(f"{names[0]}: {error}") from error

"""The errors that unhaze raises on purpose. Each message is one line that names its cause."""


class UnhazeError(Exception):
    """Base of every error that the user can put right."""


class InputError(UnhazeError, ValueError):
    """An array, file or option that cannot be used as given."""


class OutputError(UnhazeError):
    """A result that cannot be written where, or as, it was asked for."""

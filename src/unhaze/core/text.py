"""Showing text that came from users."""


def printable(text: str) -> str:
    """One line, with control characters and undecodable bytes spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

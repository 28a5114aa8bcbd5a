"""Text that came from users: reading the files that they edit by hand, and showing it."""

import json
import re
import unicodedata
from pathlib import Path

_MOST_SETTINGS_BYTES = 100_000
_COMMENT = re.compile(r"#.*|(?<!\S)//.*|/\*[^*]*\*/")


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        return json.detect_encoding(file.read(4))


def read_settings(path: Path) -> str:
    """The start of a small file, without its comments."""
    with path.open("rb") as file:
        content = file.read(_MOST_SETTINGS_BYTES)
    text = unicodedata.normalize("NFKC", content.decode(json.detect_encoding(content), "replace"))
    return _COMMENT.sub("", "\n".join(text.splitlines()))


def printable(text: str) -> str:
    """One line, with control characters and undecodable bytes spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

"""Text files that people edit by hand."""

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

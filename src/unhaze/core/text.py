"""Text that came from users: reading the files that they edit by hand, and showing it."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from unhaze.core.errors import InputError

# An OpenCV calibration may hold whole rectification maps.
_MOST_SETTINGS_MEGABYTES = 200
# Quoted text is matched so that it is kept. A line of base64 may begin with two slashes.
_QUOTED_OR_COMMENT = re.compile(
    r"""("[^"\n]*"|'[^'\n]*')|#.*|(?<!\S)//(?![\w+/]{30}).*|/\*[^*]*\*/"""
)
EYE_WORD = re.compile(r"left|right|(?<![a-z0-9])[lr](?![a-z0-9])", re.IGNORECASE)


def encoding_of(path: Path) -> str:
    with path.open("rb") as file:
        return json.detect_encoding(file.read(4))


def read_settings(path: Path) -> str:
    """The whole file, without its comments."""
    if path.stat().st_size > (most := _MOST_SETTINGS_MEGABYTES * 10**6):
        raise InputError(f"is over {_MOST_SETTINGS_MEGABYTES} MB, too large for a file of settings")
    with path.open("rb") as file:
        content = file.read(most)
    text = content.decode(json.detect_encoding(content), "replace").rstrip("\0\x1a")
    if "\0" in text:
        raise InputError("is not a text file")
    lines = unicodedata.normalize("NFKC", text).splitlines()
    return _QUOTED_OR_COMMENT.sub(r"\1", "\n".join(lines))


def parse_json(text: str, mapping: Callable[[list[tuple[str, Any]]], Any] | None = None) -> Any:
    """`mapping` builds each object from its pairs. The default refuses a name that comes twice."""
    try:
        return json.loads(text, object_pairs_hook=mapping or _without_repeats)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON at line {error.lineno}: {error.msg}"
        raise InputError(cause if text.strip() else "is empty") from error


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    values = dict(pairs)
    if len(values) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"gives {key!r} twice")
    return values


def eye_in(text: str) -> str | None:
    """ "l" or "r", if the last word for an eye in `text` says so."""
    words = EYE_WORD.findall(text)
    return words[-1][0].lower() if words else None


def printable(text: str) -> str:
    """One line, with control characters and undecodable bytes spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)

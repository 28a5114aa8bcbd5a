"""JSON Lines files, each line of which states its format's version."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from unhaze.core.errors import InputError
from unhaze.core.text import encoding_of
from unhaze.io.atomic import atomic_write

Item = TypeVar("Item")
# What a parser raises when a record lacks a field, or has one of the wrong type.
MALFORMED = ValueError, TypeError, LookupError, AttributeError, RecursionError


def read_records(
    path: Path, version: int, kind: str, parse: Callable[[dict[str, Any]], Item]
) -> list[Item]:
    items = []
    with path.open(encoding=encoding_of(path), errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip() and not line.lstrip().startswith(("#", "//")):
                    record = json.loads(line)
                    if (found := record.pop("version")) != version:
                        raise InputError(f"version is {found!r}, and this unhaze reads {version}")
                    items.append(parse(record))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from error
            except MALFORMED as error:
                raise InputError(f"{path}, line {number}: is not a whole {kind}") from error
    return items


def write_records(path: Path, version: int, records: Iterable[dict[str, Any]]) -> None:
    with atomic_write(path) as temporary, temporary.open("w", newline="\n") as file:
        file.writelines(json.dumps({"version": version, **record}) + "\n" for record in records)

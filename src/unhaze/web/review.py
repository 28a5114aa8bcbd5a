"""What the review page asks of its server."""

import re
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from unhaze.core.errors import InputError
from unhaze.datasets.films import candidates
from unhaze.web.server import LocalServer, Reply

_PREVIEW = re.compile(rf"/preview/(\w+/\d+)/({'|'.join(candidates.PREVIEWS)})")


def review_server(folder: Path, port: int) -> LocalServer:
    # A damaged file should stop the command, not just the page.
    candidates.read_candidates(folder)
    candidates.read_decisions(folder)
    lock = threading.Lock()

    def routes(path: str, body: Any) -> Reply | None:
        if path == "/decision":
            with lock:
                return _decide(folder, body)
        if path == "/frames":
            decisions = candidates.read_decisions(folder)
            frames = candidates.read_candidates(folder)
            return Reply.of_json([asdict(f) | {"decision": decisions.get(f.id)} for f in frames])
        if found := _PREVIEW.fullmatch(path):
            file = candidates.preview_path(folder, *found.groups()).resolve()
            if file.is_relative_to(folder.resolve()) and file.is_file():
                return Reply.of_file(file)
        return None

    return LocalServer("review.html", routes, port)


def _decide(folder: Path, body: Any) -> Reply:
    """The file is read afresh each time, so that a second window loses nothing of the first."""
    match body:
        case {"id": str(frame_id), "keep": True | False | None as keep}:
            candidates.check_id(frame_id)
            decisions = candidates.read_decisions(folder) | {frame_id: keep}
            decided = {name: value for name, value in decisions.items() if value is not None}
            candidates.write_decisions(folder, decided)
            return Reply.of_json(body)
    raise InputError("a decision is an id, and whether to keep it")

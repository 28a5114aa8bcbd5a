"""What the viewing page asks of its server."""

import re
import threading
from dataclasses import replace
from typing import Any

from unhaze.batch.jobs import Job, claim_of
from unhaze.batch.stills import Still
from unhaze.core.errors import InputError
from unhaze.core.images import to_rgb8
from unhaze.geometry.scaling import preview_jpeg
from unhaze.methods.loading import choose
from unhaze.methods.table import METHODS
from unhaze.options import Options
from unhaze.web.server import LocalServer, Reply

_PICTURE = re.compile(r"/picture/(hazy|clear|transmission)/([01])(\?\d+)?")
_SIDE_PX, _QUALITY = 2000, 95


class Viewer:
    def __init__(self, job: Job, options: Options, layout: str | None) -> None:
        self._job, self._options, self._lock = job, options, threading.Lock()
        self._claim = claim_of(job)
        self._still = Still([view.source for view in job], layout, options.bits)
        self._results = self._still.dehaze(options)
        # The page chooses among these by name, so that it can never name a file or a module.
        usable = [] if options.rig else list(filter(_is_at_hand, METHODS))
        self._methods = list(dict.fromkeys([options.method, *usable]))

    def server(self, port: int) -> LocalServer:
        return LocalServer("view.html", self._route, port)

    def _route(self, path: str, body: Any) -> Reply | None:
        if found := _PICTURE.fullmatch(path):
            return self._picture(found[1], int(found[2]))
        if path == "/state":
            return self._state()
        if path not in ("/dehaze", "/save"):
            return None
        with self._lock:
            self._dehaze(body)
            if path == "/dehaze":
                return self._state()
            self._claim.check()
            with self._claim.logging():
                notices = self._still.write(self._job, self._results)
        saved = [str(view.target) for view in self._job]
        return Reply.of_json({"saved": saved, "notices": notices})

    def _dehaze(self, body: Any) -> None:
        match body:
            case {"method": method, "strength": strength} if method in self._methods:
                options = replace(self._options, method=method, strength=strength)
                if options != self._options:
                    self._results, self._options = self._still.dehaze(options), options
            case _:
                raise InputError("give one of the page's methods, and a strength")

    def _state(self) -> Reply:
        first = self._results[0]
        return Reply.of_json(
            {
                "name": self._still.source.name,
                "eyes": len(self._results),
                "methods": self._methods,
                "method": self._options.method,
                "strength": self._options.strength,
                "has_transmission": first.airlight is not None,
                "visibility_m": first.visibility_m,
                "notices": [*first.notices, *["No haze was found."] * (not first.found_haze)],
            }
        )

    def _picture(self, kind: str, eye: int) -> Reply | None:
        if eye >= len(self._results):
            return None
        if kind == "transmission":
            image = self._results[eye].transmission
        else:
            image = self._results[eye].image if kind == "clear" else self._still.views[eye]
            image = self._still.encodings[eye].to_plain(image)
        if image is None:
            return None
        return Reply(preview_jpeg(to_rgb8(image), _SIDE_PX, _QUALITY), "image/jpeg")


def _is_at_hand(name: str) -> bool:
    try:
        return METHODS[choose(name).name].changes_pixels
    except InputError:
        return False

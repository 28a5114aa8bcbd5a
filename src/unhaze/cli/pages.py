"""What the commands that serve a page share."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from unhaze.cli.console import say

if TYPE_CHECKING:
    from unhaze.web.server import LocalServer

Port = Annotated[int, Option(min=0, max=65535, help="0 takes any that is free.")]
Browser = Annotated[bool, Option(help="Open the page.")]


def serve(server: LocalServer, browser: bool) -> None:
    with server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        say("press Ctrl-C when you are done")
        # A text browser, which is all that a remote shell has, would block the server.
        if browser and (
            sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
        ):
            typer.launch(server.url)
        server.serve_forever()

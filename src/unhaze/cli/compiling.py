"""Telling the user why a first run pauses."""

from functools import cache

from unhaze.cli.console import say

NOTICE = "compiling for this machine, which takes some seconds; later runs skip this"


@cache
def announce_compiling() -> None:
    from numba.core import event

    class Listener(event.Listener):
        has_spoken = False

        def on_start(self, _: event.Event) -> None:
            if not self.has_spoken:
                self.has_spoken = True
                say(NOTICE)

        def on_end(self, _: event.Event) -> None:
            pass

    event.register("numba:compile", Listener())

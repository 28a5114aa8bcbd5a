"""`unhaze methods`."""

import textwrap

from unhaze.methods.table import METHODS


def methods() -> None:
    """List the methods, with their papers and weights."""
    for name, entry in METHODS.items():
        print(name)
        lines = [
            entry.summary,
            f"Paper: {entry.paper}",
            f"Views: {entry.views}",
            f"Weights: {entry.weights}",
            f"Trained on: {entry.trained_on}" if entry.trained_on else "",
            f"Checked: {entry.checked}" if entry.checked else "",
        ]
        for line in filter(None, lines):
            print(
                textwrap.fill(
                    line,
                    80,
                    initial_indent="  ",
                    subsequent_indent="    ",
                    break_on_hyphens=False,
                    break_long_words=False,
                )
            )

"""`unhaze methods`."""

import textwrap

from unhaze.methods.table import METHODS


def methods() -> None:
    """List the methods, with their papers and weights."""
    wrapper = textwrap.TextWrapper(80, initial_indent="  ", subsequent_indent="    ")
    wrapper.break_on_hyphens = wrapper.break_long_words = False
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
            print(wrapper.fill(line))

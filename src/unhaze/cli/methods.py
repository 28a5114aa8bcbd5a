"""`unhaze methods`."""

import textwrap

from unhaze.methods.table import METHODS


def methods() -> None:
    """List the methods, and what each was trained on."""
    for name, entry in METHODS.items():
        print(name)
        for line in (
            entry.summary,
            f"Views: {entry.views}",
            f"Trained on: {entry.trained_on}",
            f"Weights: {entry.weights_licence}",
        ):
            print(textwrap.fill(line, 80, initial_indent="  ", subsequent_indent="    "))

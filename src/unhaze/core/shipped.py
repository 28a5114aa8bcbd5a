"""Where the weights that come with the package lie."""

from pathlib import Path

# The version of the inputs and outputs of exported models.
MODEL_VERSION = "1"


def shipped_file(network: str, suffix: str) -> Path:
    return Path(__file__).parent.parent / "weights" / f"{network}{suffix}"

"""How much memory a job will need, judged from its files' headers."""

from collections.abc import Iterable
from pathlib import Path

import pyvips

# A method's limit on pixels is the size at which it needs about this much.
_BYTES_AT_THE_LIMIT = 4e9
_BYTES_A_SAMPLE = {"uchar": 1, "ushort": 2, "double": 8}


def memory_of(paths: Iterable[Path], most_pixels: float) -> float:
    """In bytes, for work that takes pictures of up to `most_pixels`."""
    return sum(_memory_of_file(path, most_pixels) for path in paths)


def _memory_of_file(path: Path, most_pixels: float) -> float:
    try:
        with path.open("rb", buffering=0) as file:
            source = pyvips.Source.new_from_descriptor(file.fileno())
            header = pyvips.Image.new_from_source(source, "", access="sequential")
    except (OSError, pyvips.Error):
        # The job itself will say what is wrong with the file.
        return 0
    pixels = header.width * header.height
    input_and_result = 2 * pixels * header.bands * _BYTES_A_SAMPLE.get(header.format, 4)
    return max(input_and_result, _BYTES_AT_THE_LIMIT * pixels / most_pixels)

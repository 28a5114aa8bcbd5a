"""Decoding a TIFF as it is stored: with its mask, and with its alpha not yet divided out."""

import tempfile
from contextlib import ExitStack
from typing import Any, BinaryIO

import pyvips

from unhaze.core.errors import InputError
from unhaze.io.metadata import tiff
from unhaze.io.metadata.tiff_tags import SHORT, Tags, numbers, tag, write_directories

# None, CCITT's three, LZW, JPEG, two of Deflate, and PackBits.
_COMPRESSIONS_READ = 1, 2, 3, 4, 5, 7, 8, 32946, 32773
_COMPRESSION_NAMES = {
    6: "old JPEG",
    34712: "JPEG 2000",
    34887: "LERC",
    34925: "LZMA",
    50000: "ZSTD",
    50001: "WebP",
    50002: "JPEG XL",
    52546: "JPEG XL",
}
_OTHER_COLOURS = {
    5: "CMYK",
    **dict.fromkeys((8, 9, 10), "Lab"),
    **dict.fromkeys((32803, 34892), "raw"),
    **dict.fromkeys((32844, 32845), "LogLuv"),
}
_PLANES, _APART, _TILE_PLACES = 284, 2, 324
# Tags that list one plane's values after another's: bits, where strips and tiles lie and how long
# they are, the range of values, and their format.
_BY_PLANE = tiff.BITS, 273, 279, _TILE_PLACES, 325, 280, 281, 339, 340, 341
# Each takes an open file.
_MOST_PLANES = 32


def check_directories(directories: list[dict[str, Any]]) -> None:
    if (pages := 1 + sum(tiff.kind_of(other) == 0 for other in directories[1:])) > 1:
        raise InputError(f"holds {pages} pages or frames; save each as a file")
    if name := _OTHER_COLOURS.get(numbers(directories[0]["tags"], tiff.PHOTOMETRIC, 1)[0]):
        raise InputError(f"is {name}; convert it to RGB")


def unread_feature(tags: Tags) -> str | None:
    """Why libvips may have failed on a TIFF that is sound."""
    compression = numbers(tags, tiff.COMPRESSION, 1)[0]
    if compression not in _COMPRESSIONS_READ:
        name = _COMPRESSION_NAMES.get(compression, f"type {compression}")
        return f"has {name} compression, which is not read; save it with Deflate or LZW"
    bits = numbers(tags, tiff.BITS, 1)[0]
    if bits not in (8, 16, 32, 64) and (bits not in (1, 2, 4) or numbers(tags, tiff.SAMPLES) > [1]):
        return f"packs {bits} bits a sample, which is not read; save it with 16"
    return None


def load(
    file: BinaryIO, directories: list[dict[str, Any]], fail_on: str, stack: ExitStack
) -> tuple[pyvips.Image, bool]:
    """The picture, and whether a mask is its last band. It can be read until `stack` closes."""

    def opened(source: BinaryIO) -> pyvips.Image:
        source.seek(0)
        # Without `unlimited`, a large tag or strip is refused. The caller limits the pixels.
        return pyvips.Image.tiffload_source(
            pyvips.Source.new_from_descriptor(source.fileno()),
            access="sequential",
            fail_on=fail_on,
            unlimited=True,
        )

    def retagged(directory: dict[str, Any], changes: Tags) -> pyvips.Image:
        copy = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        tags = {key: found for key, found in directory["tags"].items() if "ifds" not in found}
        kept = {key: found for key, found in (tags | changes).items() if found.get("data")}
        write_directories([directory | {"tags": kept}], copy)
        copy.flush()
        return opened(copy)

    first, kinds = directories[0], numbers(directories[0]["tags"], tiff.EXTRA_SAMPLES)
    if planes := _planes_as_grey(first):
        image, *others = (retagged(first, plane) for plane in planes)
        image = image.bandjoin(others)
    elif tiff.PREMULTIPLIED in kinds:
        # libvips would divide by alpha and round down.
        image = retagged(first, {tiff.EXTRA_SAMPLES: tag(SHORT, [tiff.ALPHA] * len(kinds))})
    else:
        image = opened(file)
    masks = [other for other in directories[1:] if tiff.kind_of(other) == tiff.MASK]
    if not masks:
        return image, False
    # libvips reads a mask only as grey.
    mask = retagged(masks[0], {tiff.PHOTOMETRIC: tag(SHORT, [tiff.GREY])})[0]
    if (mask.width, mask.height) != (image.width, image.height):
        raise InputError("has a mask of another size than its picture")
    return image.bandjoin((mask != 0).cast(image.format)), True


def _planes_as_grey(directory: dict[str, Any]) -> list[Tags]:
    """For each band that is stored apart, the tags that make it a picture of its own.

    libvips refuses such bands in tiles, and scrambles their rows unless they are tagged as RGB.
    """
    tags = directory["tags"]
    count, photometric = numbers(tags, tiff.SAMPLES, 1)[0], numbers(tags, tiff.PHOTOMETRIC)
    if count == 1 or numbers(tags, _PLANES) != [_APART] or photometric > [tiff.RGB]:
        return []
    if photometric == [tiff.RGB] and not any(map(tags.get, (_TILE_PLACES, tiff.EXTRA_SAMPLES))):
        return []
    if count > _MOST_PLANES:
        raise InputError(f"has {count} bands; keep at most {_MOST_PLANES}")
    grey = {
        tiff.SAMPLES: tag(SHORT, [1]),
        tiff.PHOTOMETRIC: tag(SHORT, min(photometric, [tiff.GREY])),
        tiff.EXTRA_SAMPLES: tag(SHORT, []),
        _PLANES: tag(SHORT, [1]),
    }

    def share(number: int, plane: int) -> dict[str, Any]:
        values = numbers(tags, number)
        size = max(len(values) // count, 1)
        return tag(tags[number]["datatype"], values[plane * size :][:size] or values[:1])

    return [
        grey | {number: share(number, plane) for number in _BY_PLANE if number in tags}
        for plane in range(count)
    ]

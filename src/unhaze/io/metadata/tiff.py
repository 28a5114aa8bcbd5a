"""What a TIFF's tags say of its pixels, and the tags that a result keeps."""

import re
from contextlib import suppress
from typing import Any, BinaryIO

from unhaze.core.encoding import Bands, Encoding
from unhaze.core.errors import InputError
from unhaze.io.metadata import photoshop, tiff_tags
from unhaze.io.metadata.record import Metadata
from unhaze.io.metadata.tiff_tags import ASCII, BYTE, SHORT, UNDEFINED, Tags, numbers, tag, text

SIGNATURES = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
SUBFILE_TYPE, BITS, COMPRESSION, PHOTOMETRIC, ORIENTATION = 254, 258, 259, 262, 274
SAMPLES, EXTRA_SAMPLES = 277, 338
REDUCED, MASK = 1, 4  # bits of SUBFILE_TYPE
GREY, RGB = 1, 2  # values of PHOTOMETRIC
PREMULTIPLIED, ALPHA = 1, 2  # values of EXTRA_SAMPLES
_MOST_VALUE, _TILE_WIDTH, _SUB_DIRECTORIES = 281, 322, 330
_XMP, _IPTC, _PHOTOSHOP, _LAYERS = 700, 33723, 34377, 37724
_GDAL_METADATA, _NO_DATA = 42112, 42113
# Pixel scale, tie points, transformation, the three of the key directory, and RPC coefficients.
_GEO = 33550, 33922, 34264, 34735, 34736, 34737, 50844
# These describe the old coding or the old pixels' statistics, or are written from `Metadata`.
_REMADE = {
    *(*range(254, 267), 273, 274, *range(277, 285), *range(288, 294), 296, 297, 317),
    *(*range(320, 326), *range(330, 342), 347, *range(512, 533), 34675, 50674),
    *(_XMP, _IPTC, _PHOTOSHOP, _LAYERS),
}
_STATISTICS = re.compile(r'\s*<Item name="STATISTICS_[^>]*>[^<]*</Item>')
_BAND_COLOUR = re.compile(r'<Item name="COLORINTERP" sample="(\d+)"[^>]*>(\w+)<')
# tifftools takes 32 times the size of a tag of bytes to write it, unless its type is UNDEFINED.
_MOST_BYTE_TAG = 1_000_000


def kind_of(directory: dict[str, Any]) -> int:
    """0 for a page. Otherwise REDUCED, MASK or both."""
    return numbers(directory["tags"], SUBFILE_TYPE, 0)[0] & (REDUCED | MASK)


def read(directories: list[dict[str, Any]], bands: int) -> tuple[Metadata, Encoding]:
    """`bands` is how many were decoded, which for a palette is more than are stored."""
    first, tags = directories[0], directories[0]["tags"]
    metadata = Metadata(xmp=tiff_tags.raw(first, _XMP), iptc=tiff_tags.raw(first, _IPTC))
    photoshop.read_into(metadata, tiff_tags.raw(first, _PHOTOSHOP))
    descriptive = {number: tags[number] for number in tiff_tags.DESCRIPTIVE if number in tags}
    if descriptive := tiff_tags.movable(descriptive, metadata.left_out):
        metadata.exif = tiff_tags.to_exif(descriptive)

    is_placed = any(number in tags for number in _GEO)
    if is_placed and numbers(tags, ORIENTATION, 1) != [1]:
        raise InputError("has both a position on a map and an orientation tag; remove the latter")
    metadata.left_out += ["layers"] if _LAYERS in tags else []
    # A pyramid is in tiles, and a thumbnail is not.
    if _SUB_DIRECTORIES in tags or any(
        kind_of(other) == REDUCED and (is_placed or _TILE_WIDTH in other["tags"])
        for other in directories[1:]
    ):
        metadata.left_out.append("overviews")

    own = {
        number: found
        for number, found in tags.items()
        if number not in (*_REMADE, *tiff_tags.DESCRIPTIVE)
    }
    if _GDAL_METADATA in own:
        own[_GDAL_METADATA] = tag(ASCII, _STATISTICS.sub("", text(tags, _GDAL_METADATA)))
    is_as_stored = numbers(tags, PHOTOMETRIC, GREY)[0] not in (0, 3)  # not inverted, nor a palette
    if not is_as_stored and own.pop(_NO_DATA, None):
        raise InputError("has a no-data value in a palette or in inverted grey; convert it to RGB")
    for number, found in tiff_tags.movable(own, metadata.left_out).items():
        metadata.keep_native((number, found), _name_of(number))

    roles = _bands(tags, bands)
    # libvips would tag three bands as RGB, and a further one as plain alpha.
    if numbers(tags, PHOTOMETRIC) in ([GREY], [RGB]) and (kinds := numbers(tags, EXTRA_SAMPLES)):
        metadata.keep_native((PHOTOMETRIC, tag(SHORT, numbers(tags, PHOTOMETRIC))))
        metadata.keep_native((EXTRA_SAMPLES, tag(SHORT, kinds)))
    most = numbers(tags, _MOST_VALUE, 0)[0]
    bits = most.bit_length() if most & (most + 1) == 0 else None
    return metadata, Encoding(claimed_bits=bits, bands=roles, no_data=_no_data(tags))


def _name_of(number: int) -> str:
    if number in _GEO:
        return "position on the map"
    return {_NO_DATA: "no-data value", _GDAL_METADATA: "GDAL metadata"}.get(number, f"tag {number}")


def _no_data(tags: Tags) -> float | None:
    with suppress(ValueError):
        return float(text(tags, _NO_DATA))
    return None


def _bands(tags: Tags, count: int) -> Bands | None:
    """None if they are those of a plain picture."""
    kinds = numbers(tags, EXTRA_SAMPLES)[-count:]
    if not kinds and count <= 4:
        return None
    extras = dict(enumerate(kinds, count - len(kinds)))
    alpha = next((band for band, kind in extras.items() if kind in (PREMULTIPLIED, ALPHA)), None)
    others = [band for band in range(count) if band != alpha]
    named = {name: int(band) for band, name in _BAND_COLOUR.findall(text(tags, _GDAL_METADATA))}
    colours = tuple(named.get(name, -1) for name in ("Red", "Green", "Blue"))
    if not set(colours) <= set(others):
        # GDAL marks only 8-bit colour as RGB, and any other three bands as grey and two more.
        if numbers(tags, PHOTOMETRIC, GREY)[0] <= GREY and len(others) > 3:
            raise InputError(
                f"has {len(others)} bands and does not say which are red, green and blue; tag them,"
                " as gdal_translate -colorinterp does"
            )
        colours = tuple(others[: 3 if len(others) >= 3 else 1])
    if not colours:
        raise InputError("has no band of colour")
    bands = Bands(colours, alpha, alpha is not None and extras[alpha] == PREMULTIPLIED)
    is_plain = count <= 4 and bands == Bands.plain(count)
    return None if is_plain else bands


def write(
    plain: BinaryIO, metadata: Metadata, target: BinaryIO, mask: BinaryIO | None = None
) -> list[str]:
    """Copy a TIFF that has no metadata but its profile, and add the rest and a 1-bit `mask`."""
    directories = tiff_tags.read_directories(plain)
    tags, left_out = directories[0]["tags"], list[str]()
    tags.update(metadata.native)
    if metadata.exif:
        described = tiff_tags.from_exif(metadata.exif).items()
        wanted = {number: found for number, found in described if number not in _REMADE}
        tags.update(tiff_tags.movable(wanted, left_out))
    for number, data in ((_XMP, metadata.xmp), (_PHOTOSHOP, metadata.photoshop)):
        if data:
            tags[number] = tag(BYTE if len(data) < _MOST_BYTE_TAG else UNDEFINED, data)
    if metadata.iptc:
        tags[_IPTC] = tag(UNDEFINED, metadata.iptc)
    if mask:
        directories += tiff_tags.read_directories(mask)
        directories[1]["tags"][SUBFILE_TYPE] = tag(tiff_tags.LONG, [MASK])
        directories[1]["tags"][PHOTOMETRIC] = tag(SHORT, [MASK])
    tiff_tags.write_directories(directories, target)
    return left_out

"""What a picture's numbers mean, and the way to and from the plain form that methods take.

A plain picture is grey or RGB, then perhaps straight alpha. Its values are display-encoded, as
sRGB is, and its dtype's largest value is white.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from unhaze.core.curves import light_to_srgb, srgb_to_light
from unhaze.core.images import check_image, colour_channels, white_level, with_channel_axis
from unhaze.core.parallel import in_strips

# The stored values at which a curve is given. Each 8-bit value is among them.
CURVE_POINTS = np.linspace(0, 1, 255 * 16 + 1)
_WHITE_16 = 65535


@dataclass(frozen=True)
class Bands:
    """Any band that is not named here, such as infrared, is left as it is."""

    colours: tuple[int, ...]  # grey, or red, green and blue
    alpha: int | None = None
    is_premultiplied: bool = False
    mask: int | None = None  # 0 where there is no data

    @classmethod
    def plain(cls, count: int) -> "Bands":
        colours = colour_channels(count)
        return cls(tuple(range(colours)), colours if count > colours else None)


@dataclass(frozen=True, eq=False)
class Encoding:
    """The defaults describe a plain picture."""

    bits: int | None = None  # how many of a uint16's bits are used, if that is known
    claimed_bits: int | None = None  # what a tag says of that, which the values may belie
    curve: np.ndarray | None = field(default=None, repr=False)  # the light at CURVE_POINTS
    has_profile: bool = False
    bands: Bands | None = None
    no_data: float | None = None  # the value that all colours have where there is no picture
    wraps: bool = False  # the left and right edges join

    def is_plain(self, image: np.ndarray) -> bool:
        return self.bands is None and self.no_data is None and self._has_plain_values(image.dtype)

    def bands_of(self, image: np.ndarray) -> Bands:
        return self.bands or Bands.plain(with_channel_axis(image).shape[2])

    def white(self, dtype: np.dtype) -> float:
        return 2.0**self.bits - 1 if self.bits and is_16_bit(dtype) else white_level(dtype)

    def check(self, pixels: np.ndarray, name: str) -> None:
        """`check_image` for H x W x C stored pixels. Other bands and holes may hold anything."""
        if self.bands or self.no_data is not None:
            colour = pixels[..., self.bands_of(pixels).colours]
            colour[~self.has_data(pixels)] = 0
            pixels = colour
        check_image(pixels, name)

    def has_data(self, pixels: np.ndarray) -> np.ndarray:
        """H x W bool, of H x W x C stored pixels."""
        bands, known = self.bands_of(pixels), np.ones(pixels.shape[:2], bool)
        if self.no_data is not None:
            colour = pixels[..., bands.colours]
            known = ~(np.isnan(colour).any(2) | (colour == self.no_data).all(2))
        return known if bands.mask is None else known & (pixels[..., bands.mask] != 0)

    def to_plain(self, image: np.ndarray) -> np.ndarray:
        """The picture as a method takes it. Pixels with no data become transparent."""
        if self.is_plain(image):
            return image
        pixels, bands = with_channel_axis(image), self.bands_of(image)
        colours, white = len(bands.colours), self.white(image.dtype)
        has_alpha = any(source is not None for source in (bands.alpha, bands.mask, self.no_data))
        keeps_values = self._keeps_values(image)
        dtype = image.dtype if keeps_values else np.dtype(np.uint16)
        plain = np.empty((*image.shape[:2], colours + has_alpha), dtype)

        def convert(top: int, end: int) -> None:
            part = pixels[top:end]
            known, colour = self.has_data(part), part[..., bands.colours]
            colour[~known] = 0
            if not keeps_values:
                colour = self._plain_levels(colour / (white * self._coverage(part)))
            plain[top:end, :, :colours] = colour
            if has_alpha:
                opacity = known if bands.alpha is None else known * self._opacity(part)
                plain[top:end, :, colours] = _stored(opacity * white_level(dtype), dtype)

        in_strips(convert, *image.shape[:2])
        return plain

    def from_plain(self, changed: np.ndarray, plain: np.ndarray, image: np.ndarray) -> np.ndarray:
        """`image`, with the change that turned `plain`, its plain form, into `changed`.

        Only the change is converted, so what a method leaves alone keeps its exact value, and
        highlights past the plain form's white are not cut off.
        """
        if self.is_plain(image):
            return changed
        result, bands = image.copy(), self.bands_of(image)
        pixels, white = with_channel_axis(result), self.white(image.dtype)
        keeps_values = self._keeps_values(image)

        def convert(top: int, end: int) -> None:
            part = pixels[top:end]
            old = part[..., bands.colours]
            new, before = (each[top:end, :, : len(bands.colours)] for each in (changed, plain))
            if not keeps_values:
                change = self._stored_shares[new] - self._stored_shares[before]
                new = old + change * white * self._coverage(part)
                new = _stored(new if old.dtype.kind == "f" else new.clip(0, white), old.dtype)
            if self.no_data is not None:
                new = np.where(new == self.no_data, _one_step(new, towards=old), new)
            counts = self.has_data(part)
            if bands.is_premultiplied:
                counts &= self._opacity(part) > 0
            part[..., bands.colours] = np.where(counts[..., None], new, old)

        in_strips(convert, *image.shape[:2])
        return result

    def _has_plain_values(self, dtype: np.dtype) -> bool:
        return self.curve is None and self.white(dtype) == white_level(dtype)

    def _keeps_values(self, image: np.ndarray) -> bool:
        return self._has_plain_values(image.dtype) and not self.bands_of(image).is_premultiplied

    def _opacity(self, pixels: np.ndarray) -> np.ndarray:
        alpha = pixels[..., self.bands_of(pixels).alpha]
        return (alpha / np.float32(self.white(pixels.dtype))).clip(0, 1)

    def _coverage(self, pixels: np.ndarray) -> np.ndarray | np.float32:
        """What the stored colour has been multiplied by."""
        if not self.bands_of(pixels).is_premultiplied:
            return np.float32(1)
        return self._opacity(pixels).clip(1e-6)[..., None]

    def _plain_levels(self, shares: np.ndarray) -> np.ndarray:
        levels = _stored(shares.clip(0, 1) * _WHITE_16, np.dtype(np.uint16))
        return levels if self.curve is None else self._srgb_levels[levels]

    @cached_property
    def _srgb_levels(self) -> np.ndarray:
        """The plain 16-bit value of each stored one."""
        assert self.curve is not None
        light = np.interp(np.linspace(0, 1, _WHITE_16 + 1), CURVE_POINTS, self.curve)
        return _stored(light_to_srgb(light.clip(0, 1)) * _WHITE_16, np.dtype(np.uint16))

    @cached_property
    def _stored_shares(self) -> np.ndarray:
        """The stored value, in [0, 1], of each plain 16-bit one."""
        shares = np.linspace(0, 1, _WHITE_16 + 1)
        if self.curve is not None:
            shares[:] = np.interp(srgb_to_light(shares), self.curve, CURVE_POINTS)
        return shares.astype(np.float32)


def is_16_bit(dtype: np.dtype) -> bool:
    return dtype.kind == "u" and dtype.itemsize == 2


def _stored(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)


def _one_step(values: np.ndarray, towards: np.ndarray) -> np.ndarray:
    """A pixel that landed on the no-data value would become a hole."""
    if values.dtype.kind == "f":
        return np.nextafter(values, towards)
    return values + (towards > values) - (towards < values)

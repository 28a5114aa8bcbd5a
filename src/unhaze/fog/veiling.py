"""Laying one kind of haze over a view."""

import cv2
import numpy as np

from unhaze.core.images import colour_channels, storage_levels, to_rgb8, with_channel_axis
from unhaze.core.parallel import in_strips
from unhaze.fog.kinds import DUST, SKYLIGHT, by_channel, lamp_glow
from unhaze.fog.options import Weather
from unhaze.fog.render import render, render_in_light

AIRLIGHTS = {
    "aerial": tuple(0.85 * level for level in SKYLIGHT),
    "dust": tuple(0.75 * level for level in DUST),
    "night": (0.2, 0.2, 0.2),
}
_BLUE_EXCESS = 0.3
# Shot noise is nearly even once light is encoded. This is that of a full well of 4,000 electrons.
_SENSOR_NOISE = 1.8 / 255
_GLOW_SIDE, _GLOW_RADIUS = 96, 3.0


def veiled(
    image: np.ndarray, transmission: np.ndarray, airlight: np.ndarray, weather: Weather, eye: int
) -> np.ndarray:
    """In strips, so that no float copy of the whole picture is made. Alpha is kept."""
    foggy, kind = image.copy(), weather.kind
    pixels = with_channel_axis(foggy)
    colours, (white, rounding) = colour_channels(pixels.shape[2]), storage_levels(image.dtype)
    lights = airlight if colours == 3 else airlight.mean(keepdims=True)
    blend = render_in_light if weather.linear or kind != "plain" else render
    glow = _glow(image) if kind == "night" else None
    # Dust colours the daylight that reaches the scene, too.
    tints = (lights / max(lights.max(), 1e-6)) ** 0.6 if kind == "dust" else np.ones_like(lights)

    def veil_strip(top: int, end: int) -> None:
        for channel, light in enumerate(lights):
            plane, through = pixels[top:end, :, channel], transmission[top:end]
            if kind == "aerial" and colours == 3:
                through = through ** by_channel(1, 1 - channel, _BLUE_EXCESS)
            if glow is not None:
                light = np.maximum(glow[top:end, :, channel if colours == 3 else 1] / 255, light)
            values = blend(plane / white * tints[channel], through, light)
            if kind == "camera":
                rng = np.random.default_rng([weather.noise_seed, eye, top, channel])
                values = (values + rng.normal(0, _SENSOR_NOISE, values.shape)).clip(0, 1)
            plane[:] = values * white + rounding

    in_strips(veil_strip, *transmission.shape)
    return foggy


def _glow(image: np.ndarray) -> np.ndarray:
    """The airlight that the picture's own lamps give, as H x W x 3 uint8."""
    rgb8 = to_rgb8(image)
    size = [max(1, side * _GLOW_SIDE // max(rgb8.shape[:2])) for side in rgb8.shape[1::-1]]
    lit = cv2.copyTo(rgb8, (rgb8.max(2) > 240).view(np.uint8))
    lamps = cv2.resize(lit, size, interpolation=cv2.INTER_AREA).astype(np.float32) / 255
    steps = np.arange(-_GLOW_SIDE, _GLOW_SIDE + 1, dtype=np.float32) ** 2
    kernel = lamp_glow(steps[:, None] + steps, _GLOW_RADIUS)
    light = 1 - np.exp(-cv2.filter2D(lamps, -1, kernel, borderType=cv2.BORDER_CONSTANT).clip(0) / 3)
    return cv2.resize((255 * light ** (1 / 2.2)).astype(np.uint8), rgb8.shape[1::-1])

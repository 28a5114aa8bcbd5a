"""The options that `add` and `dataset stereo` share."""

from typing import Annotated

from typer import Option

MapScale = Annotated[
    float | None,
    Option(help="The stored value of one pixel, or metre. [default: 256 for 16-bit disparity]"),
]
Linear = Annotated[bool, Option("--linear", help="Blend light, rather than sRGB values.")]
Sky = Annotated[bool, Option(help="Look for sky. Indoors, a blank white wall may pass for one.")]
Seed = Annotated[int, Option(help="Draws whatever the preset leaves to chance.")]

"""Black bars at the edges of a picture, and frames of any flat colour."""

import numpy as np

from unhaze.core.images import colour_channels, white_level

_BLACK, _MOST_LIT_SHARE, _MOST_BAR_SHARE = 10 / 255, 0.01, 0.3
_SAMPLES_A_LINE = 200
# How far a pixel may lie from a frame's colour: in the frame's midst, and beside its edge.
_FLAT, _NEARLY_FLAT = 4 / 255, 12 / 255
# JPEG's ripples reach this far from an edge.
_RIPPLE_PX = 8


def border_depths(image: np.ndarray) -> list[int]:
    """`bar_depths`, with any flat frame inside the bars, and any black line inside that."""
    depths = bar_depths(image)
    if any(frame := _frame_depths(_inside(image, depths))):
        depths = np.add(depths, frame).tolist()
        depths = np.add(depths, bar_depths(_inside(image, depths))).tolist()
    return depths


def bar_depths(image: np.ndarray) -> list[int]:
    """At the top, bottom, left and right of an H x W x C image. Subtitles may lie in a bar."""
    return [_depth(lines) for lines in _from_each_side(image)]


def _from_each_side(image: np.ndarray) -> list[np.ndarray]:
    turned = image.swapaxes(0, 1)
    return [image, image[::-1], turned, turned[::-1]]


def _inside(image: np.ndarray, depths: list[int]) -> np.ndarray:
    top, bottom, left, right = depths
    return image[top : image.shape[0] - bottom, left : image.shape[1] - right]


def _outer_sample(lines: np.ndarray) -> np.ndarray:
    return lines[: int(len(lines) * _MOST_BAR_SHARE), :: 1 + lines.shape[1] // _SAMPLES_A_LINE]


def _depth(lines: np.ndarray) -> int:
    sample = _outer_sample(lines)
    if not _are_black(sample[:2]).any():
        return 0
    depth = int(np.flatnonzero(_are_black(sample))[-1]) + 1
    if sample[:depth, :, colour_channels(lines.shape[2]) :].all():
        return depth
    # The tip of a turned picture is as thin as a subtitle, and must not be left hazy.
    return next((at for at in range(depth) if _is_lit(lines[at : at + 1]).any()), depth)


def _are_black(lines: np.ndarray) -> np.ndarray:
    return _is_lit(lines).mean(1) <= _MOST_LIT_SHARE


def _is_lit(lines: np.ndarray) -> np.ndarray:
    """Whatever colour lies under full transparency counts as black."""
    colours = colour_channels(lines.shape[2])
    is_lit = (lines[..., :colours] > _BLACK * white_level(lines.dtype)).any(2)
    return np.logical_and(is_lit, lines[..., colours:].all(2))


def _frame_depths(image: np.ndarray) -> list[int]:
    """A frame lies on opposite sides, and ends at a straight, sharp edge on one side at least.

    Blank sky lies on one side only, and fog fades into the scene.
    """
    white, none = white_level(image.dtype), [0, 0, 0, 0]
    corners = image[[0, 0, -1, -1], [0, -1, 0, -1]].astype(np.float32)
    is_visible = corners[:, colour_channels(image.shape[2]) :].all()
    if not is_visible or np.ptp(corners, axis=0).max() > _NEARLY_FLAT * white:
        return none

    def differences(lines: np.ndarray) -> np.ndarray:
        planes = np.moveaxis(_outer_sample(lines), 2, 0).astype(np.float32, order="C")
        return np.abs(planes - np.median(corners, axis=0)[:, None, None]).max(0) / white

    # Most pictures are ruled out by their outermost lines, which is far quicker.
    outermost = (differences(lines[:4]) for lines in _from_each_side(image))
    is_level = [bool(each.size and np.median(each) <= _NEARLY_FLAT) for each in outermost]
    if not (all(is_level[:2]) or all(is_level[2:])):
        return none

    flat = [_flat_lines(differences(lines)) for lines in _from_each_side(image)]
    top, bottom, left, right = flat
    # Each side is judged between the two that it meets.
    rows, columns = _inside(image, [0, 0, left, right]), _inside(image, [top, bottom, 0, 0])
    sides = _from_each_side(rows)[:2] + _from_each_side(columns)[2:]
    edges = [_sharp_edge(differences(lines)) for lines in sides]
    if not any(edges):
        return none
    # Where the picture has the frame's colour, as white sky may, no edge shows.
    least = min(filter(None, edges))
    depths = [
        edge or (least if lines and lines + _RIPPLE_PX >= least else 0)
        for edge, lines in zip(edges, flat, strict=True)
    ]
    # A level horizon under such a sky is not the frame's edge.
    depths[0] = min(depths[0], max(depths[1:]))
    return [depth if all(pair) else 0 for pair in (depths[:2], depths[2:]) for depth in pair]


def _flat_lines(differences: np.ndarray) -> int:
    return int(((differences > _NEARLY_FLAT).mean(1) <= _MOST_LIT_SHARE).cumprod().sum())


def _sharp_edge(differences: np.ndarray) -> int:
    """The first line of the picture, or 0. Taking medians lets a caption lie in the frame."""
    if not differences.size:
        return 0
    typical = np.median(differences, axis=1)
    edge = int(np.argmax(typical > _NEARLY_FLAT))
    before = max(edge - 2, 0)
    is_straight = (differences[before] > _NEARLY_FLAT).mean() < 0.2
    is_flat = typical[: max(edge - _RIPPLE_PX, 1)].max() <= _FLAT
    is_step = typical[edge : edge + 2].max() - typical[before] > _NEARLY_FLAT
    return edge if is_straight and is_flat and is_step else 0

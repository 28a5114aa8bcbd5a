"""Dividing shots between training and test, so that no scene is on both sides."""

from collections import Counter
from collections.abc import Sequence

from unhaze.fog.options import draw

TEST_SHARE = 0.2


def held_out_shots(frames: Sequence[tuple[str, str]], seed: int) -> set[str]:
    """`frames` holds each one's film and shot, in order. Whole films are held out.

    Of a lone film, one run of shots is, since neighbouring shots often show the same place.
    """
    is_one_film = len({film for film, _ in frames}) == 1
    sizes = Counter(shot if is_one_film else film for film, shot in frames)
    if is_one_film:
        groups = list(sizes)
        start = int(draw((0, len(groups)), seed))
        groups = groups[start:] + groups[:start]
    else:
        # A film goes by its first shot, whose name comes from its content and not from its path.
        firsts = dict(reversed(frames))
        groups = sorted(sizes, key=lambda film: draw((0, 1), seed, firsts[film]))

    chosen, missing = set(), TEST_SHARE * len(frames)
    for group in groups:
        if abs(missing - sizes[group]) < abs(missing):
            chosen.add(group)
            missing -= sizes[group]
    if not chosen and len(groups) > 1:
        chosen = {min(groups, key=sizes.__getitem__)}
    return {shot for film, shot in frames if (shot if is_one_film else film) in chosen}

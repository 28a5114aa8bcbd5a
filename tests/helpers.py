from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import unhaze
from unhaze.io.claims import LOG_FOLDER
from unhaze.methods.table import METHODS, resolve


def psnr(first, second):
    return 10 * np.log10(255**2 / max(np.mean((np.float64(first) - second) ** 2), 1e-9))


def save(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)


def save_mpo(path, views, kind=0x020002):
    """The default kind marks the second picture as the other eye."""
    first, second = map(Image.fromarray, views)
    first.save(path, "MPO", save_all=True, append_images=[second], quality=95)
    content = bytearray(Path(path).read_bytes())
    entry = content.index(b"\x00\x00\x03\x00", content.index(b"MPF\0") + 50) + 16
    content[entry : entry + 4] = kind.to_bytes(4, "little")
    Path(path).write_bytes(content)


def displayed(path):
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image))


def files_in(folder):
    """All but the logs of results."""
    files = (p for p in Path(folder).rglob("*") if p.is_file() and p.parent.name != LOG_FOLDER)
    return sorted(p.relative_to(folder).as_posix() for p in files)


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in files_in(folder)}


def known_failure(*values, strict=True):
    return pytest.param(
        *values, marks=pytest.mark.xfail(reason="see the model card", strict=strict)
    )


def published_networks():
    return {name: resolve(entry.code) for name, entry in METHODS.items() if entry.kind == "torch"}


def read_corpus(path):
    from unhaze.training.corpus import open_corpus

    return [scene.unpack() for scene in open_corpus(path)]


def dehazed_frame(image):
    """As the first frame of a video. A photograph has another network and finish."""
    return unhaze.Stream().process(image, time_s=0).image

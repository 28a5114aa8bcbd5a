import sys

import numpy as np
import onnx
import pytest
from helpers import save
from street import write

import unhaze

MODULE = """
def invert(image, unused=None): return 255 - image
def as_float(image): return 1 - image / 255
def swap(left, right): return right, left
def shrink(image): return image[1:]
def unscaled(image): return image * 1.0
def fail(image): raise KeyError("weights")
"""


@pytest.fixture(autouse=True)
def _module(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write("outsider.py", MODULE)


def model(signature, body):
    header = '<ir_version: 8, opset_import: ["" : 15]>'
    onnx.save(onnx.parser.parse_model(f"{header} g {signature} {{ {body} }}"), "m.onnx")
    return "m.onnx"


@pytest.mark.parametrize("function", ["invert", "as_float"])
def test_a_function(photo, function):
    result = unhaze.dehaze(photo, f"outsider:{function}")
    assert np.array_equal(result.image, 255 - photo)
    assert (result.transmission, result.airlight, result.found_haze) == (None, None, True)


def test_a_function_of_two_takes_the_pair(photo):
    left, right = unhaze.dehaze_pair(photo, 255 - photo, "outsider:swap")
    assert np.array_equal([left.image, right.image], [255 - photo, photo])


@pytest.mark.parametrize("shape", ["[1, 3, H, W]", "[N, H, W, 3]"])
def test_an_onnx_model(photo, shape):
    name = model(f"(float{shape} x) => (float{shape} y)", "y = Mul(x, x)")
    assert np.abs(unhaze.dehaze(photo, name).image - (photo / 255) ** 2 * 255).max() < 0.51


def test_an_onnx_model_that_halves_its_input_is_padded(photo):
    name = model(
        "(float[1, 3, H, W] x) => (float[1, 3, H, W] y)",
        "s = SpaceToDepth <blocksize = 4> (x) y = DepthToSpace <blocksize = 4> (s)",
    )
    assert np.array_equal(unhaze.dehaze(photo, name).image, photo)


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        ("outsider:shrink", "differ in size"),
        ("outsider:unscaled", "must be in [0, 1]"),
        ("outsider:fail", "failed: KeyError"),
        ("outsider:absent", "cannot be imported"),
        ("m.onnx", "Expected: 8"),
        ("dcp=a.png", "takes no weights"),
        ("outsider:invert --save transmission", "no transmission to save"),
    ],
)
def test_a_bad_method_is_one_line(cli, photo, method, cause):
    model("(float[1, 3, 8, 8] x) => (float[1, 3, 8, 8] y)", "y = Identity(x)")
    save("a.png", photo)
    [line] = cli("remove", "a.png", "--method", *method.split()).errors
    assert cause in line

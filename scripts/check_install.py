#!/usr/bin/env python3
"""Install unhaze in a new environment outside the checkout, and dehaze a pair there offline.

python3 scripts/check_install.py                       a wheel built from this checkout
python3 scripts/check_install.py git+file://$PWD       anything else that pip can install
python3.10 scripts/check_install.py . "numpy==1.26.*"  with other requirements beside it
"""

import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAIN_JOB = """
import sys

def refuse_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise SystemExit(f"it reached for the network: {arguments}")

sys.addaudithook(refuse_network)

import importlib.resources, importlib.util
import numpy as np
from PIL import Image
import unhaze
from unhaze.cli.main import app

assert importlib.util.find_spec("torch") is None
assert importlib.resources.files("unhaze").joinpath("py.typed").is_file()
hazy, dehazed = np.vsplit(np.asarray(Image.open(sys.argv[1])), 2)
for name, view in zip(("left.png", "right.png"), np.hsplit(hazy, 2)):
    Image.fromarray(view).save(name)
assert not app("remove left.png --right right.png -o out".split(), standalone_mode=False)
result = np.hstack([Image.open(f"out/{eye}/{eye}.png") for eye in ("left", "right")])
before, after = (np.abs(np.float32(picture) - dehazed).mean() for picture in (hazy, result))
assert after < before / 3, (before, after)
print(f"Python {sys.version.split()[0]}, NumPy {np.__version__}: {unhaze.__file__} works")
"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        venv.create(Path(folder, "venv"), with_pip=True)
        programs = Path(folder, "venv", "Scripts" if os.name == "nt" else "bin")
        pip = [programs / "python", "-m", "pip", "--quiet", "--disable-pip-version-check"]
        if not (requirements := sys.argv[1:]):
            subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
            requirements = [str(wheel) for wheel in Path(folder).glob("*.whl")]
        subprocess.run([*pip, "install", "--no-compile", *requirements], check=True)
        picture = ROOT / "docs/images/before-after.jpg"
        for command in (
            [programs / "unhaze", "-h"],
            [programs / "python", "-Ic", MAIN_JOB, picture],
        ):
            subprocess.run(command, cwd=folder, check=True)


if __name__ == "__main__":
    main()

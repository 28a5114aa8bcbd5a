#!/usr/bin/env python3
"""Set up `.venv` in this checkout, then run the example or the tests.

python3 scripts/run.py example
python3 scripts/run.py test [pytest arguments]
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# For each job, the extra that it needs and what Python then runs.
JOBS = {"example": ("example", ["examples/motorcycle.py"]), "test": ("dev", ["-m", "pytest"])}


def main() -> int:
    if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
        sys.exit(__doc__)
    extra, command = JOBS[sys.argv[1]]
    if not PYTHON.exists():
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    print(f"Installing unhaze[{extra}] into {ENVIRONMENT}", flush=True)
    install = [
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "-e",
        f".[{extra}]",
    ]
    return subprocess.call([PYTHON, *install], cwd=ROOT) or subprocess.call(
        [PYTHON, *command, *sys.argv[2:]], cwd=ROOT
    )


if __name__ == "__main__":
    sys.exit(main())

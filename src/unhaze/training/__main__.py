"""`python -m unhaze.training RUN` trains a prepared run folder on a bare machine."""

import argparse
import sys
from pathlib import Path

from unhaze.core.errors import UnhazeError
from unhaze.training.loop import Trainer
from unhaze.training.recipe import RunFolder


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m unhaze.training", description=__doc__)
    parser.add_argument("run", type=Path, help="a folder made by `unhaze train --prepare-only`")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="checkpoint and stop")
    parser.add_argument("--compile", action="store_true", help="slow to start, faster to train")
    arguments = parser.parse_args()
    try:
        trainer = Trainer(RunFolder(arguments.run))
        for _ in trainer.train(most_seconds=arguments.minutes * 60, compiled=arguments.compile):
            if trainer.just_saved:
                print(trainer.just_saved, flush=True)
    except UnhazeError as error:
        sys.exit(f"unhaze: {error}")


if __name__ == "__main__":
    main()

"""Take the haze out of stereo pairs and photos.

>>> result = unhaze.dehaze(image)
>>> left, right = unhaze.dehaze_pair(left_image, right_image)
"""

from unhaze.core.errors import InputError, OutputError, UnhazeError
from unhaze.pipeline.arrays import dehaze, dehaze_pair
from unhaze.pipeline.result import Result

__all__ = ["InputError", "OutputError", "Result", "UnhazeError", "dehaze", "dehaze_pair"]

"""Take the haze out of stereo pairs, photos and video, or put fog in.

>>> result = unhaze.dehaze(image)
>>> left, right = unhaze.dehaze_pair(left_image, right_image)
>>> left, right = unhaze.add_fog(left_image, right_image, amount=0.5)
"""

from unhaze.api import dehaze, dehaze_pair
from unhaze.core.errors import InputError, OutputError, UnhazeError
from unhaze.core.kernel_cache import provide_kernel_cache
from unhaze.core.result import Result
from unhaze.core.rig import Rig
from unhaze.fog.api import add_fog
from unhaze.fog.result import Fogged
from unhaze.stream import Stream

provide_kernel_cache()

__all__ = [
    "Fogged",
    "InputError",
    "OutputError",
    "Result",
    "Rig",
    "Stream",
    "UnhazeError",
    "add_fog",
    "dehaze",
    "dehaze_pair",
]

"""Letting Numba's kernels call the formulas that arrays and tensors share."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload, register_jitable

from unhaze.core import scattering

FAST = {"fastmath": True, "error_model": "numpy"}


def allow_in_kernels(*formulas: Callable[..., Any]) -> None:
    for formula in formulas:
        register_jitable(forceinline=True, **FAST)(formula)


# Numba compares the two signatures of an overload, so these cannot have annotations.
overload(scattering.at_least, FAST)(lambda values, least: lambda values, least: max(values, least))
overload(scattering.at_most, FAST)(lambda values, most: lambda values, most: min(values, most))

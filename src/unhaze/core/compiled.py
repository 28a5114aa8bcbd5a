"""Letting Numba's kernels call the formulas that arrays and tensors share."""

from collections.abc import Callable
from typing import Any

from numba.extending import overload, register_jitable

from unhaze.core import scattering

FAST = {"fastmath": True, "error_model": "numpy"}


def allow_in_kernels(*formulas: Callable[..., Any]) -> None:
    for formula in formulas:
        register_jitable(forceinline=True, **FAST)(formula)


# These need names of their own: cached kernels find each other's functions by name.
@overload(scattering.at_least, FAST)
def _compile_at_least(values: Any, least: Any) -> Callable[..., Any]:
    def larger(values: Any, least: Any) -> Any:
        return max(values, least)

    return larger


@overload(scattering.at_most, FAST)
def _compile_at_most(values: Any, most: Any) -> Callable[..., Any]:
    def smaller(values: Any, most: Any) -> Any:
        return min(values, most)

    return smaller

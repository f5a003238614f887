"""Converting elements from one type to another."""

from enum import Enum
from typing import Any

import numpy as np

from armnn_py.numerics.encoding import Array, is_integer

_NARROW_WIDTHS = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4_e2m1fn": 4}
_EXPONENT_BIAS = 127
_NAN_EXPONENT = 255


class PowerRounding(Enum):
    """How a number becomes a power of two, which is all that float8_e8m0fnu holds."""

    UP = "up"
    DOWN = "down"
    NEAREST = "nearest"


def widened(values: Array) -> Array:
    """Narrow floats as float32, so that a formula rounds only once, and narrow integers as int8."""
    if values.dtype.kind == "V" or (values.dtype.kind == "f" and values.itemsize < 4):
        return values.astype(np.int8 if is_integer(values.dtype) else np.float32)
    return values


def bit_width(dtype: np.dtype[Any]) -> int:
    return _NARROW_WIDTHS.get(dtype.name, 8 * dtype.itemsize)


def _to_power_of_two(values: Array, saturate: bool, rounding: PowerRounding) -> Array:
    fractions, exponents = np.frexp(np.abs(values.astype(np.float64)))
    rounds_up = {PowerRounding.UP: fractions > 0.5, PowerRounding.NEAREST: fractions >= 0.75}.get(
        rounding, False
    )
    biased = np.where(values == 0, -1, exponents - 1 + rounds_up + _EXPONENT_BIAS)
    biased = np.where(np.isinf(values), _NAN_EXPONENT, biased)
    inside = np.clip(biased, 0, _NAN_EXPONENT - 1)
    is_nan = np.isnan(values) | ((inside != biased) & (not saturate))
    return np.where(is_nan, _NAN_EXPONENT, inside).astype(np.uint8)


def _from_text(values: Array, dtype: np.dtype[Any]) -> Array:
    text = values.astype(str)
    is_whole = dtype.kind in "iu" and np.char.isdigit(np.char.lstrip(text, "+-")).all()
    return text.astype(dtype if is_whole else np.float64)


def cast(
    values: Array, dtype: np.dtype[Any], saturate: bool = False, rounding: PowerRounding = PowerRounding.UP
) -> Array:
    """As C does. With `saturate`, what is too large for an 8-bit float becomes its largest finite value."""
    values = _from_text(values, dtype) if values.dtype == object else values
    if dtype.kind == "O":
        return widened(values).astype(str).astype(object)
    values = widened(values)
    if dtype.itemsize > 1 or dtype.kind == "b" or is_integer(dtype):
        return values.astype(dtype)
    if dtype.name == "float8_e8m0fnu":
        return _to_power_of_two(values, saturate, rounding).view(dtype)
    if saturate:
        import ml_dtypes

        largest = float(ml_dtypes.finfo(dtype).max)
        values = np.asarray(np.clip(widened(values), -largest, largest))
    return values.astype(dtype)

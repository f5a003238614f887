"""TFLite's fixed-point arithmetic. Values are numbers of `bits` bits, usually 32, held in int64 arrays."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
import numpy.typing as npt

from armnn_py.numerics.encoding import Array

INT32_MIN, INT32_MAX = -(2**31), 2**31 - 1


def round_half_away(values: npt.ArrayLike) -> Array:
    """C's round(). Adding a half first would be wrong for the float just below 0.5."""
    values = np.asarray(values)
    whole = np.trunc(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(whole + np.copysign(np.abs(values - whole) >= 0.5, values))


def _largest(bits: int) -> int:
    return (1 << (bits - 1)) - 1


def saturate(values: Array, bits: int) -> Array:
    return np.asarray(np.minimum(np.maximum(values, -_largest(bits) - 1), _largest(bits)))


def doubling_high_multiply(left: Array | int, right: Array | int, bits: int = 32) -> Array:
    """left * right / 2**(bits - 1), with ties towards plus infinity."""
    product = np.asarray(left, np.int64) * right
    return np.asarray(np.minimum((product + (1 << (bits - 2))) >> (bits - 1), _largest(bits)))


def rounding_shift_half_away(values: Array, shift: Array | int) -> Array:
    """values / 2**shift, with ties away from zero."""
    half = (np.int64(1) << shift) >> 1
    return np.asarray((values + half - ((values < 0) & (half > 0))) >> shift)


def saturating_shift_left(values: Array, shift: Array | int, bits: int = 32) -> Array:
    return saturate(values << shift, bits)


class FixedPointScale(NamedTuple):
    """The factor multiplier * 2**(shift - 31), for a tensor or for each index of its last axis."""

    multiplier: Array
    shift: Array

    @classmethod
    def of(cls, factor: npt.ArrayLike) -> "FixedPointScale":
        fraction, exponent = np.frexp(np.asarray(factor, np.float64))
        multiplier = round_half_away(fraction * 2**31).astype(np.int64)
        carried = multiplier == 2**31
        multiplier, shift = multiplier >> carried, exponent.astype(np.int64) + carried
        vanishes = shift < -31
        return cls(np.where(vanishes, 0, multiplier), np.where(vanishes, 0, shift))

    def apply(self, values: Array) -> Array:
        """Rounds twice, as TFLite does. Where its left shift would overflow, this saturates."""
        raised = saturating_shift_left(values.astype(np.int64, copy=False), np.clip(self.shift, 0, 31))
        product = doubling_high_multiply(raised, self.multiplier)
        return rounding_shift_half_away(product, np.maximum(-self.shift, 0))


class WideFixedPointScale(NamedTuple):
    """TFLite's factor for 64-bit sums: a 16-bit multiplier, and one rounding with ties upwards."""

    multiplier: Array
    right_shift: Array

    @classmethod
    def of(cls, scale: FixedPointScale) -> "WideFixedPointScale":
        return cls(narrow_multiplier(scale.multiplier), np.maximum(15 - scale.shift, 1))

    def apply(self, values: Array) -> Array:
        bounded = np.clip(values, -(2**47), 2**47)
        return np.asarray((bounded * self.multiplier + (1 << (self.right_shift - 1))) >> self.right_shift)


def power_of_two(scale: float) -> int | None:
    """The exponent, if the scale is as near to a power of two as TFLite asks."""
    exponent = math.log2(scale)
    return round(exponent) if abs(exponent - round(exponent)) < 1e-3 else None


def truncating_divide(values: Array, divisor: Array | int) -> Array:
    """C's division by a positive number."""
    return np.asarray(np.sign(values) * (np.abs(values) // divisor))


def narrow_multiplier(multiplier: Array) -> Array:
    """A 32-bit multiplier rounded to 16 bits."""
    return np.asarray(np.minimum((multiplier + (1 << 15)) >> 16, 2**15 - 1))


def leading_zeros(values: Array) -> Array:
    """Of numbers taken as uint32."""
    return np.asarray(32 - np.frexp(values.astype(np.float64))[1].astype(np.int64))


def fixed(value: float, integer_bits: int, bits: int = 32) -> int:
    """A constant in a fixed-point format."""
    return round(value * 2 ** (bits - 1 - integer_bits))


def _exp_near_zero(values: Array, bits: int) -> Array:
    """exp on [-1/4, 0), by four Taylor terms about -1/8. No integer bits in or out."""
    multiply, centre = partial(doubling_high_multiply, bits=bits), fixed(np.exp(-1 / 8), 0, bits)
    offset = values + fixed(1 / 8, 0, bits)
    square = multiply(offset, offset)
    quarter_fourth = rounding_shift_half_away(multiply(square, square), 2)
    third = multiply(quarter_fourth + multiply(square, offset), fixed(1 / 3, 0, bits))
    result = centre + multiply(centre, offset + rounding_shift_half_away(third + square, 1))
    return np.minimum(result, _largest(bits))


def exp_of_negative(values: Array, integer_bits: int, bits: int = 32) -> Array:
    """exp of numbers <= 0 that have `integer_bits`; the result has none."""
    fraction_bits = bits - 1 - integer_bits
    quarter = 1 << (fraction_bits - 2)
    within_quarter = (values & (quarter - 1)) - quarter
    result = _exp_near_zero(saturating_shift_left(within_quarter, integer_bits, bits), bits)
    whole_quarters = within_quarter - values
    for power in range(-2, min(integer_bits, 5)):
        scaled = doubling_high_multiply(result, fixed(np.exp(-(2.0**power)), 0, bits), bits)
        result = np.where(whole_quarters & (1 << (fraction_bits + power)), scaled, result)
    if integer_bits > 5:
        result = np.where(values < -(32 << fraction_bits), 0, result)
    return np.where(values == 0, _largest(bits), result)


def _newton_constants(bits: int) -> tuple[int, int, int]:
    """The best linear guess at 1 / d on [1/2, 1], and 1, each with two integer bits."""
    return fixed(48 / 17, 2, bits), fixed(-32 / 17, 2, bits), fixed(1, 2, bits)


NEWTON_INTERCEPT, NEWTON_SLOPE, NEWTON_ONE = _newton_constants(32)
NEWTON_STEPS = 3


def two_over_one_plus(values: Array, bits: int = 32) -> Array:
    """2 / (1 + x) for x in [0, 1), by Newton's method. The result has two integer bits."""
    intercept, slope, one = _newton_constants(bits)
    half_denominator = (values + _largest(bits) + 1) >> 1
    estimate = intercept + doubling_high_multiply(half_denominator, slope, bits)
    for _ in range(NEWTON_STEPS):
        error = one - doubling_high_multiply(half_denominator, estimate, bits)
        estimate = estimate + saturating_shift_left(doubling_high_multiply(estimate, error, bits), 2, bits)
    return estimate


def reciprocal(values: Array, integer_bits: int) -> tuple[Array, Array]:
    """1 / x for positive x, as a fraction and the right shift that it still needs."""
    spare = leading_zeros(values)
    fraction = (values << spare) - (1 << 31)
    return saturating_shift_left(two_over_one_plus(fraction), 1), integer_bits - spare

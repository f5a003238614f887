"""TFLite's fixed-point arithmetic. Values are int32 numbers held in int64 arrays."""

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


def doubling_high_multiply(left: Array | int, right: Array | int) -> Array:
    """left * right / 2**31, with ties towards plus infinity."""
    return np.asarray(np.minimum((np.asarray(left, np.int64) * right + (1 << 30)) >> 31, INT32_MAX))


def rounding_shift_half_away(values: Array, shift: Array | int) -> Array:
    """values / 2**shift, with ties away from zero."""
    half = (np.int64(1) << shift) >> 1
    return np.asarray((values + half - ((values < 0) & (half > 0))) >> shift)


def saturating_shift_left(values: Array, shift: Array | int) -> Array:
    return np.asarray(np.clip(values << shift, INT32_MIN, INT32_MAX))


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


def _fixed(value: float, integer_bits: int) -> int:
    return round(value * 2 ** (31 - integer_bits))


def _exp_near_zero(values: Array) -> Array:
    """exp on [-1/4, 0), by four Taylor terms about -1/8. No integer bits in or out."""
    centre = _fixed(np.exp(-1 / 8), 0)
    offset = values + _fixed(1 / 8, 0)
    square = doubling_high_multiply(offset, offset)
    cube = doubling_high_multiply(square, offset)
    quarter_fourth = rounding_shift_half_away(doubling_high_multiply(square, square), 2)
    third = doubling_high_multiply(quarter_fourth + cube, _fixed(1 / 3, 0))
    return centre + doubling_high_multiply(centre, offset + rounding_shift_half_away(third + square, 1))


def exp_of_negative(values: Array, integer_bits: int) -> Array:
    """exp of numbers <= 0 that have `integer_bits`; the result has none."""
    fraction_bits = 31 - integer_bits
    quarter = 1 << (fraction_bits - 2)
    within_quarter = (values & (quarter - 1)) - quarter
    result = _exp_near_zero(saturating_shift_left(within_quarter, integer_bits))
    whole_quarters = within_quarter - values
    for power in range(-2, min(integer_bits, 5)):
        scaled = doubling_high_multiply(result, _fixed(np.exp(-(2.0**power)), 0))
        result = np.where(whole_quarters & (1 << (fraction_bits + power)), scaled, result)
    if integer_bits > 5:
        result = np.where(values < -(32 << fraction_bits), 0, result)
    return np.where(values == 0, INT32_MAX, result)


# The best linear guess at 1 / d on [1/2, 1], and 1, each with two integer bits.
NEWTON_INTERCEPT, NEWTON_SLOPE, NEWTON_ONE = _fixed(48 / 17, 2), _fixed(-32 / 17, 2), _fixed(1, 2)
NEWTON_STEPS = 3


def two_over_one_plus(values: Array) -> Array:
    """2 / (1 + x) for x in [0, 1), by Newton's method. The result has two integer bits."""
    half_denominator = (values + INT32_MAX + 1) >> 1
    estimate = NEWTON_INTERCEPT + doubling_high_multiply(half_denominator, NEWTON_SLOPE)
    for _ in range(NEWTON_STEPS):
        error = NEWTON_ONE - doubling_high_multiply(half_denominator, estimate)
        estimate = estimate + saturating_shift_left(doubling_high_multiply(estimate, error), 2)
    return estimate


def reciprocal(values: Array, integer_bits: int) -> tuple[Array, Array]:
    """1 / x for positive x, as a fraction and the right shift that it still needs."""
    leading_zeros = 32 - np.frexp(values.astype(np.float64))[1].astype(np.int64)
    fraction = (values << leading_zeros) - (1 << 31)
    return saturating_shift_left(two_over_one_plus(fraction), 1), integer_bits - leading_zeros

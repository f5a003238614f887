"""TFLite's fixed-point logarithm, inverse square root, sigmoid and tanh."""

import numpy as np

from armnn_py.numerics.encoding import Array
from armnn_py.numerics.fixed_point import (
    INT32_MAX,
    FixedPointScale,
    doubling_high_multiply,
    exp_of_negative,
    fixed,
    leading_zeros,
    rounding_shift_half_away,
    saturating_shift_left,
    two_over_one_plus,
)

_ROOT_HALF = fixed(0.5**0.5, 0)
_FOURTH_ROOT_TWO = 2**0.25
_INVERSE_ROOT_STEPS = 5


def inverse_square_root(values: Array) -> FixedPointScale:
    """1 / sqrt(x) for whole numbers, by Newton's method with three integer bits. It takes 0 as 1."""
    # Multiply by the power of four that brings x into [2**27, 2**29).
    whole = np.maximum(values, 2)
    pairs = (leading_zeros(whole) - 1) // 2 - 1
    normalized = (whole << 2 * np.maximum(pairs, 0)) >> 2 * np.maximum(-pairs, 0)
    half = rounding_shift_half_away(normalized >> 1, 1)
    estimate = np.full(half.shape, fixed(1, 3), np.int64)
    for _ in range(_INVERSE_ROOT_STEPS):
        cube = doubling_high_multiply(doubling_high_multiply(estimate, estimate), estimate)
        excess = doubling_high_multiply(half, saturating_shift_left(cube, 6))
        estimate = saturating_shift_left(doubling_high_multiply(estimate, fixed(1.5, 3)) - excess, 3)
    shift = pairs - 11
    multiplier = doubling_high_multiply(estimate, _ROOT_HALF) << np.maximum(shift, 0)
    return FixedPointScale(np.where(values > 1, multiplier, INT32_MAX), np.minimum(shift, 0) * (values > 1))


def _log_near_one(ratio: Array) -> tuple[Array, Array]:
    """log(ratio * 2**(1/4)) for a ratio in [sqrt(1/2), 1], as a numerator and 1 / its denominator."""
    multiply, centre = doubling_high_multiply, fixed(1 / _FOURTH_ROOT_TWO, 0)
    mean, gap = (ratio + centre + 1) >> 1, 2 * (ratio - centre)
    square = multiply(gap, gap)
    cubic = multiply(multiply(gap, square), fixed(11 / 240 * _FOURTH_ROOT_TWO, 0))
    series = (
        fixed(2 / _FOURTH_ROOT_TWO - _FOURTH_ROOT_TWO, 0)
        + gap
        + multiply(square, fixed(_FOURTH_ROOT_TWO / 20, 0))
    )
    over_one = multiply(mean, series) + multiply(gap, fixed(_FOURTH_ROOT_TWO / 4, 0))
    return multiply(gap, ratio) + cubic, saturating_shift_left(two_over_one_plus(over_one), 1)


def logarithm(values: Array, input_integer_bits: int, output_integer_bits: int) -> Array:
    """log(x) for x >= 1, from x = ratio * 2**power with the power a whole number of halves."""
    working_bits = output_integer_bits + 1
    one = 1 << (31 - working_bits)
    spare = leading_zeros(values) - 1
    spare_once_scaled = leading_zeros(doubling_high_multiply(values, _ROOT_HALF)) - 1
    ratio = np.minimum(
        saturating_shift_left(doubling_high_multiply(values << spare, _ROOT_HALF), 1),
        saturating_shift_left(values, spare_once_scaled),
    )
    power = np.maximum(
        (input_integer_bits - spare - 1) * one + one // 4,
        (input_integer_bits - spare_once_scaled) * one - one // 4,
    )
    numerator, inverse = _log_near_one(ratio)
    rest = doubling_high_multiply(rounding_shift_half_away(numerator, working_bits), inverse)
    return saturating_shift_left(doubling_high_multiply(power, fixed(np.log(2), 0)) + rest, 1)


def sigmoid_16(values: Array, integer_bits: int = 3) -> Array:
    """From int16 numbers with `integer_bits` to int16 numbers with none."""
    exponentials = exp_of_negative(-np.abs(values), integer_bits, 16)
    upper = saturating_shift_left(two_over_one_plus(exponentials, 16), 1, 16)
    return np.where(values == 0, 1 << 14, np.where(values > 0, upper, 2**15 - 1 - upper))


def tanh_16(values: Array, integer_bits: int = 3) -> Array:
    """From int16 numbers with `integer_bits` to int16 numbers with none."""
    exponentials = exp_of_negative(-np.abs(values), integer_bits + 1, 16)
    magnitude = saturating_shift_left(two_over_one_plus(exponentials, 16) - fixed(1, 2, 16), 2, 16)
    return np.sign(values) * magnitude

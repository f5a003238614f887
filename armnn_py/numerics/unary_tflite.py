"""TFLite's quantized one-element functions, where they are not just dequantize, compute and quantize."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from armnn_py.numerics.encoding import Array, Encoding, Operand, every_value
from armnn_py.numerics.fixed_point import (
    FixedPointScale,
    doubling_high_multiply,
    narrow_multiplier,
    power_of_two,
    round_half_away,
    rounding_shift_half_away,
    saturating_shift_left,
    truncating_divide,
)
from armnn_py.numerics.fixed_point_functions import inverse_square_root
from armnn_py.numerics.interpolated_table import in_float32, interpolate, interpolation_table
from armnn_py.numerics.quantization import Requantization

Kernel = Callable[[Operand, Encoding, float, float], Array]

_RSQRT_FRACTION_BITS = 20
_SIGMOID_KNOTS, _SIGMOID_KNOTS_PER_UNIT = 256, 24
_exp, _expm1, _tanh = in_float32(np.exp), in_float32(np.expm1), in_float32(np.tanh)
_log = in_float32(np.log)
_erfc = in_float32(np.vectorize(math.erfc))


def _stored(steps: Array, output: Encoding) -> Array:
    low, high = output.limits
    return np.asarray(np.fmin(np.fmax(steps + output.offset, low), high)).astype(output.dtype)


def _rescaling(source: Operand, output: Encoding, factor: float = 1) -> FixedPointScale:
    return FixedPointScale.of(source.encoding.scale * np.float32(factor) / output.scale)


def _bounded_relu(source: Operand, output: Encoding, high: float, low: float) -> Array:
    return Requantization.to(output, _rescaling(source, output), (low, high)).apply(source.centered(), output)


def _leaky_relu(source: Operand, output: Encoding, slope: float, _: float) -> Array:
    values = source.centered()
    sloped, kept = _rescaling(source, output, slope).apply(values), _rescaling(source, output).apply(values)
    return _stored(np.where(values < 0, sloped, kept), output)


def _absolute(source: Operand, output: Encoding, *_: float) -> Array:
    return _stored(_rescaling(source, output).apply(np.abs(source.centered())), output)


def _hard_swish(source: Operand, output: Encoding, *_: float) -> Array:
    """In 16 bits: the input times a gate, which is its position in [-3, 3] as a fraction."""
    if source.array.itemsize != 1:
        real = source.real()
        return _stored(round_half_away(real * np.clip(real + 3, 0, 6) / 6 / output.scale), output)
    values, fine_scale = source.centered() << 7, source.encoding.scale / np.float32(128)
    multiplier, shift = FixedPointScale.of(fine_scale / np.float32(3 / 32768))
    # The last doubling follows the multiplication, so that saturation before it cannot show.
    raised = saturating_shift_left(values, np.clip(shift - 1, 0, 16), 16)
    gate = saturating_shift_left(
        doubling_high_multiply(raised, narrow_multiplier(multiplier), 16), int(shift > 0), 16
    )
    gate = (rounding_shift_half_away(gate, np.maximum(-shift, 0)) + (1 << 15)) >> 1
    multiplier, shift = FixedPointScale.of(fine_scale / output.scale)
    product = truncating_divide(
        gate * doubling_high_multiply(values, narrow_multiplier(multiplier), 16), 1 << 15
    )
    return _stored(rounding_shift_half_away(product << np.clip(shift, 0, 16), np.maximum(-shift, 0)), output)


def _tabulated(function: Callable[[Array], Array], source: Operand, output: Encoding) -> Array:
    """Through a table that is made in float32, and that multiplies by 1 / scale where Quantize divides."""
    if source.array.itemsize > 1:
        knots = interpolation_table(function, source.encoding, output)
        return interpolate(knots, source.array).astype(output.dtype)
    steps = round_half_away(function(every_value(source.encoding).real()) * (np.float32(1) / output.scale))
    return _stored(steps, output)[source.array.astype(np.int64) - source.encoding.limits[0]]


def _tabulating(function: Callable[[Array], Array]) -> Kernel:
    return lambda source, output, *_: _tabulated(function, source, output)


def _inverse_root(source: Operand, output: Encoding, *_: float) -> Array:
    """Zero gives the largest value. So do negative numbers, on which TFLite stops with an error."""
    if source.array.itemsize > 1:
        largest = output.scale * np.float32(output.limits[1])
        return _tabulated(lambda real: np.where(real > 0, 1 / np.sqrt(real), largest), source, output)
    values = source.centered()
    inverse = inverse_square_root(values)
    roots = FixedPointScale(inverse.multiplier, inverse.shift + _RSQRT_FRACTION_BITS).apply(
        np.ones_like(values)
    )
    multiplier, shift = FixedPointScale.of(1 / float(np.sqrt(source.encoding.scale) * output.scale))
    steps = FixedPointScale(multiplier, shift - _RSQRT_FRACTION_BITS).apply(roots)
    return _stored(np.where(values > 0, steps, 2**31), output)


def _logarithm(source: Operand, output: Encoding, *_: float) -> Array:
    lowest = output.scale * np.float32(output.limits[0] - output.offset)
    return _tabulated(lambda real: np.where(real > 0, _log(real), lowest), source, output)


def _square_root(source: Operand, output: Encoding, *_: float) -> Array:
    """LiteRT truncates this one."""
    return _stored(np.trunc(np.sqrt(source.real()) / output.scale), output)


def _sigmoid(values: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-values)))


@cache
def _sigmoid_knots() -> Array:
    """2**16 * sigmoid. Each knot moves by half of the error that a straight line would make after it."""
    positions = np.arange(_SIGMOID_KNOTS)
    heights, middles, ends = (
        2**16 * _sigmoid((positions + part) / _SIGMOID_KNOTS_PER_UNIT) for part in (0, 0.5, 1)
    )
    knots = np.rint(heights + (middles - (heights + ends) / 2) / 2).astype(np.int64)
    return np.append(knots[:-1], 2**16 - 1)


def _sigmoid_positions(source: Operand, exact_exponents: tuple[int, ...]) -> Array:
    """int16 inputs in units of 1 / (3 * 4096), by a 15-bit multiplier unless their scale is a power of two."""
    values, scale = source.centered(), float(source.encoding.scale)
    if (exponent := power_of_two(scale)) in exact_exponents:
        return values * round(3 * 4096 * 2.0**exponent)
    multiplier, shift = scale * 4096 * 3, 0
    while multiplier <= 32767 / 2 and shift <= 30:
        multiplier, shift = multiplier * 2, shift + 1
    return (values * int(min(multiplier, 2**31)) + (1 << shift >> 1)) >> shift


def _upper_sigmoid(positions: Array, fraction_bits: int, beyond: int) -> Array:
    """The sigmoid of |position|, with 16 + `fraction_bits` bits."""
    knot, within = np.divmod(np.abs(positions), 1 << fraction_bits)
    inside = np.minimum(knot, _SIGMOID_KNOTS - 2)
    lower, upper = _sigmoid_knots()[inside], _sigmoid_knots()[inside + 1]
    return np.where(knot > inside, beyond, (lower << fraction_bits) + within * (upper - lower))


def _logistic(source: Operand, output: Encoding, *_: float) -> Array:
    if source.array.itemsize == 1:
        return _tabulated(lambda real: 1 / (1 + _exp(-real)), source, output)
    positions = _sigmoid_positions(source, (-12,))
    upper = _upper_sigmoid(positions, 9, 0x7FFF << 10)
    return _from_fraction((np.where(positions >= 0, upper, (1 << 25) - upper - 1) + (1 << 9)) >> 10, output)


def _hyperbolic_tangent(source: Operand, output: Encoding, gain: float, rate: float) -> Array:
    if source.array.itemsize == 1 or (gain, rate) != (1, 1):
        return _tabulated(lambda real: np.float32(gain) * _tanh(np.float32(rate) * real), source, output)
    # tanh(x) = 2 * sigmoid(2x) - 1
    positions = _sigmoid_positions(source, (-12, -11))
    above_half = _upper_sigmoid(positions, 8, 0xFFFF << 8) - (1 << 23)
    return _from_fraction((np.where(positions >= 0, above_half, -above_half - 1) + (1 << 7)) >> 8, output)


def _from_fraction(steps: Array, output: Encoding) -> Array:
    """From 15 fraction bits, the only format that TFLite allows these outputs, to whichever they have."""
    if power_of_two(float(output.scale)) != -15:
        steps = FixedPointScale.of(2**-15 / float(output.scale)).apply(steps)
    return _stored(steps, output)


def _gelu_by_tanh(real: Array) -> Array:
    cubic = np.float32(0.044715) * real * real * real
    return np.asarray(real / 2 * (1 + _tanh(np.float32(math.sqrt(2 / math.pi)) * (real + cubic))))


# By the name of the function; each takes its two parameters.
TFLITE_KERNELS: dict[str, Kernel] = {
    "Abs": _absolute,
    "BoundedReLu": _bounded_relu,
    "Elu": lambda source, output, a, b: _tabulated(
        lambda real: np.where(real < 0, np.float32(a) * _expm1(real), real), source, output
    ),
    "Exp": _tabulating(_exp),
    "Gelu": _tabulating(lambda real: real / 2 * _erfc(real * np.float32(-math.sqrt(0.5)))),
    "GeluTanh": _tabulating(_gelu_by_tanh),
    "HardSwish": _hard_swish,
    "LeakyReLu": _leaky_relu,
    "Log": _logarithm,
    "ReLu": lambda source, output, a, b: _bounded_relu(source, output, math.inf, 0),
    "Rsqrt": _inverse_root,
    "Sigmoid": _logistic,
    "Sqrt": _square_root,
    "TanH": _hyperbolic_tangent,
}

"""Softmax along one axis."""

import numpy as np

from armnn_py.numerics import fixed_point
from armnn_py.numerics.encoding import Array, Encoding, Operand
from armnn_py.numerics.fixed_point import FixedPointScale
from armnn_py.numerics.quantization import Rounding, encode

_DIFFERENCE_INTEGER_BITS = 5
SUM_INTEGER_BITS = 12
# ONNX layers sum the exponentials as integers too, so that the order of the sum cannot change a bit.
ONNX_EXP_BITS = 30


def exp_table(source: Encoding, beta: float, rounding: Rounding) -> Array:
    """exp(-beta * scale * d) as an integer, for each distance d of an 8-bit value below its row's largest."""
    distances = np.arange(256)
    rate = float(np.float32(beta)) * float(source.scale)
    if rounding is Rounding.ONNX:
        return np.rint(np.exp(-rate * distances) * 2**ONNX_EXP_BITS).astype(np.int64)
    fraction_bits = 31 - _DIFFERENCE_INTEGER_BITS
    scale = FixedPointScale.of(min(rate * 2**fraction_bits, fixed_point.INT32_MAX))
    radius = np.floor((2**_DIFFERENCE_INTEGER_BITS - 1) * 2.0 ** (fraction_bits - int(scale.shift)))
    exponentials = fixed_point.exp_of_negative(scale.apply(-distances), _DIFFERENCE_INTEGER_BITS)
    return np.where(distances <= radius, exponentials, 0)


def _softmax_8_bit(source: Operand, output: Encoding, axis: int, beta: float, rounding: Rounding) -> Array:
    values = source.array.astype(np.int64)
    exponentials = exp_table(source.encoding, beta, rounding)[values.max(axis, keepdims=True) - values]
    if rounding is Rounding.ONNX:
        total = exponentials.sum(axis, keepdims=True).astype(np.float32)
        return encode(exponentials.astype(np.float32) / total, output, rounding)
    total = fixed_point.rounding_shift_half_away(exponentials, SUM_INTEGER_BITS).sum(axis, keepdims=True)
    fraction, shift = fixed_point.reciprocal(np.minimum(total, 2**32 - 1), SUM_INTEGER_BITS)
    shares = fixed_point.doubling_high_multiply(fraction, exponentials)
    steps = fixed_point.rounding_shift_half_away(shares, shift + 31 - 8 * output.dtype.itemsize)
    # TFLite spreads [0, 1) over the whole output type, whatever the output's quantization says.
    low, high = output.limits
    return np.minimum(steps + low, high).astype(output.dtype)


def softmax(source: Operand, output: Encoding, axis: int, beta: float, rounding: Rounding) -> Array:
    if source.array.size == 0:
        return np.empty(source.array.shape, output.dtype)
    if source.encoding.is_quantized and source.array.itemsize == 1:
        return _softmax_8_bit(source, output, axis, beta, rounding)
    real = source.real().astype(np.float64) * beta
    exponentials = np.exp(real - real.max(axis, keepdims=True))
    return encode(exponentials / exponentials.sum(axis, keepdims=True), output, rounding)

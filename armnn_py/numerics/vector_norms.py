"""Normalizing along the channels of a channels-last tensor."""

import numpy as np

from armnn_py.numerics.encoding import Array, Encoding, Operand
from armnn_py.numerics.fixed_point import FixedPointScale
from armnn_py.numerics.fixed_point_functions import inverse_square_root
from armnn_py.numerics.quantization import Requantization, Rounding, encode

L2_OUTPUT_FRACTION_BITS = 7


def l2_normalize(source: Operand, output: Encoding, axis: int, epsilon: float, rounding: Rounding) -> Array:
    if source.encoding.is_quantized and rounding is Rounding.TFLITE:
        values = source.centered()
        multiplier, shift = inverse_square_root(np.square(values).sum(axis, keepdims=True))
        if output.dtype == np.uint8:
            values = values << L2_OUTPUT_FRACTION_BITS
        else:
            shift = shift + L2_OUTPUT_FRACTION_BITS
        return Requantization.to(output, FixedPointScale(multiplier, shift)).apply(values, output)
    real = source.real().astype(np.float64)
    norms = np.maximum(np.sqrt(np.square(real).sum(axis, keepdims=True)), epsilon)
    return encode(real / np.where(norms == 0, 1, norms), output, rounding)


def local_response(values: Array, before: int, after: int, bias: float, alpha: float, beta: float) -> Array:
    channels = values.shape[-1]
    before, after = min(before, channels), min(after, channels)
    squares = np.pad(np.square(values, dtype=np.float64), [(0, 0)] * (values.ndim - 1) + [(before, after)])
    sums = sum(squares[..., start : start + channels] for start in range(before + after + 1))
    return np.asarray(values * (bias + alpha * sums) ** -beta, values.dtype)

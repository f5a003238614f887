"""Moving between real numbers, accumulators and quantized integers."""

from enum import Enum
from typing import NamedTuple

import numpy as np

from armnn_py.numerics.encoding import UNBOUNDED, Array, Bounds, Encoding, Operand, every_value, is_integer
from armnn_py.numerics.fixed_point import FixedPointScale, WideFixedPointScale, round_half_away


class Rounding(Enum):
    """Whose integer arithmetic a layer follows. The frontend chooses."""

    TFLITE = "tflite"  # The reference kernels of TFLite 2.14: fixed point, mostly ties away from zero.
    ONNX = "onnx"  # The ONNX specification: float32 scales, ties to even.

    def round(self, values: Array) -> Array:
        return round_half_away(values) if self is Rounding.TFLITE else np.rint(values)


class FloatScale(NamedTuple):
    """A float32 factor, for a tensor or for each index of its last axis."""

    factor: Array

    def apply(self, values: Array) -> Array:
        return np.rint(values.astype(np.float32) * self.factor)


Scale = FixedPointScale | WideFixedPointScale | FloatScale


class Requantization(NamedTuple):
    """Turns an integer accumulator into an output element: scale, add the offset, clamp."""

    scale: Scale
    offset: int
    low: int
    high: int

    @classmethod
    def to(cls, output: Encoding, scale: Scale, activation: Bounds = UNBOUNDED) -> "Requantization":
        rounding = Rounding.ONNX if isinstance(scale, FloatScale) else Rounding.TFLITE
        return cls(scale, output.offset, *quantized_bounds(activation, output, rounding))

    def apply(self, sums: Array, output: Encoding) -> Array:
        return np.asarray(np.clip(self.scale.apply(sums) + self.offset, self.low, self.high), output.dtype)


def quantize(real: Array, output: Encoding, rounding: Rounding) -> Array:
    """Round and saturate. NaN becomes the lowest value."""
    with np.errstate(over="ignore"):
        steps = rounding.round(real.astype(np.float32) / output.spread(output.scales, real.shape))
    low, high = output.limits
    shifted = steps.astype(np.float64) + output.spread(output.offsets, real.shape)
    return np.asarray(np.fmin(np.fmax(shifted, low), high)).astype(np.int64).astype(output.dtype)


def encode(real: Array, output: Encoding, rounding: Rounding, activation: Bounds = UNBOUNDED) -> Array:
    """Clamp real results and store them as `output` says, whether it is quantized or not."""
    if activation != UNBOUNDED:
        low, high = activation
        if is_integer(real.dtype):
            lowest, highest = Encoding(real.dtype).limits
            low, high = int(max(low, lowest)), int(min(high, highest))
        real = np.clip(real, low, high)
    if output.is_quantized:
        return quantize(np.asarray(real), output, rounding)
    return np.asarray(real).astype(output.dtype, copy=False)


def quantized_bounds(activation: Bounds, output: Encoding, rounding: Rounding) -> tuple[int, int]:
    if activation == UNBOUNDED:
        return output.limits
    low, high = quantize(np.array(activation, np.float32), output, rounding).tolist()
    return low, high


def convert(source: Operand, output: Encoding, rounding: Rounding) -> Array:
    """Quantize, dequantize or requantize."""
    if rounding is Rounding.TFLITE and source.encoding.is_quantized and output.is_quantized:
        scale = FixedPointScale.of(float(source.encoding.scale) / float(output.scale))
        return Requantization.to(output, scale).apply(source.centered(), output)
    return encode(source.real(), output, rounding)


def concatenation_table(source: Encoding, output: Encoding) -> Array:
    """How TFLite's concatenation rescales each 8-bit value, from the lowest up: in float32, unlike Quantize."""
    factor = source.scale * (np.float32(1) / output.scale)
    steps = round_half_away(
        every_value(source).array.astype(np.float32) * factor - np.float32(source.offset) * factor
    )
    return np.clip(steps + output.offset, *output.limits).astype(output.dtype)

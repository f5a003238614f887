"""Reductions over any set of axes."""

import functools
import math
from collections.abc import Iterable
from enum import IntEnum

import numpy as np

from armnn_py.numerics.encoding import Array, Encoding, Operand, Shape, is_integer
from armnn_py.numerics.fixed_point import FixedPointScale, WideFixedPointScale, saturate, truncating_divide
from armnn_py.numerics.pooling import average_of_sums
from armnn_py.numerics.quantization import Requantization, Rounding, encode


class ReduceOperation(IntEnum):
    Sum = 0
    Max = 1
    Mean = 2
    Min = 3
    Prod = 4


def positive_axis(axis: int, rank: int) -> int:
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is outside a tensor of rank {rank}")
    return axis % rank


def positive_axes(axes: Iterable[int], rank: int) -> Shape:
    return tuple(sorted({positive_axis(axis, rank) for axis in axes}))


def reduced_shape(shape: Shape, axes: Iterable[int], keep_dims: bool) -> Shape:
    reduced = positive_axes(axes, len(shape))
    kept = [axis for axis in range(len(shape)) if keep_dims or axis not in reduced]
    return tuple(1 if axis in reduced else shape[axis] for axis in kept)


def sum_requantization(source: Encoding, output: Encoding, divisor: int) -> Requantization:
    """TFLite's scaling of a centered sum. A mean's divisor goes into the multiplier, which is truncated."""
    multiplier, shift = FixedPointScale.of(float(source.scale) / float(output.scale))
    headroom = min(divisor.bit_length() - 1, 32, 31 + int(shift))
    return Requantization.to(output, FixedPointScale((multiplier << headroom) // divisor, shift - headroom))


def _extreme(operation: ReduceOperation, values: Array, axes: Shape, keep_dims: bool) -> Array:
    low, high = Encoding(values.dtype).limits if is_integer(values.dtype) else (-np.inf, np.inf)
    if values.dtype == bool:
        low, high = False, True
    if operation is ReduceOperation.Max:
        return np.asarray(values.max(axes, keepdims=keep_dims, initial=low))
    return np.asarray(values.min(axes, keepdims=keep_dims, initial=high))


def _quantized_product(source: Operand, output: Encoding, axes: Shape) -> Array:
    """TFLite rescales after each factor, by an equal share of the whole scale, so that 32 bits suffice."""
    count = math.prod(source.array.shape[axis] for axis in axes)
    factors = np.moveaxis(source.centered(), axes, range(len(axes))).reshape(count, -1)
    share = WideFixedPointScale.of(
        FixedPointScale.of(float(source.encoding.scale) / float(output.scale) ** (1 / count))
    )
    product = functools.reduce(lambda partial, factor: saturate(share.apply(partial * factor), 32), factors)
    return Requantization.to(output, share).apply(product, output)


def reduce(
    operation: ReduceOperation,
    source: Operand,
    output: Encoding,
    axes: Iterable[int],
    keep_dims: bool,
    rounding: Rounding,
) -> Array:
    axes = positive_axes(axes, source.array.ndim)
    if operation in (ReduceOperation.Max, ReduceOperation.Min):
        return _extreme(operation, source.array, axes, keep_dims)
    if (
        operation is ReduceOperation.Prod
        and output.is_quantized
        and rounding is Rounding.TFLITE
        and source.array.size
    ):
        return _quantized_product(source, output, axes).reshape(
            reduced_shape(source.array.shape, axes, keep_dims)
        )
    if operation is ReduceOperation.Prod:
        return encode(np.asarray(source.real().prod(axes, keepdims=keep_dims)), output, rounding)
    divisor = math.prod(source.array.shape[axis] for axis in axes) if operation is ReduceOperation.Mean else 1
    if source.encoding.is_quantized:
        sums, divisor = np.asarray(source.centered().sum(axes, keepdims=keep_dims)), max(divisor, 1)
        if rounding is Rounding.ONNX:
            return encode(average_of_sums(sums, np.array(divisor), source.encoding), output, rounding)
        return sum_requantization(source.encoding, output, divisor).apply(sums, output)
    if is_integer(source.array.dtype):
        sums = np.asarray(source.array.sum(axes, keepdims=keep_dims))
        return encode(truncating_divide(sums, max(divisor, 1)), output, rounding)
    return encode(source.array.astype(np.float64).sum(axes, keepdims=keep_dims) / divisor, output, rounding)

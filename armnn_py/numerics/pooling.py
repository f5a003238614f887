"""Pooling over channels-last images."""

import functools
from enum import IntEnum

import numpy as np

from armnn_py.numerics.encoding import Array, Bounds, Encoding, Operand, Shape, is_integer
from armnn_py.numerics.fixed_point import truncating_divide
from armnn_py.numerics.quantization import Rounding, encode, quantized_bounds
from armnn_py.numerics.windows import Window


class PoolingAlgorithm(IntEnum):
    Max = 0
    Average = 1
    L2 = 2


def pooling_shape(images: Shape, window: Window) -> Shape:
    if len(images) != len(window.size) + 2:
        raise ValueError(f"input {images} does not suit a window of size {window.size}")
    return (images[0], *window.output_size(images[1:-1]), images[-1])


def window_counts(image: Shape, window: Window, count_padding: bool) -> Array:
    """The divisor of an average at each output position. Overhang from rounding up never counts."""
    counts = np.ones((), np.int64)
    axes = zip(image, window.pads(image), window.output_size(image), window.strides)
    for axis, (length, (before, after), outputs, stride) in enumerate(axes):
        starts = np.arange(outputs) * stride - before
        edges = (-before, length + after) if count_padding else (0, length)
        # How many of a window's taps lie before each edge.
        first, end = (
            np.clip(-((starts - edge) // window.dilations[axis]), 0, window.size[axis]) for edge in edges
        )
        counts = np.multiply.outer(counts, end - first)
    return np.maximum(counts, 1)


def _combine(combine: np.ufunc, images: Array, window: Window, fill: float = 0) -> Array:
    return functools.reduce(combine, (covered for _, covered in window.taps(images, fill, skip_padding=True)))


def average_of_sums(sums: Array, counts: Array, source: Encoding) -> Array:
    """The real average of centered integers, as ONNX layers compute it: one float32 factor on the sum."""
    return np.asarray(sums.astype(np.float32) * (source.scale / counts.astype(np.float32)))


def pool(
    algorithm: PoolingAlgorithm,
    images: Operand,
    output: Encoding,
    window: Window,
    count_padding: bool,
    activation: Bounds,
    rounding: Rounding,
) -> Array:
    values, source = images
    if algorithm is PoolingAlgorithm.Max:
        largest = _combine(
            np.maximum, values, window, source.limits[0] if is_integer(values.dtype) else -np.inf
        )
        if not source.is_quantized:
            return encode(largest, output, rounding, activation)
        return np.clip(largest, *quantized_bounds(activation, output, rounding))
    counts = window_counts(values.shape[1:-1], window, count_padding)[..., None]
    if source.is_quantized and algorithm is PoolingAlgorithm.Average:
        sums = _combine(np.add, images.centered(), window)
        if rounding is Rounding.ONNX:
            return encode(average_of_sums(sums, counts, source), output, rounding, activation)
        # TFLite averages the stored values, whatever they stand for.
        sums = sums + counts * source.offset
        averages = truncating_divide(sums + np.sign(sums) * (counts // 2), counts)
        return np.clip(averages, *quantized_bounds(activation, output, rounding)).astype(output.dtype)
    real = images.real().astype(np.float64)
    if algorithm is PoolingAlgorithm.L2:
        return encode(np.sqrt(_combine(np.add, real * real, window) / counts), output, rounding, activation)
    return encode(_combine(np.add, real, window) / counts, output, rounding, activation)

"""How TFLite's dynamic-range layers bring a float input to 8 bits: each row under a scale of its own."""

import numpy as np

from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.fixed_point import round_half_away


def _symmetric(values: Array, axes: Shape) -> tuple[Array, Array]:
    reach = np.abs(values).max(axes, keepdims=True, initial=0)
    reach = np.where(reach == 0, np.float32(127), reach)
    return np.clip(round_half_away(values * (np.float32(127) / reach)), -127, 127), reach / np.float32(127)


def _asymmetric(values: Array, axes: Shape) -> tuple[Array, Array]:
    low = values.min(axes, keepdims=True, initial=0).astype(np.float64)
    high = values.max(axes, keepdims=True, initial=0).astype(np.float64)
    exact_scale = np.where(low == high, 1, (high - low) / 255)
    # The zero point is measured from the end of the range that is nearer to zero.
    from_low = 128 + np.abs(low / exact_scale) < 127 + np.abs(high / exact_scale)
    offset = np.where(from_low, -128 - low / exact_scale, 127 - high / exact_scale)
    offset, scale = (
        np.clip(round_half_away(offset), -128, 127).astype(np.float32),
        exact_scale.astype(np.float32),
    )
    steps = round_half_away(offset + values * (np.float32(1) / scale))
    return np.clip(steps, -128, 127) - offset, scale


def quantize_rows(values: Array, row_rank: int, asymmetric: bool) -> tuple[Array, Array]:
    """Whole numbers less their zero point, and the scale of each row. A row is the last `row_rank` axes."""
    return (_asymmetric if asymmetric else _symmetric)(values, tuple(range(-row_rank, 0)))


def round_rows(values: Array, row_rank: int, asymmetric: bool) -> Array:
    """The real numbers that the quantized rows stand for."""
    steps, scales = quantize_rows(values, row_rank, asymmetric)
    return np.asarray(steps * scales, np.float32)

"""Normalization over the last axes of a tensor, in float64."""

import numpy as np

from armnn_py.numerics.encoding import Array, Operand


def layer_normalization(
    source: Operand,
    scale: Operand | None,
    bias: Operand | None,
    axis: int,
    epsilon: float,
    subtracts_mean: bool,
) -> Array:
    values = source.real().astype(np.float64)
    if not values.size:
        return values
    axes = tuple(range(axis % values.ndim, values.ndim))
    if subtracts_mean:
        values -= values.mean(axes, keepdims=True)
    values /= np.sqrt(np.square(values).mean(axes, keepdims=True) + epsilon)
    if scale is not None:
        values *= scale.real().astype(np.float64)
    if bias is not None:
        values += bias.real().astype(np.float64)
    return values

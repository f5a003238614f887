"""Dense layers on floats, whose integer weights have a scale and an offset for each block of inputs."""

import numpy as np

from armnn_py.numerics.convolution import dense_shape
from armnn_py.numerics.encoding import Array, Shape


def blockwise_shape(rows: Shape, weights: Shape, scales: Shape, offsets: Shape) -> Shape:
    shape = dense_shape(rows, weights, None)
    if (
        not (len(scales) == 2 and scales == offsets and scales[0] == weights[0] and scales[1])
        or weights[1] % scales[1]
    ):
        raise ValueError(
            f"scales {scales} and offsets {offsets} do not cut weights {weights} into equal blocks"
        )
    return shape


def blockwise_dense(rows: Array, weights: Array, scales: Array, offsets: Array) -> Array:
    """Weights are [outputs, inputs]; scales and offsets are [outputs, blocks]."""
    blocks = weights.reshape(*scales.shape, -1).astype(np.float32)
    blocks -= offsets[..., None]
    blocks *= scales[..., None]
    return np.asarray(rows @ blocks.reshape(weights.shape).T)

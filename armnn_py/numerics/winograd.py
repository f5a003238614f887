"""Winograd's F(2x2, 3x3): four outputs of a 3 x 3 convolution from 16 products in place of 36.

For a 4 x 4 tile d and a filter g, the outputs are A [(G g G') * (B d B')] A'. G has halves, so it is doubled
here and the sums are divided by 4 at the end. Every step then maps integers to integers, and float64 holds
those exactly below 2**53.
"""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from armnn_py.numerics.encoding import Array
from armnn_py.numerics.windows import Window

_INPUT_TRANSFORM = np.array([[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]])
_DOUBLED_FILTER_TRANSFORM = np.array([[2, 0, 0], [1, 1, 1], [1, -1, 1], [0, 0, 2]])
_OUTPUT_TRANSFORM = np.array([[1, 1, 1, 0], [0, 1, -1, -1]])
# The most that the three transforms, each on two axes, can enlarge a product: (2 * 3 * 3) ** 2.
_GROWTH = 324


def require_window(window: Window) -> None:
    for name, needed in (("size", (3, 3)), ("strides", (1, 1)), ("dilations", (1, 1))):
        if (given := getattr(window, name)) != needed:
            raise NotImplementedError(f"Winograd needs a window with {name} {needed}, not {given}")


def require_exact_sums(source: np.dtype[Any], weights: np.dtype[Any], channels: int) -> None:
    largest_product = 2 ** (8 * (source.itemsize + weights.itemsize))
    if channels > (most := 2**53 // (largest_product * _GROWTH)):
        raise NotImplementedError(
            f"Winograd's sums are exact for up to {most} input channels, not {channels}"
        )


def _transformed(matrix: Array, tiles: Array) -> Array:
    """M t M' for each tile t, which is the first two axes. The result has those two as one."""
    both_axes = np.kron(matrix, matrix).astype(tiles.dtype)
    return np.asarray(both_axes @ tiles.reshape(both_axes.shape[1], -1))


def convolve(images: Array, weights: Array, window: Window) -> Array:
    """The plain sums of products, as `convolution.convolve` gives them."""
    (batch, *image, depth), channels = images.shape, len(weights)
    height, width = window.output_size(tuple(image))
    if not (batch * height * width * channels * depth):
        return np.zeros((batch, height, width, channels), images.dtype)
    (top, bottom), (left, right) = window.reach(tuple(image))
    padded = np.pad(images, ((0, 0), (top, bottom + height % 2), (left, right + width % 2), (0, 0)))
    tiles = sliding_window_view(padded, (4, 4), axis=(1, 2))[:, ::2, ::2].transpose(4, 5, 0, 1, 2, 3)
    inputs = _transformed(_INPUT_TRANSFORM, tiles).reshape(16, -1, depth)
    filters = _transformed(_DOUBLED_FILTER_TRANSFORM, weights.transpose(1, 2, 3, 0)).reshape(16, depth, -1)
    sums = _transformed(_OUTPUT_TRANSFORM, inputs @ filters) / 4
    rows, columns = tiles.shape[3:5]
    blocks = sums.reshape(2, 2, batch, rows, columns, channels).transpose(2, 3, 0, 4, 1, 5)
    return blocks.reshape(batch, 2 * rows, 2 * columns, channels)[:, :height, :width]

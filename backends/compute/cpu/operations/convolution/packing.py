"""Weights in the order in which the convolution kernel reads them."""

from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.memory import aligned_zeros, constant
from armnn_py.backends.compute.cpu.operations.convolution.coupling import in_every_column, order_by_coupling
from armnn_py.backends.compute.cpu.operations.convolution.filters import Filters
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES, Tile
from armnn_py.backends.compute.cpu.targets.dot_products import DotProduct
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.shapes import ceil_div


class Packed(NamedTuple):
    """`blocks` is the kernel's table, and `bias` has a row for each block.

    `offsets` has where each step starts, in bytes, were the window's runs end to end. It is None if each block has
    each step once and in order.
    """

    weights: Array
    bias: Array
    offsets: Array | None
    blocks: Array


def block_channels(channels: int, width: int) -> Array:
    """[blocks, width] channel numbers. The last block moves back to end at the last channel."""
    starts = np.minimum(np.arange(0, channels, width), max(channels - width, 0))
    return np.minimum(starts[:, None] + np.arange(width), channels - 1)


def words_per_run(filters: Filters, whole_rows: bool) -> int:
    """A run is the consecutive inputs of one tap, or of a whole row of the window."""
    _, _, width, depth = filters.weights.shape
    return ceil_div(depth * (width if whole_rows else 1), filters.products.per_word)


def _as_words(filters: Filters, whole_rows: bool) -> Array:
    """[channels, words, elements of a word]. Zero weights fill each run's last word."""
    channels, height, width, _ = filters.weights.shape
    runs = filters.weights.reshape(channels, height if whole_rows else height * width, -1)
    if missing := words_per_run(filters, whole_rows) * filters.products.per_word - runs.shape[-1]:
        runs = np.pad(runs, ((0, 0), (0, 0), (0, missing)))
    return runs.reshape(channels, -1, filters.products.per_word)


def _as_steps(plane: Array, channels: Array, tile: Tile) -> Array:
    """[blocks, steps, words of a step, channels of a block], with each word as one int32."""
    words = np.ascontiguousarray(plane).view(np.int32)[channels]
    return words.reshape(*channels.shape, -1, tile.words).transpose(0, 2, 3, 1)


def _in_order(dot: DotProduct, planes: list[Array], bias: Array, shape: Shape) -> Packed:
    """Each block has each step of the first plane, and then those of the others that are not zero."""
    blocks, count, words, _ = planes[0].shape
    used = np.ones((blocks, count * len(planes)), bool)
    if len(planes) == 1:
        steps = np.ascontiguousarray(planes[0])
    else:
        used[:, count:] = np.concatenate([plane.any(axis=(2, 3)) for plane in planes[1:]], axis=1)
        steps = np.ascontiguousarray(np.concatenate(planes, axis=1)[used])
    starts = np.append(0, np.cumsum(used.sum(axis=1)))
    return Packed(
        constant(dot.pack_steps(steps.view(dot.weight_type).reshape(-1, words, *shape))),
        constant(bias),
        constant(np.nonzero(used)[1] % count * words * WORD_BYTES, np.int32) if len(planes) > 1 else None,
        constant(np.stack([starts * words * dot.parts, starts], axis=1), np.int32),
    )


def _coupled(dot: DotProduct, planes: list[Array], bias: Array, shape: Shape) -> Packed:
    """Each block has the steps of each coupling in turn, and then its other words. Zeros are left out."""
    steps = np.ascontiguousarray(np.concatenate(planes, axis=1)[:, :, 0])
    used = ~in_every_column(steps.reshape(-1, steps.shape[2]) == 0).reshape(steps.shape[:2])
    # A block keeps one word at least, so that no array is empty.
    used[:, 0] |= ~used.any(axis=1)
    blocks, words = np.nonzero(used)
    weights = steps.reshape(used.size, -1).compress(used.ravel(), 0).view(dot.weight_type)
    # Rows stay within their blocks, so `blocks` holds for the new order too.
    order, kind_numbers = order_by_coupling(dot.couplings, weights, blocks)

    kinds = dot.kinds
    first_parts = np.append(0, np.cumsum(np.array([kind.parts for kind in kinds])[kind_numbers]))
    packed = aligned_zeros((first_parts[-1], weights.shape[1]), dot.weight_type)
    bias = constant(bias)
    for number, kind in enumerate(kinds):
        places = np.flatnonzero(kind_numbers == number)
        chosen = weights.take(order[places], 0).reshape(-1, *shape)
        parts = (first_parts[places, None] + np.arange(kind.parts)).ravel()
        packed[parts] = kind.pack(chosen).reshape(-1, weights.shape[1])
        if np.any(shortfalls := kind.shortfall(chosen)):
            owners, firsts = np.unique(blocks[places], return_index=True)
            bias[owners] += np.add.reduceat(shortfalls, firsts, dtype=np.int32).reshape(len(owners), -1)

    groups = np.arange((len(steps) + 1) * len(kinds)).reshape(-1, len(kinds))
    starts = np.searchsorted(blocks * len(kinds) + kind_numbers, groups)
    return Packed(
        packed,
        bias,
        constant(words[order] % planes[0].shape[1] * WORD_BYTES, np.int32),
        constant(np.column_stack([first_parts[starts[:, 0]], starts]), np.int32),
    )


def pack(filters: Filters, tile: Tile, whole_rows: bool, target: Target) -> Packed:
    """The pixels of the tile make no difference."""
    dot = filters.products.filter_dot(target)
    channels = block_channels(len(filters.weights), tile.vectors * target.lanes)
    planes = [_as_steps(plane, channels, tile) for plane in dot.planes(_as_words(filters, whole_rows))]
    arrange = _coupled if dot.couplings else _in_order
    return arrange(dot, planes, filters.bias[channels], (tile.vectors, target.lanes, dot.per_word))

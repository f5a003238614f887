"""Reading and writing elements at indices that are data. Every index is checked.

With `from_end`, a negative index counts from the end of its axis; without, it is an error.
"""

import math
from enum import Enum

import numpy as np

from armnn_py.numerics.encoding import Array, Shape, is_integer
from armnn_py.numerics.reduction import positive_axis


class Combination(Enum):
    """How an update meets the element that is already there."""

    Replace = None
    Add = np.add
    Mul = np.multiply
    Maximum = np.maximum
    Minimum = np.minimum
    Mean = "mean"


def checked(indices: Array, size: int, from_end: bool) -> Array:
    if indices.dtype.kind not in "iu":
        raise ValueError(f"indices must be integers, not {indices.dtype}")
    lowest = -size if from_end else 0
    for extreme in (int(indices.min()), int(indices.max())) if indices.size else ():
        if not lowest <= extreme < size:
            raise ValueError(f"index {extreme} is outside an axis of size {size}")
    return indices.astype(np.intp, copy=False)


def _check_batch(source: Shape, indices: Shape, batch_dims: int, most: int) -> None:
    if not 0 <= batch_dims <= most or source[:batch_dims] != indices[:batch_dims]:
        raise ValueError(f"data {source} and indices {indices} do not share {batch_dims} batch axes")


def gather_shape(source: Shape, indices: Shape, axis: int, batch_dims: int) -> Shape:
    axis = positive_axis(axis, len(source))
    _check_batch(source, indices, batch_dims, min(axis, len(indices)))
    return (*source[:axis], *indices[batch_dims:], *source[axis + 1 :])


def gather(source: Array, indices: Array, axis: int, batch_dims: int, from_end: bool) -> Array:
    axis = positive_axis(axis, source.ndim)
    indices = checked(indices, source.shape[axis], from_end)
    if not batch_dims:
        return np.asarray(source.take(indices, axis), source.dtype)
    groups = (slice(batch_dims), slice(batch_dims, axis), slice(axis, axis + 1), slice(axis + 1, None))
    grouped = source.reshape([math.prod(source.shape[group]) for group in groups])
    chosen = indices.reshape(len(grouped), 1, math.prod(indices.shape[batch_dims:]), 1)
    return np.take_along_axis(grouped, chosen, 2).reshape(
        gather_shape(source.shape, indices.shape, axis, batch_dims)
    )


def gather_nd_shape(source: Shape, indices: Shape, batch_dims: int = 0) -> Shape:
    _check_batch(source, indices, batch_dims, len(indices) - 1)
    if not 0 < indices[-1] <= len(source) - batch_dims:
        raise ValueError(f"indices {indices} do not address the axes of {source}")
    return (*indices[:-1], *source[batch_dims + indices[-1] :])


def coordinates(source: Shape, indices: Array, batch_dims: int, from_end: bool) -> tuple[Array, ...]:
    """NumPy's index for tuples of coordinates that lie along the last axis of `indices`."""
    batch = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    columns = zip(np.moveaxis(indices, -1, 0), source[batch_dims:])
    return (*batch, *(checked(np.asarray(column), size, from_end) for column, size in columns))


def check_elements(source: Shape, indices: Shape, axis: int) -> None:
    axis = positive_axis(axis, len(source))
    is_inside = all(
        other == axis or count <= size for other, (count, size) in enumerate(zip(indices, source))
    )
    if len(indices) != len(source) or not is_inside:
        raise ValueError(f"indices {indices} do not fit inside data {source}")


def element_coordinates(source: Shape, indices: Array, axis: int) -> tuple[Array, ...]:
    """NumPy's index for each element's own position, with `indices` in place of it along `axis`."""
    position: list[Array] = list(np.indices(indices.shape, sparse=True))
    position[axis] = checked(indices, source[axis], from_end=True)
    return tuple(position)


def _scatter_mean(source: Array, where: tuple[Array, ...], updates: Array) -> Array:
    """The element itself counts too. Python's integers cannot overflow, and their mean rounds down."""
    is_whole = is_integer(source.dtype)
    working = object if is_whole else np.float64
    sums = scatter(source.astype(working), where, updates.astype(working), Combination.Add)
    counts = scatter(np.ones(source.shape, working), where, np.ones((), working), Combination.Add)
    return (sums // counts if is_whole else sums / counts).astype(source.dtype)


def scatter(source: Array, where: tuple[Array, ...], updates: Array, combination: Combination) -> Array:
    if combination is Combination.Mean:
        return _scatter_mean(source, where, updates)
    result = source.copy()
    if combination.value is None:
        result[where] = updates
    else:
        combination.value.at(result, where, updates)
    return result


def one_hot(indices: Array, depth: int, axis: int, from_end: bool) -> Array:
    """True where the index along a new `axis` equals `indices`; all False for an index out of range."""
    whole = indices.astype(np.int64)
    whole = np.where(whole < 0, whole + depth, whole) if from_end else whole
    return np.moveaxis(whole[..., None] == np.arange(depth), -1, axis)


def reverse_sequence(source: Array, lengths: Array, sequence_axis: int, batch_axis: int) -> Array:
    ordered = np.moveaxis(source, (batch_axis, sequence_axis), (0, 1))
    steps, ends = np.arange(ordered.shape[1]), checked(lengths, ordered.shape[1] + 1, False)[:, None]
    flipped = ordered[np.arange(len(ordered))[:, None], np.where(steps < ends, ends - 1 - steps, steps)]
    return np.moveaxis(flipped, (0, 1), (batch_axis, sequence_axis))

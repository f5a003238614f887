"""Sorting, and running totals."""

import numpy as np

from armnn_py.numerics.casting import widened
from armnn_py.numerics.encoding import Array


def top_indices(values: Array, count: int, axis: int, largest: bool) -> Array:
    """Of equal values, the one with the lower index comes first."""
    values = np.moveaxis(widened(values), axis, -1)
    if largest:
        order = values.shape[-1] - 1 - np.argsort(values[..., ::-1], kind="stable")[..., ::-1]
    else:
        order = np.argsort(values, kind="stable")
    return np.moveaxis(order[..., :count], -1, axis)


def unique(values: Array, axis: int | None, is_sorted: bool) -> list[Array]:
    """The distinct elements or slices, where each first occurs, which each given one is, and their counts."""
    _, first, inverse, counts = np.unique(widened(values), True, True, True, axis)
    order = np.arange(len(first)) if is_sorted else np.argsort(first)
    return [values.take(first[order], axis), first[order], np.argsort(order)[inverse.ravel()], counts[order]]


def cumulative(operation: np.ufunc, values: Array, axis: int, exclusive: bool, reverse: bool) -> Array:
    direction = -1 if reverse else 1
    totals = operation.accumulate(np.moveaxis(widened(values), axis, 0)[::direction])
    if exclusive:
        totals = np.concatenate([np.full_like(totals[:1], operation.identity), totals[:-1]])
    return np.moveaxis(totals[::direction], 0, axis).astype(values.dtype)

"""Layers that read or write at indices. With `from_end`, a negative index counts from the end of its axis."""

from dataclasses import dataclass

import numpy as np

from armnn_py.graph.operator import Encodings, Movement, Operator
from armnn_py.numerics import indexing
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.indexing import Combination
from armnn_py.numerics.reduction import positive_axis


@dataclass(frozen=True)
class Gather(Movement):
    """NumPy's take, done apart for each index of the first `batch_dims` axes."""

    axis: int = 0
    batch_dims: int = 0
    from_end: bool = False

    def infer(self, source: Shape, indices: Shape) -> list[Shape]:
        return [indexing.gather_shape(source, indices, self.axis, self.batch_dims)]

    def evaluate(self, outputs: Encodings, source: Operand, indices: Operand) -> list[Array]:
        return [indexing.gather(source.array, indices.array, self.axis, self.batch_dims, self.from_end)]


@dataclass(frozen=True)
class GatherNd(Movement):
    """The last axis of the indices holds coordinates on the axes that follow the first `batch_dims`."""

    batch_dims: int = 0
    from_end: bool = False

    def infer(self, source: Shape, indices: Shape) -> list[Shape]:
        return [indexing.gather_nd_shape(source, indices, self.batch_dims)]

    def evaluate(self, outputs: Encodings, source: Operand, indices: Operand) -> list[Array]:
        where = indexing.coordinates(source.array.shape, indices.array, self.batch_dims, self.from_end)
        return [np.asarray(source.array[where], source.array.dtype)]


@dataclass(frozen=True)
class GatherElements(Movement):
    """One element for each index, from the index's own position on every axis but `axis`."""

    axis: int

    def infer(self, source: Shape, indices: Shape) -> list[Shape]:
        indexing.check_elements(source, indices, self.axis)
        return [indices]

    def evaluate(self, outputs: Encodings, source: Operand, indices: Operand) -> list[Array]:
        return [source.array[indexing.element_coordinates(source.array.shape, indices.array, self.axis)]]


def _check_updates(updates: Shape, expected: Shape) -> None:
    if updates != expected:
        raise ValueError(f"updates have shape {updates}, expected {expected}")


@dataclass(frozen=True)
class ScatterNd(Operator):
    """A copy of the first input, updated where `GatherNd` would read."""

    combination: Combination = Combination.Replace
    from_end: bool = False

    def infer(self, source: Shape, indices: Shape, updates: Shape) -> list[Shape]:
        _check_updates(updates, indexing.gather_nd_shape(source, indices))
        return [source]

    def evaluate(
        self, outputs: Encodings, source: Operand, indices: Operand, updates: Operand
    ) -> list[Array]:
        where = indexing.coordinates(source.array.shape, indices.array, 0, self.from_end)
        return [indexing.scatter(source.array, where, updates.array, self.combination)]


@dataclass(frozen=True)
class ScatterElements(Operator):
    """A copy of the first input, updated where `GatherElements` would read."""

    axis: int
    combination: Combination = Combination.Replace

    def infer(self, source: Shape, indices: Shape, updates: Shape) -> list[Shape]:
        indexing.check_elements(source, indices, self.axis)
        _check_updates(updates, indices)
        return [source]

    def evaluate(
        self, outputs: Encodings, source: Operand, indices: Operand, updates: Operand
    ) -> list[Array]:
        where = indexing.element_coordinates(source.array.shape, indices.array, self.axis)
        return [indexing.scatter(source.array, where, updates.array, self.combination)]


@dataclass(frozen=True)
class OneHot(Operator):
    """Takes indices, then the values for on and off. An index out of range is off everywhere."""

    depth: int
    axis: int = -1
    from_end: bool = False

    def infer(self, indices: Shape, on: Shape, off: Shape) -> list[Shape]:
        axis = positive_axis(self.axis, len(indices) + 1)
        if self.depth < 0:
            raise ValueError(f"depth {self.depth} is negative")
        return [(*indices[:axis], self.depth, *indices[axis:])]

    def evaluate(self, outputs: Encodings, indices: Operand, on: Operand, off: Operand) -> list[Array]:
        is_on = indexing.one_hot(indices.array, self.depth, self.axis, self.from_end)
        return [np.where(is_on, on.array.reshape(()), off.array.reshape(()))]


@dataclass(frozen=True)
class NonZero(Operator):
    """The coordinates of the elements that are not zero, as [count, rank]."""

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [np.argwhere(source.array).astype(outputs[0].dtype)]


@dataclass(frozen=True)
class ReverseSequence(Movement):
    """Reverses the start of each sequence of a batch; the second input has the lengths."""

    sequence_axis: int
    batch_axis: int

    def infer(self, source: Shape, lengths: Shape) -> list[Shape]:
        batch_axis = positive_axis(self.batch_axis, len(source))
        if positive_axis(self.sequence_axis, len(source)) == batch_axis or lengths != (source[batch_axis],):
            raise ValueError(f"lengths {lengths} do not suit {source} with {self}")
        return [source]

    def evaluate(self, outputs: Encodings, source: Operand, lengths: Operand) -> list[Array]:
        return [indexing.reverse_sequence(source.array, lengths.array, self.sequence_axis, self.batch_axis)]


@dataclass(frozen=True)
class Triangle(Operator):
    """Zeroes each matrix below (or above) the diagonal that is `offset` columns right of the main one."""

    is_upper: bool
    offset: int = 0

    def infer(self, source: Shape) -> list[Shape]:
        positive_axis(-2, len(source))
        return [source]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [(np.triu if self.is_upper else np.tril)(source.array, self.offset)]


@dataclass(frozen=True)
class TensorScatter(Operator):
    """A copy of a cache, with a run written along `axis` from an optional start for each batch entry."""

    axis: int
    is_circular: bool

    def infer(self, cache: Shape, updates: Shape, starts: Shape | None) -> list[Shape]:
        axis = positive_axis(self.axis, len(cache))
        if axis == 0 or starts not in (None, cache[:1]):
            raise ValueError(f"needs a batch axis before axis {axis}, and a start for each entry of it")
        _check_updates(updates, (*cache[:axis], min(updates[axis], cache[axis]), *cache[axis + 1 :]))
        return [cache]

    def evaluate(
        self, outputs: Encodings, cache: Operand, updates: Operand, starts: Operand | None
    ) -> list[Array]:
        where: list[Array] = list(np.indices(updates.array.shape, sparse=True))
        size = cache.array.shape[self.axis]
        steps = where[self.axis] + (0 if starts is None else starts.array[where[0]])
        where[self.axis] = indexing.checked(steps % size if self.is_circular else steps, size, from_end=False)
        return [indexing.scatter(cache.array, tuple(where), updates.array, Combination.Replace)]

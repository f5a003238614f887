"""Operators that take ranges of indices."""

from functools import partial
from typing import NamedTuple

import numpy as np

from armnn_py.frontends.tflite.node import Importer, Node, integer, integers
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.movement import split_part
from armnn_py.numerics.reduction import positive_axes, positive_axis
from armnn_py.numerics.spans import Span
from armnn_py.operators.movement import Reshape, Slice, slice_along


def _slice(shape: Shape, begin: Array, sizes: Array) -> Slice:
    if begin.size != len(shape) or sizes.size != len(shape) or any(size < -1 for size in integers(sizes)):
        raise ValueError(f"begin {begin.tolist()} and size {sizes.tolist()} do not suit shape {shape}")
    axes = zip(shape, integers(begin), integers(sizes))
    return Slice(tuple(Span(start, length if size == -1 else start + size) for length, start, size in axes))


def _reverse(shape: Shape, axes: Array) -> Slice:
    flipped = positive_axes(integers(axes), len(shape))
    return Slice(tuple(Span(size)[:: -1 if axis in flipped else 1] for axis, size in enumerate(shape)))


class _Masks(NamedTuple):
    """Bit i of each mask speaks of entry i of a strided slice. With `offset`, ends count from their begins."""

    begin: int
    end: int
    ellipsis: int
    new_axis: int
    shrink: int
    offset: bool

    def layout(self, rank: int, count: int) -> list[int | None]:
        """The entries in order, with a None for each axis that an ellipsis, written or implied, stands for."""
        ellipses = [entry for entry in range(count) if self.ellipsis >> entry & 1]
        entries: list[int | None] = [entry for entry in range(count) if entry not in ellipses]
        untouched = rank - sum(not self.is_new(entry) for entry in entries)
        if untouched < 0 or len(ellipses) > 1:
            raise ValueError(f"{count} entries with these masks do not suit a tensor of rank {rank}")
        position = ellipses[0] if ellipses else count
        entries[position:position] = [None] * untouched
        return entries

    def is_new(self, entry: int | None) -> bool:
        return entry is not None and bool(self.new_axis >> entry & 1)

    def _taken(self, size: int, entry: int, begin: int, end: int, stride: int) -> Span:
        start = None if self.begin >> entry & 1 else begin
        if self.shrink >> entry & 1:
            index = Span(size)[start or 0]
            return Span(index, index + 1)
        if self.offset and not self.end >> entry & 1:
            first = Span(size).first_index(start, stride)
            return Span(size)[start : first + end if first + end >= 0 else -size - 1 : stride]
        return Span(size)[start : None if self.end >> entry & 1 else end : stride]

    def slice(self, shape: Shape, *bounds: Array) -> Slice:
        entries = list(zip(*map(integers, bounds), strict=True))
        used = [entry for entry in self.layout(len(shape), len(entries)) if not self.is_new(entry)]
        return Slice(
            tuple(
                Span(size) if entry is None else self._taken(size, entry, *entries[entry])
                for size, entry in zip(shape, used)
            )
        )

    def reshape(self, sliced: Shape, entries: Array) -> Reshape:
        sizes, result = iter(sliced), []
        for entry in self.layout(len(sliced), integer(entries)):
            size = 1 if self.is_new(entry) else next(sizes)
            if entry is None or self.is_new(entry) or not self.shrink >> entry & 1:
                result.append(size)
        return Reshape(tuple(result))


def _strided_slice(node: Node) -> None:
    options = node.options("StridedSlice")
    names = ("begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask", "offset")
    masks = _Masks(*(getattr(options, name) for name in names))
    slicing, inputs = node.by_shape(masks.slice, 3), [node.input(position) for position in range(4)]
    if masks.new_axis or masks.shrink:
        node.move(node.by_shape(masks.reshape, 1), node.step(slicing, *inputs), node.shape_of(node.input(1)))
    else:
        node.move(slicing, *inputs)


def _equal_part(shape: Shape, axis: int, count: int, number: int) -> Slice:
    length = shape[positive_axis(axis, len(shape))]
    if length % count:
        raise ValueError(f"cannot cut axis {axis} of {shape} into {count} equal parts")
    return slice_along(shape, axis, Span(length // count * number, length // count * (number + 1)))


def _split(node: Node) -> None:
    count = len(node.outputs)

    def resolve(number: int, shape: Shape, axis: Array) -> Slice:
        return _equal_part(shape, integer(axis), count, number)

    for number, output in enumerate(node.outputs):
        node.move(node.by_shape(partial(resolve, number), 1), node.input(1), node.input(0), to=output)


def _split_v(node: Node) -> None:
    count = len(node.outputs)

    def resolve(number: int, shape: Shape, sizes: Array, axis: Array) -> Slice:
        length = shape[positive_axis(integer(axis), len(shape))]
        # A size of -1 takes what the others leave.
        if (is_open := sizes == -1).any():
            rest = np.fromiter([length - sizes.sum(keepdims=True).item() - 1], object)
            sizes = np.where(is_open, rest, sizes)
        return slice_along(shape, integer(axis), split_part(length, sizes, count, number))

    for number, output in enumerate(node.outputs):
        node.move(node.by_shape(partial(resolve, number), 2), *map(node.input, range(3)), to=output)


def _unpack(node: Node) -> None:
    axis, count = node.options("Unpack").axis, len(node.outputs)

    def squeeze(shape: Shape) -> Reshape:
        if shape[axis] != 1:
            raise ValueError(f"has {count} outputs for an axis of size {count * shape[axis]}")
        return Reshape(tuple(size for own, size in enumerate(shape) if own != axis % len(shape)))

    for number, output in enumerate(node.outputs):
        part = node.step(
            node.by_shape(partial(_equal_part, axis=axis, count=count, number=number)), node.input()
        )
        node.move(node.by_shape(squeeze), part, to=output)


BUILTIN: dict[str, Importer] = {
    "REVERSE_V2": lambda node: node.move(node.by_shape(_reverse, 1), node.input(0), node.input(1)),
    "SLICE": lambda node: node.move(node.by_shape(_slice, 2), *map(node.input, range(3))),
    "SPLIT": _split,
    "SPLIT_V": _split_v,
    "STRIDED_SLICE": _strided_slice,
    "UNPACK": _unpack,
}

"""Kernels that walk through a dense tensor, and meet each of its rows with one that an index chooses in another."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import Value
from armnn_py.backends.compute.cpu.kernel import Kernel
from armnn_py.backends.compute.cpu.operations.elementwise import arithmetic
from armnn_py.backends.compute.cpu.operations.finishing import ELEMENT_TYPES
from armnn_py.backends.compute.cpu.operations.movement.gather_kernel import (
    copy_row,
    indexed_row,
)
from armnn_py.backends.compute.cpu.walks import Position, Walk
from armnn_py.numerics.indexing import Combination

COMBINATIONS: dict[Combination, Callable[[Value, Value], Value]] = {
    Combination.Add: arithmetic.add,
    Combination.Mul: arithmetic.multiply,
    Combination.Maximum: arithmetic.maximum,
    Combination.Minimum: arithmetic.minimum,
}


@dataclass(frozen=True)
class _AtIndices(Kernel):
    """The walk is through `indexed`. Each of its `count` items has a row of `dense`, and an index.

    An index is `depth` coordinates on axes of `sizes`. It leads further by a multiple of `index_stride` bytes.
    """

    index_dtype: str
    depth: int
    from_end: bool
    walk: Walk

    @property
    def argument_names(self) -> tuple[str, ...]:
        own = ("indexed", "dense", "indices", "sizes", "fault", "index_stride", "row_bytes", "count")
        return (*own, *self.walk.argument_names)

    def rows(self, position: Position) -> tuple[Value, Value]:
        """The addresses of the indexed row and of the dense one."""
        code, index_bytes = position.item.code, np.dtype(self.index_dtype).itemsize
        index = code.pointer("indices") + position.item * (self.depth * index_bytes)
        number = indexed_row(code.index(0), index, self.index_dtype, self.depth, self.from_end)
        indexed = code.pointer("indexed") + (position.offsets[0] + number * code.integer("index_stride"))
        return indexed, code.pointer("dense") + position.item * code.integer("row_bytes")


@dataclass(frozen=True)
class Pick(_AtIndices):
    def emit(self, code: Emitter) -> None:
        with self.walk.items(code) as position:
            copy_row(*self.rows(position))


@dataclass(frozen=True)
class Scatter(_AtIndices):
    """Indices may repeat, so the whole walk is one item. `dtype` matters only if the updates are combined."""

    combination: Combination
    dtype: str

    def _combine_row(self, update: Value, row: Value) -> None:
        code, element = row.code, ELEMENT_TYPES[self.dtype]
        with code.loop(0, code.integer("row_bytes"), np.dtype(self.dtype).itemsize) as step:
            present, new = ((start + step.index).load(element) for start in (row, update))
            (row + step.index).store(COMBINATIONS[self.combination](present, new))

    def emit(self, code: Emitter) -> None:
        write = copy_row if self.combination is Combination.Replace else self._combine_row
        with self.walk.items(code, code.integer("count")) as position:
            row, update = self.rows(position)
            write(update, row)

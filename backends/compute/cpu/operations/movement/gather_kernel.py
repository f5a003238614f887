"""Copies the rows that indices choose."""

from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import I8, I64, Value
from armnn_py.backends.compute.cpu.kernel import Kernel
from armnn_py.backends.compute.cpu.operations.finishing import load_widened, store_up_to


def report_index(index: Value, is_outside: Value, fault: str = "fault") -> None:
    """Stores a bad index in the kernel's argument of that name."""
    code = index.code
    with code.when(is_outside):
        code.pointer(fault).store(code.index(1))
        (code.pointer(fault) + 8).store(index)


def checked_index(address: Value, dtype: str, size: Value, from_end: bool) -> Value:
    """An index on an axis of this size. One that is outside is reported, and read as 0."""
    code, given = address.code, load_widened(address, dtype, None).to(I64)
    coordinate = (given + size).where(given < 0, given) if from_end else given
    is_outside = coordinate.compare(">=", size, unsigned=True)
    report_index(given, is_outside)
    return code.index(0).where(is_outside, coordinate)


def indexed_row(slab: Value, index: Value, dtype: str, depth: int, from_end: bool) -> Value:
    """The row that `depth` coordinates choose in a slab, whose axes are in the kernel's argument `sizes`."""
    row = slab
    for axis in range(depth):
        size = index.code.pointer("sizes").entry(axis)
        row = row * size + checked_index(index + axis * np.dtype(dtype).itemsize, dtype, size, from_end)
    return row


def copy_row(source: Value, destination: Value) -> None:
    """As many bytes as the kernel's argument `row_bytes` says."""
    code = source.code
    row_bytes, width = code.integer("row_bytes"), 4 * code.target.lanes
    with code.loop(0, row_bytes, width) as step:
        store_up_to(destination + step.index, (source + step.index).load(I8, width), row_bytes - step.index)


@dataclass(frozen=True)
class Gather(Kernel):
    """The source is slabs of rows. `count` rows are taken from each slab, and `sharing` slabs use the same indices.

    An index is `depth` coordinates, on axes of `sizes`.
    """

    index_dtype: str
    depth: int
    from_end: bool

    arguments = (
        *("source", "indices", "destination", "sizes", "fault"),
        *("count", "sharing", "row_bytes", "begin", "end"),
    )

    def emit(self, code: Emitter) -> None:
        count, row_bytes = code.integer("count"), code.integer("row_bytes")
        index_bytes = np.dtype(self.index_dtype).itemsize
        with code.loop(code.integer("begin"), code.integer("end")) as item:
            slab = item.index / count
            number = item.index + (slab / code.integer("sharing") - slab) * count
            index = code.pointer("indices") + number * (self.depth * index_bytes)
            row = indexed_row(slab, index, self.index_dtype, self.depth, self.from_end)
            source = code.pointer("source") + row * row_bytes
            destination = code.pointer("destination") + item.index * row_bytes
            copy_row(source, destination)

"""Letting kernels read and write large arrays where they lie."""

import ctypes
import math
import mmap
import sys
from collections import deque
from collections.abc import Callable
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.execution.arena import grown
from armnn_py.backends.compute.cpu.memory import CACHE_LINE, address_of
from armnn_py.backends.compute.cpu.program import Port
from armnn_py.numerics.encoding import Array, Shape, dtype_named

_PAGE_BYTES = mmap.PAGESIZE
# A caller usually still has the last result when it asks for the next.
_BLOCKS_KEPT = 2
# Several times quicker than `array.ctypes.data`. It refuses an array that is not dense, or not writable.
_first_byte = ctypes.c_char.from_buffer
_address_of = ctypes.addressof


class _Block(NamedTuple):
    """`start` is the first cache line in `memory`, and `address` is its address."""

    memory: Array
    start: int
    address: int

    @classmethod
    def of(cls, size: int) -> "_Block":
        memory = np.empty(size + CACHE_LINE, np.uint8)
        address = _address_of(_first_byte(memory))  # type: ignore[arg-type]
        return cls(memory, -address % CACHE_LINE, address + -address % CACHE_LINE)

    def references(self) -> int:
        """Every array that shows any of the memory counts."""
        return sys.getrefcount(self.memory)


_UNREFERENCED = _Block.of(0).references()


class OutputMemory:
    """Gives one output its arrays. The memory of one that the caller has dropped is used again.

    The system would otherwise clear new pages for each call, which takes longer than filling them.
    """

    def __init__(self, dtype: np.dtype[Any], overread: int) -> None:
        self._dtype, self._overread = dtype, overread
        self._blocks: deque[_Block] = deque(maxlen=_BLOCKS_KEPT)

    def new_array(self, shape: Shape) -> tuple[Array, int]:
        """An array on a cache line with readable bytes after it, and its address."""
        size = math.prod(shape) * self._dtype.itemsize + self._overread
        for block in self._blocks:
            if size <= len(block.memory) - CACHE_LINE <= 2 * size and block.references() == _UNREFERENCED:
                break
        else:
            # With room to grow, as a decoder's cache does.
            self._blocks.append(block := _Block.of(size + size // 4))
        return np.ndarray(shape, self._dtype, block.memory, block.start), block.address


def _shape_reader(size_words: tuple[int, ...]) -> Callable[[memoryview], Shape]:
    if len(size_words) > 1:
        return itemgetter(*size_words)
    return lambda words: tuple([words[word] for word in size_words])


class PortView:
    """Makes the arrays of one port, from what a workspace's words say of it."""

    def __init__(self, port: Port, words: memoryview) -> None:
        self.port = port
        self._words = words
        self._dtype = dtype_named(port.dtype)
        self._read_shape = _shape_reader(port.size_words)
        self._outputs = OutputMemory(self._dtype, port.overread)
        self._house: Array | None = None

    def within(self, arena: Array, start: int) -> Array | None:
        """None for an external port. `start` is the address of the arena."""
        if self.port.external:
            return None
        return np.ndarray(
            self._read_shape(self._words), self._dtype, arena, self._words[self.port.word] - start
        )

    def new_output(self) -> Array:
        """An array for the caller to own, to which the next call writes this external port."""
        array, self._words[self.port.word] = self._outputs.new_array(self._read_shape(self._words))
        return array

    def housed(self) -> Array:
        """An array in which this external port lies from now on."""
        shape = self._read_shape(self._words)
        house = self._house
        size = math.prod(shape) * self._dtype.itemsize + self.port.overread
        if house is None or size > len(house):
            house = self._house = grown(np.empty(0, np.uint8) if house is None else house, size)
            self._words[self.port.word] = address_of(house)
        return np.ndarray(shape, self._dtype, house)


def readable(array: Array, overread: int) -> tuple[Array, int]:
    """The array and its address if a kernel may read `overread` bytes past it; otherwise those of a copy."""
    try:
        address = _address_of(_first_byte(array))  # type: ignore[arg-type]
    except (TypeError, ValueError, BufferError):
        pass
    else:
        end = address + array.nbytes
        if -end % _PAGE_BYTES >= overread:
            return array, address
        whole: Any = array.base
        is_part = type(whole) is np.ndarray and whole.flags.c_contiguous
        if is_part and end + overread <= whole.ctypes.data + whole.nbytes:
            return array, address
    block = _Block.of(array.nbytes + overread)
    copy: Array = np.ndarray(array.shape, array.dtype, block.memory, block.start)
    copy[...] = array
    return copy, block.address

"""Kernels, and calls of them.

Every kernel keeps this contract:

- Tensors are dense and row-major. An int8 tensor is stored as unsigned bytes, 128 higher.
- It may read up to `OVERREAD` bytes past any tensor or constant, or more if its launch says so. What it finds
  there never reaches a result. It writes only its own outputs.
- Its work is a range of items, so that threads can share it. It is never given an empty range.
"""

import math
import re
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array, Encoding
from armnn_py.numerics.sizes import identity_of

if TYPE_CHECKING:
    from armnn_py.backends.compute.cpu.ir.emitter import Emitter

FAULT_WORDS = 2


class Kernel:
    """Subclasses are frozen dataclasses. Their fields, which fix the code, are the key of the kernel cache."""

    arguments: ClassVar[tuple[str, ...]]

    @property
    def argument_names(self) -> tuple[str, ...]:
        return self.arguments

    @property
    def variant(self) -> str:
        """A name that tells kernels apart in a profile."""
        return re.sub("(?<=[a-z])(?=[A-Z])", "_", type(self).__name__).lower()

    @property
    def rounds_down(self) -> bool:
        """Whether it must run within the target's `rounding_down`."""
        return False

    def emit(self, code: "Emitter") -> None:
        raise NotImplementedError


class Address(NamedTuple):
    tensor: Tensor
    byte_offset: int


class Scratch(NamedTuple):
    """Working memory of which each thread has its own."""

    size: int


@dataclass(frozen=True, eq=False)
class Fault:
    """Two zeroed int64 words. A kernel that meets a bad value stores 1 and that value there, and carries on safely.

    The call then fails. `message` has a `{}` for the value, and then one for each of `sizes`.
    """

    message: str
    sizes: tuple[int, ...] = ()


class Flag:
    """An int64 word that is 0 when a call starts. A kernel may store 1 there, for later launches to depend on."""


class TablePart(NamedTuple):
    """`row` is in terms of the counters of loops with these `extents`."""

    extents: tuple[int, ...]
    row: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Table:
    """Integers that depend on the sizes of a call, and are written when those change. `tables.py` makes them."""

    parts: tuple[TablePart, ...]
    entry_bytes: int

    @property
    def nbytes(self) -> int:
        return sum(math.prod(extents) * len(row) for extents, row in self.parts) * self.entry_bytes

    @property
    def identity(self) -> Hashable:
        """Equal for tables with the same content, and compared without recording a guard."""
        return self.entry_bytes, *(tuple(map(identity_of, sizes)) for part in self.parts for sizes in part)


# An array is passed by its address, and must come from `constant`. A float is passed as a float32.
# An int, like a launch's items, a scratch's size and an address's offset, may be a symbolic size.
Argument = Tensor | Address | Scratch | Fault | Flag | Table | Array | int | float


class Split(NamedTuple):
    """A way to share a launch: the two arguments that bound a range of `items`, and its relative cost."""

    range_names: tuple[str, str]
    items: int
    cost: float = 1.0


@dataclass(eq=False)
class Launch:
    """A call on `items` pieces of work. Each thread gets its share as the arguments `begin` and `end`.

    `cycles` is a rough cost, from which the linker decides whether sharing the work is worth it. For
    symbolic sizes it is the cost at their `hint`. With `only_if`, the kernel runs only if that flag is set.
    `bytes_moved` is for a profile, where the kernel touches only a part of its tensors.
    """

    kernel: Kernel
    arguments: dict[str, Argument]
    items: int
    cycles: float
    multiply_adds: int = 0
    overread: int = 0
    other_split: Split | None = None
    only_if: Flag | None = None
    bytes_moved: int | None = None

    @property
    def splits(self) -> list[Split]:
        return [Split(("begin", "end"), self.items), *([self.other_split] if self.other_split else [])]


def float_word(number: float) -> int:
    """The argument that stands for a float32."""
    return int(np.float32(number).view(np.int32))


def storage_shift(encoding: Encoding) -> int:
    """What is added to an element when it is stored."""
    return 128 if encoding.dtype == np.int8 else 0


def stored_offset(encoding: Encoding) -> int:
    return encoding.offset + storage_shift(encoding)


def as_stored(values: Array) -> Array:
    return values.view(np.uint8) ^ np.uint8(0x80) if values.dtype == np.int8 else values

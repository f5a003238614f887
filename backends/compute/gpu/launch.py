"""The description of one kernel launch, before it has a device's memory or compiler."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.compute.gpu.device import DeviceInfo, Dot
from armnn_py.backends.compute.memory import Block
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div

Defines = Mapping[str, int | str]

_INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long"}


def c_type(dtype: np.dtype[Any]) -> str:
    """Types that kernels only move, such as float16, go as unsigned integers of their size."""
    if dtype == np.float32:
        return "float"
    return ("" if dtype.kind == "i" else "u") + _INTEGER_NAMES[dtype.itemsize]


def group_size(device: DeviceInfo) -> int:
    """Eight warps on NVIDIA and 64 elsewhere, or the largest power of two that the device allows."""
    preferred = 256 if device.dot is Dot.DP4A else 64
    return min(preferred, 1 << (device.largest_group.bit_length() - 1))


@dataclass(eq=False)
class Storage:
    """Bytes of device memory that hold a tensor during a call."""

    size: int


class Packed(NamedTuple):
    """`size` bytes made from `source`, once for all programs that ask for it in the same `form`."""

    source: Array | None
    form: Hashable
    size: int
    make: Callable[[], Array]

    @property
    def key(self) -> tuple[int, Hashable]:
        return id(self.source), self.form


class ByValue(NamedTuple):
    c_type: str
    contents: bytes


class Zeroed(NamedTuple):
    """A kernel's own memory, which starts as zeros and lasts from call to call."""

    size: int


# Arrays become constant buffers, and scalars go by value.
Argument = Storage | Packed | ByValue | Zeroed | Array | np.generic | None


def define_lines(defines: Defines) -> str:
    return "".join(
        f"#define {name} {value if isinstance(value, str) else int(value)}\n"
        for name, value in defines.items()
    )


@dataclass(eq=False)
class Launch:
    """`kernel` names the function and its file, which comes after the files in `includes`."""

    kernel: str
    defines: Defines
    arguments: list[Argument]
    items: int
    group: int
    includes: tuple[str, ...] = ()
    variant: str = ""
    multiply_adds: int = 0
    layers: tuple[str, ...] = ()

    @property
    def groups(self) -> int:
        return ceil_div(self.items, self.group)

    def source(self, device: DeviceInfo) -> str:
        common = {f"DOT_{device.dot.name}": 1, "TENSOR_CORES": device.tensor_cores, "GROUP_SIZE": self.group}
        files = ("words", "rounding", "epilogue", *self.includes, self.kernel)
        return "\n".join([define_lines({**common, **self.defines}), *map(read_kernel, files)])


def lifetimes(launches: Sequence[Launch]) -> dict[Storage, Block]:
    blocks: dict[Storage, Block] = {}
    for step, launch in enumerate(launches):
        for argument in launch.arguments:
            if isinstance(argument, Storage):
                blocks[argument] = blocks.get(argument, Block(argument.size, step, step))._replace(last=step)
    return blocks


@cache
def read_kernel(name: str) -> str:
    return resources.files(f"{__package__}.kernels").joinpath(f"{name}.cl").read_text("utf-8")

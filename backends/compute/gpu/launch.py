"""The description of one kernel launch, before it has a device's memory or compiler."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib import resources
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.compute.gpu.device import DeviceInfo, Dot
from armnn_py.numerics.encoding import Array

Defines = Mapping[str, int | str]

_INTEGER_NAMES = {1: "char", 2: "short", 4: "int", 8: "long"}


def c_type(dtype: np.dtype[Any]) -> str:
    """Types that kernels only move, such as float16, go as unsigned integers of their size."""
    if dtype == np.float32:
        return "float"
    return ("" if dtype.kind == "i" else "u") + _INTEGER_NAMES[dtype.itemsize]


def group_size(device: DeviceInfo) -> int:
    """Four warps on NVIDIA; elsewhere a size that any kernel can run at, however many registers it takes."""
    return 128 if device.dot is Dot.DP4A else 64


@dataclass(eq=False)
class Storage:
    """Bytes of device memory that hold a tensor during a call."""

    size: int


class Packed(NamedTuple):
    """A constant made from `source`, once for all programs that ask for it in the same `form`."""

    source: Array
    form: Hashable
    make: Callable[[], Array]


# Arrays become constant buffers, and bytes are passed by value.
Argument = Storage | Packed | Array | np.generic | bytes | None


@dataclass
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
    layers: tuple[str, ...] = field(default=())

    def source(self, device: DeviceInfo) -> str:
        defines = {f"DOT_{device.dot.name}": 1, **self.defines}
        lines = [
            f"#define {name} {value if isinstance(value, str) else int(value)}"
            for name, value in defines.items()
        ]
        return "\n".join([*lines, *map(read_kernel, ("rounding", "epilogue", *self.includes, self.kernel))])


@cache
def read_kernel(name: str) -> str:
    return resources.files(f"{__package__}.kernels").joinpath(f"{name}.cl").read_text("utf-8")

"""A kernel's sizes, as constants of its code or as the argument of `sizes.cl`."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.gpu.launch import ByValue, Defines
from armnn_py.numerics.shapes import ceil_div


class Divisor(NamedTuple):
    """A size that a kernel divides by, which it does by a multiplication."""

    value: int
    multiplier: int
    shift: int

    @classmethod
    def of(cls, value: int) -> "Divisor":
        shift = (value - 1).bit_length()
        return cls(value, ceil_div(1 << (31 + shift), value), shift)


def as_defines(sizes: Mapping[str, int]) -> Defines:
    return {name.upper(): size for name, size in sizes.items()}


def _in_c(size: int | Divisor) -> str:
    return f"{{{', '.join(map(_in_c, size))}}}" if isinstance(size, Divisor) else f"{size % 2**32}u"


def as_argument(sizes: Mapping[str, int | Divisor], fixed: bool) -> tuple[Defines, ByValue]:
    """With the definition of its fields. Sizes that are `fixed` are in the code too, where they fold."""
    fields = [f"{'Divisor' if isinstance(size, Divisor) else 'uint'} {name};" for name, size in sizes.items()]
    constants = f"{{{', '.join(map(_in_c, sizes.values()))}}}"
    defines = {"SIZE_FIELDS": " ".join(fields), "SIZES": constants if fixed else "given_sizes"}
    return defines, ByValue("Sizes", np.hstack([*sizes.values()]).astype(np.uint32).tobytes())

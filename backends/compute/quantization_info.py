"""The scales and offsets of a tensor."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from armnn_py.errors import blame
from armnn_py.numerics.encoding import Array

_SHOWN_VALUES = 4


def _abridged(values: tuple[float, ...]) -> str:
    shown = ", ".join(f"{value:.8g}" for value in values[:_SHOWN_VALUES])
    if len(values) == 1:
        return shown
    return f"[{shown}]" if len(values) <= _SHOWN_VALUES else f"[{shown}, ... {len(values)} in all]"


class UniformQuantizationInfo(NamedTuple):
    scale: float = 0.0
    offset: int = 0

    def empty(self) -> bool:
        return self.scale == 0 and self.offset == 0


@dataclass(frozen=True, init=False, repr=False)
class QuantizationInfo:
    """real = scale * (stored - offset), for the tensor, each index of `axis`, or each block along it.

    `has_scale` and `has_offset` are false where the value shown is only a default.
    """

    scale: tuple[float, ...]
    offset: tuple[int, ...]
    axis: int | None
    block_size: int
    has_scale: bool = field(compare=False)
    has_offset: bool = field(compare=False)

    def __init__(
        self,
        scale: Iterable[float] | float = (),
        offset: Iterable[int] | int = (),
        axis: int | None = None,
        block_size: int = 0,
    ) -> None:
        with blame("QuantizationInfo"):
            scales = tuple(map(float, scale if isinstance(scale, Iterable) else [scale]))
            offsets = tuple(map(operator.index, offset if isinstance(offset, Iterable) else [offset]))
            axis = None if axis is None else operator.index(axis)
        vars(self).update(
            scale=scales,
            offset=offsets,
            axis=axis,
            block_size=block_size,
            has_scale=bool(scales),
            has_offset=bool(offsets),
        )

    @classmethod
    def with_defaults(
        cls, scales: tuple[float, ...], offsets: tuple[int, ...], axis: int | None, block_size: int
    ) -> "QuantizationInfo":
        """Without several scales, an unset scale reads 1 and an unset offset 0. The tuples are not copied."""
        result = cls.__new__(cls)
        vars(result).update(
            scale=scales or (1.0,),
            offset=offsets if offsets or len(scales) > 1 else (0,),
            axis=axis,
            block_size=block_size,
            has_scale=bool(scales),
            has_offset=bool(offsets),
        )
        return result

    def on_axis(self, axis: int | None) -> "QuantizationInfo":
        result = QuantizationInfo.__new__(QuantizationInfo)
        vars(result).update(vars(self), axis=axis)
        return result

    def empty(self) -> bool:
        return not (self.scale or self.offset)

    def uniform(self) -> UniformQuantizationInfo:
        return UniformQuantizationInfo(
            self.scale[0] if self.scale else 0.0, self.offset[0] if self.offset else 0
        )

    @property
    def is_per_axis(self) -> bool:
        return len(self.scale) > 1 or len(self.offset) > 1

    @cached_property
    def arrays(self) -> tuple[Array, Array]:
        """The scales and the offsets as the arithmetic uses them."""
        return np.array(self.scale or (1,), np.float32), np.array(self.offset or (0,), np.int64)

    def __repr__(self) -> str:
        parts = [
            f"{name}={_abridged(values)}" for name in ("scale", "offset") if (values := vars(self)[name])
        ]
        parts += [] if self.axis is None else [f"axis={self.axis}"]
        parts += [f"block_size={self.block_size}"] if self.block_size else []
        return f"QuantizationInfo({', '.join(parts)})"


NO_QUANTIZATION = QuantizationInfo()

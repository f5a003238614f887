"""The compute library's description of a tensor. Dimensions count from the innermost."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import final

import numpy as np

from armnn_py.backends.compute.data_type import DataLayout, DataType, is_data_type_quantized
from armnn_py.numerics.encoding import Array, Encoding, Shape


class TensorShape:
    """Sizes, innermost first. With dimension correction, outer 1s are not counted in `num_dimensions`."""

    def __init__(self, *sizes: int, apply_dimension_correction: bool = True) -> None:
        self._sizes = sizes
        self.num_dimensions = len(sizes)
        while apply_dimension_correction and self.num_dimensions > 1 and sizes[self.num_dimensions - 1] == 1:
            self.num_dimensions -= 1

    @classmethod
    def from_numpy(cls, shape: Shape) -> "TensorShape":
        return cls(*shape[::-1], apply_dimension_correction=False)

    def to_numpy(self) -> Shape:
        """Every size that was given, outermost first."""
        return self._sizes[::-1]

    def __iter__(self) -> Iterator[int]:
        return iter(self._sizes[: self.num_dimensions])

    def __repr__(self) -> str:
        return f"TensorShape({', '.join(map(str, self))})"


@dataclass(frozen=True, init=False)
class QuantizationInfo:
    scale: tuple[float, ...]
    offset: tuple[int, ...]
    axis: int | None

    def __init__(
        self, scale: Iterable[float] | float = (), offset: Iterable[int] | int = (), axis: int | None = None
    ) -> None:
        self.__dict__.update(
            scale=tuple(scale) if isinstance(scale, Iterable) else (scale,),
            offset=tuple(offset) if isinstance(offset, Iterable) else (offset,),
            axis=axis,
        )

    @cached_property
    def arrays(self) -> tuple[Array, Array]:
        return np.array(self.scale, np.float32), np.array(self.offset or (0,), np.int64)


@dataclass(eq=False)
class TensorInfo:
    """Without a shape it is uninitialised, and a function's `configure` fills it in."""

    tensor_shape: TensorShape | None = None
    data_type: DataType = DataType.UNKNOWN
    quantization_info: QuantizationInfo = field(default_factory=QuantizationInfo)
    data_layout: DataLayout = DataLayout.NCHW
    are_values_constant: bool = True
    is_boolean: bool = False

    @property
    def shape(self) -> Shape:
        """The shape of the tensor's NumPy array, outermost first."""
        if self.tensor_shape is None:
            raise ValueError("the tensor is uninitialised")
        return self.tensor_shape.to_numpy()

    @property
    def encoding(self) -> Encoding:
        dtype = np.dtype(bool) if self.is_boolean else self.data_type.dtype
        quantization = self.quantization_info
        if not (
            is_data_type_quantized(self.data_type) or (self.data_type is DataType.S32 and quantization.scale)
        ):
            return Encoding(dtype)
        axis = None if quantization.axis is None else len(self.shape) - 1 - quantization.axis
        return Encoding(dtype, *quantization.arrays, axis)


@final
@dataclass(eq=False)
class Tensor:
    """A tensor with `data` is a constant to a program, unless it is one of the program's inputs."""

    info: TensorInfo
    data: Array | None = None

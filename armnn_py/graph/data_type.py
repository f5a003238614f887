"""Element types and image layouts."""

from enum import Enum, IntEnum, auto
from functools import cache
from typing import Any

import numpy as np

from armnn_py.errors import UnsupportedError
from armnn_py.numerics.encoding import dtype_named


class DataLayout(IntEnum):
    NCHW = 1
    NHWC = 2
    NDHWC = 3
    NCDHW = 4


class Container(Enum):
    """What may wrap a tensor: a sequence is a list of arrays, and an optional is its content or None."""

    Sequence = auto()
    Optional = auto()

    def __repr__(self) -> str:
        return f"Container.{self.name}"


class DataType(IntEnum):
    """Values up to 9 are Arm NN's. Types narrower than a byte take a whole byte in an array.

    Strings are `str` elements of an object array.
    """

    Float16 = 0
    Float32 = 1
    QAsymmU8 = 2
    Signed32 = 3
    Boolean = 4
    QSymmS16 = 5
    QSymmS8 = 6
    QAsymmS8 = 7
    BFloat16 = 8
    Signed64 = 9
    Float64 = 10
    Signed8 = 11
    Signed16 = 12
    Unsigned8 = 13
    Unsigned16 = 14
    Unsigned32 = 15
    Unsigned64 = 16
    Signed4 = 17
    Unsigned4 = 18
    QAsymmS4 = 19
    QAsymmU4 = 20
    QAsymmS16 = 21
    QAsymmU16 = 22
    Signed2 = 23
    Unsigned2 = 24
    Float8E4M3FN = 25
    Float8E4M3FNUZ = 26
    Float8E5M2 = 27
    Float8E5M2FNUZ = 28
    Float8E8M0 = 29
    Float4E2M1 = 30
    String = 31
    Complex64 = 32

    def __repr__(self) -> str:
        return f"DataType.{self.name}"

    def __str__(self) -> str:
        return self.name

    @property
    def is_quantized(self) -> bool:
        return self.name.startswith("Q")

    @property
    def dtype(self) -> np.dtype[Any]:
        return _numpy_dtype(self)

    @staticmethod
    def from_dtype(dtype: np.dtype[Any], quantized: bool = False) -> "DataType":
        """The plain type that `dtype` holds, or the asymmetric quantized one if asked and there is one."""
        return _data_types(dtype)[-1 if quantized else 0]


# For each NumPy type: the plain type first, the asymmetric quantized type last.
_BY_NUMPY_NAME = {
    "bool": (DataType.Boolean,),
    "bfloat16": (DataType.BFloat16,),
    "complex64": (DataType.Complex64,),
    "float4_e2m1fn": (DataType.Float4E2M1,),
    "float8_e4m3fn": (DataType.Float8E4M3FN,),
    "float8_e4m3fnuz": (DataType.Float8E4M3FNUZ,),
    "float8_e5m2": (DataType.Float8E5M2,),
    "float8_e5m2fnuz": (DataType.Float8E5M2FNUZ,),
    "float8_e8m0fnu": (DataType.Float8E8M0,),
    "float16": (DataType.Float16,),
    "float32": (DataType.Float32,),
    "float64": (DataType.Float64,),
    "int2": (DataType.Signed2,),
    "int4": (DataType.Signed4, DataType.QAsymmS4),
    "int8": (DataType.Signed8, DataType.QSymmS8, DataType.QAsymmS8),
    "int16": (DataType.Signed16, DataType.QSymmS16, DataType.QAsymmS16),
    "int32": (DataType.Signed32,),
    "int64": (DataType.Signed64,),
    "object": (DataType.String,),
    "uint2": (DataType.Unsigned2,),
    "uint4": (DataType.Unsigned4, DataType.QAsymmU4),
    "uint8": (DataType.Unsigned8, DataType.QAsymmU8),
    "uint16": (DataType.Unsigned16, DataType.QAsymmU16),
    "uint32": (DataType.Unsigned32,),
    "uint64": (DataType.Unsigned64,),
}


@cache
def _data_types(dtype: np.dtype[Any]) -> tuple[DataType, ...]:
    if dtype.name not in _BY_NUMPY_NAME:
        raise UnsupportedError(f"there is no data type for {dtype}")
    return _BY_NUMPY_NAME[dtype.name]


@cache
def _numpy_dtype(data_type: DataType) -> np.dtype[Any]:
    return dtype_named(next(name for name, types in _BY_NUMPY_NAME.items() if data_type in types))

"""The compute library's element types and layouts."""

from enum import Enum, auto
from functools import cache
from typing import Any

import numpy as np


class DataLayout(Enum):
    NCHW = auto()
    NHWC = auto()
    NDHWC = auto()
    NCDHW = auto()


class DataType(Enum):
    UNKNOWN = auto()
    U8 = auto()
    S8 = auto()
    QSYMM8 = auto()
    QASYMM8 = auto()
    QASYMM8_SIGNED = auto()
    QSYMM8_PER_CHANNEL = auto()
    U16 = auto()
    S16 = auto()
    QSYMM16 = auto()
    QASYMM16 = auto()
    U32 = auto()
    S32 = auto()
    U64 = auto()
    S64 = auto()
    BFLOAT16 = auto()
    F16 = auto()
    F32 = auto()
    F64 = auto()

    @property
    def dtype(self) -> np.dtype[Any]:
        return _numpy_dtype(self)


_NUMPY_NAMES = {
    "uint8": (DataType.U8, DataType.QASYMM8),
    "int8": (DataType.S8, DataType.QSYMM8, DataType.QASYMM8_SIGNED, DataType.QSYMM8_PER_CHANNEL),
    "uint16": (DataType.U16, DataType.QASYMM16),
    "int16": (DataType.S16, DataType.QSYMM16),
    "uint32": (DataType.U32,),
    "int32": (DataType.S32,),
    "uint64": (DataType.U64,),
    "int64": (DataType.S64,),
    "bfloat16": (DataType.BFLOAT16,),
    "float16": (DataType.F16,),
    "float32": (DataType.F32,),
    "float64": (DataType.F64,),
}


@cache
def _numpy_dtype(data_type: DataType) -> np.dtype[Any]:
    for name, types in _NUMPY_NAMES.items():
        if data_type in types:
            if name in np.sctypeDict:
                return np.dtype(name)
            import ml_dtypes

            return np.dtype(getattr(ml_dtypes, name))
    raise ValueError(f"{data_type.name} has no elements")


def is_data_type_quantized(data_type: DataType) -> bool:
    return data_type.name.startswith("Q")

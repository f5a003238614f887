"""The compute library's element types and layouts."""

from enum import Enum, auto
from functools import cached_property
from typing import Any

import numpy as np

from armnn_py.numerics.encoding import dtype_named


class DataLayout(Enum):
    NCHW = auto()
    NHWC = auto()
    NDHWC = auto()
    NCDHW = auto()


class DataType(Enum):
    """Each is a NumPy type and what its elements mean. Those after F64 are not in Arm's library."""

    UNKNOWN = ("", "unknown")
    U8 = ("uint8", "integer")
    S8 = ("int8", "integer")
    QSYMM8 = ("int8", "symmetric")
    QASYMM8 = ("uint8", "asymmetric")
    QASYMM8_SIGNED = ("int8", "asymmetric")
    QSYMM8_PER_CHANNEL = ("int8", "per channel")
    U16 = ("uint16", "integer")
    S16 = ("int16", "integer")
    QSYMM16 = ("int16", "symmetric")
    QASYMM16 = ("uint16", "asymmetric")
    U32 = ("uint32", "integer")
    S32 = ("int32", "integer")
    U64 = ("uint64", "integer")
    S64 = ("int64", "integer")
    BFLOAT16 = ("bfloat16", "float")
    F16 = ("float16", "float")
    F32 = ("float32", "float")
    F64 = ("float64", "float")
    QASYMM16_SIGNED = ("int16", "asymmetric")
    U4 = ("uint4", "integer")
    S4 = ("int4", "integer")
    QASYMM4 = ("uint4", "asymmetric")
    QASYMM4_SIGNED = ("int4", "asymmetric")

    def __init__(self, numpy_name: str, meaning: str) -> None:
        self.numpy_name, self.meaning = numpy_name, meaning
        self.is_real = meaning == "float"
        self.is_integer = meaning == "integer"
        self.is_quantized = meaning in ("symmetric", "asymmetric", "per channel")
        self.is_computable = numpy_name not in ("", "int4", "uint4")

    def __repr__(self) -> str:
        return f"DataType.{self.name}"

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        if self is DataType.UNKNOWN:
            raise ValueError("a tensor of type UNKNOWN has no elements")
        return dtype_named(self.numpy_name)


def is_data_type_float(data_type: DataType) -> bool:
    """As upstream has it. `is_real` also covers BFLOAT16 and F64."""
    return data_type in (DataType.F16, DataType.F32)


def is_data_type_quantized(data_type: DataType) -> bool:
    return data_type.is_quantized


def is_data_type_quantized_asymmetric(data_type: DataType) -> bool:
    return data_type.meaning == "asymmetric"


def is_data_type_quantized_asymmetric_char(data_type: DataType) -> bool:
    return data_type in (DataType.QASYMM8, DataType.QASYMM8_SIGNED)


def is_data_type_quantized_asymmetric_signed(data_type: DataType) -> bool:
    return data_type is DataType.QASYMM8_SIGNED


def is_data_type_quantized_symmetric(data_type: DataType) -> bool:
    return data_type.meaning in ("symmetric", "per channel")


def is_data_type_quantized_per_channel(data_type: DataType) -> bool:
    return data_type is DataType.QSYMM8_PER_CHANNEL

"""PyArmNN's tensors: mutable descriptions with getters, over flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from armnn_py.compatible_errors import InputTypeError, InputValueError
from armnn_py.graph import tensor_info, tensor_shape
from armnn_py.graph.data_type import DataType
from armnn_py.numerics import quantization
from armnn_py.numerics.encoding import Array, Encoding, Operand


class TensorShape(tensor_shape.TensorShape):
    def GetNumDimensions(self) -> int:
        return len(self)

    def GetNumElements(self) -> int:
        return self.num_elements


class TensorInfo:
    """`info` is the `armnn_py.TensorInfo` that this stands for."""

    def __init__(
        self,
        shape: "Iterable[int] | TensorInfo | tensor_info.TensorInfo" = (),
        dataType: int = DataType.Float32,
        quantizationScale: float = 0.0,
        quantizationOffset: int = 0,
        isConstant: bool = False,
    ) -> None:
        if isinstance(shape, TensorInfo):
            shape = shape.info
        if not isinstance(shape, tensor_info.TensorInfo):
            scales, offsets = ([quantizationScale], [quantizationOffset]) if quantizationScale else ([], [])
            shape = tensor_info.TensorInfo(shape, DataType(dataType), scales, offsets, is_constant=isConstant)
        self.info: tensor_info.TensorInfo = shape

    def __repr__(self) -> str:
        return repr(self.info)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorInfo) and self.info == other.info

    def GetShape(self) -> TensorShape:
        return TensorShape(self.info.shape)

    def GetDataType(self) -> DataType:
        return self.info.data_type

    def GetNumDimensions(self) -> int:
        return len(self.info.shape)

    def GetNumElements(self) -> int:
        return self.info.num_elements

    def GetNumBytes(self) -> int:
        return self.info.num_bytes

    def GetQuantizationScale(self) -> float:
        return self.info.scale

    def GetQuantizationOffset(self) -> int:
        return self.info.offset

    def IsQuantized(self) -> bool:
        return self.info.is_quantized

    def IsConstant(self) -> bool:
        return self.info.is_constant

    def IsTypeSpaceMatch(self, other: "TensorInfo") -> bool:
        return self.info.is_type_space_match(other.info)

    def SetShape(self, shape: Iterable[int]) -> None:
        self.info = self.info.with_shape(shape, self.info.is_constant)

    def SetDataType(self, data_type: int) -> None:
        self.info = replace(self.info, data_type=DataType(data_type))

    def SetQuantizationScale(self, scale: float) -> None:
        self.info = replace(self.info, scales=(scale,))

    def SetQuantizationOffset(self, offset: int) -> None:
        self.info = replace(self.info, offsets=(offset,))

    def SetConstant(self, constant: bool = True) -> None:
        self.info = self.info.with_shape(self.info.shape, constant)


class _TensorBase(TensorInfo):
    """`array` has the tensor's shape."""

    array: Array

    def GetInfo(self) -> TensorInfo:
        return TensorInfo(self.info)

    def get_memory_area(self) -> Array:
        return self.array.reshape(-1)


class Tensor(_TensorBase):
    """Memory for an output. Each workload writes over it."""

    def __init__(self, info: TensorInfo) -> None:
        self.info = info.info
        self.array = np.zeros(self.info.dims, self.info.dtype)


class ConstTensor(_TensorBase):
    """An input. It shares the memory of `data`, which may have any shape of the right size."""

    def __init__(self, info: TensorInfo, data: Array) -> None:
        self.info = expected = info.info
        data = np.asarray(data)
        if data.dtype != expected.dtype:
            raise InputTypeError(f"the data is {data.dtype}, expected {expected.dtype} for {expected}")
        try:
            self.array = data.reshape(expected.shape)
        except ValueError:
            raise InputValueError(
                f"the data has {data.size} elements, expected {expected.num_elements} for {expected}"
            ) from None


Binding = tuple[int, TensorInfo]


def make_input_tensors(bindings: Sequence[Binding], arrays: Sequence[Array]) -> list[tuple[int, ConstTensor]]:
    if len(bindings) != len(arrays):
        raise InputValueError(f"there are {len(bindings)} bindings but {len(arrays)} arrays")
    return [(number, ConstTensor(info, array)) for (number, info), array in zip(bindings, arrays)]


def make_output_tensors(bindings: Sequence[Binding]) -> list[tuple[int, Tensor]]:
    return [(number, Tensor(info)) for number, info in bindings]


def workload_tensors_to_ndarray(tensors: Sequence[tuple[int, _TensorBase]]) -> list[Array]:
    """Views of the tensors' memory, as in PyArmNN."""
    return [tensor.array for _, tensor in tensors]


def _encoding(scale: float, offset: int, dtype: str) -> Encoding:
    if dtype not in ("uint8", "int8", "int16", "int32"):
        raise InputValueError(f"the type is {dtype!r}, expected 'uint8', 'int8', 'int16' or 'int32'")
    if not 0 < scale < np.inf:
        raise InputValueError(f"the scale is {scale}, expected a positive number")
    return Encoding.of(dtype, [scale], [offset])


def quantize(value: float, scale: float, offset: int, target_dtype: str) -> int:
    """Halves round away from zero, and the result saturates."""
    if np.isnan(value):
        raise InputValueError("NaN cannot be quantized")
    encoding = _encoding(scale, offset, target_dtype)
    return quantization.quantize(np.asarray(value), encoding, quantization.Rounding.TFLITE).item()


def dequantize(value: int, scale: float, offset: int, from_dtype: str) -> float:
    return Operand(np.asarray(value), _encoding(scale, offset, from_dtype)).real().item()

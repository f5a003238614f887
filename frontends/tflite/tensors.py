"""A TFLite tensor's description and constant data."""

import math
from typing import Any, NamedTuple

import numpy as np
import tflite

from armnn_py.frontends.tflite.schema import enum_name, numbers, text
from armnn_py.graph.data_type import DataType
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Shape, integer_limits, is_integer

# For each of TFLite's types: ours without quantization, and with it.
_DATA_TYPES = {
    "BOOL": (DataType.Boolean, DataType.Boolean),
    "BFLOAT16": (DataType.BFloat16, DataType.BFloat16),
    "COMPLEX64": (DataType.Complex64, DataType.Complex64),
    "FLOAT16": (DataType.Float16, DataType.Float16),
    "FLOAT32": (DataType.Float32, DataType.Float32),
    "FLOAT64": (DataType.Float64, DataType.Float64),
    "INT4": (DataType.Signed4, DataType.QAsymmS4),
    "INT8": (DataType.Signed8, DataType.QAsymmS8),
    "INT16": (DataType.Signed16, DataType.QAsymmS16),
    "INT32": (DataType.Signed32, DataType.Signed32),
    "INT64": (DataType.Signed64, DataType.Signed64),
    "UINT8": (DataType.Unsigned8, DataType.QAsymmU8),
    "UINT16": (DataType.Unsigned16, DataType.QAsymmU16),
    "UINT32": (DataType.Unsigned32, DataType.Unsigned32),
    "UINT64": (DataType.Unsigned64, DataType.Unsigned64),
}


class TensorDetails(NamedTuple):
    """A tensor as the file has it. `type` is the schema's name, and a free dimension's signature is -1."""

    name: str
    type: str
    shape: Shape
    shape_signature: Shape
    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    quantized_dimension: int
    is_variable: bool
    buffer: int
    table: Any

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy's type; `object` for strings, resources and the like."""
        if self.type in _DATA_TYPES:
            return _DATA_TYPES[self.type][0].dtype
        return np.dtype(self.type.lower() if self.type.startswith("COMPLEX") else object)

    @property
    def info(self) -> TensorInfo:
        """Raises NotImplementedError for a type that we lack, and ValueError for a senseless quantization."""
        if self.type not in _DATA_TYPES:
            raise NotImplementedError(f"tensors of type {self.type} are not supported")
        plain, data_type = _DATA_TYPES[self.type]
        shape = [None if size < 0 else size for size in self.shape_signature]
        # Converters leave ranges on float tensors, and a scale of zero on integers that are not quantized.
        if not any(self.scales) or not is_integer(plain.dtype):
            return TensorInfo(shape, plain)
        if plain.dtype.itemsize >= 4 and len(self.scales) > 1:
            # A bias. The arithmetic never reads its scales, and converters get their axis wrong.
            return TensorInfo(shape, plain)
        self._check_quantization()
        per_axis, symmetric = len(self.scales) > 1, not any(self.zero_points)
        if symmetric and self.type == "INT16":
            data_type = DataType.QSymmS16
        if symmetric and per_axis and self.type == "INT8":
            data_type = DataType.QSymmS8
        axis = self.quantized_dimension if per_axis else None
        return TensorInfo(shape, data_type, self.scales, self.zero_points or (0,), axis)

    def _check_quantization(self) -> None:
        count, axis = len(self.scales), self.quantized_dimension
        if not (min(self.scales) >= 0 and math.isfinite(sum(self.scales))):
            raise ValueError(f"tensor {self.name!r} has a scale that is negative or not finite")
        if count > 1 and not (0 <= axis < len(self.shape) and self.shape[axis] == count):
            raise ValueError(f"tensor {self.name!r} has {count} scales for axis {axis} of shape {self.shape}")
        if len(self.zero_points) not in (0, 1, count):
            raise ValueError(
                f"tensor {self.name!r} has {count} scales but {len(self.zero_points)} zero points"
            )
        low, high = integer_limits(self.dtype)
        if not low <= min(self.zero_points, default=0) <= max(self.zero_points, default=0) <= high:
            raise ValueError(f"tensor {self.name!r} has a zero point outside the range of {self.type}")


def read_tensor(table: Any) -> TensorDetails:
    name, shape = text(table.Name()), numbers(table.ShapeAsNumpy())
    signature = numbers(table.ShapeSignatureAsNumpy()) or shape
    if min(shape, default=0) < 0:
        shape = tuple(1 if size < 0 else size for size in shape)
    # The shape is what TFLite allocates; the signature only says which of its dimensions may change.
    fits = len(signature) == len(shape)
    signature = tuple(-1 if free < 0 else size for free, size in zip(signature, shape)) if fits else shape
    scales, zero_points, axis = (), (), 0
    type_name = enum_name(tflite.TensorType, table.Type())
    if (quantization := table.Quantization()) is not None:
        scales, zero_points = numbers(quantization.ScaleAsNumpy()), numbers(quantization.ZeroPointAsNumpy())
        axis = quantization.QuantizedDimension() if len(scales) > 1 else 0
        if quantization.DetailsType():
            type_name += " with custom or blockwise quantization"
    return TensorDetails(
        name,
        type_name,
        shape,
        signature,
        scales,
        zero_points,
        axis,
        table.IsVariable(),
        table.Buffer(),
        table,
    )


def _elements(details: TensorDetails, stored: Array) -> Array:
    if details.type == "INT4":
        # Two to a byte, low half first. Arithmetic shifts extend the sign.
        packed = stored.view(np.int8)
        return np.stack([packed << 4 >> 4, packed >> 4], axis=1).ravel().astype(details.dtype)
    if details.type == "BOOL":
        return stored != 0
    whole = stored[: stored.size - stored.size % details.dtype.itemsize]
    return np.require(whole.view(details.dtype), requirements="A")


def constant_data(details: TensorDetails, stored: Array) -> Array:
    """The tensor's elements: a view of the file, unless they are packed, sparse or misaligned."""
    elements, count = _elements(details, stored), math.prod(details.shape)
    if (sparsity := details.table.Sparsity()) is not None:
        from armnn_py.frontends.tflite.sparsity import densify

        return densify(elements, details.shape, sparsity)
    if elements.size != count + (count % 2 if details.type == "INT4" else 0):
        raise ValueError(
            f"tensor {details.name!r} has {stored.size} bytes of data, "
            f"which do not fill a {details.type} tensor of shape {details.shape}"
        )
    return elements[:count].reshape(details.shape)

"""Checks that several functions share. They raise ValueError, or NotImplementedError for what we lack."""

from collections.abc import Collection, Sequence

import numpy as np

from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.quantization_info import QuantizationInfo
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.backends.compute.tensor_shape import TensorShape
from armnn_py.numerics.encoding import integer_limits
from armnn_py.numerics.quantization import Rounding

FLOAT_TYPES = (DataType.F32, DataType.F16, DataType.F64, DataType.BFLOAT16)
QUANTIZED_TYPES = tuple(kind for kind in DataType if kind.is_quantized and kind.is_computable)

# Scales are float32 to the arithmetic.
_SMALLEST_SCALE, _LARGEST_SCALE = 1e-45, 3.4e38
# Converters write such scales only roughly, and TFLite allows this much.
_ASSUMED_SCALE_TOLERANCE = 1e-3
_OFFSET_LIMITS = {
    kind.numpy_name: integer_limits(kind.dtype) for kind in DataType if kind.is_integer and kind.is_computable
}


def have_same_quantization(first: TensorInfo, second: TensorInfo) -> bool:
    """Whether a stored element means the same number in both, so that it may be copied or shared."""
    if first.data_type is not second.data_type or first.is_boolean != second.is_boolean:
        return False
    if not (first.is_quantized and second.is_quantized):
        return first.is_quantized == second.is_quantized
    mine, theirs = first.quantization_info, second.quantization_info
    if mine.is_per_axis and (mine.axis, mine.block_size) != (theirs.axis, theirs.block_size):
        return False
    if (mine.scale, mine.offset) == (theirs.scale, theirs.offset):
        return True
    (scales, offsets), (other_scales, other_offsets) = mine.arrays, theirs.arrays
    return np.array_equal(scales, other_scales) and bool(np.all(offsets == other_offsets))


def require_same_quantization(source: TensorInfo, output: TensorInfo) -> None:
    """The one rule of every function that cannot rescale."""
    if not have_same_quantization(source, output):
        require_same_type(source, output)
        raise ValueError(
            f"cannot rescale, so the output needs the input's quantization, {source.quantization_info}, "
            f"not {output.quantization_info}"
        )


def require_same_type(source: TensorInfo, other: TensorInfo, role: str = "the output") -> None:
    if source.data_type is not other.data_type or source.is_boolean != other.is_boolean:
        raise ValueError(f"{role} has data type {other.type_name}, expected {source.type_name}")


def require_same_elements(source: TensorInfo, output: TensorInfo) -> None:
    """The same NumPy type, whatever its elements stand for."""
    if source.dtype != output.dtype:
        require_same_type(source, output)


def require_type(info: TensorInfo, allowed: Collection[DataType], role: str = "the input") -> None:
    if info.data_type not in allowed:
        names = ", ".join(kind.name for kind in allowed)
        raise NotImplementedError(f"{role} has data type {info.type_name}, expected one of {names}")


def require_real(info: TensorInfo, role: str = "the input") -> None:
    if not (info.data_type.is_real or info.is_quantized):
        raise NotImplementedError(f"{role} has data type {info.type_name}, expected a float or quantized one")


def require_bytes(info: TensorInfo) -> None:
    if info.dtype not in (np.int8, np.uint8):
        raise NotImplementedError(f"the input has data type {info.type_name}, expected one of 8 bits")


def require_tflite_quantization(output: TensorInfo, needed: QuantizationInfo) -> None:
    """For the kernels of TFLite that assume their output's quantization."""
    given = output.quantization_info.uniform()
    if given.offset != needed.offset[0] or abs(given.scale / needed.scale[0] - 1) > _ASSUMED_SCALE_TOLERANCE:
        raise NotImplementedError(
            f"with TFLite's rounding the output's quantization must be {needed}, not {output.quantization_info}"
        )


def require_one_arithmetic(tensors: Sequence[TensorInfo], rounding: Rounding) -> None:
    """All of one type. ONNX layers work in float32, so they may mix it with any quantized types."""
    first = tensors[0]
    for other in tensors[1:]:
        same_type = other.data_type is first.data_type and other.is_boolean == first.is_boolean
        if same_type and other.is_quantized == first.is_quantized:
            continue
        if rounding is Rounding.ONNX:
            if all(info.is_quantized or info.data_type is DataType.F32 for info in (first, other)):
                continue
        elif first.is_quantized and other.is_quantized and first.dtype == other.dtype:
            continue
        raise NotImplementedError(f"cannot mix data types {first.type_name} and {other.type_name}")


def require_usable(info: TensorInfo, role: str) -> None:
    if not info.tensor_shape.num_dimensions:
        raise ValueError(f"{role} is uninitialised")
    if not info.data_type.is_computable:
        raise NotImplementedError(f"{role} has data type {info.data_type.name}, which no function takes")


def require_quantization(info: TensorInfo, role: str, per_axis: bool = False) -> None:
    """Scales that the arithmetic can use, offsets that the type can hold, and as many as the axis needs."""
    if not info.is_quantized:
        return
    quantization = info.quantization_info
    scales, offsets = quantization.scale or (1.0,), quantization.offset or (0,)
    smallest = _SMALLEST_SCALE
    if len(scales) > 1 or len(offsets) > 1:
        if not per_axis:
            raise NotImplementedError(f"{role} needs per-tensor quantization, not {len(scales)} scales")
        _require_scale_for_each_index(info, role)
        # Converters give a channel of zeros the scale 0.
        smallest = 0.0
    # The sum also finds infinity and NaN.
    if not (min(scales) >= smallest and sum(scales) <= _LARGEST_SCALE):
        raise ValueError(f"{role} needs positive, finite quantization scales, not {quantization}")
    low, high = _OFFSET_LIMITS[info.data_type.numpy_name]
    if any(offsets) and not low <= min(offsets) <= max(offsets) <= high:
        raise ValueError(f"{role} needs quantization offsets from {low} to {high}, not {quantization}")


def _require_scale_for_each_index(info: TensorInfo, role: str) -> None:
    quantization, axis = info.quantization_info, info.quantization_axis
    if quantization.block_size:
        raise NotImplementedError(f"{role} is quantized in blocks, which no function takes")
    if axis is None or not 0 <= axis < len(info.shape):
        raise ValueError(f"{role} has several scales but no quantization axis inside {info.tensor_shape}")
    if len(quantization.scale) != info.shape[axis] or len(quantization.offset) not in (
        0,
        1,
        info.shape[axis],
    ):
        raise ValueError(
            f"{role} has {len(quantization.scale)} scales and {len(quantization.offset)} offsets "
            f"for a quantization axis of size {info.shape[axis]}"
        )


def require_shape(info: TensorInfo, expected: tuple[int, ...], role: str) -> None:
    """`expected` is a NumPy shape. Outer 1s do not count."""
    if info.shape != expected and info.tensor_shape != (wanted := TensorShape.from_numpy(expected)):
        raise ValueError(f"{role} has shape {info.tensor_shape}, expected {wanted}")

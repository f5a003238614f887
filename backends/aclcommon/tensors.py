"""Shapes, types, layouts and quantization, to the compute library and back."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.failures import conversion
from armnn_py.backends.compute.tensor_shape import without_outer_ones
from armnn_py.graph.data_type import DataLayout, DataType
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.graph.tensor_shape import TensorShape
from armnn_py.numerics.encoding import Shape, integer_limits
from armnn_py.numerics.reduction import positive_axis

_DATA_TYPES = {
    DataType.Float16: acl.DataType.F16,
    DataType.Float32: acl.DataType.F32,
    DataType.QAsymmU8: acl.DataType.QASYMM8,
    DataType.Signed32: acl.DataType.S32,
    DataType.Unsigned8: acl.DataType.U8,
    DataType.Boolean: acl.DataType.U8,
    DataType.QSymmS16: acl.DataType.QSYMM16,
    DataType.QSymmS8: acl.DataType.QSYMM8,
    DataType.QAsymmS8: acl.DataType.QASYMM8_SIGNED,
    DataType.BFloat16: acl.DataType.BFLOAT16,
    DataType.Signed64: acl.DataType.S64,
    DataType.Float64: acl.DataType.F64,
    DataType.Signed8: acl.DataType.S8,
    DataType.Signed16: acl.DataType.S16,
    DataType.Unsigned16: acl.DataType.U16,
    DataType.Unsigned32: acl.DataType.U32,
    DataType.Unsigned64: acl.DataType.U64,
    DataType.QAsymmU16: acl.DataType.QASYMM16,
    DataType.QAsymmS16: acl.DataType.QASYMM16_SIGNED,
    DataType.Signed4: acl.DataType.S4,
    DataType.Unsigned4: acl.DataType.U4,
    DataType.QAsymmS4: acl.DataType.QASYMM4_SIGNED,
    DataType.QAsymmU4: acl.DataType.QASYMM4,
}
# Of the two types that become U8, the later one stays.
_ARMNN_TYPES = {theirs: ours for ours, theirs in _DATA_TYPES.items()} | {
    acl.DataType.QSYMM8_PER_CHANNEL: DataType.QSymmS8
}
_LAYOUTS = {layout: acl.DataLayout[layout.name] for layout in DataLayout}
_UNSET = acl.QuantizationInfo.with_defaults((), (), None, 0)


def GetArmComputeDataType(data_type: DataType, multi_scales: bool = False) -> acl.DataType:
    if multi_scales and data_type == DataType.QSymmS8:
        return acl.DataType.QSYMM8_PER_CHANNEL
    return _DATA_TYPES.get(data_type, acl.DataType.UNKNOWN)


@conversion
def GetArmNNDataType(data_type: acl.DataType) -> DataType:
    """U8 is Boolean here; `BuildArmNNTensorInfo` can tell it from Unsigned8."""
    if data_type not in _ARMNN_TYPES:
        raise NotImplementedError(f"there is no armnn data type for {data_type!r}")
    return _ARMNN_TYPES[data_type]


@conversion
def ConvertDataLayout(layout: DataLayout) -> acl.DataLayout:
    return _LAYOUTS[DataLayout(layout)]


def _static(shape: Iterable[int]) -> Shape:
    shape = shape if isinstance(shape, TensorShape) else TensorShape(shape)
    if not shape.is_static:
        raise ValueError(f"shape {shape} is not known before the model runs")
    return shape


@conversion
def ReduceDimsForACL(shape: Iterable[int], dimensions: int) -> Shape:
    """Innermost first, without the outer 1s that take it past `dimensions`. It never adds any."""
    return without_outer_ones(_static(shape), dimensions)[::-1]


@conversion
def BuildArmComputeTensorShape(shape: Iterable[int], dimensions: int | None = None) -> acl.TensorShape:
    """Reversed, without dimension correction. A size of 0 stays."""
    sizes = _static(shape)
    return acl.TensorShape.from_numpy(sizes if dimensions is None else without_outer_ones(sizes, dimensions))


def _quantization(info: TensorInfo, rank: int) -> acl.QuantizationInfo:
    axis = info.quantization_dim
    if axis is not None:
        axis = len(info.shape) - 1 - positive_axis(axis, len(info.shape))
    elif not (info.scales or info.offsets or info.block_size):
        return _UNSET
    kept = None if axis is None or axis >= rank else axis
    return acl.QuantizationInfo.with_defaults(info.scales, info.offsets, kept, info.block_size)


@conversion
def BuildArmComputeTensorInfo(
    info: TensorInfo, layout: DataLayout | int | None = None, dimensions: int | None = None
) -> acl.TensorInfo:
    """Keeps every scale and offset, and the quantization axis in the compute library's order.

    The layout is only a tag, NCHW by default. `dimensions` is as for `ReduceDimsForACL`, and may come second.
    """
    if layout is not None and not isinstance(layout, DataLayout):
        layout, dimensions = None, layout
    data_type = GetArmComputeDataType(info.data_type, len(info.scales) > 1)
    if data_type is acl.DataType.UNKNOWN or info.containers:
        raise NotImplementedError(f"the compute library has no form for {info}")
    shape = info.dims if dimensions is None else without_outer_ones(info.dims, dimensions)
    return acl.TensorInfo(
        acl.TensorShape.from_numpy(shape),
        data_type,
        _quantization(info, len(shape)),
        _LAYOUTS[layout or DataLayout.NCHW],
        info.is_constant,
        info.data_type is DataType.Boolean,
    )


@conversion
def BuildArmNNTensorInfo(info: acl.TensorInfo) -> TensorInfo:
    """The inverse of `BuildArmComputeTensorInfo`."""
    is_byte = info.data_type is acl.DataType.U8 and not info.is_boolean
    quantization = info.quantization_info
    return TensorInfo(
        info.shape,
        DataType.Unsigned8 if is_byte else GetArmNNDataType(info.data_type),
        quantization.scale if quantization.has_scale else (),
        quantization.offset if quantization.has_offset else (),
        info.quantization_axis,
        info.are_values_constant,
        quantization.block_size,
    )


@conversion
def GetTensorShape(sizes: Sequence[int] | acl.TensorShape) -> TensorShape:
    """The dimensions that are counted, outermost first."""
    return TensorShape(tuple(sizes)[::-1])


GetShape = GetStrides = GetTensorShape

_PIXEL_TYPES = ("F16", "F32", "S32", "QSYMM16", "QASYMM8", "QASYMM8_SIGNED", "QSYMM8", "QSYMM8_PER_CHANNEL")


@conversion
def GetPixelValue(info: acl.TensorInfo, value: float) -> Any:
    """`value` cast to the element type, without quantizing. One that does not fit is refused."""
    if info.data_type.name not in _PIXEL_TYPES:
        raise NotImplementedError(
            f"takes the data types {', '.join(_PIXEL_TYPES)}, not {info.data_type.name}"
        )
    if info.data_type.is_real:
        with np.errstate(over="ignore"):
            pixel = info.dtype.type(value)
        fits = np.isfinite(pixel) or not np.isfinite(value)
    else:
        low, high = integer_limits(info.dtype)
        fits = low - 1 < value < high + 1
        pixel = info.dtype.type(int(value) if fits else 0)
    if not fits:
        raise ValueError(f"{value} does not fit {info.data_type.name}")
    return pixel

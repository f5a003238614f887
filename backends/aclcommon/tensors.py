"""Shapes, types, layouts and quantization."""

from armnn_py.backends import compute as acl
from armnn_py.errors import UnsupportedError
from armnn_py.graph.data_type import DataLayout, DataType
from armnn_py.graph.tensor_info import TensorInfo

_DATA_TYPES = {
    DataType.Float16: acl.DataType.F16,
    DataType.Float32: acl.DataType.F32,
    DataType.QAsymmU8: acl.DataType.QASYMM8,
    DataType.Signed32: acl.DataType.S32,
    DataType.Boolean: acl.DataType.U8,
    DataType.QSymmS16: acl.DataType.QSYMM16,
    DataType.QSymmS8: acl.DataType.QSYMM8,
    DataType.QAsymmS8: acl.DataType.QASYMM8_SIGNED,
    DataType.BFloat16: acl.DataType.BFLOAT16,
    DataType.Signed64: acl.DataType.S64,
    DataType.Float64: acl.DataType.F64,
    DataType.Signed8: acl.DataType.S8,
    DataType.Signed16: acl.DataType.S16,
    DataType.Unsigned8: acl.DataType.U8,
    DataType.Unsigned16: acl.DataType.U16,
    DataType.Unsigned32: acl.DataType.U32,
    DataType.Unsigned64: acl.DataType.U64,
    DataType.QAsymmU16: acl.DataType.QASYMM16,
}


def GetArmComputeDataType(data_type: DataType, multi_scales: bool = False) -> acl.DataType:
    if multi_scales and data_type is DataType.QSymmS8:
        return acl.DataType.QSYMM8_PER_CHANNEL
    return _DATA_TYPES.get(data_type, acl.DataType.UNKNOWN)


def BuildArmComputeTensorInfo(info: TensorInfo, layout: DataLayout | None = None) -> acl.TensorInfo:
    """Keeps every scale and offset, and the quantization axis in the compute library's order."""
    data_type = GetArmComputeDataType(info.data_type, info.has_multiple_quantization_scales)
    if data_type is acl.DataType.UNKNOWN or info.block_size:
        raise UnsupportedError(f"the compute library has no form for {info}")
    axis = None if info.quantization_dim is None else len(info.shape) - 1 - info.quantization_dim
    return acl.TensorInfo(
        acl.TensorShape.from_numpy(info.dims),
        data_type,
        acl.QuantizationInfo(info.scales or (1.0,) * info.is_quantized, info.offsets, axis),
        acl.DataLayout[layout.name] if layout else acl.DataLayout.NCHW,
        info.is_constant,
        info.data_type is DataType.Boolean,
    )

"""The compute library: its own tensor descriptions, and functions that validate, configure and run."""

from armnn_py.backends.compute.data_type import DataLayout, DataType, is_data_type_quantized
from armnn_py.backends.compute.descriptors import (
    ActivationFunction,
    ActivationLayerInfo,
    DimensionRoundingType,
    PadStrideInfo,
    PoolingLayerInfo,
    PoolingType,
    ReductionOperation,
    Size2D,
)
from armnn_py.backends.compute.function import Function, Workload
from armnn_py.backends.compute.functions.elementwise import (
    ActivationLayer,
    CastLayer,
    DequantizationLayer,
    EltwiseLayer,
    QuantizationLayer,
    RelabelLayer,
    UnaryEltwiseLayer,
)
from armnn_py.backends.compute.functions.movement import (
    ConcatenateLayer,
    PadLayer,
    PermuteLayer,
    ReshapeLayer,
    StridedSliceLayer,
)
from armnn_py.backends.compute.functions.reducing import PoolingLayer, ReductionLayer, SoftmaxLayer
from armnn_py.backends.compute.functions.weighted import (
    ConvolutionLayer,
    DepthwiseConvolutionLayer,
    FullyConnectedLayer,
)
from armnn_py.backends.compute.status import ErrorCode, Status
from armnn_py.backends.compute.tensor_info import QuantizationInfo, Tensor, TensorInfo, TensorShape

__all__ = [
    "ActivationFunction",
    "ActivationLayer",
    "ActivationLayerInfo",
    "CastLayer",
    "ConcatenateLayer",
    "ConvolutionLayer",
    "DataLayout",
    "DataType",
    "DepthwiseConvolutionLayer",
    "DequantizationLayer",
    "DimensionRoundingType",
    "EltwiseLayer",
    "ErrorCode",
    "FullyConnectedLayer",
    "Function",
    "PadLayer",
    "PadStrideInfo",
    "PermuteLayer",
    "PoolingLayer",
    "PoolingLayerInfo",
    "PoolingType",
    "QuantizationInfo",
    "QuantizationLayer",
    "ReductionLayer",
    "ReductionOperation",
    "RelabelLayer",
    "ReshapeLayer",
    "Size2D",
    "SoftmaxLayer",
    "Status",
    "StridedSliceLayer",
    "Tensor",
    "TensorInfo",
    "TensorShape",
    "UnaryEltwiseLayer",
    "Workload",
    "is_data_type_quantized",
]

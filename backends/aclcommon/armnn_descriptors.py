"""Arm NN's layer descriptors, which the conversions take. Enum values are Arm NN's."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from armnn_py.graph.data_type import DataLayout
from armnn_py.numerics.pooling import PoolingAlgorithm
from armnn_py.numerics.reduction import ReduceOperation
from armnn_py.numerics.unary import ActivationFunction


class OutputShapeRounding(IntEnum):
    Floor = 0
    Ceiling = 1


class PaddingMethod(IntEnum):
    """Whether an average counts the padding (as zeros) or leaves it out."""

    IgnoreValue = 0
    Exclude = 1


class ActivationDescriptor(NamedTuple):
    function: ActivationFunction = ActivationFunction.Sigmoid
    a: float = 0.0
    b: float = 0.0


class Convolution2dDescriptor(NamedTuple):
    stride_x: int = 1
    stride_y: int = 1
    pad_left: int = 0
    pad_right: int = 0
    pad_top: int = 0
    pad_bottom: int = 0
    dilation_x: int = 1
    dilation_y: int = 1
    data_layout: DataLayout = DataLayout.NCHW


class Pooling2dDescriptor(NamedTuple):
    """With both strides 0, the window is the whole image."""

    pool_type: PoolingAlgorithm = PoolingAlgorithm.Max
    pool_width: int = 0
    pool_height: int = 0
    stride_x: int = 0
    stride_y: int = 0
    pad_left: int = 0
    pad_right: int = 0
    pad_top: int = 0
    pad_bottom: int = 0
    output_shape_rounding: OutputShapeRounding = OutputShapeRounding.Floor
    padding_method: PaddingMethod = PaddingMethod.Exclude
    data_layout: DataLayout = DataLayout.NCHW


class FullyConnectedDescriptor(NamedTuple):
    transpose_weight_matrix: bool = False


class ReduceDescriptor(NamedTuple):
    """Without axes, all are reduced."""

    axes: Sequence[int] = ()
    keep_dims: bool = False
    operation: ReduceOperation = ReduceOperation.Sum

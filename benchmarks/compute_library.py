"""Times each of the 27 layers and each aclcommon conversion, on a small and a large input.

    python -m benchmarks.compute_library [layers | conversions]

Run it from the checkout: the layers' inputs are those of the tests.
"""

import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Table

import armnn_py
from armnn_py import DataLayout, DataType, TensorInfo
from armnn_py.backends import aclcommon
from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.layers import build_workload
from tests.acl import layer_cases

_SIZES = (1, 32)
_ROUNDS, _ROUND_SECONDS = 5, 0.004
_PLAN_BLOCKS = 125


def _microseconds(call: Callable[[], object]) -> str:
    call()
    number = max(int(_ROUND_SECONDS / timeit.timeit(call, number=1)), 1)
    best = min(timeit.repeat(call, number=number, repeat=_ROUNDS)) / number * 1e6
    return f"{best:.1f}" if best < 100 else f"{best:.0f}"


def _layer_row(name: str) -> list[str]:
    function, parameters = layer_cases.function_of(name), layer_cases.CASES[name].parameters
    row = [name]
    for data_type in ("F32", "QASYMM8_SIGNED"):
        for size in _SIZES:
            if not layer_cases.supports(name, data_type):
                row.append("")
                continue
            inputs, outputs = layer_cases.make_tensors(name, data_type, acl.DataLayout.NHWC, size)
            row.append(_microseconds(function.configure(*inputs, *outputs, *parameters).run))
            infos = [tensor.info for tensor in (*inputs, *outputs)]
    return [*row, _microseconds(partial(function.validate, *infos, *parameters))]


def time_layers() -> Table:
    columns = ("layer", "F32 small", "F32 large", "int8 small", "int8 large", "validate")
    table = Table(*columns, title="run() in microseconds; images of 2 x 4 x 6 and 2 x 128 x 192 pixels")
    for name in layer_cases.CASES:
        table.add_row(*_layer_row(name))
    return table


def _conversion_arguments(channels: int, rank: int) -> dict[str, tuple[Any, ...]]:
    """Arguments for each conversion; the key lists those that share them."""
    array = np.zeros((1, 16, 16, channels), np.int8)
    plain = TensorInfo(array.shape, DataType.QSymmS8, 0.5)
    weights = TensorInfo(array.shape, DataType.QSymmS8, np.linspace(1, 2, channels), quantization_dim=3)
    converted, order = aclcommon.BuildArmComputeTensorInfo(weights), tuple(reversed(range(rank)))
    tensor, image = acl.Tensor(converted, array.copy()), plain.with_shape((1, channels, 16, channels))
    nchw, nhwc, activation = DataLayout.NCHW, DataLayout.NHWC, aclcommon.ActivationDescriptor()
    by_value = """ConvertActivationFunctionToAclActivationFunction ConvertComparisonOperationToAcl
        ConvertDataLayout ConvertLstmActivationFuncToAclLayerInfo ConvertPaddingModeToAcl
        ConvertNormalizationAlgorithmChannelToAclNormType ConvertPoolingAlgorithmToAclPoolingType
        ConvertOutputShapeRoundingToAclDimensionRoundingType ConvertReductionOperationToAcl
        ConvertResizeMethodToAclInterpolationPolicy GetArmComputeDataType"""
    return {
        by_value: (1,),
        "BuildArmComputeTensorInfo": (weights,),
        "BuildArmNNTensorInfo": (converted,),
        "GetArmNNDataType": (converted.data_type,),
        "BuildArmComputeTensorShape ReduceDimsForACL": (order, 2),
        "BuildArmComputePermutationVector BuildArmComputeTransposeVector": (order,),
        "GetShape GetStrides GetTensorShape": (order,),
        "BuildArmComputePaddingList BuildArmComputeCropInfo": ([(1, 2)] * rank,),
        "BuildArmComputeReductionCoordinates": (rank, rank, order),
        "ComputeAclAxis ComputePositiveAxis ComputeSoftmaxAclAxis": (1, rank),
        "ConvertMaskToACLFormat BuildArmComputeSize2D": (1, rank),
        "ComputeSplitAxis": ([order] * channels, order),
        "ComputeReductionTensorShape": (plain, [1, 2], False),
        "IsMultiAxesReduceSupported": (plain, plain.with_shape((1,)), aclcommon.ReduceDescriptor()),
        "GetPixelValue": (converted, 3.9),
        "GetLinearBufferOffset GetTensorOffset": (converted, 0, 1, 2, 3),
        "BuildArmComputeTensor": (acl.Tensor(), weights),
        "InitialiseArmComputeTensorEmpty FreeTensorIfUnused": (tensor,),
        "CopyArmComputeITensorData": (array, tensor),
        "ConvertTensorLayout": (array, weights, nhwc, nchw),
        "ConvertTensorInfoLayout": (weights, nhwc, nchw),
        "Convert1HWOTensorInfoToAcl": (weights, image, nchw),
        "Convert1HWOTensorToAcl Convert1HWOtoMIHW": (array, plain, image, nchw),
        "ConvertWeightTensorFromArmnnToAcl": (array, plain, nhwc),
        "ConvertWeightTensorInfoFromArmnnToAcl CreateAclNormalizationLayerInfoForL2Normalization": (
            plain,
            nhwc,
        ),
        "ComputeDepthwiseConv2dDepthMultiplier": (nhwc, converted.tensor_shape, converted.tensor_shape),
        "ConvertActivationDescriptorToAclActivationLayerInfo": (activation,),
        "ConvertAdditionalInfoToAclActivationLayerInfo": (activation,),
        "ConvertFullyConnectedDescriptorToAclFullyConnectedLayerInfo": (
            aclcommon.FullyConnectedDescriptor(),
        ),
        "BuildArmComputePadStrideInfo BuildArmComputePaddingInfo": (aclcommon.Convolution2dDescriptor(),),
        "BuildArmComputePoolingLayerInfo": (aclcommon.Pooling2dDescriptor(stride_x=1),),
        "BuildArmComputePooling3dLayerInfo": (aclcommon.Pooling3dDescriptor(stride_x=1),),
        "ComputeConv3DInfo": (aclcommon.Convolution3dDescriptor(),),
        "BuildArmComputeNormalizationLayerInfo": (aclcommon.NormalizationDescriptor(),),
        "BuildArmComputeScatterInfo": (aclcommon.ScatterNdDescriptor(),),
    }


def _plan_conversion(channels: int) -> Callable[[], object]:
    """Converts and validates a plan of blocks of convolution, depthwise convolution, addition and activation."""
    net = armnn_py.Network()

    def weights(shape: tuple[int, ...], axis: int) -> Any:
        info = TensorInfo(shape, DataType.QSymmS8, np.linspace(1, 2, channels), quantization_dim=axis)
        return net.constant(np.zeros(shape, np.int8), info)

    pointwise, depthwise = weights((channels, 1, 1, channels), 0), weights((1, 3, 3, channels), 3)
    bias = net.constant(np.zeros(channels, np.int32))
    images = net.input("x", TensorInfo((1, 8, 8, channels), DataType.QAsymmS8, 0.5, 3))
    for _ in range(_PLAN_BLOCKS):
        mixed = net.convolution(images, pointwise, bias, activation="relu6")
        filtered = net.depthwise_convolution(mixed, depthwise, bias, padding="same")
        images = net.activation(net.eltwise(images, filtered, "add"), "hard_swish")
    net.output("y", images)
    layers = net.graph.layers
    return lambda: [build_workload(layer).lowered() for layer in layers]


def time_conversions() -> Table:
    title = "microseconds; 4 channels with a scale each or rank 2, and 1,000 or rank 6"
    table = Table("conversion", "small", "large", title=title)
    by_size = [
        {
            name: arguments
            for names, arguments in _conversion_arguments(*size).items()
            for name in names.split()
        }
        for size in ((4, 2), (1000, 6))
    ]
    for name in aclcommon.__all__:
        if not isinstance(convert := getattr(aclcommon, name), type):
            table.add_row(name, *(_microseconds(partial(convert, *each[name])) for each in by_size))
    table.add_row(
        f"a plan of {4 * _PLAN_BLOCKS} layers", *(_microseconds(_plan_conversion(each)) for each in (4, 1000))
    )
    return table


if __name__ == "__main__":
    for part in sys.argv[1:] or ("layers", "conversions"):
        Console(width=110).print({"layers": time_layers, "conversions": time_conversions}[part]())

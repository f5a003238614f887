"""From Arm NN's layer descriptors and enums to the compute library's."""

from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.armnn_descriptors import (
    ActivationDescriptor,
    Convolution2dDescriptor,
    FullyConnectedDescriptor,
    OutputShapeRounding,
    PaddingMethod,
    Pooling2dDescriptor,
)
from armnn_py.backends.aclcommon.failures import conversion
from armnn_py.backends.aclcommon.tensors import ConvertDataLayout
from armnn_py.numerics.encoding import UNBOUNDED, Bounds
from armnn_py.numerics.movement import PaddingMode
from armnn_py.numerics.pooling import PoolingAlgorithm
from armnn_py.numerics.reduction import ReduceOperation
from armnn_py.numerics.resize import ResizeMethod
from armnn_py.numerics.unary import ActivationFunction

_NO_ACTIVATION = acl.ActivationLayerInfo()


@conversion
def ConvertActivationFunctionToAclActivationFunction(function: ActivationFunction) -> acl.ActivationFunction:
    return acl.ActivationFunction(function)


@conversion
def ConvertActivationDescriptorToAclActivationLayerInfo(
    descriptor: ActivationDescriptor | None,
) -> acl.ActivationLayerInfo:
    """None is no activation."""
    if descriptor is None:
        return _NO_ACTIVATION
    function = ConvertActivationFunctionToAclActivationFunction(descriptor.function)
    return acl.ActivationLayerInfo(function, descriptor.a, descriptor.b)


@conversion
def ConvertAdditionalInfoToAclActivationLayerInfo(
    fused: ActivationDescriptor | Bounds | None,
) -> acl.ActivationLayerInfo:
    """From the activation fused into a layer: a descriptor, or the (low, high) that our operators hold."""
    if fused is None or isinstance(fused, ActivationDescriptor):
        return ConvertActivationDescriptorToAclActivationLayerInfo(fused)
    if fused == UNBOUNDED:
        return _NO_ACTIVATION
    low, high = fused
    return acl.ActivationLayerInfo(acl.ActivationFunction.LU_BOUNDED_RELU, high, low)


@conversion
def ConvertPoolingAlgorithmToAclPoolingType(algorithm: PoolingAlgorithm) -> acl.PoolingType:
    return acl.PoolingType(algorithm)


@conversion
def ConvertOutputShapeRoundingToAclDimensionRoundingType(
    rounding: OutputShapeRounding,
) -> acl.DimensionRoundingType:
    return acl.DimensionRoundingType(rounding)


@conversion
def ConvertResizeMethodToAclInterpolationPolicy(method: ResizeMethod) -> acl.InterpolationPolicy:
    return acl.InterpolationPolicy(method)


@conversion
def ConvertPaddingModeToAcl(mode: PaddingMode) -> acl.PaddingMode:
    return acl.PaddingMode(mode)


@conversion
def ConvertReductionOperationToAcl(operation: ReduceOperation) -> acl.ReductionOperation:
    return acl.ReductionOperation(operation)


@conversion
def ConvertFullyConnectedDescriptorToAclFullyConnectedLayerInfo(
    descriptor: FullyConnectedDescriptor, activation: ActivationDescriptor | Bounds | None = None
) -> acl.FullyConnectedLayerInfo:
    fused = ConvertAdditionalInfoToAclActivationLayerInfo(activation)
    return acl.FullyConnectedLayerInfo(descriptor.transpose_weight_matrix, fused)


@conversion
def BuildArmComputeSize2D(width: int, height: int) -> acl.Size2D:
    return acl.Size2D(width, height)


@conversion
def BuildArmComputePadStrideInfo(
    descriptor: Convolution2dDescriptor | Pooling2dDescriptor,
) -> acl.PadStrideInfo:
    """It rounds down."""
    return acl.PadStrideInfo(
        descriptor.stride_x,
        descriptor.stride_y,
        descriptor.pad_left,
        descriptor.pad_right,
        descriptor.pad_top,
        descriptor.pad_bottom,
    )


@conversion
def BuildArmComputePoolingLayerInfo(
    descriptor: Pooling2dDescriptor, fp_mixed_precision: bool = False
) -> acl.PoolingLayerInfo:
    pool_type = ConvertPoolingAlgorithmToAclPoolingType(descriptor.pool_type)
    layout = ConvertDataLayout(descriptor.data_layout)
    if descriptor.stride_x == descriptor.stride_y == 0:
        return acl.PoolingLayerInfo(pool_type, data_layout=layout)
    rounding = ConvertOutputShapeRoundingToAclDimensionRoundingType(descriptor.output_shape_rounding)
    return acl.PoolingLayerInfo(
        pool_type,
        BuildArmComputeSize2D(descriptor.pool_width, descriptor.pool_height),
        BuildArmComputePadStrideInfo(descriptor)._replace(round=rounding),
        descriptor.padding_method == PaddingMethod.Exclude,
        layout,
        fp_mixed_precision,
    )

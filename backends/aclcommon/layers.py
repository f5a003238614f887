"""Which compute function runs each operator."""

from functools import singledispatch

from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.tensors import BuildArmComputeTensorInfo
from armnn_py.errors import UnsupportedError
from armnn_py.graph.data_type import DataLayout
from armnn_py.graph.graph import Layer, Tensor
from armnn_py.graph.operator import Operator
from armnn_py.graph.operators import elementwise, movement, reducing, weighted
from armnn_py.numerics.encoding import UNBOUNDED, Bounds, Shape
from armnn_py.numerics.reduction import positive_axis
from armnn_py.numerics.windows import Window


def _compute_tensor(tensor: Tensor) -> acl.Tensor:
    return acl.Tensor(BuildArmComputeTensorInfo(tensor.info, DataLayout.NHWC), tensor.data)


def build_workload(layer: Layer) -> acl.Workload:
    """Raises ModelError, with the reason, if the compute library does not take the layer."""
    if build_function.dispatch(type(layer.operator)) is build_function.dispatch(Operator):
        build_function(layer.operator)
    inputs = [tensor and _compute_tensor(tensor) for tensor in layer.inputs]
    outputs = [_compute_tensor(tensor) for tensor in layer.outputs]
    function = build_function(layer.operator, *(tensor and tensor.info.dims for tensor in layer.inputs))
    return function.bind(inputs, outputs, layer.name)


@singledispatch
def build_function(operator: Operator, *shapes: Shape | None) -> acl.Function:
    """The function for an operator whose inputs have these shapes."""
    raise UnsupportedError(f"the compute library has no function for {operator.kind}")


def _axis(axis: int, shape: Shape) -> int:
    return len(shape) - 1 - positive_axis(axis, len(shape))


def _clamp(bounds: Bounds) -> acl.ActivationLayerInfo:
    if bounds == UNBOUNDED:
        return acl.ActivationLayerInfo()
    return acl.ActivationLayerInfo(acl.ActivationFunction.LU_BOUNDED_RELU, bounds[1], bounds[0])


def _pad_stride(window: Window, images: Shape) -> acl.PadStrideInfo:
    if len(window.size) != 2:
        raise UnsupportedError(f"the compute library has no windows of {len(window.size)} dimensions")
    vertical, horizontal = window.pads(images[1:-1])
    rounding = acl.DimensionRoundingType(window.ceil_mode)
    return acl.PadStrideInfo(window.strides[1], window.strides[0], *horizontal, *vertical, rounding)


@build_function.register
def _convolution(operator: weighted.Convolution, images: Shape, *_: Shape) -> acl.Function:
    conv_info, dilation = _pad_stride(operator.window, images), acl.Size2D(*operator.window.dilations[::-1])
    return acl.ConvolutionLayer(
        conv_info, operator.groups, dilation, _clamp(operator.activation), operator.rounding
    )


@build_function.register
def _depthwise(
    operator: weighted.DepthwiseConvolution, images: Shape, weights: Shape, *_: Shape
) -> acl.Function:
    conv_info, dilation = _pad_stride(operator.window, images), acl.Size2D(*operator.window.dilations[::-1])
    multiplier = weights[-1] // images[-1]
    return acl.DepthwiseConvolutionLayer(
        conv_info, multiplier, dilation, _clamp(operator.activation), operator.rounding
    )


@build_function.register
def _dense(operator: weighted.FullyConnected, *_: Shape) -> acl.Function:
    return acl.FullyConnectedLayer(_clamp(operator.activation), operator.rounding)


@build_function.register
def _pooling(operator: reducing.Pooling, images: Shape) -> acl.Function:
    if set(operator.window.dilations) != {1}:
        raise UnsupportedError("the compute library has no dilated pooling")
    pad_stride, size = _pad_stride(operator.window, images), acl.Size2D(*operator.window.size[::-1])
    info = acl.PoolingLayerInfo(
        acl.PoolingType(operator.algorithm), size, pad_stride, not operator.count_padding
    )
    return acl.PoolingLayer(info, _clamp(operator.activation), operator.rounding)


@build_function.register
def _reduce(operator: reducing.Reduce, source: Shape) -> acl.Function:
    axes = tuple(_axis(axis, source) for axis in operator.axes)
    return acl.ReductionLayer(
        axes, acl.ReductionOperation(operator.operation), operator.keep_dims, operator.rounding
    )


@build_function.register
def _softmax(operator: reducing.Softmax, source: Shape) -> acl.Function:
    return acl.SoftmaxLayer(operator.beta, _axis(operator.axis, source), operator.rounding)


@build_function.register
def _activation(operator: elementwise.Activation, _: Shape) -> acl.Function:
    info = acl.ActivationLayerInfo(acl.ActivationFunction(operator.function), operator.a, operator.b)
    return acl.ActivationLayer(info, operator.rounding)


@build_function.register
def _unary(operator: elementwise.ElementwiseUnary, _: Shape) -> acl.Function:
    return acl.UnaryEltwiseLayer(operator.operation, operator.rounding)


@build_function.register
def _binary(operator: elementwise.ElementwiseBinary, *_: Shape) -> acl.Function:
    return acl.EltwiseLayer(operator.operation, _clamp(operator.activation), operator.rounding)


@build_function.register
def _quantize(operator: elementwise.Quantize, _: Shape) -> acl.Function:
    return acl.QuantizationLayer(operator.rounding)


@build_function.register
def _dequantize(operator: elementwise.Dequantize, _: Shape) -> acl.Function:
    return acl.DequantizationLayer()


@build_function.register
def _relabel(operator: elementwise.Relabel, _: Shape) -> acl.Function:
    return acl.RelabelLayer()


@build_function.register
def _cast(operator: elementwise.Cast, _: Shape) -> acl.Function:
    return acl.CastLayer()


@build_function.register
def _reshape(operator: movement.Reshape, source: Shape) -> acl.Function:
    return acl.ReshapeLayer(acl.TensorShape.from_numpy(operator.infer(source)[0]))


@build_function.register
def _transpose(operator: movement.Transpose, source: Shape) -> acl.Function:
    return acl.PermuteLayer(tuple(_axis(axis, source) for axis in reversed(operator.order)))


@build_function.register
def _pad(operator: movement.Pad, _: Shape) -> acl.Function:
    return acl.PadLayer(operator.pads[::-1], operator.value, operator.mode)


@build_function.register
def _slice(operator: movement.Slice, _: Shape) -> acl.Function:
    ranges = [taken or range(0) for taken in reversed(operator.ranges)]
    end_mask = sum(1 << axis for axis, taken in enumerate(ranges) if taken.stop < 0)
    starts, ends, strides = (
        tuple(getattr(taken, part) for taken in ranges) for part in ("start", "stop", "step")
    )
    return acl.StridedSliceLayer(starts, ends, strides, end_mask=end_mask)


@build_function.register
def _concat(operator: movement.Concat, first: Shape, *_: Shape) -> acl.Function:
    return acl.ConcatenateLayer(_axis(operator.axis, first))

"""Convolutions, dense layers and matrix products."""

from typing import Any

import tflite

from armnn_py.frontends.tflite.node import Importer, Node, fused_clamp
from armnn_py.frontends.tflite.schema import enum_name
from armnn_py.graph.graph import Tensor
from armnn_py.graph.operators.movement import Reshape
from armnn_py.graph.operators.weighted import Convolution, DepthwiseConvolution, FullyConnected
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.windows import Padding, Window


def padding_of(options: Any) -> Padding:
    name = enum_name(tflite.Padding, options.Padding())
    if name not in Padding.__members__:
        raise ValueError(f"{name} is neither SAME nor VALID")
    return Padding[name]


def _window(options: Any, weights: Shape, axes: str = "HW") -> Window:
    strides = tuple(getattr(options, f"Stride{axis}")() for axis in axes)
    dilations = tuple(getattr(options, f"Dilation{axis}Factor")() for axis in axes)
    return Window(tuple(weights[1:-1]), strides, dilations, padding_of(options))


def _bias(node: Node, position: int = 2) -> Tensor | None:
    bias = node.optional(position)
    return bias and node.stored(bias)


def _conv_2d(node: Node) -> None:
    images, weights, options = node.input(0), node.input(1), node.options("Conv2D")
    activation = fused_clamp(options)

    def resolve(image_shape: Shape, weight_shape: Shape, _: object = None) -> Convolution:
        return Convolution(_window(options, weight_shape), image_shape[-1] // weight_shape[-1], activation)

    known = weights.info.shape.is_static and images.info.shape and images.info.shape[-1]
    operator = resolve(images.info.shape, weights.info.shape) if known else node.by_shape(resolve)
    node.emit(operator, images, weights, _bias(node))


def _depthwise_conv_2d(node: Node) -> None:
    weights, options = node.input(1), node.options("DepthwiseConv2D")
    operator = DepthwiseConvolution(_window(options, weights.info.dims), fused_clamp(options))
    node.emit(operator, node.input(0), weights, _bias(node))


def _fully_connected(node: Node) -> None:
    rows, weights, options = node.input(0), node.input(1), node.options("FullyConnected")
    if options.WeightsFormat() != tflite.FullyConnectedOptionsWeightsFormat.DEFAULT:
        raise NotImplementedError("shuffled weights are not supported")
    depth = weights.info.dims[-1]
    if not options.KeepNumDims() and rows.info.shape[1:] != (depth,):
        rows = node.step(Reshape((-1, depth)), rows)
    node.emit(FullyConnected(fused_clamp(options)), rows, weights, _bias(node))


BUILTIN: dict[str, Importer] = {
    "CONV_2D": _conv_2d,
    "DEPTHWISE_CONV_2D": _depthwise_conv_2d,
    "FULLY_CONNECTED": _fully_connected,
}

"""Pooling over windows and over whole images."""

from armnn_py.frontends.onnx.builder import Builder
from armnn_py.frontends.onnx.lowering.layout import (
    at_least_2d,
    channels_first,
    channels_last,
    on_image,
    read_window,
)
from armnn_py.frontends.onnx.node import Node, lowers
from armnn_py.graph.graph import Tensor
from armnn_py.graph.operators.reducing import Pooling, Reduce
from armnn_py.numerics.pooling import PoolingAlgorithm
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.reduction import ReduceOperation


def pool(
    build: Builder, node: Node, source: Tensor, algorithm: PoolingAlgorithm, count_padding: bool = False
) -> Tensor:
    size = node["kernel_shape"]
    operator = Pooling(algorithm, at_least_2d(read_window(node, size)), count_padding, rounding=Rounding.ONNX)
    return on_image(build, source, len(size), lambda image: build.add(operator, [image]))


def global_pool(build: Builder, source: Tensor, operation: ReduceOperation) -> Tensor:
    pooled = build.defer(
        "Reduce",
        lambda shape: Reduce(operation, tuple(range(1, len(shape) - 1)), True, Rounding.ONNX),
        [build.permute(source, channels_last)],
    )
    return build.permute(pooled, channels_first)


@lowers("AveragePool")
def average_pool(build: Builder, node: Node) -> Tensor:
    return pool(build, node, node.input(0), PoolingAlgorithm.Average, bool(node["count_include_pad"]))


@lowers("MaxPool")
def max_pool(build: Builder, node: Node) -> list[Tensor]:
    node.ignore("storage_order")
    return [pool(build, node, node.moved(), PoolingAlgorithm.Max)]


@lowers("GlobalAveragePool")
def global_average_pool(build: Builder, node: Node) -> Tensor:
    return global_pool(build, node.input(0), ReduceOperation.Mean)


@lowers("GlobalMaxPool")
def global_max_pool(build: Builder, node: Node) -> Tensor:
    return global_pool(build, node.input(0), ReduceOperation.Max)

from armnn_py.frontends.onnx.builder import Builder
from armnn_py.frontends.onnx.node import Node, lowers
from armnn_py.graph.graph import Tensor
from armnn_py.numerics.binary import BinaryOperation


@lowers("Add", "Sub", "Mul", "Div")
def arithmetic(build: Builder, node: Node) -> Tensor:
    return build.binary(BinaryOperation[node.op_type], node.input(0), node.input(1))

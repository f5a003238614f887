"""Operators that rearrange elements."""

from armnn_py.frontends.tflite.node import Importer, Node, integers
from armnn_py.frontends.tflite.schema import numbers
from armnn_py.graph.operators.movement import Reshape


def _reshape(node: Node) -> None:
    sizes = node.optional(1)
    if sizes is not None and (len(sizes.info.shape) == 1 or not sizes.info.shape.has_rank):
        node.move(*node.by_value(lambda array: Reshape(integers(array)), node.input(), sizes))
        return
    # Old files keep the shape in the options, and write a scalar's as [0].
    shape = numbers(node.options("Reshape").NewShapeAsNumpy())
    node.move(Reshape(() if shape == (0,) else shape), node.input())


BUILTIN: dict[str, Importer] = {"RESHAPE": _reshape}

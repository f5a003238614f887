"""If, Loop and Scan."""

from collections.abc import Sequence
from functools import partial

from onnx import ValueInfoProto

from armnn_py.frontends.onnx.builder import BOOLEAN, INT64, Builder
from armnn_py.frontends.onnx.lowering.shapes import reversed_along
from armnn_py.frontends.onnx.node import Node, lowers
from armnn_py.graph.graph import Graph, Tensor
from armnn_py.graph.operators.control_flow import If, Loop, Scan, is_true
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.reduction import positive_axis


def _result_infos(body: Graph) -> list[TensorInfo]:
    return [tensor.info for tensor in body.outputs.values()]


def _step_shapes(outputs: Sequence[ValueInfoProto]) -> tuple[Shape, ...]:
    return tuple(
        tuple(max(dim.dim_value, 0) for dim in value.type.tensor_type.shape.dim) for value in outputs
    )


@lowers("If")
def if_(build: Builder, node: Node) -> list[Tensor]:
    condition, branches = node.input(0), [node["then_branch"], node["else_branch"]]
    if condition.data is not None:
        return node.surroundings.inline(branches[not is_true(condition.data)])
    bodies, captured = node.surroundings.bodies(branches, [])
    return build.add_many(If(*bodies), [condition, *captured], _result_infos(bodies[0]))


@lowers("Loop")
def loop(build: Builder, node: Node) -> list[Tensor]:
    carried = node.inputs(2)
    (body,), captured = node.surroundings.bodies(
        [node["body"]], [INT64, BOOLEAN, *(tensor.info for tensor in carried)]
    )
    operator = Loop(body, len(carried), _step_shapes(node["body"].output[1 + len(carried) :]))
    return build.add_many(
        operator, [node.optional(0), node.optional(1), *carried, *captured], _result_infos(body)[1:]
    )


def _axis_to_front(rank: int, axis: int) -> Shape:
    axis = positive_axis(axis, rank)
    return (axis, *range(axis), *range(axis + 1, rank))


def _front_to_axis(rank: int, axis: int) -> Shape:
    axis = positive_axis(axis, rank)
    return (*range(1, axis + 1), 0, *range(axis + 1, rank))


def _scan_settings(node: Node, side: str, count: int) -> list[tuple[int, int]]:
    """The axis and direction of each scanned input or output."""
    axes, directions = (node[f"scan_{side}_{setting}"] or (0,) * count for setting in ("axes", "directions"))
    if not len(axes) == len(directions) == count:
        raise ValueError(f"needs an axis and a direction for each of its {count} scan {side}s")
    return list(zip(axes, directions))


@lowers("Scan")
def scan(build: Builder, node: Node) -> list[Tensor]:
    if node.version < 9:
        raise NotImplementedError("the batched form of opset 8 is not supported")
    inputs, count = node.inputs(), node["num_scan_inputs"]
    if not 0 < count <= len(inputs):
        raise ValueError(f"cannot scan {count} of {len(inputs)} inputs")
    carried = len(inputs) - count
    for index, (axis, is_backward) in enumerate(_scan_settings(node, "input", count), carried):
        moved = build.permute(inputs[index], partial(_axis_to_front, axis=axis)) if axis else inputs[index]
        inputs[index] = reversed_along(build, moved, 0) if is_backward else moved
    (body,), captured = node.surroundings.bodies([node["body"]], [tensor.info for tensor in inputs])
    operator = Scan(body, carried, _step_shapes(node["body"].output[carried:]), count)
    outputs = build.add_many(operator, [*inputs, *captured], _result_infos(body))
    for index, (axis, is_backward) in enumerate(
        _scan_settings(node, "output", len(outputs) - carried), carried
    ):
        ordered = reversed_along(build, outputs[index], 0) if is_backward else outputs[index]
        outputs[index] = build.permute(ordered, partial(_front_to_axis, axis=axis)) if axis else ordered
    return outputs

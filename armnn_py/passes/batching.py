"""Making a graph take more samples at once than its file says."""

from dataclasses import replace

from armnn_py.errors import UnsupportedError, blame
from armnn_py.graph.graph import Graph, Layer, Tensor
from armnn_py.graph.operator import Elementwise, Operator
from armnn_py.graph.operators.layer_normalization import LayerNormalization
from armnn_py.graph.operators.lookup import Lookup
from armnn_py.graph.operators.movement import BroadcastTo, Concat, Pad, Reshape, Slice, Transpose
from armnn_py.graph.operators.reducing import (
    AlongAxis,
    ArgMinMax,
    LocalResponseNormalization,
    Pooling,
    Reduce,
)
from armnn_py.graph.operators.resize import Resize
from armnn_py.graph.operators.weighted import BatchMatMul, RoundRows, Weighted
from armnn_py.passes.specialize import specialize

_PER_SAMPLE = (Weighted, Pooling, Resize, LocalResponseNormalization, Lookup)


def _broadcasts_per_sample(layer: Layer, varying: set[Tensor]) -> bool:
    """Whether every operand either has the output's first axis, or is the same for all of it."""
    output = layer.outputs[0].info.shape
    for tensor in filter(None, layer.inputs):
        first = tensor.info.shape[0] if len(tensor.info.shape) == len(output) else None
        if first not in ((output[0],) if tensor in varying else (1, None)):
            return False
    return True


def _leaves_first_axis(operator: Operator, shape: tuple[int, ...]) -> bool:
    match operator:
        case Transpose(order=order):
            return order[0] == 0
        case Pad(pads=pads):
            return not any(pads[0])
        case Slice(ranges=ranges):
            return ranges[0] == range(shape[0])
        case Reduce(axes=axes):
            return all(axis % len(shape) for axis in axes)
        case RoundRows(row_rank=row_rank):
            return row_rank < len(shape)
        case AlongAxis(axis=axis) | LayerNormalization(axis=axis) | ArgMinMax(axis=axis):
            return axis % len(shape) != 0
    return isinstance(operator, _PER_SAMPLE) and len(shape) > 1


def _for_batch(layer: Layer, varying: set[Tensor], batch: int) -> Operator | None:
    """The operator for `batch` samples that lie one after another along the first axis of each tensor."""
    operator, output = layer.operator, layer.outputs[0].info.shape
    source, *others = layer.inputs
    if source is None or not (output.is_static and output):
        return None
    if isinstance(operator, Elementwise | BatchMatMul):
        is_matrix = isinstance(operator, BatchMatMul) and len(output) < 3
        fits = (
            varying.isdisjoint(others) and len(output) == 2
            if is_matrix
            else _broadcasts_per_sample(layer, varying)
        )
        return operator if fits else None
    if isinstance(operator, Concat):
        return operator if operator.axis % len(output) and varying.issuperset(layer.inputs) else None
    if not varying.isdisjoint(others):
        return None
    if isinstance(operator, Reshape) or (
        isinstance(operator, BroadcastTo) and _broadcasts_per_sample(layer, varying)
    ):
        return replace(operator, shape=(output[0] * batch, *output[1:]))
    if not _leaves_first_axis(operator, source.info.shape):
        return None
    if isinstance(operator, Slice):
        return Slice((range(output[0] * batch), *operator.ranges[1:]))
    return operator


def with_batch(graph: Graph, shapes: dict[str, tuple[int, ...]], batch: int) -> Graph:
    """A graph that does for each of `batch` samples what this one does for inputs of `shapes`."""
    if graph.states:
        raise UnsupportedError(f"state {graph.states[0].before.name!r} is for the file's own batch size")
    single = specialize(graph, list(shapes.values()))
    varying, layers = set(single.sources), []
    for layer in single.layers:
        operator: Operator | None = layer.operator
        if not varying.isdisjoint(layer.inputs):
            with blame(layer):
                if (operator := _for_batch(layer, varying, batch)) is None:
                    raise UnsupportedError(f"prevents a batch of {batch}, as it may not keep samples apart")
            varying.update(layer.outputs)
        layers.append(Layer(layer.name, operator or layer.operator, layer.inputs, layer.outputs))
    for tensor in single.sources:
        tensor.info = tensor.info.with_shape((batch, *tensor.info.shape[1:]))
    return replace(single, layers=layers)

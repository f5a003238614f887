"""Fixing a graph's shapes for one set of inputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armnn_py.errors import blame
from armnn_py.graph.evaluation import evaluate_layer
from armnn_py.graph.graph import Graph, Layer, State, Tensor
from armnn_py.graph.operator import Deferred
from armnn_py.graph.operators.elementwise import Dequantize
from armnn_py.graph.operators.movement import ShapeOf
from armnn_py.numerics.encoding import Array, Shape


def _shapes(tensors: Sequence[Tensor | None]) -> list[Shape | None]:
    return [None if tensor is None else tensor.info.shape for tensor in tensors]


def _are_static(tensors: Sequence[Tensor | None]) -> bool:
    return all(tensor is None or tensor.info.shape.is_static for tensor in tensors)


def _are_constant(tensors: Sequence[Tensor | None]) -> bool:
    return all(tensor is None or tensor.data is not None for tensor in tensors)


def _resolved(layer: Layer) -> Layer:
    if not isinstance(layer.operator, Deferred):
        return layer
    split = len(layer.inputs) - layer.operator.parameters
    data, parameters = layer.inputs[:split], layer.inputs[split:]
    if not (_are_static(data) and _are_constant(parameters)):
        return layer
    arrays = [None if tensor is None else tensor.data for tensor in parameters]
    with blame(layer):
        return Layer(layer.name, layer.operator.resolve(*_shapes(data), *arrays), data, layer.outputs)


def _folded(layer: Layer) -> list[Array] | None:
    source = layer.inputs[0] if layer.inputs else None
    if isinstance(layer.operator, ShapeOf) and source and source.info.shape.is_static:
        return [np.array(source.info.shape, layer.outputs[0].info.dtype)]
    # Dequantized weights stay as they are until the layers that use them have been made integer.
    if _are_constant(layer.inputs) and not isinstance(layer.operator, Dequantize):
        return evaluate_layer(layer, {})
    return None


def specialize(graph: Graph, shapes: Sequence[Shape]) -> Graph:
    """A copy for inputs of these shapes, with deferred operators resolved and shape arithmetic folded.

    A tensor whose shape depends on the data is left unspecified.
    """
    source_shapes = [*shapes, *(state.initial.shape for state in graph.states)]
    copies = {
        old: Tensor(old.name, old.info.with_shape(shape)) for old, shape in zip(graph.sources, source_shapes)
    }
    layers = []
    for old in graph.layers:
        layer = _resolved(
            replace(old, inputs=[tensor and copies.get(tensor, tensor) for tensor in old.inputs])
        )
        with blame(layer):
            inferred = layer.operator.infer(*_shapes(layer.inputs)) if _are_static(layer.inputs) else None
        if (values := _folded(layer)) is not None:
            outputs = [
                Tensor.constant(value, tensor.info, tensor.name) for tensor, value in zip(old.outputs, values)
            ]
        else:
            new_shapes: Sequence[Shape | None] = inferred or [None] * len(old.outputs)
            outputs = [
                Tensor(tensor.name, tensor.info.with_shape(shape))
                for tensor, shape in zip(old.outputs, new_shapes)
            ]
            layers.append(replace(layer, outputs=outputs))
        copies.update(zip(old.outputs, outputs))
    return Graph(
        {name: copies[tensor] for name, tensor in graph.inputs.items()},
        {name: copies.get(tensor, tensor) for name, tensor in graph.outputs.items()},
        layers,
        [
            State(copies[state.before], copies.get(state.after, state.after), state.initial)
            for state in graph.states
        ],
    )

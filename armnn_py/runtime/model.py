"""A loaded model."""

from collections.abc import Mapping, Sequence

import numpy as np

from armnn_py.backends.interface import Backend
from armnn_py.errors import InputError
from armnn_py.graph.graph import Graph
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.passes.specialize import specialize
from armnn_py.runtime.placement import Placement
from armnn_py.runtime.plan import Plan

Inputs = Array | Sequence[Array] | Mapping[str, Array]


class Model:
    """`inputs` and `outputs` map names to their `TensorInfo`, in the file's order."""

    def __init__(self, graph: Graph, backends: Sequence[Backend]) -> None:
        self.graph = graph
        self.inputs = {name: tensor.info for name, tensor in graph.inputs.items()}
        self.outputs = {name: tensor.info for name, tensor in graph.outputs.items()}
        self._backends = backends
        self._plans: dict[tuple[Shape, ...], Plan] = {}
        self.reset()
        self._recent = self.plan([tuple(size or 1 for size in info.shape) for info in self.inputs.values()])

    @property
    def placement(self) -> list[Placement]:
        """Where each layer runs, for the shapes of the latest call."""
        return self._recent.placement

    def plan(self, shapes: Sequence[Shape]) -> Plan:
        key = tuple(shapes)
        if key not in self._plans:
            self._plans[key] = Plan(specialize(self.graph, shapes), self._backends)
        return self._plans[key]

    def reset(self) -> None:
        """Put recurrent state back to what it was at load."""
        self._state = [state.initial for state in self.graph.states]

    def run(self, inputs: Inputs) -> dict[str, Array]:
        """Takes one array, a list in input order, or a dict by name. The caller owns the results."""
        if isinstance(inputs, Mapping):
            inputs = [inputs[name] for name in self.inputs]
        arrays = [inputs] if isinstance(inputs, np.ndarray) else list(inputs)
        for (name, info), array in zip(self.inputs.items(), arrays, strict=True):
            if array.dtype != info.dtype or not info.shape.admits(array.shape):
                raise InputError(
                    f"input {name!r} is {array.dtype}{array.shape}, expected {info.dtype}{info.shape}"
                )
        plan = self._recent = self.plan([array.shape for array in arrays])
        results = plan.run([*arrays, *self._state])
        self._state = results[len(self.outputs) :]
        return dict(zip(self.outputs, results))

"""A graph made ready to run on inputs of one set of shapes."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armnn_py.backends.interface import Backend, Executable
from armnn_py.graph.evaluation import value_of
from armnn_py.graph.graph import Graph, Tensor
from armnn_py.numerics.encoding import Array
from armnn_py.runtime.placement import Placement, place


class Step(NamedTuple):
    """One call of one backend."""

    run: Executable
    inputs: list[Tensor]
    outputs: list[Tensor]
    makes_new_arrays: bool


def _compile_steps(graph: Graph, placement: Sequence[Placement], backends: Sequence[Backend]) -> list[Step]:
    by_name = {backend.name: backend for backend in backends}
    runs = itertools.groupby(placement, lambda placed: (placed.backend, placed.kernel != "numpy"))
    needed, steps = set(graph.results), []
    for (name, compiled), run in reversed([(key, [placed.accepted for placed in run]) for key, run in runs]):
        made = dict.fromkeys(tensor for accepted in run for tensor in accepted.layer.outputs)
        read = dict.fromkeys(tensor for accepted in run for tensor in accepted.layer.inputs)
        inputs = [tensor for tensor in read if tensor and tensor.data is None and tensor not in made]
        outputs = [tensor for tensor in made if tensor in needed]
        needed.update(inputs)
        # Keeping the graph's order lets a plan of one step hand its arguments straight through.
        inputs = graph.sources if set(inputs) == set(graph.sources) else inputs
        outputs = list(dict.fromkeys(graph.results)) if set(outputs) == set(graph.results) else outputs
        steps.append(Step(by_name[name].compile(run, inputs, outputs), inputs, outputs, compiled))
    return steps[::-1]


class Plan:
    """`run` takes the graph's sources and returns its results, as arrays that the caller owns."""

    def __init__(self, graph: Graph, backends: Sequence[Backend]) -> None:
        self.graph = graph
        self.placement = [place(layer, backends) for layer in graph.layers]
        self.steps = _compile_steps(graph, self.placement, backends)
        self.run: Executable = self._run_steps
        if [step[1:] for step in self.steps] == [(graph.sources, graph.results, True)]:
            self.run = self.steps[0].run

    def _run_steps(self, arrays: Sequence[Array]) -> list[Array]:
        values = dict(zip(self.graph.sources, arrays))
        unshared: set[Tensor] = set()
        for step in self.steps:
            values.update(zip(step.outputs, step.run([values[tensor] for tensor in step.inputs])))
            unshared.update(step.outputs if step.makes_new_arrays else ())
        results = []
        for tensor in self.graph.results:
            results.append(
                values[tensor] if tensor in unshared else np.array(value_of(tensor, values), order="C")
            )
            unshared.discard(tensor)
        return results

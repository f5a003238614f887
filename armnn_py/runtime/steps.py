"""Cutting a placed graph into calls of backends, and making those calls."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from armnn_py.backends.interface import Backend, Executable
from armnn_py.errors import ModelError, blame
from armnn_py.graph.containers import unpack
from armnn_py.graph.evaluation import value_of
from armnn_py.graph.graph import Graph, Tensor
from armnn_py.graph.limits import Limits
from armnn_py.numerics.encoding import Array
from armnn_py.runtime.placement import Placement


class Step(NamedTuple):
    """One call of one backend. Nothing needs the `finished` tensors after it."""

    run: Executable
    inputs: list[Tensor]
    outputs: list[Tensor]
    finished: list[Tensor]
    placement: list[Placement]
    is_compiled: bool  # Compiled kernels return new arrays of the planned shapes; NumPy's may return views.

    @property
    def lean(self) -> Executable:
        """The same call as `run`, without what only profiles and listings need."""
        return getattr(self.run, "lean", self.run)


def _in_order(tensors: list[Tensor], wanted: list[Tensor]) -> list[Tensor]:
    """Keeping the graph's order lets a plan of one step hand its arguments straight through."""
    return wanted if len(tensors) == len(wanted) and set(tensors) == set(wanted) else tensors


def compile_steps(
    graph: Graph, placement: Sequence[Placement], backends: Mapping[str, Backend]
) -> list[Step]:
    runs = [
        list(run)
        for _, run in itertools.groupby(placement, lambda each: (each.backend, each.kernel == "numpy"))
    ]
    sources, results = graph.sources, graph.results
    needed, steps = set(results), []
    for run in reversed(runs):
        layers = [placed.accepted.layer for placed in run]
        made = dict.fromkeys(tensor for layer in layers for tensor in layer.outputs)
        read = dict.fromkeys(tensor for layer in layers for tensor in layer.inputs)
        inputs = _in_order(
            [each for each in read if each and each.data is None and each not in made], sources
        )
        outputs = _in_order([tensor for tensor in made if tensor in needed], results)
        finished = [tensor for tensor in inputs if tensor not in needed]
        needed.update(inputs)
        with blame(f"compiling for {run[0].backend}"):
            executable = backends[run[0].backend].compile(
                [placed.accepted for placed in run], inputs, outputs
            )
        steps.append(Step(executable, inputs, outputs, finished, run, run[0].kernel != "numpy"))
    return steps[::-1]


def _check_result(tensor: Tensor, value: Array) -> None:
    """Compiled kernels trust the plan, so nothing that contradicts it may reach them, or the caller."""
    info = tensor.info
    if value.dtype != info.dtype or not info.shape.admits(value.shape):
        raise ModelError(
            f"tensor {tensor.name!r} came out as {value.dtype}{value.shape}, "
            f"but should be {info.dtype}{info.shape}"
        )


class StepRunner:
    """Runs steps in turn, and frees each tensor after its last reader."""

    def __init__(self, graph: Graph, steps: Sequence[Step], limits: Limits) -> None:
        self._sources, self._states, self._limits = graph.sources, graph.states, limits
        self._steps = [step._replace(run=step.lean, placement=[]) for step in steps]  # Lets the graph go.
        fresh = {tensor for step in steps if step.is_compiled for tensor in step.outputs}
        self._results = []
        for tensor in graph.results:
            self._results.append((tensor, tensor in fresh))
            fresh.discard(tensor)

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        values = dict(zip(self._sources, arrays))
        with self._limits.applied():
            for step in self._steps:
                values.update(zip(step.outputs, step.run([values[tensor] for tensor in step.inputs])))
                for tensor in () if step.is_compiled else step.outputs:
                    _check_result(tensor, values[tensor])
                for tensor in step.finished:
                    del values[tensor]
        for state in self._states:
            _check_result(state.before, value_of(state.after, values))
        with blame("copying the outputs"):
            return [
                values[each] if is_fresh else unpack(value_of(each, values), each.info.containers)
                for each, is_fresh in self._results
            ]

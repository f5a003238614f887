"""A loaded model."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from armnn_py.errors import InputError, LimitError, ModelError, UnsupportedError, blame
from armnn_py.graph.graph import Graph
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.runtime.collector import patient_collector
from armnn_py.runtime.edges import adapted, example_shapes, unknown_name
from armnn_py.runtime.inputs import Inputs, arranged, is_on_device, lone_input
from armnn_py.runtime.locks import ForkSafeLock
from armnn_py.runtime.options import Options
from armnn_py.runtime.placement import Placement, create_backends
from armnn_py.runtime.plan import Plan, Planner, Program
from armnn_py.runtime.source import Source

_ndarray = np.ndarray


class _Latest(NamedTuple):
    """The shapes of the latest call, or those tried at load."""

    shapes: Sequence[Shape | None] | None = None
    program: Program | None = None


def _are_the_files_own(shapes: dict[str, Shape], graph: Graph) -> bool:
    """Whether the model must work on these shapes: all is fixed but a batch size, which the file gives."""
    return all(
        tensor.info.shape.is_static
        or (None not in tensor.info.shape[1:] and graph.example_shapes.get(name) == shapes[name])
        for name, tensor in graph.inputs.items()
    )


class Model:
    """Made by `load`. `inputs` and `outputs` map names to their `TensorInfo`, in the file's order.

    `graph` is the parsed graph, and `state` has the arrays that carry over to the next call.
    """

    @patient_collector()
    def __init__(self, source: Source, options: Options, graph: Graph | None = None) -> None:
        self._source, self.options = source, options
        self.backends = create_backends(options)
        self.graph = graph or source.parse(options.limits)
        self._state_lock = ForkSafeLock()
        self._initial_state = [state.initial for state in self.graph.states]
        self.state = self._initial_state
        with blame(source.label), options.limits.applied():
            graph = adapted(self.graph, options)
            self.inputs = {name: tensor.info for name, tensor in graph.inputs.items()}
            self._planner = Planner(graph, self.backends, options)
            self._latest = _Latest()
            plan = self._first_plan(graph)
        # The shape and type that a lone array must have to skip the checks, what runs it, and a lone output.
        self._shortcut: tuple[Shape | None, Any, Any, str | None] = (None, None, None, None)
        self.outputs = {
            name: self._output_info(name, tensor.info, plan) for name, tensor in graph.outputs.items()
        }
        self._output_names = tuple(self.outputs)

    @property
    def _is_static(self) -> bool:
        return all(info.shape.is_static for info in self.inputs.values())

    def _first_plan(self, graph: Graph) -> Plan | None:
        """Planning at load brings refusals early. Mere example shapes are not worth compiling for."""
        if (shapes := example_shapes(graph)) is None:
            return None
        try:
            plan = self._planner.plan(list(shapes.values()), compiled=self._is_static)
        except ModelError as failure:
            if _are_the_files_own(shapes, graph) or isinstance(failure, UnsupportedError | LimitError):
                raise
            return None  # The guess, such as an image of one pixel, may be all that is wrong.
        self._latest = _Latest(list(shapes.values()))
        return plan

    def _output_info(self, name: str, declared: TensorInfo, plan: Plan | None) -> TensorInfo:
        planned = plan.graph.outputs[name].info.shape if plan else None
        if self._is_static and planned is not None and planned.is_static:
            return declared.with_shape(planned)
        is_declared = name in self.graph.outputs and not (self.options.shapes or self.options.batch)
        if is_declared and declared.shape.has_rank:
            return declared
        return declared.with_shape(
            [None] * len(planned) if planned is not None and planned.has_rank else None
        )

    def run(self, inputs: Inputs) -> dict[str, Array]:
        """Takes one array, a list in input order, or a dict by name. The caller owns the results."""
        shape, dtype, run, only_output = self._shortcut
        lone = inputs if type(inputs) is _ndarray else lone_input(inputs, self.inputs)
        if type(lone) is _ndarray and lone.shape == shape and lone.dtype == dtype:
            if only_output is not None:
                return {only_output: run((lone,))[0]}
            return dict(zip(self._output_names, run((lone,))))
        arrays = arranged(inputs, self.inputs)
        program = self._program_for_call(
            [None if info.containers else array.shape for info, array in zip(self.inputs.values(), arrays)]
        )
        if not program.takes_device_arrays:
            arrays = [np.asarray(array) if is_on_device(array) else array for array in arrays]
        if not self._initial_state:
            return dict(zip(self._output_names, program.run(arrays)))
        with self._state_lock.current:
            results = program.run([*arrays, *self.state])
            self.state = results[len(self._output_names) :]
        return dict(zip(self._output_names, results))

    def _program_for_call(self, shapes: list[Shape | None]) -> Program:
        latest_shapes, program = self._latest
        if program is not None and shapes == latest_shapes:
            return program
        with blame(self._source.label):
            program = self._planner.program(shapes)
        self._latest = _Latest(shapes, program)
        if len(shapes) == 1 and shapes[0] is not None and not self._initial_state:
            (info,), names = self.inputs.values(), self._output_names
            self._shortcut = (shapes[0], info.dtype, program.run, names[0] if len(names) == 1 else None)
        return program

    def arrange(self, inputs: Inputs) -> list[Array]:
        """The arrays that `run` would use, checked and in order."""
        return arranged(inputs, self.inputs)

    def reset(self) -> None:
        """Put recurrent state back to what it was at load."""
        with self._state_lock.current:
            self.state = self._initial_state

    def plan(self, shapes: Sequence[Shape] | None = None) -> Plan:
        """The compiled plan for inputs of these shapes, or for those of the latest call."""
        if shapes is None:
            return self._latest_plan(compiled=True)
        wanted = [tuple(shape) for shape in shapes]
        admitted = [
            None not in shape and info.shape.admits(shape)
            for info, shape in zip(self.inputs.values(), wanted)
        ]
        if len(wanted) != len(self.inputs) or not all(admitted):
            raise InputError(
                f"shapes {wanted} do not fit the inputs {[info.shape for info in self.inputs.values()]}"
            )
        with blame(self._source.label):
            return self._planner.plan(wanted)

    def _latest_plan(self, compiled: bool) -> Plan:
        if (shapes := self._latest.shapes) is None:
            raise InputError("the model's shapes are not known yet: run it first, or load it with `shapes`")
        with blame(self._source.label):
            return self._planner.plan(shapes, compiled)

    @property
    def placement(self) -> list[Placement]:
        """Where each layer runs, for the shapes of the latest call."""
        return self._latest_plan(compiled=False).placement

    def with_options(self, **changes: Any) -> "Model":
        """The same model with other options of `load`, and fresh state. The file is not parsed again."""
        known = [option.name for option in fields(Options)]
        for name in changes.keys() - known:
            raise unknown_name("option", name, known)
        return Model(self._source, replace(self.options, **changes), self.graph)

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            Model,
            (self._source.portable(), self.options),
            {"state": [np.asarray(array) for array in self.state]},
        )

    def __repr__(self) -> str:
        return f"<armnn_py.Model of {self._source.label}: {list(self.inputs)} -> {list(self.outputs)}>"

"""A loaded model."""

from collections.abc import Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from armnn_py.errors import InputError, blame, unknown_name
from armnn_py.graph.graph import Graph
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.runtime.collector import patient_collector
from armnn_py.runtime.inputs import Inputs, arranged, is_on_device, lone_input
from armnn_py.runtime.locks import ForkSafeLock
from armnn_py.runtime.options import Options
from armnn_py.runtime.outline import Outline
from armnn_py.runtime.program import Program
from armnn_py.runtime.snapshots import Snapshot, SnapshotSlot
from armnn_py.runtime.source import Source

if TYPE_CHECKING:
    from armnn_py.backends.interface import Backend
    from armnn_py.runtime.opening import Opened
    from armnn_py.runtime.placement import Placement
    from armnn_py.runtime.plan import Plan

_ndarray = np.ndarray


class _Latest(NamedTuple):
    """The shapes of the latest call, or those tried at load."""

    shapes: Sequence[Shape | None] | None = None
    program: Program | None = None


class Model:
    """Made by `load`. `inputs` and `outputs` map names to their `TensorInfo`, in the file's order.

    `state` has the arrays that carry over to the next call.
    """

    @patient_collector()
    def __init__(self, source: Source, options: Options, graph: Graph | None = None) -> None:
        self._source, self.options, self._given_graph = source, options, graph
        self._state_lock, self._opening_lock = ForkSafeLock(), ForkSafeLock()
        self._opened: Opened | None = None
        slot = SnapshotSlot.of(source, options)
        self._snapshot = slot.read() if slot else None
        self._empty_slot = None if self._snapshot else slot
        self._outline = outline = self._snapshot.outline if self._snapshot else self._new_outline()
        self.inputs, self.outputs = dict(outline.inputs), dict(outline.outputs)
        self.state = self._initial_state = outline.initial_state
        self._output_names = tuple(self.outputs)
        self._latest = _Latest(outline.first_shapes)
        # The shape and type that a lone array must have to skip the checks, what runs it, and a lone output.
        self._shortcut: tuple[Shape | None, Any, Any, str | None] = (None, None, None, None)
        # Mere example shapes are not worth compiling for.
        if outline.is_static and outline.first_shapes is not None:
            self._program(outline.first_shapes)

    def _new_outline(self) -> Outline:
        from armnn_py.runtime.opening import outline_of

        return outline_of(self._open(), self._source, self.options)

    def _open(self) -> "Opened":
        """A model that came from a snapshot parses its file, and imports the planner, only when it must."""
        if self._opened is None:
            with self._opening_lock.current, patient_collector():
                from armnn_py.runtime.opening import open_source

                self._opened = self._opened or open_source(self._source, self.options, self._given_graph)
        return self._opened

    @property
    def graph(self) -> Graph:
        """The graph as it was parsed."""
        return self._open().parsed

    @property
    def backends(self) -> dict[str, "Backend"]:
        return self._open().backends

    def run(self, inputs: Inputs) -> dict[str, Array]:
        """Takes one array, a list in input order, or a dict by name. The caller owns the results."""
        shape, dtype, run, only_output = self._shortcut
        lone = inputs if type(inputs) is _ndarray else lone_input(inputs, self.inputs)
        if type(lone) is _ndarray and lone.shape == shape and lone.dtype == dtype:
            if only_output is not None:
                return {only_output: run((lone,))[0]}
            return dict(zip(self._output_names, run((lone,))))
        arrays = arranged(inputs, self.inputs)
        program = self._program_for_call(arrays)
        if not program.takes_device_arrays:
            arrays = [np.asarray(array) if is_on_device(array) else array for array in arrays]
        if not self._initial_state:
            return dict(zip(self._output_names, program.run(arrays)))
        with self._state_lock.current:
            results = program.run([*arrays, *self.state])
            self.state = results[len(self._output_names) :]
        return dict(zip(self._output_names, results))

    def _program_for_call(self, arrays: Sequence[Array]) -> Program:
        shapes = [
            None if info.containers else array.shape for info, array in zip(self.inputs.values(), arrays)
        ]
        latest_shapes, program = self._latest
        if program is not None and shapes == latest_shapes:
            return program
        program = self._program(shapes)
        self._latest = _Latest(shapes, program)
        if len(shapes) == 1 and shapes[0] is not None and not self._initial_state:
            (info,), names = self.inputs.values(), self._output_names
            self._shortcut = (shapes[0], info.dtype, program.run, names[0] if len(names) == 1 else None)
        return program

    def _program(self, shapes: list[Shape | None]) -> Program:
        are_first = shapes == self._outline.first_shapes
        if are_first and self._snapshot:
            return self._snapshot.program
        planner = self._open().planner
        with blame(self._source.label):
            program = planner.program(shapes)
        if are_first and (slot := self._empty_slot):
            self._empty_slot = None
            slot.write(Snapshot(self._outline, program))
        return program

    def prepare(self, inputs: Inputs) -> None:
        """Compile for these inputs, so that a call with them only runs."""
        self._program_for_call(self.arrange(inputs))

    def arrange(self, inputs: Inputs) -> list[Array]:
        """The arrays that `run` would use, checked and in order."""
        return arranged(inputs, self.inputs)

    def reset(self) -> None:
        """Put recurrent state back to what it was at load."""
        with self._state_lock.current:
            self.state = self._initial_state

    def plan(self, shapes: Sequence[Shape] | None = None) -> "Plan":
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
        return self._plan(wanted, compiled=True)

    def _latest_plan(self, compiled: bool) -> "Plan":
        if (shapes := self._latest.shapes) is None:
            raise InputError("the model's shapes are not known yet: run it first, or load it with `shapes`")
        return self._plan(shapes, compiled)

    def _plan(self, shapes: Sequence[Shape | None], compiled: bool) -> "Plan":
        planner = self._open().planner
        with blame(self._source.label):
            return planner.plan(shapes, compiled)

    @property
    def placement(self) -> list["Placement"]:
        """Where each layer runs, for the shapes of the latest call."""
        return self._latest_plan(compiled=False).placement

    def with_options(self, **changes: Any) -> "Model":
        """The same model with other options of `load`, and fresh state. The file is not parsed again."""
        known = [option.name for option in fields(Options)]
        for name in changes.keys() - known:
            raise unknown_name("option", name, known)
        graph = self._opened.parsed if self._opened else self._given_graph
        return Model(self._source, replace(self.options, **changes), graph)

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            Model,
            (self._source.portable(), self.options),
            {"state": [np.asarray(array) for array in self.state]},
        )

    def __repr__(self) -> str:
        return f"<armnn_py.Model of {self._source.label}: {list(self.inputs)} -> {list(self.outputs)}>"

"""The tensors of one subgraph, by index, as TFLite's interpreter shows them."""

from collections import Counter
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from armnn_py.compatible_errors import InputValueError, RunError, raised_as
from armnn_py.errors import Error
from armnn_py.frontends.tflite.tensors import TensorDetails, constant_data
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.tflite.partition import ModelFile, Partition

if TYPE_CHECKING:
    from armnn_py.backends.interface import Executable
    from armnn_py.graph.graph import Graph

Details = dict[str, Any]


def _not_allocated(_: object) -> NoReturn:
    raise RunError("the tensors are not allocated: call allocate_tensors() first, and after each resize")


class Session:
    def __init__(self, source: ModelFile, number: int, keeps_all: bool) -> None:
        self._source, self._number = source, number
        self._subgraph = subgraph = source.file.subgraphs[number]
        made = [index for node in subgraph.nodes for index in node.outputs] if keeps_all else []
        self._outputs = list(dict.fromkeys([*subgraph.outputs, *made]))
        self._shapes = {index: tensor.shape for index, tensor in enumerate(subgraph.tensors)}
        self._partition: Partition | None = None
        self._initial_state: list[Array] = []
        self._release()

    def _release(self) -> None:
        self._run: Executable = _not_allocated
        self._sources: list[Array] = []
        self._results: list[Array] = []
        self._writable: dict[int, Array] = {}
        self._result_positions: dict[int, int] = {}
        self._state: list[Array] = []

    def _described(self, index: int) -> TensorDetails:
        if index not in self._shapes:
            raise InputValueError(f"tensor index {index!r} is not between 0 and {len(self._shapes) - 1}")
        return self._subgraph.tensors[index]

    def resize(self, index: int, shape: Shape, strict: bool = False) -> None:
        tensor = self._described(index)
        if index not in self._subgraph.inputs or min(shape, default=0) < 0:
            raise InputValueError(
                f"cannot resize {tensor.name!r} to {shape}: it takes an input and its sizes"
            )
        signature = tensor.shape_signature
        if strict and (
            len(shape) != len(signature) or any(a not in (-1, b) for a, b in zip(signature, shape))
        ):
            raise RunError(f"cannot strictly resize {tensor.name!r} to {shape}: its signature is {signature}")
        if shape != self._shapes[index]:
            self._shapes[index] = shape
            self._release()

    def allocate(self) -> None:
        if self._run is not _not_allocated:
            return
        subgraph, tensors = self._subgraph, self._subgraph.tensors
        with raised_as(RunError):
            partition = self._partition = self._partition or Partition(
                self._source, self._number, range(len(subgraph.nodes)), subgraph.inputs, self._outputs
            )
            plan = partition.plan([self._shapes[index] for index in partition.inputs])
        self._note_inner_shapes(plan.unoptimized_graph)
        self._initial_state = [state.initial for state in plan.graph.states]
        self._state = [np.array(initial) for initial in self._initial_state]
        inputs = [np.zeros(self._shapes[index], tensors[index].dtype) for index in partition.inputs]
        self._sources = inputs + self._state
        self._writable = dict(zip([*partition.inputs, *partition.variables], self._sources))
        self._results = [
            np.zeros(made.info.shape if made.info.shape.is_static else tensors[index].shape, made.info.dtype)
            for index, made in zip(partition.outputs, plan.graph.results)
        ]
        self._result_positions = {index: position for position, index in enumerate(partition.outputs)}
        self._run = plan.run

    def _note_inner_shapes(self, graph: "Graph") -> None:
        shapes = {tensor.name: tensor.info.shape for layer in graph.layers for tensor in layer.outputs}
        uses = Counter(tensor.name for tensor in self._subgraph.tensors)
        for index in (index for node in self._subgraph.nodes for index in node.outputs):
            name = self._subgraph.tensors[index].name
            shape = shapes.get(name or f"tensor_{index}")
            if shape is not None and shape.is_static and (uses[name] == 1 or not name):
                self._shapes[index] = shape

    def set_tensor(self, index: int, value: Any) -> None:
        memory = self._writable.get(index)
        if memory is None:
            reason = (
                "call allocate_tensors() first" if index in self._subgraph.inputs else "it is not an input"
            )
            raise InputValueError(f"cannot set tensor {self._described(index).name!r}: {reason}")
        value = np.asarray(value)
        if value.dtype != memory.dtype or value.shape != memory.shape:
            raise InputValueError(
                f"cannot set tensor {self._described(index).name!r} to {value.dtype}{value.shape}: "
                f"expected {memory.dtype}{memory.shape}"
            )
        memory[...] = value

    def invoke(self) -> None:
        try:
            self._results = self._run(self._sources)
        except Error as failure:
            raise RunError(str(failure)) from failure
        if self._state:
            self._set_state(self._results[len(self._outputs) :])

    def _set_state(self, values: list[Array]) -> None:
        for memory, value in zip(self._state, values):
            memory[...] = value

    def reset(self) -> None:
        self._set_state(self._initial_state)

    def tensor(self, index: int) -> Array:
        if index in self._writable:
            return self._writable[index]
        if index in self._result_positions:
            return self._results[self._result_positions[index]]
        tensor = self._described(index)
        if (stored := self._source.file.buffer(tensor.buffer)).size:
            return constant_data(tensor, stored)
        if self._run is _not_allocated:
            raise InputValueError(f"tensor {tensor.name!r} has no data: call allocate_tensors() first")
        raise InputValueError(
            f"tensor {tensor.name!r} is not kept: pass experimental_preserve_all_tensors=True"
        )

    def details(self, index: int) -> Details:
        tensor = self._described(index)
        shape = self.tensor(index).shape if index in self._result_positions else self._shapes[index]
        has_one_scale = len(tensor.scales) == 1 and tensor.zero_points
        return {
            "name": tensor.name,
            "index": index,
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(
                tensor.shape_signature if -1 in tensor.shape_signature else shape, np.int32
            ),
            "dtype": np.int8 if tensor.type == "INT4" else tensor.dtype.type,
            "quantization": (tensor.scales[0], tensor.zero_points[0]) if has_one_scale else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(tensor.scales, np.float32),
                "zero_points": np.array(tensor.zero_points, np.int32),
                "quantized_dimension": tensor.quantized_dimension,
            },
            "sparsity_parameters": {},
        }

"""PyArmNN's parsers. A binding's number is the position of its input or output in the file."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from armnn_py.compatible_errors import InputValueError, RunError, raised_as
from armnn_py.errors import unknown_name
from armnn_py.graph.graph import Graph
from armnn_py.graph.tensor_info import TensorInfo as Info
from armnn_py.passes.constants import DerivedConstants
from armnn_py.passes.specialize import specialize
from armnn_py.pyarmnn.tensors import Binding, TensorInfo
from armnn_py.runtime.edges import adapted, example_shapes
from armnn_py.runtime.options import Options
from armnn_py.runtime.source import Source


class INetwork(NamedTuple):
    """Arm NN's networks have fixed shapes: a free dimension takes the size that the file suggests, or 1."""

    source: Source
    graph: Graph
    inputs: dict[str, Info]
    outputs: dict[str, Info]


def _parse(path: str | os.PathLike[str], shapes: Mapping[str, Sequence[int]]) -> INetwork:
    with raised_as(RunError):
        options = Options(shapes=shapes)
        source = Source.of(path, None, options.limits)
        graph = source.parse(options.limits)
        shaped = adapted(graph, options)
        if (sizes := example_shapes(shaped)) is None:
            raise RunError(f"{path}: an input has no shape; give the shapes to CreateNetworkFromBinaryFile")
        shaped = specialize(shaped, list(sizes.values()), DerivedConstants())
    inputs, outputs = (
        {name: each.info for name, each in side.items()} for side in (shaped.inputs, shaped.outputs)
    )
    if unknown := [name for name, info in outputs.items() if not info.shape.is_static]:
        raise RunError(f"{path}: the shapes of outputs {unknown} depend on the data; use armnn_py.load")
    return INetwork(source, graph, inputs, outputs)


def _binding(kind: str, infos: dict[str, Info], name: str) -> Binding:
    if name not in infos:
        raise RunError(str(unknown_name(kind, name, infos)))
    return list(infos).index(name), TensorInfo(infos[name])


class _Parser:
    _parsed: INetwork | None = None

    def CreateNetworkFromBinaryFile(
        self, path: str | os.PathLike[str], input_shapes: Mapping[str, Sequence[int]] | None = None
    ) -> INetwork:
        self._parsed = _parse(path, input_shapes or {})
        return self._parsed

    def _network(self, subgraph: int = 0) -> INetwork:
        if self._parsed is None:
            raise RunError("there is no network yet: call CreateNetworkFromBinaryFile first")
        if subgraph != 0:
            raise InputValueError(
                f"subgraph {subgraph} was asked for, but a network is its file's subgraph 0"
            )
        return self._parsed


class ITfLiteParser(_Parser):
    def GetSubgraphCount(self) -> int:
        """Scripts take the last subgraph for the network, so those that it only calls are not counted."""
        return 0 if self._parsed is None else 1

    def GetSubgraphInputTensorNames(self, subgraph: int) -> tuple[str, ...]:
        return tuple(self._network(subgraph).inputs)

    def GetSubgraphOutputTensorNames(self, subgraph: int) -> tuple[str, ...]:
        return tuple(self._network(subgraph).outputs)

    def GetNetworkInputBindingInfo(self, subgraph: int, name: str) -> Binding:
        return _binding("input", self._network(subgraph).inputs, name)

    def GetNetworkOutputBindingInfo(self, subgraph: int, name: str) -> Binding:
        return _binding("output", self._network(subgraph).outputs, name)


class IOnnxParser(_Parser):
    def GetNetworkInputBindingInfo(self, name: str) -> Binding:
        return _binding("input", self._network().inputs, name)

    def GetNetworkOutputBindingInfo(self, name: str) -> Binding:
        return _binding("output", self._network().outputs, name)

"""A model's inputs, outputs and metadata, as ONNX Runtime shows them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from armnn_py.graph.data_type import Container
from armnn_py.graph.graph import Metadata
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.graph.tensor_shape import labelled

# Asking the onnx package would take longer than loading a model from the disk cache.
_ONNX_NAMES = {"float32": "float", "float64": "double", "object": "string", "float8_e8m0fnu": "float8e8m0"}
_CONTAINER_NAMES = {Container.Sequence: "seq", Container.Optional: "optional"}


def type_string(dtype: np.dtype[Any], containers: tuple[Container, ...] = ()) -> str:
    text = f"tensor({_ONNX_NAMES.get(dtype.name, dtype.name.replace('_', ''))})"
    for container in reversed(containers):
        text = f"{_CONTAINER_NAMES[container]}({text})"
    return text


class NodeArg:
    def __init__(self, name: str, info: TensorInfo, dimension_names: tuple[str | None, ...]) -> None:
        self.name, self.type = name, type_string(info.data_type.dtype, info.containers)
        self._shape = labelled(info.shape, dimension_names)

    @property
    def shape(self) -> list[int | str | None]:
        """A new list, as programs write their own sizes into it. It is empty where the rank is unknown."""
        return list(self._shape)

    def __repr__(self) -> str:
        return f"NodeArg(name={self.name!r}, type={self.type!r}, shape={self._shape})"


def node_args(
    infos: Mapping[str, TensorInfo], dimension_names: Mapping[str, tuple[str | None, ...]]
) -> list[NodeArg]:
    return [NodeArg(name, info, dimension_names.get(name, ())) for name, info in infos.items()]


@dataclass
class ModelMetadata:
    producer_name: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]

    @classmethod
    def of(cls, metadata: Metadata) -> "ModelMetadata":
        return cls(
            producer_name=metadata.producer,
            graph_name=metadata.graph_name,
            domain=metadata.domain,
            description=metadata.description,
            graph_description=metadata.graph_description,
            version=metadata.version,
            custom_metadata_map=dict(metadata.properties),
        )

"""All that `Model` needs to know of a graph in order to check and serve calls."""

from typing import NamedTuple

from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Shape


class Outline(NamedTuple):
    """`first_shapes` are the input shapes that were planned for at load, if any were."""

    inputs: dict[str, TensorInfo]
    outputs: dict[str, TensorInfo]
    initial_state: list[Array]
    first_shapes: list[Shape | None] | None

    @property
    def is_static(self) -> bool:
        return all(info.shape.is_static for info in self.inputs.values())

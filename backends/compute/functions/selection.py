"""Functions that choose or repeat elements under NumPy's broadcasting."""

from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute import validation
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.function import Encodings, Function, Infos
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.backends.compute.tensor_shape import TensorShape
from armnn_py.numerics.encoding import Array, Operand, Shape


@dataclass(frozen=True)
class SelectLayer(Function):
    """Takes a condition, the elements for where it is not zero, and those for elsewhere."""

    input_count = 3

    def output_shapes(self, *inputs: TensorInfo) -> list[Shape]:
        return [np.broadcast_shapes(*(info.shape for info in inputs))]

    def default_outputs(self, inputs: Infos) -> list[TensorInfo]:
        return [inputs[1]]

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        validation.require_type(inputs[0], [DataType.U8], "the condition")
        for choice in inputs[1:]:
            validation.require_same_quantization(choice, outputs[0])

    def evaluate(
        self, outputs: Encodings, condition: Operand, chosen: Operand, other: Operand
    ) -> list[Array]:
        return [np.where(condition.array, chosen.array, other.array)]


@dataclass(frozen=True)
class BroadcastLayer(Function):
    shape: TensorShape

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        shape = self.shape.to_numpy()
        if np.broadcast_shapes(source.shape, shape) != shape:
            raise ValueError(f"cannot broadcast {source.tensor_shape} to {self.shape}")
        return [shape]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [np.broadcast_to(source.array, self.shape.to_numpy())]

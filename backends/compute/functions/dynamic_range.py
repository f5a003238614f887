"""The first half of TFLite's dynamic-range layers."""

from dataclasses import dataclass

from armnn_py.backends.compute import validation
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.function import Encodings, Function, Infos
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics import dynamic_range
from armnn_py.numerics.encoding import Array, Operand, Shape


@dataclass(frozen=True)
class RoundRowsLayer(Function):
    """Rounds F32 rows to 8 bits, each under a scale of its own. A row is the innermost `row_rank` dimensions."""

    row_rank: int = 1
    asymmetric: bool = False

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        if not 0 < self.row_rank <= len(source.shape):
            raise ValueError(f"{source.tensor_shape} has no rows of {self.row_rank} dimension(s)")
        return [source.shape]

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        validation.require_type(inputs[0], [DataType.F32])
        validation.require_same_type(inputs[0], outputs[0])

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return [dynamic_range.round_rows(source.array, self.row_rank, self.asymmetric)]

"""Functions whose weights alone are quantized, in blocks."""

from dataclasses import dataclass

from armnn_py.backends.compute import validation
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.function import Encodings, Function, Infos
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics.blockwise import blockwise_dense, blockwise_shape
from armnn_py.numerics.encoding import Array, Operand, Shape, arrays_of


@dataclass(frozen=True)
class BlockwiseDenseLayer(Function):
    """Takes F32 rows, 8-bit weights, and an F32 scale and offset for each block of an output's weights."""

    input_count = 4
    input_ranks = (1, 2, 2, 2)
    weight_inputs = (1, 2, 3)

    def output_shapes(self, *inputs: TensorInfo) -> list[Shape]:
        return [blockwise_shape(*(info.shape for info in inputs))]

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        rows, weights, scales, offsets = inputs
        validation.require_bytes(weights)
        for info in (rows, scales, offsets, outputs[0]):
            validation.require_type(info, [DataType.F32], "a tensor beside the weights")

    def evaluate(self, outputs: Encodings, *inputs: Operand) -> list[Array]:
        return [blockwise_dense(*arrays_of(inputs))]

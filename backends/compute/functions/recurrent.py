"""Recurrent functions. State is ordinary inputs and outputs: the caller passes the latest back in."""

from dataclasses import dataclass
from typing import Any, ClassVar

from armnn_py.backends.compute import validation
from armnn_py.backends.compute.function import Encodings, Function, Infos
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics.cell_layer import CellLayer
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.lstm import LSTM_INPUT_COUNT
from armnn_py.numerics.recurrent_layers import RecurrentLayer, SequenceLstm, SequenceRnn, SvdfFilters


class _Recurrent(Function):
    """`info` has the parameters, and says what the inputs are."""

    info: RecurrentLayer | CellLayer
    # The input that each output is stored like.
    models: ClassVar[tuple[int, ...]]

    def output_shapes(self, *inputs: Any) -> list[Shape]:
        return self.info.infer(*(info and info.shape for info in inputs))

    def default_outputs(self, inputs: Infos) -> list[TensorInfo]:
        return [inputs[index] for index in self.models]

    def evaluate(self, outputs: Encodings, *operands: Any) -> list[Array]:
        return self.info.evaluate(outputs, *operands)


class _Stateful(_Recurrent):
    info: RecurrentLayer

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        self.info.check_types(
            [info and info.encoding for info in inputs], [info.encoding for info in outputs]
        )
        for index, output in zip(self.models[1:], outputs[1:]):
            validation.require_same_quantization(inputs[index], output)


@dataclass(frozen=True)
class RNNLayer(_Stateful):
    """Takes a sequence, weights, recurrent weights, a bias and the hidden state; gives every state, and the last."""

    input_count, output_count = 5, 2
    models = (4, 4)
    info: SequenceRnn


@dataclass(frozen=True)
class LSTMLayer(_Stateful):
    """Takes what `numerics.lstm.LstmInputs.of` lists; gives every hidden state, the last, and the last cell."""

    input_count, output_count = LSTM_INPUT_COUNT, 3
    optional_inputs = (1, 5, 9, 10, 11, 12, 16, 17, 20, 21, 22, 23)
    models = (18, 18, 19)
    info: SequenceLstm


@dataclass(frozen=True)
class SVDFLayer(_Stateful):
    """Takes the input, feature weights, time weights, a bias and the state; gives the result and the next state."""

    input_count, output_count = 5, 2
    optional_inputs = (3,)
    models = (0, 4)
    info: SvdfFilters


@dataclass(frozen=True)
class RecurrentCellLayer(_Recurrent):
    """ONNX's RNN, GRU and LSTM, in one direction or both."""

    input_count, output_count = 8, 3
    optional_inputs = (3, 4, 5, 6, 7)
    models = (0, 0, 0)
    info: CellLayer

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        if not inputs[0].data_type.is_real:
            raise NotImplementedError(f"needs a sequence of floats, not of {inputs[0].data_type.name}")
        for output in outputs:
            validation.require_same_type(inputs[0], output)

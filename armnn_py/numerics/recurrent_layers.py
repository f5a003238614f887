"""TFLite's recurrent layers: parameters, shape rules and meaning, which operators and compute functions share.

Each takes its state as inputs, and gives its result and then the next state. A float layer with quantized weights
is a dynamic-range layer: it quantizes what it multiplies by them, about zero or, with `asymmetric`, over the range
of each row.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from armnn_py.numerics import lstm, recurrent
from armnn_py.numerics.encoding import Array, Encoding, Operand, Shape
from armnn_py.numerics.lstm import LstmInputs
from armnn_py.numerics.recurrent import Nonlinearity

Encodings = Sequence[Encoding]
OptionalEncodings = Sequence[Encoding | None]


class RecurrentLayer(Protocol):
    """`infer` and `evaluate` take an argument for each input, and None for an absent one."""

    def check_types(self, inputs: OptionalEncodings, outputs: Encodings) -> None: ...

    def infer(self, *shapes: Any, **_: Any) -> list[Shape]: ...

    def evaluate(self, *outputs_then_operands: Any, **_: Any) -> list[Array]: ...


def _check_types(*groups: tuple[str, OptionalEncodings]) -> None:
    """Each group's tensors have one of the NumPy types that it names; narrow integers must be quantized."""
    for names, encodings in groups:
        for encoding in filter(None, encodings):
            dtype = encoding.dtype
            if dtype.name not in names.split():
                expected = " or ".join(names.split())
                raise NotImplementedError(
                    f"type {dtype} is not supported where the others call for {expected}"
                )
            if dtype.itemsize < 4 and not encoding.is_quantized:
                raise NotImplementedError(f"type {dtype} is not supported without a scale")


def _check_shapes(*pairs: tuple[Shape | None, Shape]) -> None:
    for shape, expected in pairs:
        if shape is not None and shape != expected:
            raise ValueError(f"a tensor of shape {shape} stands where the others call for {expected}")


def _required(inputs: OptionalEncodings, count: int) -> list[Encoding]:
    present = list(filter(None, inputs))
    if len(present) != count:
        raise ValueError(f"needs {count} inputs, but has {len(present)}")
    return present


@dataclass(frozen=True)
class OverSequence:
    """Over a sequence [batch, time, features], or [time, batch, features] if `time_major`."""

    activation: Nonlinearity = recurrent.TANH
    time_major: bool = False
    backwards: bool = False
    asymmetric: bool = False

    def batch_and_depth(self, sequence: Shape) -> tuple[int, int]:
        if len(sequence) != 3:
            raise ValueError(f"a sequence has three axes, not shape {sequence}")
        return sequence[self.time_major], sequence[-1]

    def in_step_order(self, sequence: Array) -> Array:
        by_time = sequence if self.time_major else sequence.swapaxes(0, 1)
        return by_time[::-1] if self.backwards else by_time

    def in_given_order(self, steps: Array) -> Array:
        by_time = steps[::-1] if self.backwards else steps
        return by_time if self.time_major else by_time.swapaxes(0, 1)


@dataclass(frozen=True)
class SequenceRnn(OverSequence):
    """hidden = activation(weights @ input + recurrent weights @ hidden + bias)."""

    def check_types(self, inputs: OptionalEncodings, outputs: Encodings) -> None:
        sequence, weights, recurrent_weights, bias, hidden = _required(inputs, 5)
        _check_types(
            ("float32", [sequence, bias, hidden, *outputs]), ("float32 int8", [weights, recurrent_weights])
        )

    def infer(
        self, sequence: Shape, weights: Shape, recurrent: Shape, bias: Shape, hidden: Shape
    ) -> list[Shape]:
        (batch, depth), units = self.batch_and_depth(sequence), weights[0]
        _check_shapes(
            (weights, (units, depth)), (recurrent, (units, units)), (bias, (units,)), (hidden, (batch, units))
        )
        return [(*sequence[:2], units), hidden]

    def evaluate(self, outputs: Encodings, *inputs: Operand) -> list[Array]:
        sequence, weights, recurrent_weights, bias, hidden = inputs
        parameters = (weights, recurrent_weights, bias.array, hidden.array, self.activation, self.asymmetric)
        steps, last = recurrent.rnn(self.in_step_order(sequence.array), *parameters)
        return [self.in_given_order(steps), last]


@dataclass(frozen=True)
class SequenceLstm(OverSequence):
    """Inputs are as `LstmInputs.of` lists them. Outputs: every hidden state, the last one, and the last cell.

    A clip of 0 is none. An integer layer also has the scales of its four gates' sums before their norms, and the
    quantization of its gated cell before the projection.
    """

    cell_clip: float = 0.0
    projection_clip: float = 0.0
    sum_scales: tuple[float, ...] = (lstm.GATE_SCALE,) * 4
    unprojected_scale: float = 2**-7
    unprojected_offset: int = 0

    @property
    def unprojected(self) -> Encoding:
        return Encoding.of(np.int8, [self.unprojected_scale], [self.unprojected_offset])

    def integer_scales(self, inputs: OptionalEncodings) -> lstm.IntegerLstmScales:
        clips = self.cell_clip, self.projection_clip
        return lstm.integer_lstm_scales(LstmInputs.of(inputs), self.sum_scales, self.unprojected, *clips)

    def check_types(self, inputs: OptionalEncodings, outputs: Encodings) -> None:
        parts = LstmInputs.of(inputs)
        gates = parts.gates.values()
        activations = [parts.sequence, parts.hidden, outputs[0]]
        matrices = [
            parts.projection,
            *(matrix for gate in gates for matrix in (gate.weights, gate.recurrent_weights)),
        ]
        biases = [parts.projection_bias, *(gate.bias for gate in gates)]
        peepholes, norms = [gate.peephole for gate in gates], [gate.norm for gate in gates]
        if not parts.sequence.is_quantized:
            floats = [*activations, parts.cell, *biases, *norms]
            return _check_types(("float32", floats), ("float32 int8", [*matrices, *peepholes]))
        _check_types(
            ("int8", [*activations, *matrices]),
            ("int16", [parts.cell, *peepholes, *norms]),
            ("int32", biases),
        )
        if self.activation != recurrent.TANH:
            raise NotImplementedError("an integer LSTM has no activation but tanh")
        self.integer_scales(inputs)

    def infer(self, *shapes: Shape | None) -> list[Shape]:
        parts = LstmInputs.of(shapes)
        batch, depth = self.batch_and_depth(parts.sequence)
        units = parts.gates["forget"].weights[0]
        width = units if parts.projection is None else parts.projection[0]
        for gate in parts.gates.values():
            _check_shapes((gate.weights, (units, depth)), (gate.recurrent_weights, (units, width)))
            _check_shapes(*((vector, (units,)) for vector in (gate.peephole, gate.bias, gate.norm)))
        _check_shapes((parts.projection, (width, units)), (parts.projection_bias, (width,)))
        _check_shapes((parts.hidden, (batch, width)), (parts.cell, (batch, units)))
        return [(*parts.sequence[:2], width), parts.hidden, parts.cell]

    def evaluate(self, outputs: Encodings, *inputs: Operand | None) -> list[Array]:
        parts = LstmInputs.of(inputs)
        parts = replace(
            parts, sequence=parts.sequence._replace(array=self.in_step_order(parts.sequence.array))
        )
        if parts.sequence.encoding.is_quantized:
            scales = self.integer_scales([operand and operand.encoding for operand in inputs])
            steps, hidden, cell = lstm.integer_lstm(parts, scales, self.unprojected)
        else:
            clips = self.cell_clip, self.projection_clip
            steps, hidden, cell = lstm.float_lstm(parts, self.activation, *clips, self.asymmetric)
        return [self.in_given_order(steps), hidden, cell]


@dataclass(frozen=True)
class SvdfFilters:
    """Each filter maps the input to a feature and weighs its latest ones; `rank` filters sum to a unit.

    Inputs: [batch, depth], feature weights [filters, depth], time weights [filters, memory], an optional bias, and
    the state [batch, filters * memory].
    """

    rank: int
    activation: Nonlinearity = recurrent.IDENTITY
    asymmetric: bool = False

    def check_types(self, inputs: OptionalEncodings, outputs: Encodings) -> None:
        source, feature_weights, time_weights, state = _required([*inputs[:3], *inputs[4:]], 4)
        if not source.is_quantized:
            floats = [source, inputs[3], state, outputs[0]]
            return _check_types(("float32", floats), ("float32 int8", [feature_weights, time_weights]))
        narrow = [source, feature_weights, outputs[0]]
        _check_types(("int8", narrow), ("int8 int16", [time_weights, state]), ("int32", [inputs[3]]))
        if any(encoding.scales.size > 1 for encoding in (*narrow, time_weights, state)):
            raise NotImplementedError("an integer SVDF needs one scale for each tensor")

    def infer(
        self, source: Shape, features: Shape, times: Shape, bias: Shape | None, state: Shape
    ) -> list[Shape]:
        if len(source) != 2 or len(times) != 2 or min(self.rank, *times) < 1 or times[0] % self.rank:
            raise ValueError(
                f"input {source} and time weights {times} do not suit an SVDF of rank {self.rank}"
            )
        (batch, depth), (filters, memory) = source, times
        units = filters // self.rank
        _check_shapes((features, (filters, depth)), (bias, (units,)), (state, (batch, filters * memory)))
        return [(batch, units), state]

    def evaluate(
        self,
        outputs: Encodings,
        source: Operand,
        features: Operand,
        times: Operand,
        bias: Operand | None,
        state: Operand,
    ) -> list[Array]:
        parameters = (outputs[0], self.rank, self.activation, self.asymmetric)
        return list(recurrent.svdf(source, features, times, bias, state, *parameters))

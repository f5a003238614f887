"""TFLite's LSTM: float, dynamic-range, and int8 with an int16 cell. Sequences are [time, batch, features]."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from armnn_py.numerics.encoding import Array, Encoding, Operand
from armnn_py.numerics.fixed_point import (
    FixedPointScale,
    power_of_two,
    rounding_shift_half_away,
    saturate,
    truncating_divide,
)
from armnn_py.numerics.fixed_point_functions import inverse_square_root, sigmoid_16, tanh_16
from armnn_py.numerics.quantization import Requantization
from armnn_py.numerics.recurrent import SIGMOID, Nonlinearity, integer_product, project

# An array, or what is known of one: its shape, its encoding, its tensor.
Item = TypeVar("Item")

GATE_INTEGER_BITS = 3
GATE_SCALE = 2.0 ** (GATE_INTEGER_BITS - 15)
_NORM_FRACTION_BITS = 10
_NORM_EPSILON = 1e-8
LSTM_INPUT_COUNT = 24
GATE_NAMES = ("input", "forget", "cell", "output")


@dataclass(frozen=True)
class Gate(Generic[Item]):
    """With `norm` weights the gate's sum is normalized first, and the bias added after."""

    weights: Item
    recurrent_weights: Item
    peephole: Item | None
    bias: Item
    norm: Item | None


@dataclass(frozen=True)
class LstmInputs(Generic[Item]):
    """`gates` has "forget", "cell" and "output", and "input" unless that is 1 - forget."""

    sequence: Item
    gates: dict[str, Gate[Item]]
    projection: Item | None
    projection_bias: Item | None
    hidden: Item
    cell: Item

    @classmethod
    def of(cls, inputs: Sequence[Item | None]) -> "LstmInputs[Item]":
        """From a layer's inputs, which are in this order, with gates as input, forget, cell, output:

        the sequence, 4 weights, 4 recurrent weights, 3 peepholes (the cell gate has none), 4 biases, the
        projection and its bias, the hidden state, the cell state, 4 norm weights.
        """
        padded = [*inputs, *[None] * (LSTM_INPUT_COUNT - len(inputs))]
        peepholes = [*padded[9:11], None, padded[11]]
        columns = zip(GATE_NAMES, padded[1:5], padded[5:9], peepholes, padded[12:16], padded[20:24])
        gates = {
            name: Gate(_needed(weights, name), _needed(recurrent, name), peephole, _needed(bias, name), norm)
            for name, weights, recurrent, peephole, bias, norm in columns
            if name != "input" or weights is not None
        }
        sequence, hidden, cell = (_needed(padded[position], "sequence or state") for position in (0, 18, 19))
        return cls(sequence, gates, padded[16], padded[17], hidden, cell)


def _needed(item: Item | None, owner: str) -> Item:
    if item is None:
        raise ValueError(f"a required tensor of the LSTM ({owner}) is absent")
    return item


def _clipped(values: Array, limit: float) -> Array:
    return np.clip(values, -limit, limit) if limit > 0 else values


def float_lstm(
    inputs: LstmInputs[Operand],
    activation: Nonlinearity,
    cell_clip: float,
    projection_clip: float,
    asymmetric: bool,
) -> tuple[Array, Array, Array]:
    """The hidden state after each step, then the last hidden and cell states."""
    sequence, hidden, cell = inputs.sequence.array, inputs.hidden.array, inputs.cell.array
    driven = {name: project(sequence, gate.weights, asymmetric) for name, gate in inputs.gates.items()}

    def gate_sum(name: str, step: int) -> Array:
        gate = inputs.gates[name]
        sums = driven[name][step] + project(hidden, gate.recurrent_weights, asymmetric)
        if gate.peephole is not None:
            sums = sums + gate.peephole.real() * cell
        if gate.norm is not None:
            deviation = np.sqrt(sums.var(-1, keepdims=True) + np.float32(_NORM_EPSILON))
            sums = (sums - sums.mean(-1, keepdims=True)) / deviation * gate.norm.array
        return np.asarray(sums + gate.bias.array)

    results = np.empty((len(sequence), *hidden.shape), hidden.dtype)
    for step in range(len(sequence)):
        forget = SIGMOID(gate_sum("forget", step))
        admit = SIGMOID(gate_sum("input", step)) if "input" in driven else 1 - forget
        cell = _clipped(forget * cell + admit * activation(gate_sum("cell", step)), cell_clip)
        hidden = SIGMOID(gate_sum("output", step)) * activation(cell)
        if inputs.projection is not None:
            bias = 0 if inputs.projection_bias is None else inputs.projection_bias.array
            hidden = _clipped(project(hidden, inputs.projection, asymmetric) + bias, projection_clip)
        results[step] = hidden
    return results, hidden, cell


class GateScales(NamedTuple):
    """From each product to the gate's int16 sum, and from the normalized sum back to GATE_SCALE."""

    source: FixedPointScale
    recurrent: FixedPointScale
    peephole: FixedPointScale | None
    norm: FixedPointScale | None
    least_variance: int


class IntegerLstmScales(NamedTuple):
    """`hidden` finishes output gate * tanh(cell). A `cell_limit` of 0 is none."""

    gates: dict[str, GateScales]
    cell_integer_bits: int
    cell_limit: int
    hidden: Requantization
    projection: Requantization | None


def _gate_scales(
    gate: Gate[Encoding], inputs: LstmInputs[Encoding], sum_scale: float, cell_scale: float
) -> GateScales:
    common = np.float32(GATE_SCALE if gate.norm is None else sum_scale)
    return GateScales(
        FixedPointScale.of(gate.weights.scale * inputs.sequence.scale / common),
        FixedPointScale.of(gate.recurrent_weights.scale * inputs.hidden.scale / common),
        None
        if gate.peephole is None
        else FixedPointScale.of(np.float32(cell_scale) * gate.peephole.scale / common),
        None if gate.norm is None else FixedPointScale.of(float(gate.norm.scale) / GATE_SCALE),
        max(1, int(np.float32(10000) * gate.norm.scale)) if gate.norm else 1,
    )


def integer_lstm_scales(
    inputs: LstmInputs[Encoding],
    sum_scales: Sequence[float],
    unprojected: Encoding,
    cell_clip: float,
    projection_clip: float,
) -> IntegerLstmScales:
    """`sum_scales` are those of the gates before their norms; `unprojected` is the gated cell's encoding."""
    exponent = power_of_two(float(inputs.cell.scale))
    if exponent is None or not -15 <= exponent <= -9:
        raise ValueError(
            f"the cell's scale must be a power of two from 2**-15 to 2**-9, not {inputs.cell.scale}"
        )
    gates = {
        name: _gate_scales(inputs.gates[name], inputs, sum_scale, 2.0**exponent)
        for name, sum_scale in zip(GATE_NAMES, sum_scales, strict=True)
        if name in inputs.gates
    }
    hidden = Requantization.to(
        unprojected, FixedPointScale.of(np.float32(2.0**-30 / float(unprojected.scale)))
    )
    projection = None
    if inputs.projection is not None:
        factor = inputs.projection.scale * unprojected.scale / inputs.hidden.scale
        projection = Requantization.to(inputs.hidden, FixedPointScale.of(factor))
        # TFLite clips the stored values, zero point and all.
        if (limit := int(np.clip(np.float32(projection_clip) / inputs.hidden.scale, 0, 127))) > 0:
            projection = projection._replace(low=-limit, high=limit)
    cell_limit = int(np.clip(np.float32(cell_clip) / inputs.cell.scale, 0, 2**15 - 1))
    return IntegerLstmScales(gates, 15 + exponent, cell_limit, hidden, projection)


@cache
def sigmoid_table() -> Array:
    """A gate's value for each int16 sum, from the lowest up."""
    return sigmoid_16(np.arange(-(2**15), 2**15), GATE_INTEGER_BITS).astype(np.int16)


@cache
def tanh_table(integer_bits: int) -> Array:
    """tanh of each int16 number that has `integer_bits`, from the lowest up."""
    return tanh_16(np.arange(-(2**15), 2**15), integer_bits).astype(np.int16)


def _look_up(table: Array, values: Array) -> Array:
    return table[values + 2**15].astype(np.int64)


def _normalized(sums: Array, weights: Array, bias: Array, least_variance: int) -> Array:
    count, unit = sums.shape[-1], 1 << 2 * _NORM_FRACTION_BITS
    mean = truncating_divide(sums.sum(-1, keepdims=True) << _NORM_FRACTION_BITS, count)
    variance = truncating_divide(np.square(sums).sum(-1, keepdims=True) * (unit // count) - mean * mean, unit)
    inverse_deviation = inverse_square_root(np.where(variance < 1, least_variance, variance))
    standard = inverse_deviation.apply((sums << _NORM_FRACTION_BITS) - mean)
    return rounding_shift_half_away(standard * weights + bias, _NORM_FRACTION_BITS)


def _integer_gate_sum(
    gate: Gate[Operand], scales: GateScales, source: Operand, hidden: Operand, cell: Array
) -> Array:
    sums = integer_product(source, gate.weights) + (gate.bias.array if gate.norm is None else 0)
    sums = saturate(scales.source.apply(sums), 16)
    sums = saturate(sums + scales.recurrent.apply(integer_product(hidden, gate.recurrent_weights)), 16)
    if gate.peephole is not None and scales.peephole is not None:
        sums = saturate(sums + scales.peephole.apply(gate.peephole.array * cell), 16)
    if gate.norm is not None and scales.norm is not None:
        normalized = _normalized(sums, gate.norm.array, gate.bias.array, scales.least_variance)
        sums = saturate(scales.norm.apply(normalized), 16)
    return sums


def integer_lstm(
    inputs: LstmInputs[Operand], scales: IntegerLstmScales, unprojected: Encoding
) -> tuple[Array, Array, Array]:
    """The hidden state after each step, then the last hidden and cell states."""
    hidden, cell = inputs.hidden.array, inputs.cell.array.astype(np.int64)

    def gate(name: str, row: Array) -> Array:
        operands = Operand(row, inputs.sequence.encoding), Operand(hidden, inputs.hidden.encoding)
        sums = _integer_gate_sum(inputs.gates[name], scales.gates[name], *operands, cell)
        return _look_up(tanh_table(GATE_INTEGER_BITS) if name == "cell" else sigmoid_table(), sums)

    results = np.empty((len(inputs.sequence.array), *hidden.shape), hidden.dtype)
    for step, row in enumerate(inputs.sequence.array):
        forget = gate("forget", row)
        admit = gate("input", row) if "input" in inputs.gates else 2**15 - 1 - forget
        added = rounding_shift_half_away(admit * gate("cell", row), 15 + scales.cell_integer_bits)
        cell = _clipped(saturate(rounding_shift_half_away(forget * cell, 15) + added, 16), scales.cell_limit)
        gated = gate("output", row) * _look_up(tanh_table(scales.cell_integer_bits), cell)
        hidden = scales.hidden.apply(gated, unprojected)
        if inputs.projection is not None and scales.projection is not None:
            sums = integer_product(Operand(hidden, unprojected), inputs.projection)
            bias = 0 if inputs.projection_bias is None else inputs.projection_bias.array
            hidden = scales.projection.apply(sums + bias, inputs.hidden.encoding)
        results[step] = hidden
    return results, hidden, cell.astype(np.int16)

"""The constants of TFLite's LSTM, as its kernels take them."""

import numpy as np

from armnn_py.backends.compute.cpu.kernel import Argument, stored_offset
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.context import (
    LACKS_ACTIVATION,
    SUMS_TOO_LARGE,
    Context,
    Declined,
)
from armnn_py.backends.compute.cpu.operations.convolution.filters import byte_filters
from armnn_py.backends.compute.cpu.operations.parameters import sums_fit
from armnn_py.backends.compute.cpu.operations.recurrent.kernels import SQUASHES
from armnn_py.backends.compute.cpu.operations.recurrent.lstm_kernels import FloatLstm, IntegerLstm
from armnn_py.backends.compute.cpu.operations.recurrent.sequences import (
    Direction,
    float_filters,
    packed_matrix,
    stacked,
)
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.numerics import lstm
from armnn_py.numerics.encoding import Array, Encoding, Operand
from armnn_py.numerics.fixed_point import FixedPointScale
from armnn_py.numerics.lstm import IntegerLstmScales, LstmInputs
from armnn_py.numerics.quantization import Requantization
from armnn_py.numerics.recurrent import SIGMOID
from armnn_py.numerics.recurrent_layers import SequenceLstm

_INT16 = Encoding.of(np.int16)


def _early_bias(parts: LstmInputs[Operand]) -> Array:
    """A gate with a norm adds its bias later."""
    return np.concatenate([gate.bias.array * (gate.norm is None) for gate in parts.gates.values()])


def _projection_bias(parts: LstmInputs[Operand], projection: Operand) -> Array:
    given = parts.projection_bias
    return given.array if given else np.zeros(len(projection.array), parts.gates["cell"].bias.array.dtype)


def _weights(parts: LstmInputs[Operand], target: Target) -> dict[str, Argument]:
    is_integer = parts.sequence.encoding.is_quantized

    def matrix(weights: Operand) -> Array:
        return weights.centered(np.int16) if is_integer else weights.real()

    def elements(vector: Operand) -> Array:
        return constant(vector.array if is_integer else vector.real())

    extras = packed_matrix(
        "recurrent", [matrix(gate.recurrent_weights) for gate in parts.gates.values()], target
    )
    for name, gate in parts.gates.items():
        vectors = {"peephole": gate.peephole, "norm": gate.norm, "bias": gate.norm and gate.bias}
        extras |= {f"{name}_{role}": elements(vector) for role, vector in vectors.items() if vector}
    if parts.projection:
        extras |= packed_matrix("projection", [matrix(parts.projection)], target)
        extras["projection_bias"] = constant(_projection_bias(parts, parts.projection))
    return extras


def _float_direction(layer: SequenceLstm, parts: LstmInputs[Operand], target: Target) -> Direction:
    filters = float_filters(
        np.concatenate([gate.weights.real() for gate in parts.gates.values()]), _early_bias(parts)
    )
    limits = {"cell_limit": layer.cell_clip, "projection_limit": layer.projection_clip}
    extras = _weights(parts, target) | {name: float(limit) for name, limit in limits.items() if limit > 0}
    squashes = SIGMOID, layer.activation, layer.activation
    return Direction(filters, FloatLstm(tuple(parts.gates), tuple(extras), squashes), extras)


def _scale_numbers(scale: FixedPointScale, *others: int) -> Array:
    shift = scale.shift.item()
    return constant([min(max(shift, 0), 31), scale.multiplier.item(), max(-shift, 0), *others], np.int32)


def _finish_numbers(finish: Requantization, reader: Encoding) -> Array:
    """The result is kept without the offset of the encoding that it is next read with."""
    assert isinstance(finish.scale, FixedPointScale)
    return _scale_numbers(
        finish.scale, *(number - reader.offset for number in (finish.offset, finish.low, finish.high))
    )


def _scales(scales: IntegerLstmScales, hidden: Encoding, unprojected: Encoding) -> dict[str, Argument]:
    extras: dict[str, Argument] = {"hidden_offset": stored_offset(hidden)}
    extras["gated_scale"] = _finish_numbers(scales.hidden, unprojected if scales.projection else hidden)
    if scales.projection:
        extras["projection_scale"] = _finish_numbers(scales.projection, hidden)
    if scales.cell_limit:
        extras["cell_limit"] = scales.cell_limit
    for name, gate in scales.gates.items():
        roles = {"recurrent": gate.recurrent, "peephole": gate.peephole, "norm": gate.norm}
        extras |= {f"{name}_{role}_scale": _scale_numbers(scale) for role, scale in roles.items() if scale}
        extras[f"{name}_least_variance"] = gate.least_variance
    return extras


def _tables(cell_integer_bits: int, context: Context) -> dict[str, Argument]:
    def tanh(bits: int) -> Array:
        return context.derived(None, ("tanh", bits), lambda: constant(lstm.tanh_table(bits)))

    sigmoid = context.derived(None, "sigmoid", lambda: constant(lstm.sigmoid_table()))
    return {"sigmoid": sigmoid, "tanh": tanh(lstm.GATE_INTEGER_BITS), "cell_tanh": tanh(cell_integer_bits)}


def _later_sums_fit(layer: SequenceLstm, parts: LstmInputs[Operand]) -> bool:
    recurrent = np.concatenate([gate.recurrent_weights.centered(np.int16) for gate in parts.gates.values()])
    if not sums_fit(recurrent, np.zeros(1, np.int64), parts.hidden.encoding):
        return False
    projection = parts.projection
    return not projection or sums_fit(
        projection.centered(np.int16), _projection_bias(parts, projection), layer.unprojected
    )


def _integer_direction(
    layer: SequenceLstm, parts: LstmInputs[Operand], scales: IntegerLstmScales, context: Context
) -> Direction | Declined:
    matrices, target = [gate.weights for gate in parts.gates.values()], context.target
    by_gate = zip(*(gate.source for gate in scales.gates.values()))
    scale = FixedPointScale(*(np.repeat(np.ravel(numbers), len(matrices[0].array)) for numbers in by_gate))
    finish = Requantization(scale, 0, *_INT16.limits)
    filters = byte_filters(
        stacked(matrices),
        _early_bias(parts).astype(np.int64),
        parts.sequence.encoding,
        finish,
        _INT16,
        target,
    )
    if not (filters and _later_sums_fit(layer, parts)):
        return SUMS_TOO_LARGE
    extras = _weights(parts, target) | _scales(scales, parts.hidden.encoding, layer.unprojected)
    extras |= _tables(scales.cell_integer_bits, context)
    return Direction(
        filters, IntegerLstm(tuple(parts.gates), tuple(extras), scales.cell_integer_bits), extras
    )


def lstm_direction(
    layer: SequenceLstm, operands: list[Operand | None], context: Context
) -> Direction | Declined:
    parts, encodings = LstmInputs.of(operands), [operand and operand.encoding for operand in operands]
    if parts.sequence.encoding.is_quantized:
        return _integer_direction(layer, parts, layer.integer_scales(encodings), context)
    return (
        _float_direction(layer, parts, context.target)
        if layer.activation.function in SQUASHES
        else LACKS_ACTIVATION
    )

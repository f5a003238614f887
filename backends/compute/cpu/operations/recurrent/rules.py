"""Recurrent functions whose weights are constant."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Expression, Number, Read, call, stored_dtype
from armnn_py.backends.compute.cpu.kernel import Address, Argument, Launch, stored_offset
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations import lower
from armnn_py.backends.compute.cpu.operations.context import (
    LACKS_ACTIVATION,
    NEEDS_CONSTANT_WEIGHTS,
    SUMS_TOO_LARGE,
    Context,
    Declined,
    Lowered,
    lacking_types,
)
from armnn_py.backends.compute.cpu.operations.convolution.direct import multiply_rows
from armnn_py.backends.compute.cpu.operations.convolution.filters import Filters, byte_filters
from armnn_py.backends.compute.cpu.operations.elementwise import arithmetic
from armnn_py.backends.compute.cpu.operations.kinds import Map, Operation, Task, temporary
from armnn_py.backends.compute.cpu.operations.movement.indexing import index_fault
from armnn_py.backends.compute.cpu.operations.movement.rules import byte_strides
from armnn_py.backends.compute.cpu.operations.parameters import prepared
from armnn_py.backends.compute.cpu.operations.quantization.requantization import is_float, requantize
from armnn_py.backends.compute.cpu.operations.recurrent.cells import cell_direction, rnn_direction
from armnn_py.backends.compute.cpu.operations.recurrent.kernels import SQUASHES, FloatRecurrence, squash
from armnn_py.backends.compute.cpu.operations.recurrent.lstm import lstm_direction
from armnn_py.backends.compute.cpu.operations.recurrent.sequences import (
    Direction,
    Walk,
    float_filters,
    input_shares,
    stacked,
    stepping,
)
from armnn_py.backends.compute.cpu.operations.recurrent.svdf_kernel import WeighHistory
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.functions.any_operator import OperatorLayer
from armnn_py.backends.compute.functions.recurrent import LSTMLayer, RNNLayer, SVDFLayer
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.cells import CellKind
from armnn_py.numerics.encoding import Array, Encoding, Operand
from armnn_py.numerics.fixed_point import INT32_MAX, INT32_MIN
from armnn_py.numerics.quantization import Requantization
from armnn_py.numerics.recurrent import svdf_requantizations
from armnn_py.numerics.recurrent_layers import OverSequence
from armnn_py.numerics.sizes import hint
from armnn_py.operators.cells import RecurrentCells
from armnn_py.operators.dynamic_quantization import DynamicQuantize
from armnn_py.operators.weighted import RoundRows


def _rounded_rows(source: Tensor, asymmetric: bool, context: Context) -> list[Operation]:
    """The input of a dynamic-range layer, which is then a float layer on its dequantized weights."""
    rounded = temporary(source.info.shape, source)
    return lower(Workload(OperatorLayer(RoundRows(1, asymmetric)), (source,), (rounded,)), context) or []


def _state_places(
    direction: Direction, firsts: Sequence[Argument], lasts: Sequence[Argument]
) -> dict[str, Argument]:
    return {
        f"{state.name}_{end}": place
        for end, places in (("in", firsts), ("out", lasts))
        for state, place in zip(direction.kernel.states, places)
    }


def _over_sequence(
    layer: OverSequence, workload: Workload, direction: Direction | Declined | None, context: Context
) -> Lowered:
    if direction is None:
        return NEEDS_CONSTANT_WEIGHTS
    if isinstance(direction, Declined):
        return direction
    (history, *lasts), sequence, target = workload.outputs, workload.input(0), context.target
    assert isinstance(workload.function, RNNLayer | LSTMLayer)
    firsts = [workload.input(index) for index in workload.function.models[1:]]
    matrices = [
        tensor
        for tensor in workload.inputs
        if tensor and len(tensor.info.shape) == 2 and tensor not in firsts
    ]
    are_quantized, rounding = [matrix.info.is_quantized for matrix in matrices], []
    if isinstance(direction.kernel, FloatRecurrence) and any(are_quantized):
        if not all(are_quantized):
            return Declined("needs all of its matrices quantized, or none")
        direction = direction._replace(
            kernel=replace(direction.kernel, rounds=True, asymmetric=layer.asymmetric)
        )
        rounding = _rounded_rows(sequence, layer.asymmetric, context)
    shares = input_shares(rounding[-1].output if rounding else sequence, direction, target)
    walk = Walk(int(not layer.time_major), int(layer.time_major), layer.backwards)
    places = _state_places(direction, firsts, lasts) | walk.arguments("history", Address(history, 0))
    launch = stepping(direction, shares[-1].output, walk, history.info.shape[-1], places, target)
    return [*rounding, *shares, Task(history, [shares[-1].output, *firsts], lambda: [launch], lasts)]


def lower_rnn(function: RNNLayer, workload: Workload, context: Context) -> Lowered:
    activation, target = function.info.activation, context.target
    if activation.function not in SQUASHES:
        return LACKS_ACTIVATION
    direction = prepared(
        workload, (0, 4), context, lambda operands: rnn_direction(activation, operands, target)
    )
    return _over_sequence(function.info, workload, direction, context)


def lower_lstm(function: LSTMLayer, workload: Workload, context: Context) -> Lowered:
    variables = (0, *function.models)
    direction = prepared(
        workload, variables, context, lambda operands: lstm_direction(function.info, operands, context)
    )
    return _over_sequence(function.info, workload, direction, context)


def _rounded_as_onnx(source: Tensor, context: Context) -> list[Operation]:
    stored, scale, zero = (
        temporary(source.info.shape, DataType.U8),
        temporary((), source),
        temporary((), DataType.U8),
    )
    quantizing = (
        lower(Workload(OperatorLayer(DynamicQuantize()), (source,), (stored, scale, zero)), context) or []
    )
    value = call(arithmetic.dequantize, Read(stored), Read(zero), Read(scale))
    return [*quantizing, Map(temporary(source.info.shape, source), [], value)]


def _cells_refusal(layer: RecurrentCells, workload: Workload) -> Declined | None:
    sequence, _, _, _, lengths, *_ = workload.inputs
    # Weights may be quantized, as they are prepared from their real values.
    floats = [tensor for tensor in (sequence, *workload.inputs[5:7], *workload.outputs) if tensor]
    if not all(is_float(tensor.info.encoding) for tensor in floats) or (
        lengths and lengths.info.dtype != np.int32
    ):
        return lacking_types(workload)
    if layer.quantizes and (layer.cell is not CellKind.LSTM or workload.input(0).info.shape[1] > 1):
        return Declined("needs an LSTM on one sequence, since it quantizes the states of a batch together")
    if any(squash[0] not in SQUASHES for squashes in layer.squashes for squash in squashes):
        return LACKS_ACTIVATION
    return None


def _with_lengths(direction: Direction, lengths: Tensor, longest: int) -> Direction:
    extras: dict[str, Argument] = {
        **direction.extras,
        "lengths": lengths,
        "fault": index_fault((longest + 1,)),
    }
    return Direction(direction.filters, replace(direction.kernel, extras=tuple(extras)), extras)


def lower_cells(layer: RecurrentCells, workload: Workload, context: Context) -> Lowered:
    target, (history, *lasts) = context.target, workload.outputs
    sequence, lengths = workload.input(0), workload.inputs[4]
    if (declined := _cells_refusal(layer, workload)) is not None:
        return declined
    directions = prepared(
        workload,
        (0, 4, 5, 6),
        context,
        lambda operands: [
            cell_direction(layer, operands, index, target) for index in range(len(layer.backward))
        ],
    )
    if directions is None:
        return NEEDS_CONSTANT_WEIGHTS
    if lengths:
        directions = [_with_lengths(direction, lengths, sequence.info.shape[0]) for direction in directions]
    operations = _rounded_as_onnx(sequence, context) if layer.quantizes else []
    sequence, zeros = (
        operations[-1].output if operations else sequence,
        temporary(lasts[0].info.shape, sequence),
    )
    operations.append(Map(zeros, [], Number(0.0)))
    firsts = [first or zeros for first in workload.inputs[5:7]]
    sources, launches = [*firsts, *([lengths] if lengths else [])], []
    for index, (direction, backwards) in enumerate(zip(directions, layer.backward)):
        operations += input_shares(sequence, direction, target)
        shares, offset = operations[-1].output, index * byte_strides(history)[1]
        places = _state_places(
            direction, *([Address(state, offset) for state in ends] for ends in (firsts, lasts))
        )
        places |= Walk(0, 2, backwards).arguments("history", Address(history, offset))
        launches.append(
            stepping(direction, shares, Walk(0, 1, backwards), history.info.shape[-1], places, target)
        )
        sources.append(shares)
    # Only an LSTM changes its memory.
    unchanged = [] if layer.cell is CellKind.LSTM else [Map(lasts.pop(), [], Read(firsts[1]))]
    return [*operations, Task(history, sources, lambda: launches, lasts), *unchanged]


class _Svdf(NamedTuple):
    """`finish` is None for floats."""

    features: Filters | None
    time_weights: Array
    bias: Array
    finish: Requantization | None


def _prepare_svdf(operands: list[Operand | None], output: Encoding, units: int, target: Target) -> _Svdf:
    source, features, times, state = filter(None, (*operands[:3], operands[4]))
    bias, no_bias = (
        operands[3].array if operands[3] else np.zeros(units),
        np.zeros(len(features.array), np.int64),
    )
    if not source.encoding.is_quantized:
        return _Svdf(
            float_filters(features.real(), no_bias), constant(times.real()), constant(bias, np.float32), None
        )
    to_state, to_output = svdf_requantizations(
        source.encoding, features.encoding, times.encoding, state.encoding, output
    )
    filters = byte_filters(stacked([features]), no_bias, source.encoding, to_state, state.encoding, target)
    return _Svdf(filters, constant(times.centered(), np.int32), constant(bias, np.int32), to_output)


def lower_svdf(function: SVDFLayer, workload: Workload, context: Context) -> Lowered:
    source, state, (output, next_state) = workload.input(0), workload.input(4), workload.outputs
    (batch, units), (filters, memory), target = (
        output.info.shape,
        workload.input(2).info.shape,
        context.target,
    )
    encoding, activation = output.info.encoding, function.info.activation
    if is_float(encoding) and activation.function not in SQUASHES:
        return LACKS_ACTIVATION
    svdf = prepared(
        workload, (0, 4), context, lambda operands: _prepare_svdf(operands, encoding, units, target)
    )
    if svdf is None:
        return NEEDS_CONSTANT_WEIGHTS
    if svdf.features is None:
        return SUMS_TOO_LARGE
    has_dynamic_range = is_float(encoding) and workload.input(1).info.is_quantized
    rounding = _rounded_rows(source, function.info.asymmetric, context) if has_dynamic_range else []
    features = temporary((batch, filters), state)
    sums = temporary((batch, units), DataType.S32 if svdf.finish else DataType.F32)
    arguments: dict[str, Argument] = {
        "features": features,
        "state": state,
        "next_state": next_state,
        "sums": sums,
    }
    arguments |= {
        "weights": svdf.time_weights,
        "bias": svdf.bias,
        "state_offset": stored_offset(state.info.encoding),
    }
    arguments |= {"units": units, "rank": function.info.rank, "memory": memory}
    kernel = WeighHistory(stored_dtype(state), min(target.lanes, max(4, 1 << (memory - 1).bit_length())))
    launch = Launch(
        kernel, arguments, batch, hint(batch) * filters * (8 + memory / 2), batch * filters * memory
    )
    result: Expression = call(squash, Read(sums), nonlinearity=activation)
    if svdf.finish:
        result = requantize(Read(sums), svdf.finish, (INT32_MIN, INT32_MAX), encoding, target)
    return [
        *rounding,
        *multiply_rows(rounding[-1].output if rounding else source, features, svdf.features, target),
        Task(sums, [features, state], lambda: [launch], [next_state]),
        Map(output, [], result),
    ]

"""The constants of plain recurrent layers and of ONNX's, as their kernels take them."""

import math
from collections.abc import Sequence

import numpy as np

from armnn_py.backends.compute.cpu.kernel import Argument
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.recurrent.kernels import FloatRecurrence, Gru, Rnn
from armnn_py.backends.compute.cpu.operations.recurrent.lstm_kernels import FloatLstm
from armnn_py.backends.compute.cpu.operations.recurrent.sequences import (
    Direction,
    float_filters,
    packed_matrix,
)
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.numerics.cells import CellKind
from armnn_py.numerics.encoding import Array, Operand
from armnn_py.numerics.recurrent import Nonlinearity
from armnn_py.operators.cells import RecurrentCells

# The gates are in the order of the rows of ONNX's weights.
_KERNELS: dict[CellKind, tuple[type[FloatRecurrence], tuple[str, ...]]] = {
    CellKind.RNN: (Rnn, ("hidden",)),
    CellKind.GRU: (Gru, ("update", "reset", "hidden")),
    CellKind.LSTM: (FloatLstm, ("input", "output", "forget", "cell")),
}


def rnn_direction(activation: Nonlinearity, operands: Sequence[Operand | None], target: Target) -> Direction:
    weights, recurrent, bias = (operand.real() for operand in operands[1:4] if operand)
    extras = packed_matrix("recurrent", [recurrent], target)
    return Direction(float_filters(weights, bias), Rnn(("hidden",), tuple(extras), (activation,)), extras)


def cell_direction(
    layer: RecurrentCells, operands: Sequence[Operand | None], direction: int, target: Target
) -> Direction:
    kind, names = _KERNELS[layer.cell]
    weights, recurrent, biases, peepholes = (
        operand and operand.real()[direction] for operand in (*operands[1:4], operands[7])
    )
    assert isinstance(weights, np.ndarray) and isinstance(recurrent, np.ndarray)

    def by_gate(rows: Array) -> dict[str, Array]:
        is_coupled = layer.cell is CellKind.LSTM and layer.variant
        pairs = zip(names, np.split(rows, len(names)))
        return {name: part for name, part in pairs if not (is_coupled and name == "forget")}

    both_biases = np.zeros(2 * len(weights), np.float32) if biases is None else biases
    matrices, (input_bias, hidden_bias) = by_gate(recurrent), map(by_gate, np.split(both_biases, 2))
    gates = tuple(matrices)
    extras: dict[str, Argument] = {"sum_limit": float(layer.clip)} if math.isfinite(layer.clip) else {}
    if layer.cell is CellKind.GRU and layer.variant:
        extras["hidden_bias"] = constant(hidden_bias.pop("hidden"))
    elif layer.cell is CellKind.GRU:
        extras |= packed_matrix("candidate", [matrices.pop("hidden")], target)
    elif layer.cell is CellKind.LSTM and peepholes is not None:
        extras |= {f"{name}_peephole": constant(part) for name, part in zip(names, np.split(peepholes, 3))}
    extras |= packed_matrix("recurrent", list(matrices.values()), target)
    bias = np.concatenate([input_bias[name] + hidden_bias.get(name, 0) for name in gates])
    filters = float_filters(np.concatenate(list(by_gate(weights).values())), bias)
    squashes = tuple(Nonlinearity(*squash) for squash in layer.squashes[direction])
    return Direction(
        filters,
        kind(gates, tuple(extras), squashes, rounds=layer.quantizes, rounds_as_onnx=layer.quantizes),
        extras,
    )

"""What recurrent functions share: a dense layer for the input's share of all steps, then a kernel that steps."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Given
from armnn_py.backends.compute.cpu.kernel import Address, Argument, Launch, Scratch
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.convolution.direct import multiply_rows
from armnn_py.backends.compute.cpu.operations.convolution.filters import Filters, centered_weights
from armnn_py.backends.compute.cpu.operations.kinds import Operation, temporary
from armnn_py.backends.compute.cpu.operations.movement.rules import byte_strides
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES, Products
from armnn_py.backends.compute.cpu.operations.recurrent.kernels import BLOCK_VECTORS, Recurrence
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.memory import round_up
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array, Operand
from armnn_py.numerics.sizes import hint

_CYCLES_PER_GATE_VECTOR = 40


def float_filters(weights: Array, bias: Array) -> Filters:
    return Filters(Products.FLOAT, weights[:, None, None].copy(), bias.astype(np.float32), Given("sum"))


def stacked(matrices: Iterable[Operand]) -> Array:
    """The centered rows of all the matrices, as the weights of one dense layer."""
    return np.concatenate(list(map(centered_weights, matrices)))[:, None, None]


def packed_matrix(name: str, parts: Sequence[Array], target: Target) -> dict[str, Argument]:
    """The arguments for `Recurrence.multiply`, from float32 or int16 matrices. Each starts on a new register."""
    (rows, depth), block = parts[0].shape, BLOCK_VECTORS * target.lanes
    padding = ((0, 0), (0, -rows % target.lanes), (0, -depth % (WORD_BYTES // parts[0].itemsize)))
    words = np.concatenate(np.pad(np.stack(parts), padding).copy(order="C").view(np.int32))
    blocks = np.pad(words, ((0, -len(words) % block), (0, 0))).reshape(-1, block, words.shape[1])
    dot = target.floats if parts[0].dtype == np.float32 else target.pairs
    vectors = blocks.swapaxes(1, 2).reshape(-1, target.lanes, 1).copy().view(dot.weight_type)
    return {name: constant(dot.pack(vectors)), f"{name}_blocks": len(blocks)}


class Direction(NamedTuple):
    """A recurrent layer in one direction, ready for any length and batch. `extras` are the kernel's."""

    filters: Filters
    kernel: Recurrence
    extras: dict[str, Argument]


class Walk(NamedTuple):
    """The axes of time and of the batch in a tensor, and the direction of travel."""

    time_axis: int
    batch_axis: int
    backwards: bool

    def arguments(self, name: str, start: Address) -> dict[str, Argument]:
        tensor, offset = start
        strides = byte_strides(tensor)
        step = strides[self.time_axis]
        if self.backwards:
            offset, step = offset + step * (tensor.info.shape[self.time_axis] - 1), -step
        return {
            name: Address(tensor, offset),
            f"{name}_step": step,
            f"{name}_pitch": strides[self.batch_axis],
        }


def input_shares(sequence: Tensor, direction: Direction, target: Target) -> list[Operation]:
    """The last operation makes them."""
    data_type = DataType.F32 if direction.kernel.products is Products.FLOAT else DataType.S16
    driven = temporary((*sequence.info.shape[:2], len(direction.filters.weights)), data_type)
    return multiply_rows(sequence, driven, direction.filters, target)


def stepping(
    direction: Direction, driven: Tensor, walk: Walk, width: int, places: dict[str, Argument], target: Target
) -> Launch:
    """`places` has the arguments for the history and for each state's ends."""
    kernel, shape, gates = direction.kernel, driven.info.shape, len(direction.kernel.gates)
    units, length, batch = shape[2] // gates, shape[walk.time_axis], shape[walk.batch_axis]
    padded_units = round_up(units, target.lanes)
    row_bytes = WORD_BYTES * round_up(max(units, width), target.lanes)
    arguments = direction.extras | places | walk.arguments("driven", Address(driven, 0))
    arguments |= {"steps": length, "units": units, "padded_units": padded_units, "width": width}
    arguments |= {name: Scratch(row_bytes) for name in ("gated", *(state.name for state in kernel.states))}
    arguments["sums"] = Scratch(gates * row_bytes + BLOCK_VECTORS * target.lanes * WORD_BYTES)
    vectors = hint(batch * length * gates * padded_units) / target.lanes
    cycles = vectors * (_CYCLES_PER_GATE_VECTOR + hint(width) / kernel.products.per_word)
    return Launch(kernel, arguments, batch, cycles, batch * length * gates * units * width)

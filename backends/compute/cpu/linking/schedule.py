"""Consecutive operations as a list of kernel calls over planned buffers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.kernel import (
    Address,
    Argument,
    Fault,
    Flag,
    Launch,
    Scratch,
    Table,
    as_stored,
    float_word,
)
from armnn_py.backends.compute.cpu.linking.boundary import Boundary, with_boundary, with_state_copied
from armnn_py.backends.compute.cpu.linking.launches import launches_of
from armnn_py.backends.compute.cpu.linking.storage import Storage
from armnn_py.backends.compute.cpu.memory import OVERREAD, constant
from armnn_py.backends.compute.cpu.operations.context import Context
from armnn_py.backends.compute.cpu.operations.kinds import Operation, bytes_of
from armnn_py.backends.compute.cpu.operations.movement.rules import copy_whole
from armnn_py.backends.compute.memory import Block
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.sizes import current_symbols, example_of, hint, is_symbolic, with_ints
from armnn_py.progress import tracked

_FINEST_CYCLES_PER_BYTE = 256


class Place(NamedTuple):
    """A position in one of the schedule's buffers."""

    buffer: int
    byte_offset: int


class InConstant(NamedTuple):
    array: Array
    byte_offset: int


PlacedArgument = int | Place | InConstant | Scratch | Fault | Flag | Table


class Call(NamedTuple):
    """`arguments` has a value for each of the kernel's arguments, by name, for all of its items.

    Unlike the launch's, these `cycles` follow symbolic sizes.
    """

    launch: Launch
    arguments: dict[str, PlacedArgument]
    layers: tuple[str, ...]
    bytes_moved: int
    cycles: int


class Edge(NamedTuple):
    """An input, output or state. An external one is a whole buffer, which lies outside the arena."""

    place: Place
    shape: Shape
    dtype: np.dtype[Any]
    external: bool
    overread: int


@dataclass
class Schedule:
    """Each buffer needs `overread` readable bytes after it. `updates` store the next state, if no call faults.

    With a `batch`, the calls compute a slice of that many samples, and are made once for each slice.
    """

    calls: list[Call]
    updates: list[Call]
    buffers: list[Block]
    inputs: list[Edge]
    outputs: list[Edge]
    states: list[Edge]
    overread: int
    batch: int | None

    @property
    def edges(self) -> list[Edge]:
        return [*self.inputs, *self.outputs, *self.states]

    def whole_shape(self, edge: Edge) -> Shape:
        return edge.shape if self.batch is None else (self.batch, *edge.shape[1:])


def _scaled_cycles(cycles: float, tensor_bytes: Sequence[int]) -> int:
    """A cost at typical sizes, taken to grow as the bytes of the call's tensors do."""
    if is_symbolic(cycles):
        return cycles  # type: ignore[return-value]
    work = sum(filter(is_symbolic, tensor_bytes))
    if not is_symbolic(work):
        return int(cycles)
    rate = round(cycles * _FINEST_CYCLES_PER_BYTE / max(hint(work), 1))
    return work * rate // _FINEST_CYCLES_PER_BYTE


class _Calls:
    """Makes calls one after another, and notes those between which each buffer is alive."""

    def __init__(self, storage: Storage, context: Context) -> None:
        self._storage, self._context = storage, context
        self._numbers: dict[Tensor, int] = {}
        self._step = 0
        self.buffers: list[Block] = []
        self.overreads: list[int] = []

    def place(self, tensor: Tensor, byte_offset: int = 0, overread: int = 0) -> Place:
        owner, offset = self._storage.locate(tensor)
        number = self._numbers.setdefault(owner, len(self.buffers))
        if number == len(self.buffers):
            self.buffers.append(Block(bytes_of(owner), self._step, self._step))
            self.overreads.append(OVERREAD)
        self.buffers[number] = self.buffers[number]._replace(last=self._step)
        self.overreads[number] = max(self.overreads[number], OVERREAD + overread)
        return Place(number, offset + byte_offset)

    def _placed(self, argument: Argument, overread: int) -> PlacedArgument:
        if isinstance(argument, Tensor | Address):
            tensor, offset = argument if isinstance(argument, Address) else (argument, 0)
            if (data := self._storage.locate(tensor).tensor.data) is None:
                return self.place(tensor, offset, overread)
            slack = OVERREAD + overread
            stored = self._context.derived(data, slack, lambda: constant(as_stored(data), slack=slack))
            return InConstant(stored, offset)
        if isinstance(argument, np.ndarray):
            return InConstant(argument, 0)
        if isinstance(argument, float):
            return float_word(argument)
        return argument

    def call(self, launch: Launch, tensors: Sequence[Tensor], layers: Sequence[str] = ()) -> Call:
        if current_symbols():
            # A size that is part of a kernel's code is pinned.
            launch.kernel = with_ints(launch.kernel, int)
        arguments = launch.arguments | {
            name: edge for split in launch.splits for name, edge in zip(split.range_names, (0, split.items))
        }
        overread = int(launch.overread)
        placed = {name: self._placed(arguments[name], overread) for name in launch.kernel.argument_names}
        self._step += 1
        tensor_bytes = [bytes_of(tensor) for tensor in dict.fromkeys(tensors)]
        moved = sum(map(example_of, tensor_bytes))
        moved += sum(argument.nbytes for argument in arguments.values() if isinstance(argument, np.ndarray))
        if launch.bytes_moved is not None:
            moved = example_of(launch.bytes_moved)
        cycles = _scaled_cycles(launch.cycles, tensor_bytes)
        return Call(launch, placed, tuple(dict.fromkeys(layers)), moved, cycles)


def make_schedule(operations: Sequence[Operation], boundary: Boundary, context: Context) -> Schedule:
    schedule = _scheduled(operations, boundary, context)
    if all(edge.overread <= OVERREAD for edge in schedule.states):
        return schedule
    # The caller's state has only the usual slack after it, so such kernels read a copy.
    return _scheduled(*with_state_copied(operations, boundary), context)


def _scheduled(operations: Sequence[Operation], boundary: Boundary, context: Context) -> Schedule:
    operations, storage, outer = with_boundary(operations, boundary)
    maker = _Calls(storage, context)
    for tensor in (*outer.inputs, *outer.states):
        maker.place(tensor)
    calls = [
        maker.call(launch, [*operation.reads, *operation.writes], operation.layers)
        for operation in tracked(operations, "Packing weights")
        for launch in launches_of(operation, storage, context.target)
    ]
    updates = [
        maker.call(copy_whole(after, before), [after])
        for before, after in zip(outer.states, outer.next_states)
        if storage.locate(after).tensor is not before and bytes_of(after)
    ]

    def edges(tensors: Sequence[Tensor], declared: Sequence[Tensor], are_states: bool = False) -> list[Edge]:
        found = []
        for tensor, like in zip(tensors, declared):
            place = maker.place(tensor)
            external = are_states or boundary.is_external(tensor)
            found.append(
                Edge(place, like.info.shape, like.info.dtype, external, maker.overreads[place.buffer])
            )
        return found

    return Schedule(
        calls,
        updates,
        maker.buffers,
        edges(outer.inputs, boundary.inputs),
        edges(outer.outputs, boundary.outputs),
        edges(outer.states, boundary.states, are_states=True),
        max(maker.overreads, default=OVERREAD),
        boundary.batch,
    )

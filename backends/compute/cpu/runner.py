"""Calls a job that has been compiled and laid out."""

import ctypes
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.image import Image
from armnn_py.backends.compute.cpu.kernel import FAULT_WORDS, NOT_FINITE, address_of, aligned_zeros
from armnn_py.backends.compute.cpu.pacing import Pacer
from armnn_py.backends.compute.cpu.workers import NativeFunction, workers
from armnn_py.errors import ModelError, blame
from armnn_py.numerics.encoding import Array, Shape

# Giving up the GIL and taking it back would cost a good part of a run shorter than this.
_CYCLES_WORTH_RELEASING_THE_GIL = 50_000
_CYCLES_SURE_TO_GAIN_FROM_THREADS = 1_000_000

BriefFunction = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)


class Base(IntEnum):
    """What a word of a job's table is relative to. The image's code and allocations are numbered on from these."""

    ZERO = 0
    MEMORY = 1
    BOARD = 2


class Port(NamedTuple):
    """An array within a job's memory."""

    offset: int
    shape: Shape
    dtype: np.dtype[Any]

    def within(self, memory: Array) -> Array:
        return np.ndarray(self.shape, self.dtype, memory, self.offset)


class Workspace(NamedTuple):
    """The memory of one call at a time. A run may overwrite `inputs`, unless the schedule keeps them."""

    inputs: list[Array]
    run: Callable[[], None]
    outputs: list[Array]
    memory: Array
    image: Image  # Keeps alive what `memory` has the addresses of.


class NotFinite(Exception):
    """A kernel reported `NOT_FINITE`, so the results of this run are not to be used."""


def _run_and_check(run: Callable[[], None], faults: Array, messages: Sequence[tuple[str, str]]) -> None:
    run()
    if np.count_nonzero(faults):
        first = np.flatnonzero(faults[:, 0])[0]
        (layer, message), value = messages[first], int(faults[first, 1])
        faults[:] = 0
        if message == NOT_FINITE.message:
            raise NotFinite
        raise ModelError(f"layer {layer!r}: {message.format(value)}")


@dataclass(eq=False)
class Runner:
    """Any number of threads may call `run`: each takes a workspace of its own.

    It holds few Python objects, so that a model can keep one for each of many shapes without slowing the garbage
    collector. It can be pickled. `dispatchers` has the symbols of `RunAlone`, and with threads of `Lead` and `Serve`.
    """

    table: Array
    bases: Array
    image: Image
    size: int
    inputs: list[Port]
    outputs: list[Port]
    faults_at: int
    fault_messages: list[tuple[str, str]]
    dispatchers: list[str]
    threads: int
    cycles: float
    _idle: list[Workspace] = field(default_factory=list, init=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_idle": []}

    def _dispatch(self, job: ctypes.c_void_p) -> Callable[[], None]:
        if not self.dispatchers:
            return lambda: None
        run_alone, *sharing = (self.image.code[symbol] for symbol in self.dispatchers)
        kind = BriefFunction if self.cycles < _CYCLES_WORTH_RELEASING_THE_GIL else NativeFunction
        alone = partial(kind(run_alone.address), job)
        if self.threads == 1:
            return alone
        leader, server = sharing
        lead, wake, helpers = NativeFunction(leader.address), workers().wake, self.threads - 1

        def shared() -> None:
            wake(helpers, server)
            lead(job)

        return shared if self.cycles > _CYCLES_SURE_TO_GAIN_FROM_THREADS else Pacer(shared, alone).run

    def workspace(self) -> Workspace:
        with blame("allocating the model's buffers"):
            memory = aligned_zeros((self.size,), np.uint8)
        board = address_of(workers().board) if self.threads > 1 else 0
        code = (compiled.address for compiled in self.image.code.values())
        addresses = np.array([0, address_of(memory), board, *code, *map(address_of, self.image.allocations)])
        memory[: self.table.nbytes].view(np.int64)[:] = self.table + addresses[self.bases]
        run = self._dispatch(ctypes.c_void_p(address_of(memory)))
        if self.fault_messages:
            faults = Port(self.faults_at, (len(self.fault_messages), FAULT_WORDS), np.dtype(np.int64))
            run = partial(_run_and_check, run, faults.within(memory), self.fault_messages)
        inputs, outputs = ([port.within(memory) for port in ports] for ports in (self.inputs, self.outputs))
        return Workspace(inputs, run, outputs, memory, self.image)

    def run(self, arrays: Sequence[Array]) -> list[Array]:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = self.workspace()
        inputs, run, outputs, _, _ = workspace
        if len(inputs) == 1:
            inputs[0][...] = arrays[0]
        else:
            for buffer, array in zip(inputs, arrays):
                buffer[...] = array
        run()
        results = [outputs[0].copy()] if len(outputs) == 1 else [buffer.copy() for buffer in outputs]
        self._idle.append(workspace)
        return results

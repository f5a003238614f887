"""A schedule that has been compiled and laid out, ready to call."""

import ctypes
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.compiler import emit_assembly, emit_ir, load_kernels
from armnn_py.backends.compute.cpu.kernel import address_of, aligned_zeros
from armnn_py.backends.compute.cpu.kernels.dispatch import Lead, RunAlone
from armnn_py.backends.compute.cpu.linking.job import FAULT_WORDS, Job, divide
from armnn_py.backends.compute.cpu.linking.schedule import Place, Schedule
from armnn_py.backends.compute.cpu.operations import bytes_of
from armnn_py.backends.compute.cpu.pacing import Pacer
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.cpu.workers import NativeFunction, workers
from armnn_py.backends.compute.profiling import KernelTime, ListingForm
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.errors import ModelError
from armnn_py.numerics.encoding import Array

# Giving up the GIL and taking it back would cost a good part of a run shorter than this.
_CYCLES_WORTH_RELEASING_THE_GIL = 50_000
_CYCLES_SURE_TO_GAIN_FROM_THREADS = 1_000_000
_PROFILE_RUNS = 5

_BriefFunction = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)


class Workspace(NamedTuple):
    """The memory of one call at a time. A run may overwrite `inputs`, unless the schedule keeps them."""

    inputs: list[Array]
    run: Callable[[], None]
    outputs: list[Array]
    memory: Array


def _run_and_check(run: Callable[[], None], faults: Array, job: Job) -> None:
    run()
    if np.count_nonzero(faults):
        first = np.flatnonzero(faults[:, 0])[0]
        (call, fault), value = job.faults[first], int(faults[first, 1])
        faults[:] = 0
        raise ModelError(f"layer {call.layers[0]!r}: {fault.message.format(value)}")


class NativeProgram:
    """Any number of threads may call it: each takes a workspace of its own."""

    def __init__(
        self,
        schedule: Schedule,
        inputs: Sequence[Tensor],
        outputs: Sequence[Tensor],
        target: Target,
        threads: int,
    ) -> None:
        self.schedule, self.target = schedule, target
        self._inputs, self._outputs = list(zip(inputs, schedule.inputs)), list(zip(outputs, schedule.outputs))
        stages = divide(schedule, threads)
        is_shared = any(len(stage) > 1 for stage in stages)
        dispatchers = [RunAlone(), Lead()] if is_shared else [RunAlone()]
        self._kernels = load_kernels([*dispatchers, *(call.launch.kernel for call in schedule.calls)], target)
        addresses = {kernel: compiled.address for kernel, compiled in self._kernels.items()}
        self.job = Job(schedule, stages, addresses, address_of(workers().board) if is_shared else 0)
        self._idle: list[Workspace] = []

    def _runner(self, job_address: int) -> Callable[[], None]:
        if not self.schedule.calls:
            return lambda: None
        cycles = sum(call.launch.cycles for call in self.schedule.calls)
        kind = _BriefFunction if cycles < _CYCLES_WORTH_RELEASING_THE_GIL else NativeFunction
        job = ctypes.c_void_p(job_address)
        alone = partial(kind(self._kernels[RunAlone()].address), job)
        if self.job.threads == 1:
            return alone
        lead, wake, helpers = (
            NativeFunction(self._kernels[Lead()].address),
            workers().wake,
            self.job.threads - 1,
        )

        def shared() -> None:
            wake(helpers)
            lead(job)

        return shared if cycles > _CYCLES_SURE_TO_GAIN_FROM_THREADS else Pacer(shared, alone).run

    def workspace(self) -> Workspace:
        job = self.job
        memory = aligned_zeros((job.size,), np.uint8)
        memory[: job.table.nbytes].view(np.int64)[:] = job.table + job.is_offset * address_of(memory)

        def view(tensor: Tensor, place: Place) -> Array:
            start = job.offset_of(place)
            return (
                memory[start : start + bytes_of(tensor)]
                .view(tensor.info.encoding.dtype)
                .reshape(tensor.info.shape)
            )

        inputs, outputs = ([view(*pair) for pair in pairs] for pairs in (self._inputs, self._outputs))
        run = self._runner(address_of(memory))
        if job.faults:
            words = memory[job.faults_at :][: 8 * FAULT_WORDS * len(job.faults)].view(np.int64)
            run = partial(_run_and_check, run, words.reshape(-1, FAULT_WORDS), job)
        return Workspace(inputs, run, outputs, memory)

    def __call__(self, arrays: Sequence[Array]) -> list[Array]:
        try:
            workspace = self._idle.pop()
        except IndexError:
            workspace = self.workspace()
        inputs, run, outputs, _ = workspace
        if len(inputs) == 1:
            inputs[0][...] = arrays[0]
        else:
            for buffer, array in zip(inputs, arrays):
                buffer[...] = array
        run()
        results = [outputs[0].copy()] if len(outputs) == 1 else [buffer.copy() for buffer in outputs]
        self._idle.append(workspace)
        return results

    def profile(self, arrays: Sequence[Array]) -> list[KernelTime]:
        """The least of a few runs, all on the calling thread."""
        workspace, calls = self.workspace(), self.job.argument_offsets
        base = address_of(workspace.memory)
        steps = [
            partial(_BriefFunction(self._kernels[call.launch.kernel].address), base + offset)
            for call, offset in calls
        ]
        seconds = np.empty((_PROFILE_RUNS, len(steps)))
        for times in seconds:
            for buffer, array in zip(workspace.inputs, arrays):
                buffer[...] = array
            marks = [time.perf_counter()]
            marks += [step() or time.perf_counter() for step in steps]
            times[:] = np.diff(marks)
        totals = dict.fromkeys((call.launch for call, _ in calls), 0.0)
        for (call, _), least in zip(calls, seconds.min(axis=0)):
            totals[call.launch] += float(least)
        return [
            KernelTime(
                call.layers,
                call.launch.kernel.variant,
                totals[call.launch],
                call.launch.multiply_adds,
                call.bytes_moved,
            )
            for call in self.schedule.calls
        ]

    def listing(self, layer_name: str, form: ListingForm) -> str:
        kernels = dict.fromkeys(
            call.launch.kernel for call in self.schedule.calls if layer_name in call.layers
        )
        return "\n".join(
            (emit_ir if form == "ir" else emit_assembly)(kernel, self.target) for kernel in kernels
        )

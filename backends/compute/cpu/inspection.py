"""A runner that still has its schedule, and so can show and time its kernels."""

import time
from collections.abc import Sequence
from functools import partial

import numpy as np

from armnn_py.backends.compute.cpu.compiler import emit_assembly, emit_ir, symbol_of
from armnn_py.backends.compute.cpu.execution.arena import Arena
from armnn_py.backends.compute.cpu.execution.runner import Runner
from armnn_py.backends.compute.cpu.execution.workspace import BriefFunction
from armnn_py.backends.compute.cpu.linking.job import Job
from armnn_py.backends.compute.cpu.linking.schedule import Schedule
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.program import WORD_BYTES, Word
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.profiling import KernelTime, ListingForm
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.sizes import example_of

_PROFILE_RUNS = 5


class LinkedRunner(Runner):
    def __init__(self, schedule: Schedule, job: Job, target: Target, idle_arenas: list[Arena]) -> None:
        super().__init__(job.program, idle_arenas)
        self.schedule, self.target, self.argument_words = schedule, target, job.argument_words

    def profile(self, arrays: Sequence[Array], sizes: Sequence[int] = ()) -> list[KernelTime]:
        """The least of a few runs, all on the calling thread. `arrays` ends with the state, which is left as it is."""
        workspace, count = self.own_workspace(), len(self.program.inputs)
        overread = self.schedule.overread
        workspace.bind(sizes, [constant(array, slack=overread) for array in arrays[count:]])
        _kept = workspace.give(arrays[:count])
        workspace.invoke()
        slices = workspace.words[Word.SLICE] + 1
        calls, steps = [], []
        for call, word in zip(self.schedule.calls, self.argument_words):
            if not call.launch.only_if:
                kernel = self.loaded.code[symbol_of(call.launch.kernel, self.target)]
                calls.append(call)
                steps.append(partial(BriefFunction(kernel.address), workspace.address + WORD_BYTES * word))
        seconds = np.empty((_PROFILE_RUNS, len(steps)))
        for times in seconds:
            marks = [time.perf_counter()]
            marks += [step() or time.perf_counter() for step in steps]
            times[:] = np.diff(marks)
        return [
            KernelTime(
                call.layers,
                call.launch.kernel.variant,
                float(least) * slices,
                example_of(call.launch.multiply_adds) * slices,
                call.bytes_moved * slices,
            )
            for call, least in zip(calls, seconds.min(axis=0))
        ]

    def listing(self, layer_name: str, form: ListingForm) -> str:
        kernels = dict.fromkeys(
            call.launch.kernel for call in self.schedule.calls if layer_name in call.layers
        )
        emit = emit_ir if form == "ir" else emit_assembly
        return "\n".join(emit(kernel, self.target) for kernel in kernels)

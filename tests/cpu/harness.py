"""Stand-ins for `LinkedRunner` that run the same schedule under harsher conditions."""

import ctypes
import mmap
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest

from armnn_py.backends.compute.cpu import engine
from armnn_py.backends.compute.cpu.compiler import load_kernels, symbol_of
from armnn_py.backends.compute.cpu.evaluator import Evaluate
from armnn_py.backends.compute.cpu.execution.arena import Arena
from armnn_py.backends.compute.cpu.execution.workers import BOARD_FIELDS, NativeFunction
from armnn_py.backends.compute.cpu.execution.workspace import Workspace
from armnn_py.backends.compute.cpu.inspection import LinkedRunner
from armnn_py.backends.compute.cpu.kernel import Fault, Flag, Scratch, Table
from armnn_py.backends.compute.cpu.linking.job import Job
from armnn_py.backends.compute.cpu.linking.schedule import InConstant, Place
from armnn_py.backends.compute.cpu.memory import OVERREAD, address_of, constant
from armnn_py.backends.compute.cpu.processor import FAST_MATH_TARGETS
from armnn_py.backends.compute.cpu.program import Word
from armnn_py.backends.compute.cpu.targets import default_target, host_targets, target_for
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import Size, value_at
from armnn_py.runtime.program_cache import ProgramCache

# The older cores would fault on the instructions of the targets before them.
_CORES = {
    "neon_bf16": "max,sve=off",
    "neon_i8mm": "max,sve=off",
    "neon_dot": "cortex-a76",
    "neon": "cortex-a53",
}
EMULATED = {name: target_for(name, "aarch64-unknown-linux-gnu") for name in _CORES}
TARGETS = [*host_targets(), *(name for name in EMULATED if name not in (*host_targets(), *FAST_MATH_TARGETS))]
_EMULATOR_TOOLS = ("qemu-aarch64-static", "aarch64-linux-gnu-as", "aarch64-linux-gnu-ld")
_JUNK = 0xFF


def _at(size, sizes):
    return value_at(size, sizes) if isinstance(size, Size) else size


def _bytes_of(array):
    return np.frombuffer(array.tobytes(), np.uint8)


def _shape_of(port, workspace):
    return tuple(workspace.words[word] for word in port.size_words)


def _array_in(memory, shape, dtype):
    return np.ndarray(shape, dtype, memory.tobytes()).copy()


def _fenced(size, at_start):
    """`size` bytes of junk between two pages that fault, touching the first or the second."""
    inner = ceil_div(size, mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, inner + 2 * mmap.PAGESIZE), np.uint8)
    memory[:] = _JUNK
    for offset in (0, mmap.PAGESIZE + inner):
        page = ctypes.c_void_p(address_of(memory) + offset)
        assert ctypes.CDLL(None).mprotect(page, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    return memory[mmap.PAGESIZE + (0 if at_start else inner - size) :][:size]


class _GuardedPass:
    """Makes a schedule's calls once. Numbers and tables are those that the program itself wrote in `workspace`."""

    def __init__(self, runner, workspace, at_start):
        self.runner, self.words, self.sizes, self.at_start = (
            runner,
            workspace.words,
            workspace.sizes,
            at_start,
        )
        schedule, self.flags = runner.schedule, {}
        self.lengths = [_at(block.size, self.sizes) for block in schedule.buffers]
        slack = {edge.place.buffer: edge.overread for edge in schedule.edges if edge.external}
        self.buffers = [
            _fenced(length + slack.get(number, schedule.overread), at_start)
            for number, length in enumerate(self.lengths)
        ]

    def memory(self, place):
        return self.buffers[place.buffer][_at(place.byte_offset, self.sizes) :]

    def _argument(self, word, written, overread, kept):
        if isinstance(word, Place):
            return address_of(self.buffers[word.buffer]) + _at(word.byte_offset, self.sizes)
        if isinstance(word, Flag):
            return address_of(self.flags.setdefault(word, np.zeros(1, np.int64)))
        if isinstance(word, InConstant):
            kept.append(_fenced(word.array.nbytes + OVERREAD + overread, self.at_start))
            kept[-1][: word.array.nbytes] = word.array.reshape(-1).view(np.uint8)
            return address_of(kept[-1]) + _at(word.byte_offset, self.sizes)
        if isinstance(word, Table):
            entries = sum(
                np.prod([_at(each, self.sizes) for each in extents]) * len(row) for extents, row in word.parts
            )
            length = int(entries) * word.entry_bytes
            kept.append(_fenced(length + OVERREAD, self.at_start))
            ctypes.memmove(address_of(kept[-1]), written, length)
        elif isinstance(word, Scratch):
            kept.append(_fenced(_at(word.size, self.sizes) + OVERREAD, self.at_start))
        elif isinstance(word, Fault):
            kept.append(np.zeros(2, np.int64))
        else:
            return written
        return address_of(kept[-1])

    def call(self, call, first_word):
        launch, kept = call.launch, []
        if launch.only_if and not self.flags[launch.only_if]:
            return
        words = {
            name: self._argument(word, self.words[position], int(launch.overread), kept)
            for position, (name, word) in enumerate(call.arguments.items(), first_word)
        }
        kernel = NativeFunction(self.runner.loaded.code[symbol_of(launch.kernel, self.runner.target)].address)
        # In pieces, as threads would, and in each way that the work can be split.
        names = launch.splits[-1 if self.at_start else 0].range_names
        items = words.get(names[1], 1)
        assert items > 0
        for share in {(items // 2, items), (0, items // 2)} - {(0, 0)}:
            arguments = np.array([*(words | dict(zip(names, share))).values()], np.int64)
            kernel(address_of(arguments))

    def run(self, sources):
        schedule = self.runner.schedule
        for edge, array in zip([*schedule.inputs, *schedule.states], sources):
            self.memory(edge.place)[: array.nbytes] = _bytes_of(array)
        for call, first_word in zip(schedule.calls, self.runner.argument_words):
            self.call(call, first_word)
        assert all((buffer[length:] == _JUNK).all() for buffer, length in zip(self.buffers, self.lengths))
        for edge, array in zip(schedule.inputs, sources):
            assert (self.memory(edge.place)[: array.nbytes] == _bytes_of(array)).all()
        return [
            _array_in(self.memory(edge.place), [_at(size, self.sizes) for size in edge.shape], edge.dtype)
            for edge in schedule.outputs
        ]


class GuardedRunner(LinkedRunner):
    """Repeats each run with guard pages around every buffer and constant, and checks that nothing else is written."""

    def run(self, arrays, sizes=(), state=()):
        before = [constant(array) for array in state]
        results = super().run(arrays, sizes, state)
        workspace = self.own_workspace()
        workspace.bind(sizes, before)
        # Of a batch that runs in slices, the last.
        last = (
            ... if self.schedule.batch is None else slice(-_at(self.schedule.inputs[0].shape[0], sizes), None)
        )
        for at_start in (True, False):
            guarded = _GuardedPass(self, workspace, at_start).run([*(each[last] for each in arrays), *before])
            assert [each.tobytes() for each in guarded] == [each[last].tobytes() for each in results]
        return results


_EVALUATE = """
    ldr x0, =words
    ldr x1, =constant0 + {0}
    ldr x2, =constant0 + {1}
    stp x1, x2, [x0, {slot}]
    bl {evaluator}
"""
_FINISH = """
    ldr x0, =words + {job}
    bl {dispatcher}
    mov x0, 1
    ldr x1, =memory
    ldr x2, =memory_end
    sub x2, x2, x1
    mov x8, 64
    svc 0
    mov x0, 0
    mov x8, 93
    svc 0
"""


class EmulatedRunner:
    """Links the program into a bare AArch64 executable, which runs it and writes its memory out."""

    def __init__(self, schedule, job, target, idle_arenas):
        self.schedule, self.target = schedule, target
        self.program = program = Job(schedule, target, threads=2).program
        # This machine's own evaluator tells how much memory a call needs, and where the ports lie.
        (evaluator,) = load_kernels([Evaluate()], default_target()).values()
        addresses = [address_of(each.content) for each in program.constants]
        loaded = SimpleNamespace(
            program=program,
            code=dict.fromkeys((code.symbol for code in program.code), evaluator),
            words=[each.word for each in program.constants],
            addresses=addresses,
            instructions=addresses[0],
        )
        self._workspace = Workspace(loaded, Arena())

    def admits(self, sizes):
        return self._workspace.measure(sizes)

    def _memory(self, arrays):
        """The arena, the tables and each external port, end to end; and where each port lies in that."""
        program, workspace = self.program, self._workspace
        words, offsets = workspace.words, {}
        end = ceil_div(words[Word.ARENA_BYTES], 64) * 64
        offsets[Word.TABLES], end = end, end + words[Word.TABLE_BYTES]
        for port in (*program.inputs, *program.states, *program.outputs):
            offsets[port.word] = end if port.external else words[port.word] - words[Word.ARENA]
            end += port.external * (
                int(np.prod(_shape_of(port, workspace))) * np.dtype(port.dtype).itemsize + port.overread
            )
        memory = np.full(end, _JUNK, np.uint8)
        for port, array in zip((*program.inputs, *program.states), arrays):
            memory[offsets[port.word] :][: array.nbytes] = _bytes_of(array)
        return memory, offsets

    def _assembly(self, sizes, offsets):
        program, dispatchers = self.program, self.program.dispatchers
        lines = [".text", ".global _start", "_start:"]
        for section in program.sections:
            lines.append(
                _EVALUATE.format(*section, slot=8 * Word.FIRST_INSTRUCTION, evaluator=dispatchers.evaluate)
            )
        lines.append(
            _FINISH.format(job=8 * program.job, dispatcher=dispatchers.lead or dispatchers.run_alone)
        )
        words = {Word.ONE: 1, Word.WORKSPACE: "words", Word.BOARD: "board", Word.ARENA: "memory"}
        words |= {word: f"memory + {offset}" for word, offset in offsets.items()}
        words |= dict(enumerate(sizes[: program.size_count], len(Word)))
        words |= {code.word: code.symbol for code in program.code}
        lines += [".data", ".balign 64", f"board: .zero {8 * len(BOARD_FIELDS)}"]
        for number, each in enumerate(program.constants):
            words[each.word] = f"constant{number}"
            lines += [".balign 64", f'constant{number}: .incbin "{number}.bin"']
        lines += [
            ".balign 64",
            "words:",
            *(f".quad {words.get(word, 0)}" for word in range(program.word_count)),
        ]
        return "\n".join([*lines, ".balign 64", 'memory: .incbin "memory.bin"', "memory_end:", ""])

    def run(self, arrays, sizes=(), state=()):
        program, workspace = self.program, self._workspace
        workspace.bind(sizes, state)
        memory, offsets = self._memory([*arrays, *state])
        emulator, assembler, linker = _EMULATOR_TOOLS
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "start.s").write_text(self._assembly(sizes, offsets))
            memory.tofile(folder / "memory.bin")
            for number, each in enumerate(program.constants):
                each.content.tofile(folder / f"{number}.bin")
            for number, code in enumerate(program.code):
                code.object_file.tofile(folder / f"{number}.o")
            subprocess.run([assembler, "start.s", "-o", "start.o"], cwd=folder, check=True)
            subprocess.run([linker, "-z", "noexecstack", *folder.glob("*.o")], cwd=folder, check=True)
            with open(folder / "result.bin", "wb") as result:
                command = [emulator, "-cpu", _CORES[self.target.name], "./a.out"]
                subprocess.run(command, cwd=folder, check=True, stdout=result)
            memory = np.fromfile(folder / "result.bin", np.uint8)
        results = [
            _array_in(memory[offsets[port.word] :], _shape_of(port, workspace), port.dtype)
            for port in (*program.states, *program.outputs)
        ]
        for array, value in zip(state, results):
            array[...] = value
        return results[len(state) :]


@contextmanager
def on_target(name):
    """Models loaded and run inside use this target: between guard pages, or emulated if it is foreign."""
    native = host_targets(fast_math=True)
    is_native = name in native
    if not is_native and not all(map(shutil.which, _EMULATOR_TOOLS)):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(
            f"needs {', '.join(_EMULATOR_TOOLS)}"
        )
    target, runner = (native[name], GuardedRunner) if is_native else (EMULATED[name], EmulatedRunner)
    with (
        mock.patch.multiple(engine, default_target=lambda fast_math: target, LinkedRunner=runner),
        mock.patch.object(ProgramCache, "of", lambda *_: None),
    ):
        yield

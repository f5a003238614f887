"""Copying a large array for a GPU to fetch, and quantizing it on the way if its first layer does.

One core copies more slowly than a PCIe link, so several share the work. Their stores pass the caches by, since a
GPU fetches lines from a core's cache at half its usual rate.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from queue import SimpleQueue
from threading import Thread

import numpy as np
from llvmlite import ir

from armnn_py.backends.compute.cpu.compiler import load_kernels
from armnn_py.backends.compute.cpu.execution.cores import usable_threads
from armnn_py.backends.compute.cpu.execution.workers import NativeFunction
from armnn_py.backends.compute.cpu.expressions import FLIPPED_BYTES, Access, Finish, Read, bind_finish
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import I32, I64, Value
from armnn_py.backends.compute.cpu.kernel import Kernel, float_word, storage_shift
from armnn_py.backends.compute.cpu.memory import CACHE_LINE, address_of
from armnn_py.backends.compute.cpu.operations.finishing import Finisher, FinishingKernel
from armnn_py.backends.compute.cpu.operations.quantization.requantization import encode
from armnn_py.backends.compute.cpu.targets import default_target
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.functions.elementwise import QuantizationLayer
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div

# Threads take chunks in order, so the parts, which the caller hands on, are finished one after another.
# Both are counted in bytes of the source.
CHUNK_BYTES = 128 << 10
_PART_SHIFT = 4
PART_BYTES = CHUNK_BYTES << _PART_SHIFT

HandOn = Callable[[int, int], None]


def _increment(counter: Value) -> Value:
    """Returns the value before. Earlier stores become visible first, non-temporal ones too."""
    code = counter.code
    return Value(code, code.builder.atomic_rmw("add", counter.raw, code.index(1).raw, "seq_cst"))


def _store_past_caches(address: Value, line: Value) -> None:
    code = address.code
    store = code.builder.store(line.view(I64).raw, address.raw, align=CACHE_LINE)
    store.set_metadata("nontemporal", code.module.add_metadata([ir.Constant(I32, 1)]))


@dataclass(frozen=True)
class CopyChunks(Kernel):
    """Draws a chunk from the counter `next` and writes it, `turns` times or until all are drawn.

    `finished` counts the written chunks of each part. `output` has `size` bytes, and a chunk of it `chunk_size`.
    Both are whole cache lines.
    """

    arguments = ("turns", "output", "input", "next", "finished", "size", "chunk_size")

    def line_maker(self, code: Emitter) -> Callable[[Value], Value]:
        """What gives the cache line that starts at a byte of the output."""
        source = code.pointer("input")
        return lambda position: (source + position).load(I64, CACHE_LINE // 8)

    def emit(self, code: Emitter) -> None:
        output, line_at = code.pointer("output"), self.line_maker(code)
        size, chunk_size = code.integer("size"), code.integer("chunk_size")
        with code.repeat([code.integer("turns")]) as turn:
            chunk = _increment(code.pointer("next"))
            start = chunk * chunk_size
            with code.when(start < size):
                with code.loop(start, (start + chunk_size).at_most(size), CACHE_LINE) as line:
                    _store_past_caches(output + line.index, line_at(line.index))
                _increment(code.pointer("finished") + (chunk >> _PART_SHIFT) * 8)
            turn.values = [turn.values[0] - 1]
            turn.again = (start < size) & (turn.values[0] > 0)


@dataclass(frozen=True)
class QuantizeChunks(FinishingKernel, CopyChunks):
    """`finish` makes a byte of each element of `input`."""

    finish: Finish

    def line_maker(self, code: Emitter) -> Callable[[Value], Value]:
        source = code.pointer("input")
        finisher = Finisher(code, self.finish, lambda leaf: source)
        uniforms, starts = finisher.uniforms(), range(0, CACHE_LINE, code.target.lanes)
        return lambda position: finisher.pack(
            [finisher.evaluate(uniforms, position + start) for start in starts]
        )


class _Job:
    """One array on its way. It keeps the arrays alive for a thread that comes late."""

    def __init__(self, streamer: "Streamer", output: Array, source: Array) -> None:
        self._streamer, self._output, self._source = streamer, output, source
        self.native_size = output.size - output.size % CACHE_LINE
        self.part_size, self._chunk_size = PART_BYTES // source.itemsize, CHUNK_BYTES // source.itemsize
        self._next = np.zeros(1, np.int64)
        self._finished = np.zeros(ceil_div(output.size, self.part_size), np.int64)
        addresses = map(address_of, (output, source, self._next, self._finished))
        words = [*addresses, self.native_size, self._chunk_size, *streamer.operands]
        self._arguments = np.array([[turns, *words] for turns in (1, output.size)], np.int64)
        self._one_chunk, self._all_chunks = map(address_of, self._arguments)

    def work(self) -> None:
        self._streamer.function(self._all_chunks)

    def finish_part(self, start: int) -> None:
        """Write a chunk at a time until the part at `start` is whole."""
        chunks = ceil_div(min(self.part_size, self.native_size - start), self._chunk_size)
        while self._finished[start // self.part_size] < chunks:
            self._streamer.function(self._one_chunk)


def _help(inbox: SimpleQueue[_Job]) -> None:
    while True:
        inbox.get().work()


@cache
def _inbox(number: int) -> SimpleQueue[_Job]:
    """Of a thread that lasts as long as the process.

    An executor's threads wake one after another, and its futures keep Python's lock from the caller.
    """
    inbox: SimpleQueue[_Job] = SimpleQueue()
    Thread(target=_help, args=(inbox,), name=f"armnn-py copier {number}", daemon=True).start()
    return inbox


def _quantizing_kernel(workload: Workload) -> tuple[Kernel, list[int]]:
    """With the words of its operands. That of the tensor is not read."""
    assert isinstance(workload.function, QuantizationLayer)
    source, encoding = workload.input(0), workload.output.info.encoding
    value = encode(Read(source), encoding, workload.function.rounding)
    unshifting = FLIPPED_BYTES if storage_shift(encoding) else None
    finish, operands = bind_finish(value, unshifting, workload.output, {source: Access.ELEMENT})
    words = [float_word(each) if isinstance(each, float) else each for each in operands.values()]
    return QuantizeChunks(finish), [word if isinstance(word, int) else 0 for word in words]


class Streamer:
    """Copies bytes, or runs a `quantization` from float32 to bytes."""

    def __init__(self, quantization: Workload | None = None, threads: int | None = None) -> None:
        self._quantization = quantization
        kernel, operands = _quantizing_kernel(quantization) if quantization else (CopyChunks(), [])
        (self._compiled,) = load_kernels([kernel], default_target()).values()
        self.function: Callable[[int], None] = NativeFunction(self._compiled.address)
        self.operands: Sequence[int] = operands
        self._inboxes = [_inbox(number) for number in range(1, usable_threads(threads))]

    def _in_numpy(self, source: Array) -> Array:
        return self._quantization.evaluate([source])[0].view(np.uint8) if self._quantization else source

    def stream(self, output: Array, source: Array, hand_on: HandOn) -> None:
        """Between contiguous vectors. `hand_on` gets the start and end of each part of `output` once it is whole."""
        assert output.size == source.size and address_of(output) % CACHE_LINE == 0
        job = _Job(self, output, source)
        starts = range(0, output.size, job.part_size)
        try:
            for inbox in self._inboxes[: len(starts)]:
                inbox.put(job)
            if job.native_size < output.size:
                output[job.native_size :] = self._in_numpy(source[job.native_size :])
            for start in starts:
                job.finish_part(start)
                hand_on(start, min(start + job.part_size, output.size))
        except BaseException:
            # No thread may still be writing when the next job begins.
            for start in starts:
                job.finish_part(start)
            raise

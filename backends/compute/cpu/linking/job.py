"""Lays a schedule out in memory: its buffers, then the tables that `kernels.dispatch` walks."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from armnn_py.backends.compute.cpu.ir.emitter import ARGUMENT_BYTES
from armnn_py.backends.compute.cpu.kernel import CACHE_LINE, Kernel, Scratch, address_of
from armnn_py.backends.compute.cpu.kernels.dispatch import JOB_FIELDS
from armnn_py.backends.compute.cpu.linking.schedule import Call, InConstant, Place, Schedule, Word
from armnn_py.backends.compute.memory import plan_offsets, round_up
from armnn_py.numerics.encoding import Array

# A share shorter than this is done before another core has fetched its inputs.
_CYCLES_WORTH_A_THREAD = 6000
_LINE_WORDS = CACHE_LINE // ARGUMENT_BYTES

Task = list[tuple[Call, dict[str, Word]]]


def _shares(call: Call, threads: int) -> list[dict[str, Word]]:
    launch = call.launch
    count = int(min(threads, launch.items, max(launch.cycles // _CYCLES_WORTH_A_THREAD, 1)))
    edges = [launch.items * share // count for share in range(count + 1)]
    return [call.words | dict(zip(launch.range_names, ends)) for ends in pairwise(edges)]


def divide(schedule: Schedule, threads: int) -> list[list[Task]]:
    """Stages of tasks. Neighbouring calls that stay on one thread are one task."""
    stages: list[list[Task]] = []
    for call in schedule.calls:
        shares = _shares(call, threads)
        if len(shares) == 1 and stages and len(stages[-1]) == 1:
            stages[-1][0].append((call, shares[0]))
        else:
            stages.append([[(call, share)] for share in shares])
    return stages


class _Offset(int):
    """An address within the job's own memory."""


@dataclass
class Job:
    """`table` goes at the start of `size` bytes; its words where `is_offset` is 1 are relative to that start."""

    table: Array
    is_offset: Array
    size: int
    buffer_offsets: list[int]
    activation_bytes: int
    threads: int
    call_offsets: list[tuple[Call, int]]

    def offset_of(self, place: Place) -> int:
        return self.buffer_offsets[place.buffer] + place.byte_offset


def lay_out(schedule: Schedule, threads: int, kernels: Mapping[Kernel, int], board: int) -> Job:
    stages = divide(schedule, threads)
    tasks = [(share, task) for stage in stages for share, task in enumerate(stage)]
    stages_at = round_up(len(JOB_FIELDS), _LINE_WORDS) * ARGUMENT_BYTES
    tasks_at = round_up(stages_at + 2 * ARGUMENT_BYTES * len(stages), CACHE_LINE)
    calls_at = tasks_at + CACHE_LINE * len(tasks)
    call_bytes = sum(ARGUMENT_BYTES * (2 + len(words)) for _, task in tasks for _, words in task)
    arena_at = round_up(calls_at + call_bytes, CACHE_LINE)
    offsets, arena_bytes = plan_offsets(schedule.buffers)
    offsets = [arena_at + offset for offset in offsets]
    scratch_at, threads = arena_at + arena_bytes, max(map(len, stages), default=1)
    needs = [
        sum(round_up(word.size, CACHE_LINE) for word in call.words.values() if isinstance(word, Scratch))
        for call in schedule.calls
    ]
    scratch_bytes = max(needs, default=0)

    task_words: list[int] = []
    call_words: list[int] = []
    call_offsets = []
    for share, task in tasks:
        first = calls_at + ARGUMENT_BYTES * len(call_words)
        for call, words in task:
            call_offsets.append((call, calls_at + ARGUMENT_BYTES * len(call_words)))
            call_words += [ARGUMENT_BYTES * (2 + len(words)), kernels[call.launch.kernel]]
            call_words += _resolved(words, offsets, scratch_at + share * scratch_bytes)
        task_words += [
            0,
            _Offset(first),
            _Offset(calls_at + ARGUMENT_BYTES * len(call_words)),
            *[0] * (_LINE_WORDS - 3),
        ]

    ends = np.cumsum([len(stage) for stage in stages]).tolist()
    stage_words = [number for edges in zip([0, *ends], ends) for number in edges]
    fields = {"board": board, "task_count": len(tasks), "threads": threads, "tasks": _Offset(tasks_at)}
    fields |= {
        "stages": _Offset(stages_at),
        "stages_end": _Offset(stages_at + ARGUMENT_BYTES * len(stage_words)),
    }
    table = [fields.get(name, 0) for name in JOB_FIELDS]
    for start, section in ((stages_at, stage_words), (tasks_at, task_words), (calls_at, call_words)):
        table += [0] * (start // ARGUMENT_BYTES - len(table)) + section
    is_offset = np.array([isinstance(word, _Offset) for word in table], np.int64)
    size = scratch_at + threads * scratch_bytes + schedule.overread
    return Job(np.array(table, np.int64), is_offset, size, offsets, arena_bytes, threads, call_offsets)


def _resolved(words: Mapping[str, Word], buffer_offsets: list[int], scratch: int) -> list[int]:
    resolved: list[int] = []
    for word in words.values():
        if isinstance(word, Place):
            resolved.append(_Offset(buffer_offsets[word.buffer] + word.byte_offset))
        elif isinstance(word, InConstant):
            resolved.append(address_of(word.array) + word.byte_offset)
        elif isinstance(word, Scratch):
            resolved.append(_Offset(scratch))
            scratch += round_up(word.size, CACHE_LINE)
        else:
            resolved.append(word)
    return resolved

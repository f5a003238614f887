"""Lays a schedule out in memory: the tables that `kernels.dispatch` walks, then faults, buffers and scratch."""

from collections.abc import Mapping
from itertools import accumulate, pairwise

import numpy as np

from armnn_py.backends.compute.cpu.ir.emitter import ARGUMENT_BYTES
from armnn_py.backends.compute.cpu.kernel import CACHE_LINE, FAULT_WORDS, Fault, Kernel, Scratch, address_of
from armnn_py.backends.compute.cpu.kernels.dispatch import CALL_HEADER_WORDS, JOB_FIELDS, PROGRESS_BYTES
from armnn_py.backends.compute.cpu.linking.schedule import Call, InConstant, Place, Schedule, Word
from armnn_py.backends.compute.memory import plan_offsets, round_up

# A share shorter than this is done before another core has fetched its inputs.
_CYCLES_WORTH_A_THREAD = 700

Task = list[tuple[Call, dict[str, Word]]]
Stage = list[Task]


def _shares(call: Call, threads: int) -> list[dict[str, Word]]:
    launch = call.launch
    wanted = int(min(threads, launch.cycles // _CYCLES_WORTH_A_THREAD))
    if wanted < 2:
        return [call.words]
    split = min(launch.splits, key=lambda split: -(-split.items // wanted) / split.items * split.cost)
    count = min(wanted, split.items)
    edges = [-(-split.items * share // count) for share in range(count + 1)]
    return [call.words | dict(zip(split.range_names, ends)) for ends in pairwise(edges)]


def divide(schedule: Schedule, threads: int) -> list[Stage]:
    """Neighbouring calls that stay on one thread are one task."""
    stages: list[Stage] = []
    for call in schedule.calls:
        shares = _shares(call, threads)
        if len(shares) == 1 and stages and len(stages[-1]) == 1:
            stages[-1][0].append((call, shares[0]))
        else:
            stages.append([[(call, share)] for share in shares])
    return stages


class _Offset(int):
    """An address within the job's own memory."""


def _scratch_bytes(call: Call) -> int:
    return sum(round_up(word.size, CACHE_LINE) for word in call.words.values() if isinstance(word, Scratch))


class Job:
    """`table` goes at the start of `size` zeroed bytes; where `is_offset` is 1, it is relative to that start.

    `kernels` and `board` give addresses. `argument_offsets` has where each call finds its arguments.
    """

    def __init__(
        self, schedule: Schedule, stages: list[Stage], kernels: Mapping[Kernel, int], board: int
    ) -> None:
        self.threads = max(map(len, stages), default=1)
        self.faults = [
            (call, word) for call in schedule.calls for word in call.words.values() if isinstance(word, Fault)
        ]
        self.argument_offsets: list[tuple[Call, int]] = []
        tasks = [task for stage in stages for task in stage]
        call_words = sum(CALL_HEADER_WORDS + len(words) for task in tasks for _, words in task)
        sections = (
            len(JOB_FIELDS),
            2 * len(stages),
            2 * len(tasks),
            call_words,
            FAULT_WORDS * len(self.faults),
        )
        starts = accumulate(round_up(words * ARGUMENT_BYTES, CACHE_LINE) for words in sections)
        stages_at, tasks_at, self._calls_at, self.faults_at, progress_at = starts
        self._arena_at = progress_at + PROGRESS_BYTES * self.threads
        self._buffer_offsets, self.activation_bytes = plan_offsets(schedule.buffers)
        self._scratch_bytes = max(map(_scratch_bytes, schedule.calls), default=0)
        self.size = self._scratch_at(self.threads) + schedule.overread

        self._calls: list[int] = []
        task_words: list[int] = []
        for stage in stages:
            for share, task in enumerate(stage):
                task_words += self._add_task(task, share, kernels)
        firsts = accumulate((2 * ARGUMENT_BYTES * len(stage) for stage in stages), initial=tasks_at)
        stage_words = [word for stage, first in zip(stages, firsts) for word in (len(stage), _Offset(first))]
        fields = {"board": board, "stage_count": len(stages), "threads": self.threads}
        fields |= {"stages": _Offset(stages_at), "progress": _Offset(progress_at)}
        fields |= {"calls": _Offset(self._calls_at), "calls_end": self._next_word()}
        table = [fields.get(name, 0) for name in JOB_FIELDS]
        for start, section in zip(
            (stages_at, tasks_at, self._calls_at), (stage_words, task_words, self._calls)
        ):
            table += [0] * (start // ARGUMENT_BYTES - len(table)) + section
        self.table = np.array(table, np.int64)
        self.is_offset = np.array([isinstance(word, _Offset) for word in table], np.int64)

    def offset_of(self, place: Place) -> int:
        return self._arena_at + self._buffer_offsets[place.buffer] + place.byte_offset

    def _scratch_at(self, share: int) -> int:
        return self._arena_at + self.activation_bytes + share * self._scratch_bytes

    def _next_word(self) -> _Offset:
        return _Offset(self._calls_at + ARGUMENT_BYTES * len(self._calls))

    def _add_task(self, task: Task, share: int, kernels: Mapping[Kernel, int]) -> list[int]:
        """Append its calls, and return its own words."""
        first = self._next_word()
        for call, words in task:
            self._calls += [ARGUMENT_BYTES * (CALL_HEADER_WORDS + len(words)), kernels[call.launch.kernel]]
            self.argument_offsets.append((call, self._next_word()))
            self._add_arguments(call, words, self._scratch_at(share))
        return [first, self._next_word()]

    def _add_arguments(self, call: Call, words: Mapping[str, Word], scratch: int) -> None:
        for word in words.values():
            if isinstance(word, int):
                self._calls.append(word)
            elif isinstance(word, Place):
                self._calls.append(_Offset(self.offset_of(word)))
            elif isinstance(word, InConstant):
                self._calls.append(address_of(word.array) + word.byte_offset)
            elif isinstance(word, Scratch):
                self._calls.append(_Offset(scratch))
                scratch += round_up(word.size, CACHE_LINE)
            else:
                number = next(
                    number
                    for number, known in enumerate(self.faults)
                    if known[0] is call and known[1] is word
                )
                self._calls.append(_Offset(self.faults_at + number * FAULT_WORDS * ARGUMENT_BYTES))

"""Lays a schedule out in a workspace's words, as the job that `dispatch` walks, and so makes it a program."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.compiler import object_files, symbol_of
from armnn_py.backends.compute.cpu.dispatch import JOB_FIELDS, PROGRESS_BYTES, Lead, RunAlone, RunIf, Serve
from armnn_py.backends.compute.cpu.evaluator import Evaluate, Instruction
from armnn_py.backends.compute.cpu.kernel import FAULT_WORDS, Fault, Flag, Kernel, Scratch, Table
from armnn_py.backends.compute.cpu.linking.arena import arena_offsets, largest_of
from armnn_py.backends.compute.cpu.linking.formulas import Formulas, Row, assignment
from armnn_py.backends.compute.cpu.linking.schedule import Call, Edge, InConstant, Place, Schedule
from armnn_py.backends.compute.cpu.linking.shares import Shares, share_out
from armnn_py.backends.compute.cpu.memory import CACHE_LINE, OVERREAD, constant
from armnn_py.backends.compute.cpu.processor import TARGET_FEATURES
from armnn_py.backends.compute.cpu.program import (
    INSTRUCTION,
    WORD_BYTES,
    Code,
    Constant,
    Dispatchers,
    FaultReport,
    Port,
    Program,
    Sections,
    Word,
)
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.memory import round_up
from armnn_py.graph.limits import current_limits
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import current_symbols, is_symbolic, smaller

Translator = Callable[[Sequence[Kernel], Target], list[bytes]]


class _Time(Enum):
    """When a word is written. The last two are at the start and the end of each slice of each call."""

    SETUP = auto()
    MEASURING = auto()
    PLACING = auto()
    OPENING = auto()
    CLOSING = auto()


class _Value(NamedTuple):
    """What the word `base` holds, which is known from `time` on, plus `offset`."""

    base: int
    offset: int = 0
    time: _Time = _Time.SETUP


class _Phase(NamedTuple):
    """Each call range is the word of its first call and the word after its last. Only the first `used` run."""

    used: int
    call_ranges: list[tuple[int, int]]


def _number(size: int) -> _Value:
    return _Value(Word.ZERO, size)


def _address(word: int) -> _Value:
    return _Value(Word.WORKSPACE, word * WORD_BYTES)


def _scratch_bytes(call: Call) -> int:
    return sum(
        round_up(argument.size, CACHE_LINE)
        for argument in call.arguments.values()
        if isinstance(argument, Scratch)
    )


class Job:
    """`program` is the result. `argument_words` has the word at which each call of the schedule has its arguments."""

    def __init__(
        self, schedule: Schedule, target: Target, threads: int, translate: Translator = object_files
    ) -> None:
        symbols = current_symbols()
        self._schedule = schedule
        self._size_count = symbols.free_count if symbols else 0
        self._formulas = formulas = Formulas(self._size_count)
        self._rows: dict[_Time, list[Row]] = {
            _Time.SETUP: formulas.setup,
            _Time.MEASURING: formulas.measuring,
            _Time.PLACING: formulas.placing,
            _Time.OPENING: [],
            _Time.CLOSING: [],
        }
        self._instructions_word = formulas.new_words()
        self._succeeded = formulas.new_words()
        self._kernel_words: dict[Kernel, int] = {}
        self._flag_words: dict[Flag, int] = {}
        self._faults: dict[Fault, FaultReport] = {}
        self._table_offsets: dict[object, int] = {}
        self._table_bytes = 0
        self._section_arguments: dict[_Time, int] = {}
        self.argument_words: list[int] = []

        shares = [share_out(call, threads) for call in schedule.calls]
        self._threads = max((len(each.ranges) for each in shares if each), default=1)
        self._plan_arena()
        ports = [self._ports(edges) for edges in (schedule.inputs, schedule.outputs, schedule.states)]
        self._job = self._lay_out(shares)
        self._settle_status()
        self._measures = self._measure()
        formulas.require(list(symbols.guards.values()) if symbols else ())
        self.program = self._finish(target, translate, *ports)

    def _write(self, word: int, value: _Value) -> None:
        if value.base == Word.ZERO and not is_symbolic(value.offset) and value.offset == 0:
            return
        time = _Time.PLACING if value.time is _Time.SETUP and is_symbolic(value.offset) else value.time
        self._rows[time].append(self._formulas.sum_into(word, value.base, value.offset))

    def _write_all(self, values: Sequence[_Value], first: int | None = None) -> int:
        """Into new words, unless `first` says where. Returns the first."""
        first = self._formulas.new_words(len(values), on_own_line=True) if first is None else first
        for word, value in enumerate(values, first):
            self._write(word, value)
        return first

    def _plan_arena(self) -> None:
        schedule = self._schedule
        external = {edge.place.buffer for edge in schedule.edges if edge.external}
        inside = [number for number in range(len(schedule.buffers)) if number not in external]
        offsets, self.activation_bytes = arena_offsets([schedule.buffers[number] for number in inside])
        self._homes = {number: _Value(Word.ARENA, at, _Time.PLACING) for number, at in zip(inside, offsets)}
        self._scratch_bytes = largest_of([_scratch_bytes(call) for call in schedule.calls])

    def _ports(self, edges: Sequence[Edge]) -> tuple[Port, ...]:
        ports = []
        for edge in edges:
            word = self._formulas.new_words()
            shape = self._schedule.whole_shape(edge)
            if not edge.external:
                self._write(word, self._place(edge.place))
            elif edges is self._schedule.states:
                self._homes[edge.place.buffer] = _Value(word, 0, _Time.PLACING)
            else:
                self._homes[edge.place.buffer] = _Value(self._slice_start(word, edge), 0, _Time.OPENING)
            fixed = tuple(None if is_symbolic(size) else int(size) for size in shape)
            size_words = tuple(map(self._formulas.word, shape))
            ports.append(Port(edge.dtype.name, fixed, size_words, word, edge.external, edge.overread))
        return tuple(ports)

    def _slice_start(self, port_word: int, edge: Edge) -> int:
        """The word with the address of the present slice. The last slice moves back to end at the last sample."""
        if (batch := self._schedule.batch) is None:
            return port_word
        formulas = self._formulas
        samples = edge.shape[0]
        start = formulas.new_words()
        sample_bytes = self._schedule.buffers[edge.place.buffer].size // samples
        self._rows[_Time.OPENING] += [
            (Instruction.MULTIPLY, start, Word.SLICE, formulas.word(samples), 0),
            (Instruction.MINIMUM, start, start, formulas.word(batch - samples), 0),
            (Instruction.MULTIPLY, start, start, formulas.word(sample_bytes), 0),
            (Instruction.ADD_MULTIPLE, start, port_word, start, 1),
        ]
        return start

    def _place(self, place: Place) -> _Value:
        home = self._homes[place.buffer]
        return _Value(home.base, home.offset + place.byte_offset, home.time)

    def _kernel(self, kernel: Kernel) -> _Value:
        if kernel not in self._kernel_words:
            self._kernel_words[kernel] = self._formulas.new_words()
        return _Value(self._kernel_words[kernel])

    def _flag(self, flag: Flag) -> int:
        if flag not in self._flag_words:
            self._flag_words[flag] = self._formulas.new_words()
            self._rows[_Time.OPENING].append(assignment(self._flag_words[flag]))
        return self._flag_words[flag]

    def _fault(self, fault: Fault, call: Call) -> int:
        if fault not in self._faults:
            words = (self._formulas.new_words(FAULT_WORDS) + 1, *map(self._formulas.word, fault.sizes))
            self._faults[fault] = FaultReport(call.layers[0], fault.message, words)
        return self._faults[fault].words[0] - 1

    def _table(self, table: Table) -> _Value:
        if table.identity not in self._table_offsets:
            self._table_offsets[table.identity] = self._table_bytes
            self._formulas.fill(table, self._table_bytes)
            self._table_bytes += round_up(table.nbytes, CACHE_LINE)
        return _Value(Word.TABLES, self._table_offsets[table.identity], _Time.PLACING)

    def _arguments(self, call: Call, share: int, bounds: dict[str, int]) -> Iterable[_Value]:
        scratch = self.activation_bytes + share * self._scratch_bytes
        for argument in (call.arguments | bounds).values():
            match argument:
                case Place():
                    yield self._place(argument)
                case InConstant():
                    base, offset = self._formulas.locate(argument.array)
                    yield _Value(base, offset + argument.byte_offset)
                case Table():
                    yield self._table(argument)
                case Scratch():
                    yield _Value(Word.ARENA, scratch, _Time.PLACING)
                    scratch += round_up(argument.size, CACHE_LINE)
                case Fault():
                    yield _address(self._fault(argument, call))
                case Flag():
                    yield _address(self._flag(argument))
                case _:
                    yield _number(argument)

    def _call(
        self, kernel: Kernel, arguments: Iterable[_Value], condition: int | None = None
    ) -> list[_Value]:
        values = [self._kernel(kernel), *arguments]
        if condition is not None:
            values = [self._kernel(RunIf()), _address(condition), *values]
        return [_number((len(values) + 1) * WORD_BYTES), *values]

    def _share(self, call: Call, share: int = 0, bounds: dict[str, int] | None = None) -> list[_Value]:
        flag = call.launch.only_if
        arguments = self._arguments(call, share, bounds or {})
        return self._call(call.launch.kernel, arguments, self._flag(flag) if flag else None)

    def _evaluation(self) -> list[_Value]:
        """A call of the evaluator. `_finish` adds where its instructions lie."""
        return self._call(Evaluate(), [_number(0), _number(0), _address(0), _number(0), _number(0)])

    def _lay_out(self, shares: Sequence[Shares | None]) -> int:
        """All calls whole and in order, for one thread; then the phases, for several. Returns the job's word."""
        schedule = self._schedule
        calls = [self._share(call) for call in schedule.calls]
        guard = self._succeeded if self._faults else None
        updates = [
            self._call(each.launch.kernel, self._arguments(each, 0, {}), guard) for each in schedule.updates
        ]
        closing = [self._evaluation()] if self._faults else []
        everything = [self._evaluation(), *calls, *closing, *updates]
        first = self._write_all([value for call in everything for value in call])
        starts = [first, *(first + np.cumsum([len(call) for call in everything])).tolist()]
        self._section_arguments[_Time.OPENING] = starts[1] - 2
        if closing:
            self._section_arguments[_Time.CLOSING] = starts[len(calls) + 2] - 2
        self.argument_words = [end - len(call.arguments) for call, end in zip(schedule.calls, starts[2:])]
        phases = self._phases(shares, starts) if self._threads > 1 else []
        phase_values = []
        for used, call_ranges in phases:
            range_words = self._write_all(
                [_address(word) for call_range in call_ranges for word in call_range]
            )
            phase_values += [_number(used), _address(range_words)]
        progress = self._formulas.new_words(self._threads * PROGRESS_BYTES // WORD_BYTES, on_own_line=True)
        samples = schedule.inputs[0].shape[0] if schedule.batch is not None else 1
        fields = {
            "board": _Value(Word.BOARD),
            "phases": _address(self._write_all(phase_values)),
            "phase_count": _number(len(phases)),
            "progress": _address(progress),
            "threads": _number(self._threads),
            "calls": _address(starts[0]),
            "calls_end": _address(starts[-1]),
            "slice": _address(Word.SLICE),
            "slice_count": _number(1 if schedule.batch is None else ceil_div(schedule.batch, samples)),
        }
        return self._write_all([fields.get(name, _number(0)) for name in JOB_FIELDS])

    def _phases(self, shares: Sequence[Shares | None], starts: Sequence[int]) -> list[_Phase]:
        """Neighbouring calls that stay on one thread are one call range, which lies among the whole calls."""
        phases = []
        alone_from = starts[0]
        for call, divided, start, end in zip(self._schedule.calls, shares, starts[1:], starts[2:]):
            if divided is None:
                continue
            if alone_from < start:
                phases.append(_Phase(1, [(alone_from, start)]))
            call_ranges = []
            for share, bounds in enumerate(divided.ranges):
                values = self._share(call, share, bounds)
                first = self._write_all(values)
                call_ranges.append((first, first + len(values)))
            phases.append(_Phase(divided.used, call_ranges))
            alone_from = end
        return [*phases, _Phase(1, [(alone_from, starts[-1])])] if alone_from < starts[-1] else phases

    def _settle_status(self) -> None:
        """The status is the number of the first fault that was reported, in any slice. Faults are then cleared."""
        if not self._faults:
            return
        spare = self._formulas.new_words()
        status = Word.STATUS
        self._rows[_Time.OPENING] += [
            (Instruction.MINIMUM, spare, Word.SLICE, Word.ONE, 0),
            (Instruction.MULTIPLY, status, status, spare, 0),
        ]
        closing = self._rows[_Time.CLOSING]
        succeeded = [
            (Instruction.MINIMUM, spare, status, Word.ONE, 0),
            (Instruction.ADD_MULTIPLE, self._succeeded, Word.ONE, spare, -1),
        ]
        for number, report in enumerate(self._faults.values(), 1):
            reported = report.words[0] - 1
            closing += [
                *succeeded,
                (Instruction.MULTIPLY, spare, self._succeeded, reported, 0),
                (Instruction.ADD_MULTIPLE, status, status, spare, number),
                assignment(reported),
            ]
        closing += succeeded

    def _measure(self) -> dict[Word, int]:
        schedule = self._schedule
        arena_bytes = self.activation_bytes + self._threads * self._scratch_bytes + schedule.overread
        constant_bytes = sum(each.content.nbytes for each in self._formulas.constants)
        current_limits().check("total_bytes", arena_bytes + self._table_bytes + constant_bytes)
        cycles = sum(call.cycles for call in schedule.calls if not call.launch.only_if)
        if schedule.batch is not None:
            cycles *= smaller(schedule.batch, 2)
        measures = {
            Word.ARENA_BYTES: arena_bytes,
            Word.TABLE_BYTES: self._table_bytes + OVERREAD,
            Word.CYCLES: cycles,
        }
        for word, size in measures.items():
            self._write(word, _Value(Word.ZERO, size, _Time.MEASURING))
        return measures

    def _instructions(self) -> tuple[Constant, Sections]:
        rows: list[Row] = []
        spans: dict[_Time, tuple[int, int]] = {}
        # The setup comes last, as it has to say where the others lie.
        for time in reversed(_Time):
            start = len(rows) * INSTRUCTION.itemsize
            rows += self._rows[time] or [assignment(Word.ZERO)]
            spans[time] = (start, len(rows) * INSTRUCTION.itemsize)
            if time in self._section_arguments:
                bounds = [_Value(self._instructions_word, edge) for edge in spans[time]]
                self._write_all(bounds, self._section_arguments[time])
        content = constant(np.array(rows, INSTRUCTION).view(np.uint8))
        sections = Sections(spans[_Time.SETUP], spans[_Time.MEASURING], spans[_Time.PLACING])
        return Constant(content, self._instructions_word), sections

    def _finish(self, target: Target, translate: Translator, *ports: tuple[Port, ...]) -> Program:
        dispatchers = [Evaluate(), RunAlone(), *([Lead(), Serve()] if self._threads > 1 else [])]
        for kernel in dispatchers:
            self._kernel(kernel)
        code = (
            Code(symbol_of(kernel, target), np.frombuffer(content, np.uint8), word)
            for (kernel, word), content in zip(
                self._kernel_words.items(), translate(list(self._kernel_words), target)
            )
        )
        instructions, sections = self._instructions()
        inputs, outputs, states = ports
        fixed = {word: int(size) for word, size in self._measures.items() if not is_symbolic(size)}
        return Program(
            triple=target.triple,
            features=TARGET_FEATURES[target.name],
            code=tuple(code),
            constants=(instructions, *self._formulas.constants),
            sections=sections,
            dispatchers=Dispatchers(*(symbol_of(kernel, target) for kernel in dispatchers)),
            word_count=self._formulas.word_count,
            size_count=self._size_count,
            arena_bytes=fixed.get(Word.ARENA_BYTES),
            table_bytes=fixed.get(Word.TABLE_BYTES),
            job=self._job,
            threads=self._threads,
            inputs=inputs,
            outputs=outputs,
            states=states,
            faults=tuple(self._faults.values()),
        )

"""The kernels that call the others, on one thread or several.

A job is a row of `JOB_FIELDS`. It runs `slice_count` times, with the count so far at the address `slice`. One
thread runs the calls from `calls` to `calls_end`. Several run its phases in order, each cut into shares.

- A phase is two words: how many shares it has, and the address of their call ranges.
- A call range is two words: the address of its first call, and the address after its last.
- A call is its own size in bytes, its kernel's address, and the kernel's arguments.
- `progress` has two cache lines for each share: the last phase claimed, and the last finished. Phases are numbered
  on from one call to the next, so nothing needs clearing.

Thread n takes share n of each phase. The leader also takes any share that nobody claims, so a worker that is late
or has lost its core delays nobody.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from armnn_py.backends.compute.cpu.execution.workers import BOARD_FIELDS
from armnn_py.backends.compute.cpu.ir.emitter import ARGUMENT_BYTES, Emitter
from armnn_py.backends.compute.cpu.ir.values import I64, POINTER, Value
from armnn_py.backends.compute.cpu.kernel import Kernel
from armnn_py.backends.compute.cpu.memory import CACHE_LINE

JOB_FIELDS = (
    *("board", "phases", "phase_count", "progress", "threads", "phases_before"),
    *("calls", "calls_end", "slice", "slice_count"),
)
CALL_HEADER_WORDS = 2
# Processors fetch lines in pairs.
_COUNTER_BYTES = 2 * CACHE_LINE
PROGRESS_BYTES = 2 * _COUNTER_BYTES

_PAIR_BYTES = 2 * ARGUMENT_BYTES
_SPINS_BEFORE_TAKING_OVER = 100
_SPINS_BETWEEN_YIELDS = 512
_SPINS_BEFORE_SLEEPING = 50_000


def _board_field(board: Value, name: str) -> Value:
    return board + ARGUMENT_BYTES * BOARD_FIELDS.index(name)


def _read(address: Value) -> Value:
    return Value(address.code, address.code.builder.load_atomic(address.raw, "seq_cst", 8, typ=I64))


def _update(address: Value, operation: str, operand: Value | int, ordering: str = "seq_cst") -> Value:
    """Returns the value before."""
    code = address.code
    return Value(code, code.builder.atomic_rmw(operation, address.raw, code.index(operand).raw, ordering))


def _pause(spins: Value, board: Value) -> None:
    spins.code.target.relax(board)
    # The thread that we wait for may need this very core.
    with spins.code.when((spins & _SPINS_BETWEEN_YIELDS - 1).compare("==", _SPINS_BETWEEN_YIELDS - 1)):
        spins.code.call_address(_board_field(board, "yield").load(I64))


def _wait_while(
    address: Value, relation: str, bound: Value | int, board: Value, spins: Value | int = 2**62
) -> None:
    code = address.code
    with code.when(_read(address).compare(relation, bound)), code.repeat([code.index(0)]) as spin:
        _pause(spin.values[0], board)
        spin.values = [spin.values[0] + 1]
        spin.again = _read(address).compare(relation, bound) & (spin.values[0] < spins)


def _run_calls(call_range: Value) -> None:
    code = call_range.code
    end = (call_range + ARGUMENT_BYTES).load(POINTER)
    with code.repeat([call_range.load(POINTER)]) as calls:
        (call,) = calls.values
        code.call_address((call + ARGUMENT_BYTES).load(I64), call + CALL_HEADER_WORDS * ARGUMENT_BYTES)
        calls.values = [call + call.load(I64)]
        calls.again = calls.values[0].compare("!=", end)


class _Job:
    def __init__(self, address: Value) -> None:
        self.code = address.code
        board, phases, self.phase_count, progress, self.threads, self._phases_before = (
            address + ARGUMENT_BYTES * index for index in range(JOB_FIELDS.index("calls"))
        )
        self.board, self._phases, self._progress = (
            field.load(POINTER) for field in (board, phases, progress)
        )

    def number(self, phase: Value) -> Value:
        return self._phases_before.load(I64) + phase + 1

    def shares(self, phase: Value) -> Value:
        return (self._phases + phase * _PAIR_BYTES).load(I64)

    def claimed(self, share: Value) -> Value:
        return self._progress + share * PROGRESS_BYTES

    def finished(self, share: Value) -> Value:
        return self.claimed(share) + _COUNTER_BYTES

    def try_share(self, phase: Value, share: Value) -> Value:
        """Run it unless it is already claimed, and return whether it ran. The phase before must be finished."""
        number = self.number(phase)
        with self.code.when(won := _update(self.claimed(share), "max", number) < number):
            _run_calls(
                (self._phases + phase * _PAIR_BYTES + ARGUMENT_BYTES).load(POINTER) + share * _PAIR_BYTES
            )
            _update(self.finished(share), "xchg", number, "release")
        return won

    def lead(self) -> None:
        code = self.code
        patient = self.code.index(_SPINS_BEFORE_TAKING_OVER)
        with code.loop_if_any(0, self.phase_count.load(I64), carried=[patient]) as phase:
            self.try_share(phase.index, code.index(0))
            with code.loop_if_any(1, self.shares(phase.index), carried=phase.values) as share:
                finished = self.finished(share.index)
                number = self.number(phase.index)
                _wait_while(finished, "<", number, self.board, spins=share.values[0])
                with code.when(_read(finished) < number, [patient]) as overdue:
                    # A worker that missed this phase will probably miss the next.
                    overdue.values = [code.index(0).where(self.try_share(phase.index, share.index), patient)]
                    _wait_while(finished, "<", number, self.board)
                share.values = overdue.values
            phase.values = share.values

    def follow(self, thread: Value) -> None:
        code = self.code
        with code.loop(0, self.phase_count.load(I64)) as phase:
            is_open = (thread < self.shares(phase.index)) & (
                _read(self.claimed(thread)) < self.number(phase.index)
            )
            with code.when(is_open):
                before = (phase.index - 1).at_least(0)
                with code.loop_if_any(0, self.shares(before).where(phase.index > 0, 0)) as share:
                    _wait_while(self.finished(share.index), "<", self.number(before), self.board)
                self.try_share(phase.index, thread)


@contextmanager
def _each_slice(code: Emitter) -> Iterator[None]:
    with code.loop(0, code.integer("slice_count")) as number:
        code.pointer("slice").store(number.index)
        yield


@dataclass(frozen=True)
class RunIf(Kernel):
    """Calls `kernel` on the words that follow, unless the word at `condition` is 0."""

    arguments = ("condition", "kernel", "arguments")

    def emit(self, code: Emitter) -> None:
        with code.when(code.pointer("condition").load(I64).compare("!=", 0)):
            code.call_address(code.integer("kernel"), code.slot("arguments"))


@dataclass(frozen=True)
class RunAlone(Kernel):
    arguments = JOB_FIELDS

    def emit(self, code: Emitter) -> None:
        with _each_slice(code):
            _run_calls(code.slot("calls"))


@dataclass(frozen=True)
class Lead(Kernel):
    """Posts a job, unless another is posted, and sees it to its end."""

    arguments = JOB_FIELDS

    def emit(self, code: Emitter) -> None:
        with _each_slice(code):
            self._lead_slice(code)

    def _lead_slice(self, code: Emitter) -> None:
        job = _Job(code.arguments)
        active, posted, postings, taken = (
            _board_field(job.board, name) for name in ("active", "job", "postings", "taken")
        )
        code.slot("phases_before").store(code.integer("phases_before") + code.integer("phase_count"))
        posts = _update(taken, "xchg", 1).compare("==", 0)
        with code.when(posts):
            _update(posted, "xchg", Value(code, code.builder.ptrtoint(code.arguments.raw, I64)))
            _update(postings, "add", 1)
        job.lead()
        with code.when(posts):
            # No worker may still be reading the job once its owner is free to change it.
            _update(posted, "xchg", 0)
            _wait_while(active, "!=", 0, job.board)
            _update(taken, "xchg", 0)


@dataclass(frozen=True)
class Serve(Kernel):
    """A worker: joins each job that is posted, and returns when none has needed it for a while."""

    arguments = ("board", "thread")

    def emit(self, code: Emitter) -> None:
        board = code.pointer("board")
        thread = code.integer("thread")
        active, posted, postings = (_board_field(board, name) for name in ("active", "job", "postings"))
        with code.repeat([code.index(-1), code.index(0)]) as spin:
            (seen, idle) = spin.values
            latest = _read(postings)
            with code.when(latest.compare("!=", seen), [idle + 1]) as news:
                _update(active, "add", 1)
                address = _read(posted)
                with code.when(address.compare("!=", 0), [idle]) as exists:
                    job = _Job(Value(code, code.builder.inttoptr(address.raw, POINTER)))
                    with code.when(wanted := thread < job.threads.load(I64)):
                        job.follow(thread)
                    exists.values = [code.index(0).where(wanted, idle)]
                _update(active, "sub", 1)
                news.values = exists.values
            _pause(idle, board)
            spin.values = [latest, news.values[0]]
            spin.again = news.values[0] < _SPINS_BEFORE_SLEEPING

"""The kernels that call the others, on one thread or several.

A job is a row of `JOB_FIELDS`. Its stages run in order; the tasks of a stage may run at once.

- A stage is two words: the numbers of its first task and of the one after its last.
- A task is a cache line: the last run in which it was claimed, and the addresses of its first call and of the end.
- A call is its own size in bytes, its kernel's address, and the kernel's arguments.

Each thread claims its own task of a stage and then any that are left, so a late worker delays nobody.
"""

from dataclasses import dataclass

from armnn_py.backends.compute.cpu.ir.emitter import ARGUMENT_BYTES, Emitter
from armnn_py.backends.compute.cpu.ir.values import I64, POINTER, Value
from armnn_py.backends.compute.cpu.kernel import CACHE_LINE, Kernel

_GAP = tuple(f"unused{index}" for index in range(7))
# `done` changes all the time, so it has a cache line to itself.
JOB_FIELDS = ("done", *_GAP, "board", "stages", "stages_end", "tasks", "task_count", "threads", "run")
# The board is where a job is posted for the workers.
BOARD_FIELDS = ("active", *_GAP, "job", "postings", "taken", "yield")

CALL_HEADER_WORDS = 2

_SPINS_BEFORE_YIELDING = 2000
_SPINS_BEFORE_SLEEPING = 50_000


def _field(row: Value, fields: tuple[str, ...], name: str) -> Value:
    return row + ARGUMENT_BYTES * fields.index(name)


def _read(address: Value) -> Value:
    return Value(address.code, address.code.builder.load_atomic(address.raw, "seq_cst", 8, typ=I64))


def _update(address: Value, operation: str, operand: Value | int) -> Value:
    """Returns the value before."""
    code = address.code
    return Value(code, code.builder.atomic_rmw(operation, address.raw, code.index(operand).raw, "seq_cst"))


def _wait_while(address: Value, relation: str, bound: Value | int, board: Value) -> None:
    code = address.code
    with code.when(_read(address).compare(relation, bound)), code.repeat([code.index(0)]) as spin:
        code.target.relax(address)
        # The thread that we wait for may need this very core.
        with code.when(spin.values[0] > _SPINS_BEFORE_YIELDING):
            code.call_address(_field(board, BOARD_FIELDS, "yield").load(I64))
        spin.values, spin.again = [spin.values[0] + 1], _read(address).compare(relation, bound)


def _run_task(task: Value) -> None:
    code, end = task.code, (task + 16).load(POINTER)
    with code.repeat([(task + 8).load(POINTER)]) as calls:
        (call,) = calls.values
        code.call_address((call + 8).load(I64), call + CALL_HEADER_WORDS * ARGUMENT_BYTES)
        calls.values = [call + call.load(I64)]
        calls.again = calls.values[0].compare("!=", end)


def _try_task(task: Value, run: Value, done: Value) -> None:
    # Reading first spares the owner's cache line when the task is already taken.
    with (
        task.code.when(_read(task).compare("!=", run)),
        task.code.when(_update(task, "xchg", run).compare("!=", run)),
    ):
        _run_task(task)
        _update(done, "add", 1)


def _work(job: Value, thread: Value, board: Value) -> None:
    code = job.code
    done, run, tasks = (
        _field(job, JOB_FIELDS, "done"),
        *(_field(job, JOB_FIELDS, name) for name in ("run", "tasks")),
    )
    stages, stages_end = (_field(job, JOB_FIELDS, name) for name in ("stages", "stages_end"))
    with code.loop(0, stages_end.load(I64) - stages.load(I64), 16) as stage:
        first, end = ((stages.load(POINTER) + stage.index + offset).load(I64) for offset in (0, 8))
        count = end - first
        with code.when((thread < count) & (_read(done) < end)):
            _wait_while(done, "<", first, board)
            with code.loop(thread, thread + count) as turn:
                task = (
                    tasks.load(POINTER)
                    + (first + turn.index.where(turn.index < count, turn.index - count)) * CACHE_LINE
                )
                _try_task(task, run.load(I64), done)


@dataclass(frozen=True)
class RunAlone(Kernel):
    """Runs a job that has one task."""

    arguments = JOB_FIELDS

    def emit(self, code: Emitter) -> None:
        _run_task(code.pointer("tasks"))


@dataclass(frozen=True)
class Lead(Kernel):
    """Posts a job, unless another is posted, and works on it until it is done."""

    arguments = JOB_FIELDS

    def emit(self, code: Emitter) -> None:
        board, job = code.pointer("board"), code.arguments
        active, posted, postings, taken = (
            _field(board, BOARD_FIELDS, name) for name in ("active", "job", "postings", "taken")
        )
        code.slot("run").store(code.integer("run") + 1)
        code.slot("done").store(code.index(0))
        posts = _update(taken, "xchg", 1).compare("==", 0)
        with code.when(posts):
            _update(posted, "xchg", Value(code, code.builder.ptrtoint(job.raw, I64)))
            _update(postings, "add", 1)
        _work(job, code.index(0), board)
        _wait_while(code.slot("done"), "<", code.integer("task_count"), board)
        with code.when(posts):
            # No worker may still be reading the job once its owner is free to change it.
            _update(posted, "xchg", 0)
            _wait_while(active, "!=", 0, board)
            _update(taken, "xchg", 0)


@dataclass(frozen=True)
class Serve(Kernel):
    """A worker: joins each job that is posted, and returns when none has come for a while."""

    arguments = ("board", "thread")

    def emit(self, code: Emitter) -> None:
        board, thread = code.pointer("board"), code.integer("thread")
        active, posted, postings = (
            _field(board, BOARD_FIELDS, name) for name in ("active", "job", "postings")
        )
        with code.repeat([code.index(-1), code.index(0)]) as spin:
            (seen, idle), latest = spin.values, _read(postings)
            with code.when(latest.compare("!=", seen), [idle + 1]) as news:
                _update(active, "add", 1)
                address = _read(posted)
                job = Value(code, code.builder.inttoptr(address.raw, POINTER))
                with code.when(address.compare("!=", 0), [idle]) as exists:
                    wanted = thread < _field(job, JOB_FIELDS, "threads").load(I64)
                    with code.when(wanted):
                        _work(job, thread, board)
                    exists.values = [code.index(0).where(wanted, idle)]
                _update(active, "sub", 1)
                news.values = exists.values
            code.target.relax(board)
            spin.values, spin.again = [latest, news.values[0]], news.values[0] < _SPINS_BEFORE_SLEEPING

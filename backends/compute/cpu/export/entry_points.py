"""The functions that the header declares. They take the steps that `program.py` gives."""

from collections.abc import Sequence
from enum import IntEnum

from llvmlite import ir

from armnn_py.backends.compute.cpu.execution.workers import BOARD_FIELDS
from armnn_py.backends.compute.cpu.export.function import Function
from armnn_py.backends.compute.cpu.export.layout import Layout, port_bytes
from armnn_py.backends.compute.cpu.export.platforms import System, platform_of
from armnn_py.backends.compute.cpu.export.processor_check import has_features, helper_modules
from armnn_py.backends.compute.cpu.ir.values import I32, I64, POINTER, Type, Value
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.program import WORD_BYTES, Port, Program, Word
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.numerics.encoding import Array

# No C name has a dot, so this cannot be a public one.
_CALL = "entry.call"


class Status(IntEnum):
    """A status above 0 is the number of one of the program's faults."""

    OK = 0
    BAD_ARGUMENT = -1
    UNSUPPORTED_PROCESSOR = -2
    NOT_INITIALIZED = -3


def _constant_symbol(word: int) -> str:
    return f"constant.{word}"


def _word(code: Function, word: int) -> Value:
    return code.arguments + WORD_BYTES * word


def _buffers(array: Value, ports: Sequence[Port]) -> list[tuple[Port, Value]]:
    """Each port that has any bytes, with the caller's buffer for it."""
    return [
        (port, (array + WORD_BYTES * position).load(POINTER))
        for position, port in enumerate(ports)
        if port_bytes(port)
    ]


class EntryPoints:
    """`modules` define the `public` functions and their helpers. They refer to the kernels and to `constants`.

    The public functions run on any processor of the architecture, so that they can report one that will not do.
    """

    def __init__(self, program: Program, initial_state: Sequence[Array], prefix: str, target: Target) -> None:
        self._program, self._prefix, self._target = program, prefix, target
        self._layout, self._platform = Layout(program), platform_of(target.triple)
        self.constants = {_constant_symbol(word): content.data for content, word in program.constants}
        for port, initial in zip(program.states, initial_state, strict=True):
            if (content := initial.tobytes()).strip(b"\0"):
                self.constants[_constant_symbol(port.word)] = memoryview(content)
        self.public: list[str] = []
        functions = [self._init(), self._reset(), self._run(), self._help(), self._call()]
        self.modules = [code.finish() for code in functions]
        self.modules += [self._workspace_bytes(), *helper_modules(self._platform)]

    def _publish(self, name: str) -> str:
        self.public.append(f"{self._prefix}_{name}")
        return self.public[-1]

    def _workspace_bytes(self) -> str:
        function = ir.Function(ir.Module(), ir.FunctionType(I64, []), self._publish("workspace_bytes"))
        function.attributes.add("nounwind")
        ir.IRBuilder(function.append_basic_block()).ret(I64(self._layout.total_bytes))
        return str(function.module)

    def _on_workspace(self, name: str, *other_parameters: Type) -> Function:
        code = Function(self._publish(name), [POINTER, *other_parameters], Target(self._target.triple))
        is_misaligned = (code.as_integer(code.arguments) & CACHE_LINE - 1).compare("!=", 0)
        code.return_if(code.is_null(code.arguments) | is_misaligned, Status.BAD_ARGUMENT)
        return code

    def _on_ready_workspace(self, name: str, *other_parameters: Type) -> Function:
        """Only this model's `init` leaves these two addresses, and a copy of the workspace has the wrong first."""
        code, instructions = self._on_workspace(name, *other_parameters), self._program.constants[0].word
        marks = {
            Word.WORKSPACE: code.arguments,
            instructions: code.address_of(_constant_symbol(instructions)),
        }
        for word, address in marks.items():
            code.return_if(_word(code, word).load(POINTER).compare("!=", address), Status.NOT_INITIALIZED)
        return code

    def _init(self) -> Function:
        code, program, offsets = self._on_workspace("init"), self._program, self._layout.offsets
        code.fill(code.arguments, offsets[Word.TABLES])
        code.return_if(~has_features(code, program.features, self._platform), Status.UNSUPPORTED_PROCESSOR)
        _word(code, Word.ONE).store(code.index(1))
        for word, offset in offsets.items():
            _word(code, word).store(code.arguments + offset)
        for symbol, _, word in program.code:
            _word(code, word).store(code.address_of(symbol))
        for _, word in program.constants:
            _word(code, word).store(code.address_of(_constant_symbol(word)))
        if program.threads > 1:
            give_way = "SwitchToThread" if self._platform.system is System.WINDOWS else "sched_yield"
            field = code.arguments + (offsets[Word.BOARD] + WORD_BYTES * BOARD_FIELDS.index("yield"))
            field.store(code.address_of(give_way))
        instructions = code.address_of(_constant_symbol(program.constants[0].word))
        for start, end in program.sections:
            _word(code, Word.FIRST_INSTRUCTION).store(instructions + start)
            _word(code, Word.END_INSTRUCTION).store(instructions + end)
            code.call_kernel(program.dispatchers.evaluate, code.arguments)
        code.call(f"{self._prefix}_reset", I32, code.arguments)
        return code

    def _reset(self) -> Function:
        code = self._on_ready_workspace("reset")
        for port in self._program.states:
            symbol = _constant_symbol(port.word)
            initial = code.address_of(symbol) if symbol in self.constants else None
            code.fill(_word(code, port.word).load(POINTER), port_bytes(port), initial)
        return code

    def _run(self) -> Function:
        code = self._on_ready_workspace("run", POINTER, POINTER)
        for array, ports in zip(code.parameters[1:], (self._program.inputs, self._program.outputs)):
            if ports:
                code.return_if(code.is_null(array), Status.BAD_ARGUMENT)
            for _, buffer in _buffers(array, ports):
                code.return_if(code.is_null(buffer), Status.BAD_ARGUMENT)
        status = code.call(_CALL, I32, *code.parameters)
        code.return_if(status.compare("!=", 0), status)
        return code

    def _call(self) -> Function:
        """The rest of `run`, which may use the target's widest registers to copy."""
        code, program = Function(_CALL, [POINTER] * 3, self._target), self._program
        _, inputs, outputs = code.parameters
        for port, buffer in _buffers(inputs, program.inputs):
            code.fill(_word(code, port.word).load(POINTER), port_bytes(port), buffer)
        code.call_kernel(program.dispatchers.lead or program.dispatchers.run_alone, _word(code, program.job))
        status = _word(code, Word.STATUS).load(I64).to(I32)
        code.return_if(status.compare("!=", 0), status)
        for port, buffer in _buffers(outputs, program.outputs):
            code.fill(buffer, port_bytes(port), _word(code, port.word).load(POINTER))
        return code

    def _help(self) -> Function:
        code, program = self._on_ready_workspace("help", I32), self._program
        thread = code.parameters[1].to(I64)
        code.return_if((thread < 1) | (thread >= program.threads), Status.BAD_ARGUMENT)
        if program.threads > 1:
            arguments = code.stack(2 * WORD_BYTES)
            arguments.store(_word(code, Word.BOARD).load(POINTER))
            (arguments + WORD_BYTES).store(thread)
            code.call_kernel(program.dispatchers.serve, arguments)
        return code

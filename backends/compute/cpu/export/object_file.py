"""Linking a program's kernels, constants and entry points into one module, and compiling that."""

from collections.abc import Iterator, Sequence

from llvmlite import binding as llvm

from armnn_py.backends.compute.cpu.compiler import machine_for
from armnn_py.backends.compute.cpu.export.entry_points import EntryPoints
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.program import Program
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.errors import UnsupportedError
from armnn_py.numerics.encoding import Array

# Code reaches its constants by signed 32-bit offsets, and the rest of the caller's program needs room too.
_MOST_CONSTANT_BYTES = 2_000_000_000


def _constant_module(symbol: str, content: memoryview) -> str:
    # llvmlite's own constants escape their bytes one at a time, in Python.
    escaped = content.hex("\\")
    return f'@{symbol} = constant [{content.nbytes} x i8] c"\\{escaped}", align {CACHE_LINE}'


def _modules(program: Program, entry_points: EntryPoints) -> Iterator[str]:
    yield from (code.object_file.tobytes().decode() for code in program.code)
    yield from (_constant_module(symbol, content) for symbol, content in entry_points.constants.items())
    yield from entry_points.modules


def object_file(program: Program, initial_state: Sequence[Array], prefix: str, target: Target) -> bytes:
    """The program must have been linked for export, with fixed sizes. Only its entry points are public."""
    entry_points, machine = EntryPoints(program, initial_state, prefix, target), machine_for(target)
    if (size := sum(content.nbytes for content in entry_points.constants.values())) > _MOST_CONSTANT_BYTES:
        raise UnsupportedError(
            f"the packed weights take {size:,} bytes, and an object file can hold {_MOST_CONSTANT_BYTES:,}"
        )
    # LLVM frees constants only with their context.
    with llvm.create_context() as context, llvm.parse_assembly("", context) as whole:
        whole.name, whole.triple, whole.data_layout = prefix, target.triple, str(machine.target_data)
        for text in _modules(program, entry_points):
            part = llvm.parse_assembly(text, context)
            part.triple, part.data_layout = whole.triple, whole.data_layout
            whole.link_in(part)
        for value in (*whole.functions, *whole.global_variables):
            if not value.is_declaration and value.name not in entry_points.public:
                value.linkage = "internal"
        whole.verify()
        return machine.emit_object(whole)

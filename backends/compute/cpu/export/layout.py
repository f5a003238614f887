"""Where everything lies in an exported program's workspace. The program's words come first."""

import math
from typing import cast

from armnn_py.backends.compute.cpu.execution.workers import BOARD_FIELDS
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.program import WORD_BYTES, Port, Program, Word
from armnn_py.backends.compute.memory import round_up
from armnn_py.numerics.encoding import Shape, dtype_named


def port_bytes(port: Port) -> int:
    return math.prod(cast(Shape, port.shape)) * dtype_named(port.dtype).itemsize


class Layout:
    """`offsets` has the start of each region, by the word that takes its address.

    Kernels read past the ends of tensors, which the caller's buffers do not allow. So each external port has a
    region, and its content is copied.
    """

    def __init__(self, program: Program) -> None:
        assert program.arena_bytes is not None and program.table_bytes is not None, "the sizes must be fixed"
        ports = [*program.states, *program.inputs, *program.outputs]
        sizes: dict[int, int] = {
            Word.WORKSPACE: program.word_count * WORD_BYTES,
            Word.BOARD: len(BOARD_FIELDS) * WORD_BYTES,
            Word.TABLES: program.table_bytes,
            **{port.word: port_bytes(port) + port.overread for port in ports if port.external},
            Word.ARENA: program.arena_bytes,
        }
        self.offsets: dict[int, int] = {}
        self.total_bytes = 0
        for word, size in sizes.items():
            self.offsets[word] = self.total_bytes
            self.total_bytes += round_up(int(size), CACHE_LINE)

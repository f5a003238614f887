"""The code of a chain. It depends only on the kinds of its members, whose arguments come in records."""

from collections.abc import Sequence

import numpy as np

from armnn_py.backends.compute.gpu.device import DeviceInfo
from armnn_py.backends.compute.gpu.launch import (
    Argument,
    ByValue,
    Defines,
    Launch,
    c_type,
    define_lines,
    read_kernel,
)
from armnn_py.backends.compute.gpu.scopes import scoped
from armnn_py.backends.compute.memory import round_up
from armnn_py.numerics.encoding import Array

CACHE_LINE = 128
# A field of a record may be a 64-bit integer.
_FIELD_ALIGNMENT = 8
# A pointer's field has the number of a buffer and an offset in it.
_POINTER_BYTES = 8
_RUN_PARAMETERS = (
    "local const uint *record, local const Buffer *buffers, uint place, local void *scratch, Awaited awaited"
)


def by_value(argument: Argument) -> ByValue | None:
    """None for a pointer."""
    if isinstance(argument, np.generic):
        return ByValue(c_type(argument.dtype), argument.tobytes())
    return argument if isinstance(argument, ByValue) else None


def _fields(launch: Launch) -> list[int]:
    """The word of the record at which each argument starts, and then the record's length."""
    sizes = [
        len(value.contents) if (value := by_value(each)) else _POINTER_BYTES for each in launch.arguments
    ]
    return np.cumsum([round_up(size, _FIELD_ALIGNMENT) // 4 for size in (4, *sizes)]).tolist()


def _field_in_c(argument: Argument, word: int) -> str:
    if value := by_value(argument):
        return f"*(local const {value.c_type} *)(record + {word})"
    return f"(global void *)(buffers[record[{word}]] + record[{word + 1}])"


def _routine(launch: Launch, device: DeviceInfo) -> str:
    arguments = ", ".join(map(_field_in_c, launch.arguments, _fields(launch)))
    call = f"{launch.kernel}({arguments}, place, scratch, awaited);"
    if "AWAIT_INPUTS" not in read_kernel(launch.kernel):
        call = f"AWAIT_INPUTS; {call}"
    return f"{launch.source(device)}\nFUNCTION void run({_RUN_PARAMETERS}) {{ {call} }}"


class Routines:
    """Compiling takes most of a first load, so members that differ only in arguments share one routine.

    Each chain has its own, since all of them get the registers that the largest needs.
    """

    def __init__(self, launches: Sequence[Launch], device: DeviceInfo) -> None:
        self._device, self._group = device, launches[0].group
        routines = {launch: _routine(launch, device) for launch in launches}
        self._routines = sorted(set(routines.values()))
        self._numbers = {launch: self._routines.index(routine) for launch, routine in routines.items()}
        self._record_words = max(_fields(launch)[-1] for launch in launches)

    def record(self, launch: Launch, fields: Sequence[bytes]) -> Array:
        """`fields` has the contents of each argument's field."""
        record = np.zeros(self._record_words, np.uint32)
        record[0] = self._numbers[launch]
        for word, contents in zip(_fields(launch), fields):
            record[word:].view(np.uint8)[: len(contents)] = np.frombuffer(contents, np.uint8)
        return record

    def source(self, buffers: int) -> str:
        numbered = list(enumerate(self._routines))
        shared = [f"Shared_{number} of_{number};" for number, routine in numbered if "} Shared;" in routine]
        cases = [
            f"case {number}: run_{number}(record, buffers, place, &scratch, awaited); break;"
            for number, _ in numbered
        ]
        defines: Defines = {
            "GROUP_SIZE": self._group,
            "COUNTER_PITCH": CACHE_LINE // 4,
            "RECORD_WORDS": self._record_words,
            "Scratch": f"union {{ int4 aligned; {' '.join(shared)} }}",
            "BUFFERS": buffers,
            "BUFFER_PARAMETERS": ", ".join(f"Buffer buffer_{number}" for number in range(buffers)),
            "LIST_BUFFERS": " ".join(f"buffers[{number}] = buffer_{number};" for number in range(buffers)),
            "RUN_ROUTINES": " ".join(cases),
        }
        texts = [scoped(routine, number) for number, routine in numbered]
        prologue = define_lines({f"CHAIN_{self._device.dot.name}": 1}) + read_kernel("waiting")
        return "".join([prologue, *texts, define_lines(defines), read_kernel("chain")])

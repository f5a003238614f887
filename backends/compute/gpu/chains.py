"""Joining small launches. A launch costs NVIDIA's driver about 10 us, more than a small layer takes to run."""

import hashlib
import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute.gpu.device import DeviceInfo
from armnn_py.backends.compute.gpu.launch import (
    Argument,
    ByValue,
    Defines,
    Launch,
    Packed,
    Storage,
    Zeroed,
    c_type,
    define_lines,
    divide_up,
    lifetimes,
    read_kernel,
)
from armnn_py.backends.compute.memory import plan_offsets, round_up
from armnn_py.numerics.encoding import Array

_CACHE_LINE = 128
# Keeps the build of one program to seconds.
_LONGEST_CHAIN = 64
# Past this, a layer runs for longer than the next launch takes, and is better off with its own register budget.
_MOST_ITEMS_PER_UNIT, _MOST_PRODUCTS_PER_UNIT = 2048, 1 << 22
_GLOBAL_NAME = re.compile(r"^(?:FUNCTION [\w *]+?|KERNEL )(\w+)\(|^(?:}|typedef .*) (\w+);", re.MULTILINE)


def _scoped(source: str, suffix: int) -> str:
    """C has no namespaces: give the functions and types a suffix, and let the macros end with the text."""
    names = dict.fromkeys("".join(groups) for groups in _GLOBAL_NAME.findall(source))
    source = define_lines({name: f"{name}_{suffix}" for name in names}) + source
    macros = dict.fromkeys(re.findall(r"^#define (\w+)", source, re.MULTILINE))
    return source + "".join(f"\n#undef {name}" for name in macros) + "\n"


def _literal(argument: ByValue) -> str:
    contents = argument.contents.ljust(round_up(len(argument.contents), 4), b"\0")
    words = np.frombuffer(contents, np.uint32).tolist()
    union = f"union {{ uint words[{len(words)}]; {argument.c_type} value; }}"
    return f"(({union}){{{{{', '.join(f'{word}u' for word in words)}}}}}).value"


def _by_contents(contents: bytearray) -> Packed:
    return Packed(None, hashlib.sha256(contents).digest(), lambda: np.frombuffer(contents, np.uint8))


@dataclass
class Chain(Launch):
    text: str = ""

    def source(self, device: DeviceInfo) -> str:
        return self.text


class _Joiner:
    """Tensors that only the members use go in one arena, and all of their constants in two buffers."""

    def __init__(self, members: Sequence[Launch], outside: set[Storage]) -> None:
        self._members, blocks = members, lifetimes(members)
        self._outer = [storage for storage in blocks if storage in outside]
        inner = [storage for storage in blocks if storage not in outside]
        offsets, size = plan_offsets([blocks[storage] for storage in inner], _CACHE_LINE)
        self._arena = Storage(max(size, 1))
        # Tables may depend on the input's shape. Kept apart, the weights can serve plans for other shapes too.
        self._constants = {"weights": bytearray(_CACHE_LINE), "tables": bytearray(_CACHE_LINE)}
        self._places = {storage: f"arena + {offset}" for storage, offset in zip(inner, offsets)}
        self._places |= {storage: f"outer_{number}" for number, storage in enumerate(self._outer)}

    def _constant(self, buffer: str, array: Array) -> str:
        start = len(self._constants[buffer])
        self._constants[buffer] += array.tobytes() + bytes(-array.nbytes % _CACHE_LINE)
        return f"(global const void *)({buffer} + {start})"

    def _expression(self, argument: Argument) -> str:
        if isinstance(argument, Storage):
            return f"(global void *)({self._places[argument]})"
        if isinstance(argument, Packed):
            return self._constant("weights", argument.make())
        if isinstance(argument, np.ndarray):
            return self._constant("tables", argument)
        if isinstance(argument, np.generic):
            return _literal(ByValue(c_type(argument.dtype), argument.tobytes()))
        return _literal(argument) if isinstance(argument, ByValue) else "0"

    def _member_source(self, number: int, device: DeviceInfo) -> str:
        member = self._members[number]
        arguments = ",\n        ".join(map(self._expression, member.arguments))
        call = f"{member.kernel}({arguments}, place, scratch);"
        entry = f"FUNCTION void member(uint place, local void *scratch, CHAIN_PARAMETERS) {{\n    {call}\n}}"
        return _scoped(f"{member.source(device)}\n{entry}", number)

    def _source(self, device: DeviceInfo) -> str:
        numbers = range(len(self._members))
        sources = [self._member_source(number, device) for number in numbers]
        shared = [f"Shared_{number} of_{number};" for number in numbers if "} Shared;" in sources[number]]
        buffers = [*self._constants, "arena", *(self._places[storage] for storage in self._outer)]
        parameters = ", ".join(f"global uchar *{name}" for name in buffers)
        call = f"(place, &scratch, {', '.join(buffers)}); break;"
        # Without `restrict`, loads cannot bypass the ordering between members.
        before: Defines = {"CHAINED": 1, "restrict": "", "CHAIN_PARAMETERS": parameters}
        after: Defines = {
            f"DOT_{device.dot.name}": 1,
            "GROUP_SIZE": self._members[0].group,
            "COUNTER_PITCH": _CACHE_LINE // 4,
            "Scratch": f"union {{ long aligned; {' '.join(shared)} }}",
            "MEMBERS": len(self._members),
            "ENDS": ", ".join(map(str, itertools.accumulate(member.groups for member in self._members))),
            "RUN_MEMBERS": " ".join(f"case {number}: member_{number}{call}" for number in numbers),
        }
        return "".join([define_lines(before), *sources, define_lines(after), read_kernel("chain")])

    def join(self, device: DeviceInfo) -> Chain:
        members, text = self._members, self._source(device)
        counters = Zeroed((len(members) + 1) * _CACHE_LINE)
        arguments: list[Argument] = [
            counters,
            *map(_by_contents, self._constants.values()),
            self._arena,
            *self._outer,
        ]
        group, groups = members[0].group, sum(member.groups for member in members)
        layers = tuple(layer for member in members for layer in member.layers)
        return Chain("chain", {}, arguments, groups * group, group, layers=layers, text=text)


def _runs(launches: Sequence[Launch], device: DeviceInfo) -> list[list[Launch]]:
    def size_if_small(launch: Launch) -> int | None:
        few_items = launch.items <= _MOST_ITEMS_PER_UNIT * device.compute_units
        few_products = launch.multiply_adds <= _MOST_PRODUCTS_PER_UNIT * device.compute_units
        return launch.group if few_items and few_products else None

    runs = []
    for size, grouped in itertools.groupby(launches, size_if_small):
        run = list(grouped)
        length = divide_up(len(run), divide_up(len(run), _LONGEST_CHAIN)) if size else 1
        runs += [run[start : start + length] for start in range(0, len(run), length)]
    return runs


def chained(launches: Sequence[Launch], edges: Sequence[Storage], device: DeviceInfo) -> list[Launch]:
    """The same work in fewer launches, on a device where work-groups can wait for each other."""
    if not device.chains:
        return list(launches)
    runs = _runs(launches, device)
    used = [set(lifetimes(run)) for run in runs]
    return [
        _Joiner(run, set(edges).union(*used[:number], *used[number + 1 :])).join(device)
        if run[1:]
        else run[0]
        for number, run in enumerate(runs)
    ]

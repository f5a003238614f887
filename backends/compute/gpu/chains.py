"""Joining small launches. A launch costs NVIDIA's driver about 10 us, more than a small layer takes to run."""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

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
    lifetimes,
    read_kernel,
)
from armnn_py.backends.compute.memory import plan_offsets, round_up
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div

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


def _choice(numbers: Mapping[int, int]) -> str:
    """An expression for the number that belongs to the running `member`."""
    *others, last = numbers.items()
    tests = [f"member == {member} ? {number}u : " for member, number in others if number != last[1]]
    return f"({''.join(tests)}{last[1]}u)"


def _words(contents: bytes) -> list[int]:
    return list(map(int, np.frombuffer(contents.ljust(round_up(len(contents), 4), b"\0"), np.uint32)))


class _Operand(NamedTuple):
    """An argument as C: the list of `numbers` takes the place of %s in `form`."""

    form: str
    numbers: Sequence[int]


def _literal(argument: ByValue) -> _Operand:
    words = _words(argument.contents)
    union = f"union {{ uint words[{len(words)}]; {argument.c_type} value; }}"
    return _Operand(f"(({union}){{{{%s}}}}).value", words)


def _expression(operands: Mapping[int, _Operand]) -> str:
    """One argument of the members that share their code. They differ only in its numbers."""
    (form,) = {operand.form for operand in operands.values()}
    columns = zip(*(operand.numbers for operand in operands.values()))
    return form % ", ".join(_choice(dict(zip(operands, column))) for column in columns)


class _Routine(NamedTuple):
    """The code that `members` share. Its names end in the number of the first."""

    source: str
    members: list[int]

    @classmethod
    def of(cls, kernel: str, source: str, operands: Mapping[int, Sequence[_Operand]]) -> "_Routine":
        members = list(operands)
        arguments = [_expression(dict(zip(members, column))) for column in zip(*operands.values())]
        call = f"{kernel}({', '.join(arguments)}, place, scratch);"
        entry = (
            f"FUNCTION void run(uint member, uint place, local void *scratch, CHAIN_PARAMETERS) {{ {call} }}"
        )
        return cls(_scoped(f"{source}\n{entry}", members[0]), members)

    @property
    def scratch(self) -> str:
        """Its field in the union of local memory."""
        first = self.members[0]
        return f"Shared_{first} of_{first};" if "} Shared;" in self.source else ""

    def cases(self, buffers: Sequence[str]) -> str:
        labels = " ".join(f"case {member}:" for member in self.members)
        return f"{labels} run_{self.members[0]}(member, place, &scratch, {', '.join(buffers)}); break;"


def _by_contents(contents: bytearray) -> Packed:
    digest = hashlib.sha256(contents).digest()
    return Packed(None, digest, len(contents), lambda: np.frombuffer(contents, np.uint8))


@dataclass(eq=False)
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
        self._weights: dict[Hashable, _Operand] = {}
        self._places = {storage: ("arena", offset) for storage, offset in zip(inner, offsets)}
        self._places |= {storage: (f"outer_{number}", 0) for number, storage in enumerate(self._outer)}

    def _constant(self, buffer: str, array: Array) -> _Operand:
        start = len(self._constants[buffer])
        self._constants[buffer] += array.tobytes() + bytes(-array.nbytes % _CACHE_LINE)
        return _Operand(f"(global const void *)({buffer} + %s)", [start])

    def _operand(self, argument: Argument) -> _Operand:
        if isinstance(argument, Storage):
            buffer, offset = self._places[argument]
            return _Operand(f"(global void *)({buffer} + %s)", [offset])
        if isinstance(argument, Packed):
            if argument.key not in self._weights:
                self._weights[argument.key] = self._constant("weights", argument.make())
            return self._weights[argument.key]
        if isinstance(argument, np.ndarray):
            return self._constant("tables", argument)
        if isinstance(argument, np.generic):
            return _literal(ByValue(c_type(argument.dtype), argument.tobytes()))
        return _literal(argument) if isinstance(argument, ByValue) else _Operand("%s", [0])

    def _routines(self, device: DeviceInfo) -> list[_Routine]:
        """Compiling takes most of a first load, so layers that differ only in arguments share their code."""
        alike: dict[tuple[str, ...], dict[int, list[_Operand]]] = defaultdict(dict)
        for number, member in enumerate(self._members):
            operands = [self._operand(argument) for argument in member.arguments]
            forms = [operand.form for operand in operands]
            alike[member.kernel, member.source(device), *forms][number] = operands
        return [_Routine.of(kernel, source, operands) for (kernel, source, *_), operands in alike.items()]

    def _source(self, device: DeviceInfo) -> str:
        routines = self._routines(device)
        sources = [routine.source for routine in routines]
        buffers = [*self._constants, "arena", *(self._places[storage][0] for storage in self._outer)]
        parameters = ", ".join(f"global uchar *{name}" for name in buffers)
        # Without `restrict`, loads cannot bypass the ordering between members.
        before: Defines = {"CHAINED": 1, "restrict": "", "CHAIN_PARAMETERS": parameters}
        after: Defines = {
            f"DOT_{device.dot.name}": 1,
            "GROUP_SIZE": self._members[0].group,
            "COUNTER_PITCH": _CACHE_LINE // 4,
            "Scratch": f"union {{ long aligned; {' '.join(routine.scratch for routine in routines)} }}",
            "MEMBERS": len(self._members),
            "ENDS": ", ".join(map(str, itertools.accumulate(member.groups for member in self._members))),
            "RUN_MEMBERS": " ".join(routine.cases(buffers) for routine in routines),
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
        length = ceil_div(len(run), ceil_div(len(run), _LONGEST_CHAIN)) if size else 1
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

"""Joining small launches. A launch costs NVIDIA's driver about 10 us, more than a small layer takes to run."""

import hashlib
import itertools
import struct
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute.gpu.device import DeviceInfo
from armnn_py.backends.compute.gpu.launch import Argument, Launch, Packed, Storage, Zeroed, lifetimes
from armnn_py.backends.compute.gpu.routines import CACHE_LINE, Routines, by_value
from armnn_py.backends.compute.memory import plan_offsets
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div

# Bounds the tensors that a chain shares with other launches, each of which is an argument.
_LONGEST_CHAIN = 64
# Past this, a layer runs for longer than the next launch takes, and is better off with its own register budget.
_MOST_ITEMS_PER_UNIT, _MOST_PRODUCTS_PER_UNIT = 2048, 1 << 22
# The rates are those of one of Hopper's compute units.
_LAUNCH_MICROSECONDS, _BYTES_PER_MICROSECOND, _PRODUCTS_PER_MICROSECOND = 10, 12_000, 2_000_000
# The numbers of a chain's buffers. Those of the tensors that other launches use too come last.
_WEIGHTS, _TABLES, _ARENA, _FIRST_OUTER = range(4)


def _by_contents(contents: bytearray) -> Packed:
    digest = hashlib.sha256(contents).digest()
    return Packed(None, digest, len(contents), lambda: np.frombuffer(contents, np.uint8))


@dataclass(eq=False)
class Chain(Launch):
    text: str = ""

    def source(self, device: DeviceInfo) -> str:
        return self.text


def _pointer(buffer: int, offset: int = 0) -> bytes:
    return struct.pack("2I", buffer, offset)


def _tickets(members: Sequence[Launch]) -> Array:
    """A `Ticket` of `chain.cl` for each work-group."""
    groups = np.array([member.groups for member in members])
    owners = np.repeat(np.arange(len(members)), groups)
    places = np.concatenate([np.arange(count) for count in groups])
    return np.stack([owners, places, groups[owners - 1], np.zeros_like(owners)], axis=1).astype(np.uint32)


class _Joiner:
    """Tensors that only the members use go in one arena, and all of their constants in two buffers."""

    def __init__(self, members: Sequence[Launch], outside: set[Storage]) -> None:
        self._members, blocks = members, lifetimes(members)
        self._outer = [storage for storage in blocks if storage in outside]
        inner = [storage for storage in blocks if storage not in outside]
        offsets, size = plan_offsets([blocks[storage] for storage in inner], CACHE_LINE)
        self._arena = Storage(max(size, 1))
        # Tables may depend on the input's shape. Kept apart, the weights can serve plans for other shapes too.
        self._constants = {_WEIGHTS: bytearray(CACHE_LINE), _TABLES: bytearray(CACHE_LINE)}
        self._weights: dict[Hashable, bytes] = {}
        self._places = {storage: _pointer(_ARENA, offset) for storage, offset in zip(inner, offsets)}
        self._places |= {
            storage: _pointer(number) for number, storage in enumerate(self._outer, _FIRST_OUTER)
        }

    def _constant(self, buffer: int, array: Array) -> bytes:
        start = len(self._constants[buffer])
        self._constants[buffer] += array.tobytes() + bytes(-array.nbytes % CACHE_LINE)
        return _pointer(buffer, start)

    def _field(self, argument: Argument) -> bytes:
        if isinstance(argument, Storage):
            return self._places[argument]
        if isinstance(argument, Packed):
            if argument.key not in self._weights:
                self._weights[argument.key] = self._constant(_WEIGHTS, argument.make())
            return self._weights[argument.key]
        if isinstance(argument, np.ndarray):
            return self._constant(_TABLES, argument)
        return value.contents if (value := by_value(argument)) else b""

    def join(self, device: DeviceInfo) -> Chain:
        members = self._members
        routines = Routines(members, device)
        records = [routines.record(member, list(map(self._field, member.arguments))) for member in members]
        arguments: list[Argument] = [
            Zeroed((len(members) + 1) * CACHE_LINE),
            _tickets(members),
            np.stack(records),
            np.uint32(len(members)),
            np.uint32(members[-1].groups),
            *map(_by_contents, self._constants.values()),
            self._arena,
            *self._outer,
        ]
        group, groups = members[0].group, sum(member.groups for member in members)
        layers = tuple(layer for member in members for layer in member.layers)
        text = routines.source(_FIRST_OUTER + len(self._outer))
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


def _keep_the_device_busy(launches: Sequence[Launch], device: DeviceInfo) -> bool:
    """Whether they run for longer than it takes to start them. Chains would then only add code to compile."""
    moved = sum(each.size for launch in launches for each in launch.arguments if isinstance(each, Storage))
    products = sum(launch.multiply_adds for launch in launches)
    microseconds = (
        moved / _BYTES_PER_MICROSECOND + products / _PRODUCTS_PER_MICROSECOND
    ) / device.compute_units
    return microseconds > _LAUNCH_MICROSECONDS * len(launches)


def chained(launches: Sequence[Launch], edges: Sequence[Storage], device: DeviceInfo) -> list[Launch]:
    """The same work in fewer launches, on a device where work-groups can wait for each other."""
    if not device.chains or _keep_the_device_busy(launches, device):
        return list(launches)
    runs = _runs(launches, device)
    used = [set(lifetimes(run)) for run in runs]
    return [
        _Joiner(run, set(edges).union(*used[:number], *used[number + 1 :])).join(device)
        if run[1:]
        else run[0]
        for number, run in enumerate(runs)
    ]

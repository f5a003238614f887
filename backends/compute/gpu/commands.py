"""Launches with their programs built, their memory planned and their arguments bound."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from armnn_py.backends.compute.gpu.arrays import bytes_of
from armnn_py.backends.compute.gpu.building import build_all
from armnn_py.backends.compute.gpu.device import Buffer, Built, Device, cl, device_errors
from armnn_py.backends.compute.gpu.launch import Argument, ByValue, Launch, Packed, Storage, Zeroed, lifetimes
from armnn_py.backends.compute.memory import plan_offsets
from armnn_py.errors import BackendError
from armnn_py.graph.limits import current_limits
from armnn_py.numerics.encoding import Array


class GroupTooLarge(BackendError):
    """A kernel takes so many registers that the device can run only `allowed` work items of it together."""

    allowed: int


@dataclass(eq=False)
class _Held:
    """Holding the source keeps its identity from passing to another array."""

    source: Array | None
    buffer: Buffer


class Constants:
    """A model's packed weights on a device, for as long as some program uses them."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self._held: WeakValueDictionary[tuple[int, Hashable], _Held] = WeakValueDictionary()

    def hold(self, packed: Packed) -> _Held:
        if held := self._held.get(packed.key):
            return held
        contents = bytes_of(packed.make())
        assert contents.size == packed.size
        return self._held.setdefault(packed.key, _Held(packed.source, self.device.holding(contents)))


def _sharing_buffers(launches: Sequence[Launch], edges: Sequence[Storage]) -> list[list[Storage]]:
    """The tensors that take turns in each buffer, largest first.

    Overlapping parts of one arena would slow NVIDIA's launches fivefold.
    """
    blocks = lifetimes(launches)
    storages = sorted(
        (storage for storage in blocks if storage not in edges), key=lambda storage: -storage.size
    )
    slots, _ = plan_offsets([blocks[storage]._replace(size=1) for storage in storages], alignment=1)
    sharing = defaultdict(list)
    for storage, slot in zip(storages, slots):
        sharing[slot].append(storage)
    return list(sharing.values())


def check_memory(launches: Sequence[Launch], edges: Sequence[Storage]) -> None:
    """Refuse launches whose buffers would pass the limit. Each edge also has its pinned copy on the host."""
    arguments = [argument for launch in launches for argument in launch.arguments]
    packed = {argument.key: argument.size for argument in arguments if isinstance(argument, Packed)}
    sizes = [
        *packed.values(),
        *(argument.nbytes for argument in arguments if isinstance(argument, np.ndarray)),
        *(argument.size for argument in arguments if isinstance(argument, Zeroed)),
        *(sharers[0].size for sharers in _sharing_buffers(launches, edges)),
        *(2 * edge.size for edge in edges),
    ]
    current_limits().check("total_bytes", sum(sizes))


def _reserve_buffers(
    device: Device, launches: Sequence[Launch], edges: Sequence[Storage]
) -> dict[Storage, Buffer]:
    buffers: dict[Storage, Buffer] = {}
    for sharers in _sharing_buffers(launches, edges):
        with device_errors(f"allocate {sharers[0].size} bytes for a tensor"):
            buffers |= dict.fromkeys(sharers, device.reserve(sharers[0].size))
    return buffers


def _check_group(device: Device, launch: Launch, kernel: cl.Kernel) -> None:
    allowed = device.largest_group_of(kernel)
    if launch.group > allowed:
        refusal = GroupTooLarge(f"the {launch.kernel} kernel allows work-groups of only {allowed}")
        refusal.allowed = allowed
        raise refusal


class Commands:
    """`calls` are ready to enqueue once `bind` has given them the buffers of the `edges`."""

    def __init__(self, constants: Constants, launches: Sequence[Launch], edges: Sequence[Storage]) -> None:
        self._constants, self._edges = constants, edges
        self._buffers = _reserve_buffers(constants.device, launches, edges)
        # A kernel, the number of its argument, and the edge that goes there.
        self._edge_arguments: list[tuple[cl.Kernel, int, Storage]] = []
        self._held: list[_Held] = []
        self.bound: list[list[Any]] = []
        self.calls = list(map(self._call, launches, build_all(constants.device, launches)))

    def _resolve(self, argument: Argument) -> Any:
        if isinstance(argument, Storage):
            return self._buffers.get(argument)
        if isinstance(argument, Packed):
            self._held.append(self._constants.hold(argument))
            return self._held[-1].buffer
        if isinstance(argument, Zeroed):
            return self._constants.device.holding(np.zeros(argument.size, np.uint8), cl.mem_flags.READ_WRITE)
        if isinstance(argument, np.ndarray):
            return self._constants.device.holding(bytes_of(argument))
        return argument.contents if isinstance(argument, ByValue) else argument

    def _call(self, launch: Launch, built: Built) -> tuple[cl.Kernel, tuple[int], tuple[int]]:
        with device_errors(f"prepare {', '.join(launch.layers)}"):
            kernel = cl.Kernel(built.program, built.name)
            _check_group(self._constants.device, launch, kernel)
            self.bound.append([self._resolve(argument) for argument in launch.arguments])
            for number, (argument, resolved) in enumerate(zip(launch.arguments, self.bound[-1])):
                kernel.set_arg(number, resolved)
                if isinstance(argument, Storage) and argument in self._edges:
                    self._edge_arguments.append((kernel, number, argument))
        return kernel, (launch.groups * launch.group,), (launch.group,)

    def bind(self, buffers: Mapping[Storage, Buffer]) -> None:
        for kernel, number, edge in self._edge_arguments:
            kernel.set_arg(number, buffers[edge])

    def enqueue(self, buffers: Mapping[Storage, Buffer]) -> None:
        self.bind(buffers)
        queue, enqueue = self._constants.device.queue, cl.enqueue_nd_range_kernel
        for kernel, items, group in self.calls:
            enqueue(queue, kernel, items, group)

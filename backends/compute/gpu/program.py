"""A schedule with its programs built, its memory planned and its arguments bound."""

import statistics
import threading
from collections.abc import Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.arrays import DeviceArray, Staging
from armnn_py.backends.compute.gpu.device import Buffer, Device, Dot, cl, device_errors
from armnn_py.backends.compute.gpu.launch import Argument, Launch, Packed, Storage
from armnn_py.backends.compute.memory import Block, plan_offsets, round_up
from armnn_py.backends.compute.profiling import KernelTime, ListingForm
from armnn_py.errors import InputError, UnsupportedError

_PROFILE_RUNS = 5


class Constants:
    """A model's packed weights on a device."""

    def __init__(self, device: Device) -> None:
        self._device = device
        # Holding the source keeps its identity from passing to another array.
        self._buffers: dict[tuple[int, Hashable], tuple[Any, Buffer]] = {}

    def buffer(self, packed: Packed) -> Buffer:
        key = (id(packed.source), packed.form)
        if key not in self._buffers:
            self._buffers[key] = (packed.source, self.upload(packed.make()))
        return self._buffers[key][1]

    def upload(self, array: Any) -> Buffer:
        return self._device.constant(np.ascontiguousarray(array).reshape(-1).view(np.uint8))


def _plan_arena(
    device: Device, launches: Sequence[Launch], edges: Sequence[Storage]
) -> dict[Storage, Buffer]:
    steps: dict[Storage, list[int]] = {}
    for step, launch in enumerate(launches):
        for argument in launch.arguments:
            if isinstance(argument, Storage) and argument not in edges:
                steps.setdefault(argument, []).append(step)
    if not steps:
        return {}
    blocks = [Block(storage.size, used[0], used[-1]) for storage, used in steps.items()]
    offsets, size = plan_offsets(blocks, device.handle.mem_base_addr_align // 8)
    with device_errors(f"allocate {size} bytes for the tensors between layers"):
        arena = cl.Buffer(device.context, cl.mem_flags.READ_WRITE, size)
        return {
            storage: arena.get_sub_region(offset, storage.size) for storage, offset in zip(steps, offsets)
        }


class GpuProgram:
    """If any input is a `DeviceArray` the results are too, and the call returns before they are computed."""

    def __init__(
        self,
        device: Device,
        constants: Constants,
        launches: Sequence[Launch],
        inputs: Sequence[Storage],
        outputs: Sequence[tuple[Storage, acl.Tensor]],
    ) -> None:
        self.launches = launches
        self._device, self._constants, self._inputs = device, constants, inputs
        self._outputs = [
            (storage, tensor.info.shape, tensor.info.encoding.dtype) for storage, tensor in outputs
        ]
        self._edges = [*inputs, *(storage for storage, _ in outputs)]
        self._arena = _plan_arena(device, launches, self._edges)
        self._staging: dict[Storage, Staging] = {}
        self._lock = threading.Lock()
        with ThreadPoolExecutor() as pool:
            distinct = {launch.source(device.info): launch for launch in launches}
            list(pool.map(self._build, distinct.values()))
        # Each call binds only these: a kernel, the number of its argument, and the edge that goes there.
        self._edge_arguments: list[tuple[cl.Kernel, int, int]] = []
        self._bound: list[list[Any]] = []
        self._calls = [self._bind(launch) for launch in launches]

    def _build(self, launch: Launch) -> cl.Program:
        with device_errors(f"build the {launch.kernel} kernel of {', '.join(launch.layers)}"):
            return self._device.build(launch.source(self._device.info))

    def _resolve(self, argument: Argument) -> Any:
        if isinstance(argument, Storage):
            return self._arena.get(argument)
        if isinstance(argument, Packed):
            return self._constants.buffer(argument)
        return self._constants.upload(argument) if isinstance(argument, np.ndarray) else argument

    def _bind(self, launch: Launch) -> tuple[cl.Kernel, tuple[int], tuple[int]]:
        with device_errors(f"prepare {', '.join(launch.layers)}"):
            kernel = cl.Kernel(self._build(launch), launch.kernel)
            self._bound.append([self._resolve(argument) for argument in launch.arguments])
            for number, (argument, resolved) in enumerate(zip(launch.arguments, self._bound[-1])):
                kernel.set_arg(number, resolved)
                if isinstance(argument, Storage) and argument in self._edges:
                    self._edge_arguments.append((kernel, number, self._edges.index(argument)))
        return kernel, (round_up(launch.items, launch.group),), (launch.group,)

    def _stage(self, storage: Storage) -> Staging:
        if storage not in self._staging:
            self._staging[storage] = Staging(self._device, storage.size)
        return self._staging[storage]

    def _input_buffer(self, storage: Storage, array: Any) -> Buffer:
        if array.nbytes != storage.size:
            raise InputError(f"an input has {array.nbytes} bytes, expected {storage.size}")
        if not isinstance(array, DeviceArray):
            buffer = self._device.allocate(storage.size)
            self._stage(storage).send(array, buffer)
            return buffer
        if array.device is not self._device:
            raise InputError(f"an input is on {array.device.info.name}, expected {self._device.info.name}")
        return array.buffer

    def _bind_edges(self, arrays: Sequence[Any]) -> list[Buffer]:
        buffers = [self._input_buffer(storage, array) for storage, array in zip(self._inputs, arrays)]
        buffers += [self._device.allocate(storage.size) for storage, _, _ in self._outputs]
        for kernel, number, edge in self._edge_arguments:
            kernel.set_arg(number, buffers[edge])
        return buffers

    def __call__(self, arrays: Sequence[Any]) -> list[Any]:
        queue, enqueue = self._device.queue, cl.enqueue_nd_range_kernel
        with self._lock, device_errors("run the model"):
            buffers = self._bind_edges(arrays)
            for kernel, items, group in self._calls:
                enqueue(queue, kernel, items, group)
            results = list(zip(buffers[len(self._inputs) :], self._outputs))
            if DeviceArray in map(type, arrays):
                return [
                    DeviceArray(self._device, buffer, shape, dtype) for buffer, (_, shape, dtype) in results
                ]
            for buffer, (storage, _, _) in results:
                self._stage(storage).fetch(buffer)
            queue.finish()
            return [
                self._stage(storage).contents.copy().view(dtype).reshape(shape)
                for storage, shape, dtype in self._outputs
            ]

    def profile(self, arrays: Sequence[Any]) -> list[KernelTime]:
        """Each kernel's median time over a few runs, by the device's clock."""
        with self._lock, device_errors("profile the model"):
            buffers = self._bind_edges(arrays)
            self._device.queue.finish()
            queue = cl.CommandQueue(
                self._device.context, properties=cl.command_queue_properties.PROFILING_ENABLE
            )
            runs = [
                [cl.enqueue_nd_range_kernel(queue, *call) for call in self._calls]
                for _ in range(_PROFILE_RUNS)
            ]
            queue.finish()
            del buffers
            times = [[event.profile.end - event.profile.start for event in events] for events in zip(*runs)]
        return [
            KernelTime(
                launch.layers,
                f"{launch.kernel}_{launch.variant}".rstrip("_"),
                statistics.median(nanoseconds) * 1e-9,
                launch.multiply_adds,
                sum(argument.size for argument in bound if isinstance(argument, cl.Buffer))
                + sum(edge.size for edge in self._edges if any(edge is each for each in launch.arguments)),
            )
            for launch, bound, nanoseconds in zip(self.launches, self._bound, times)
        ]

    def listing(self, layer_name: str, form: ListingForm) -> str:
        """As "ir", the OpenCL C; as "assembly", the PTX that NVIDIA's driver made of it."""
        launches = [launch for launch in self.launches if layer_name in launch.layers]
        if form == "ir":
            return "\n".join(launch.source(self._device.info) for launch in launches)
        if launches and self._device.info.dot is not Dot.DP4A:
            raise UnsupportedError(
                f"the driver of {self._device.info.name} shows no assembly; ask for the IR"
            )
        return "\n".join(self._build(launch).binaries[0].decode().rstrip("\0") for launch in launches)

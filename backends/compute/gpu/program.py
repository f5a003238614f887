"""Consecutive layers, ready to be called."""

import statistics
import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.arrays import DeviceArray
from armnn_py.backends.compute.gpu.arrivals import Arrival
from armnn_py.backends.compute.gpu.building import binary_of, build_all
from armnn_py.backends.compute.gpu.chains import chained
from armnn_py.backends.compute.gpu.commands import Commands, Constants, check_memory
from armnn_py.backends.compute.gpu.device import Dot, cl, device_errors
from armnn_py.backends.compute.gpu.forks import driver_guard
from armnn_py.backends.compute.gpu.inlets import Buffers, Inlet, QuantizingInlet
from armnn_py.backends.compute.gpu.launch import Launch, Storage
from armnn_py.backends.compute.gpu.staging import Staging
from armnn_py.backends.compute.profiling import KernelTime, ListingForm
from armnn_py.errors import UnsupportedError

_PROFILE_RUNS = 5


def _bytes_moved(launch: Launch, bound: Sequence[Any]) -> int:
    return sum(
        argument.size if isinstance(argument, Storage) else buffer.size
        for argument, buffer in zip(launch.arguments, bound)
        if isinstance(argument, Storage) or isinstance(buffer, cl.Buffer)
    )


class GpuProgram:
    """If any input is a `DeviceArray` the results are too, and the call returns before they are computed."""

    def __init__(
        self,
        constants: Constants,
        launches: Sequence[Launch],
        inputs: Sequence[Storage],
        outputs: Sequence[tuple[Storage, acl.Tensor]],
        arrivals: Mapping[Storage, Arrival],
        threads: int | None,
    ) -> None:
        driver_guard.protect(self)
        self.launches, self._threads = launches, threads
        self._device, self._constants, self._inputs = constants.device, constants, inputs
        self._outputs = [
            (storage, tensor.info.shape, tensor.info.encoding.dtype) for storage, tensor in outputs
        ]
        # The buffers of the edges come with each call, and all but the inputs' are new for it.
        arriving = [storage for arrival in arrivals.values() for storage in arrival.results]
        self._new_edges = list(dict.fromkeys([*arriving, *(storage for storage, _ in outputs)]))
        self._edges = [*inputs, *self._new_edges]
        firsts = [launch for arrival in arrivals.values() for launch in arrival.launches]
        # Joining launches packs their weights, and may change how many bytes they need.
        check_memory(launches, self._edges)
        joined = chained([each for each in launches if each not in firsts], self._edges, self._device.info)
        check_memory([*firsts, *joined], self._edges)
        # Built together, they take fewer programs.
        build_all(self._device, [*firsts, *joined])
        self.commands = Commands(constants, joined, self._edges)
        self._inlets = [
            QuantizingInlet(constants, arrivals[storage], threads)
            if storage in arrivals
            else Inlet(self._device, storage, threads)
            for storage in inputs
        ]
        self._lock = threading.Lock()

    @cached_property
    def _outlets(self) -> list[Staging]:
        return [Staging(self._device, storage.size) for storage, _, _ in self._outputs]

    def _edge_buffers(self, inlets: Sequence[Inlet], arrays: Sequence[Any]) -> Buffers:
        buffers = {storage: self._device.allocate(storage.size) for storage in self._new_edges}
        for inlet, array in zip(inlets, arrays):
            inlet.receive(array, buffers)
        return buffers

    def run(self, arrays: Sequence[Any], sizes: Sequence[int] = ()) -> list[Any]:
        with device_errors("run the model"), self._lock:
            buffers = self._edge_buffers(self._inlets, arrays)
            self.commands.enqueue(buffers)
            results = [buffers[storage] for storage, _, _ in self._outputs]
            if DeviceArray in map(type, arrays):
                self._device.queue.flush()
                return [
                    DeviceArray(self._device, buffer, shape, dtype)
                    for buffer, (_, shape, dtype) in zip(results, self._outputs)
                ]
            for outlet, buffer in zip(self._outlets, results):
                outlet.fetch(buffer)
            self._device.queue.finish()
            return [
                outlet.contents.copy().view(dtype).reshape(shape)
                for outlet, (_, shape, dtype) in zip(self._outlets, self._outputs)
            ]

    def profile(self, arrays: Sequence[Any], sizes: Sequence[int] = ()) -> list[KernelTime]:
        """Each kernel's median time over a few runs, by the device's clock.

        For this, chains are taken apart, and inputs are quantized on the device.
        """
        commands = Commands(self._constants, self.launches, self._edges)
        with device_errors("profile the model"), self._lock:
            inlets = [Inlet(self._device, storage, self._threads) for storage in self._inputs]
            commands.bind(buffers := self._edge_buffers(inlets, arrays))
            self._device.queue.finish()
            queue = cl.CommandQueue(
                self._device.context, properties=cl.command_queue_properties.PROFILING_ENABLE
            )
            runs = [
                [cl.enqueue_nd_range_kernel(queue, *call) for call in commands.calls]
                for _ in range(_PROFILE_RUNS)
            ]
            queue.finish()
            buffers.clear()
            times = [[event.profile.end - event.profile.start for event in events] for events in zip(*runs)]
        return [
            KernelTime(
                launch.layers,
                f"{launch.kernel}_{launch.variant}".rstrip("_"),
                statistics.median(nanoseconds) * 1e-9,
                launch.multiply_adds,
                _bytes_moved(launch, bound),
            )
            for launch, bound, nanoseconds in zip(self.launches, commands.bound, times)
        ]

    def listing(self, layer_name: str, form: ListingForm) -> str:
        """As "ir", the OpenCL C; as "assembly", the PTX that NVIDIA's driver makes of it."""
        launches, info = (
            [launch for launch in self.launches if layer_name in launch.layers],
            self._device.info,
        )
        if form == "ir":
            return "\n".join(launch.source(info) for launch in launches)
        if launches and info.dot is not Dot.DP4A:
            raise UnsupportedError(f"the driver of {info.name} shows no assembly; ask for the IR")
        return "\n".join(binary_of(self._device, launch).decode().rstrip("\0") for launch in launches)

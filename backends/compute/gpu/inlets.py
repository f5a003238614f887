"""How each of a program's inputs reaches the device."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.arrays import DeviceArray, bytes_of
from armnn_py.backends.compute.gpu.arrivals import FEWEST_STREAMED_BYTES, Arrival
from armnn_py.backends.compute.gpu.commands import Commands, Constants
from armnn_py.backends.compute.gpu.device import Buffer, Device
from armnn_py.backends.compute.gpu.launch import Storage
from armnn_py.backends.compute.gpu.staging import Staging
from armnn_py.errors import BackendError, InputError

if TYPE_CHECKING:
    from armnn_py.backends.compute.cpu.streaming import Streamer

Buffers = dict[Storage, Buffer]


class Inlet:
    def __init__(self, device: Device, storage: Storage, threads: int | None) -> None:
        self._device, self._storage, self._threads = device, storage, threads

    def _streamer(self, quantization: acl.Workload | None = None) -> "Streamer | None":
        """None in a process that may not run generated code."""
        from armnn_py.backends.compute.cpu.streaming import Streamer

        try:
            return Streamer(quantization, self._threads)
        except BackendError:
            return None

    @cached_property
    def _staging(self) -> Staging:
        return Staging(self._device, self._storage.size)

    @cached_property
    def _copier(self) -> "Streamer | None":
        return self._streamer() if self._storage.size >= FEWEST_STREAMED_BYTES else None

    def _check_size(self, array: Any) -> None:
        if array.nbytes != self._storage.size:
            raise InputError(f"an input has {array.nbytes} bytes, expected {self._storage.size}")

    def _buffer_of(self, array: Any) -> Buffer:
        self._check_size(array)
        if not isinstance(array, DeviceArray):
            return self._staging.send(bytes_of(array), self._copier)
        if array.device is not self._device:
            raise InputError(f"an input is on {array.device.info.name}, expected {self._device.info.name}")
        return array.buffer

    def receive(self, array: Any, buffers: Buffers) -> None:
        """Add what holds the array to a call's `buffers`. The device's queue may still be filling it."""
        buffers[self._storage] = self._buffer_of(array)


class QuantizingInlet(Inlet):
    """Also starts the launches that read its input, since they depend on who has quantized it."""

    def __init__(self, constants: Constants, arrival: Arrival, threads: int | None) -> None:
        super().__init__(constants.device, arrival.from_floats.source, threads)
        self._arrival = arrival
        self._from_floats, self._from_bytes = (
            Commands(constants, route.launches, [route.source, *arrival.results])
            for route in (arrival.from_floats, arrival.from_bytes)
        )

    @cached_property
    def _quantized_staging(self) -> Staging:
        return Staging(self._device, self._arrival.from_bytes.source.size)

    @cached_property
    def _quantizer(self) -> "Streamer | None":
        return self._streamer(self._arrival.quantization)

    def receive(self, array: Any, buffers: Buffers) -> None:
        if isinstance(array, DeviceArray) or not self._quantizer:
            super().receive(array, buffers)
            self._from_floats.enqueue(buffers)
            return
        self._check_size(array)
        floats = bytes_of(array).view(np.float32)
        buffers[self._arrival.from_bytes.source] = self._quantized_staging.send(floats, self._quantizer)
        self._from_bytes.enqueue(buffers)

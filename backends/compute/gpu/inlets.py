"""How each of a program's inputs reaches the device."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.arrays import DeviceArray, bytes_of
from armnn_py.backends.compute.gpu.commands import Commands, Constants
from armnn_py.backends.compute.gpu.device import Buffer, Device
from armnn_py.backends.compute.gpu.epilogue import dtype_of
from armnn_py.backends.compute.gpu.kernels.catalogue import kernel_for
from armnn_py.backends.compute.gpu.launch import Launch, Storage
from armnn_py.backends.compute.gpu.schedule import Schedule, storage_for
from armnn_py.backends.compute.gpu.staging import Staging
from armnn_py.errors import BackendError, InputError

if TYPE_CHECKING:
    from armnn_py.backends.compute.cpu.streaming import Streamer

# Below this, waking threads takes longer than they save.
FEWEST_STREAMED_BYTES = 2 << 20


class InputQuantization(NamedTuple):
    """A layer that turns a whole input into a quarter of its bytes. `launch` does that from `source` to `result`."""

    workload: acl.Workload
    launch: Launch
    source: Storage
    result: Storage


def _is_worth_streaming(workload: acl.Workload) -> bool:
    if not isinstance(workload.function, acl.QuantizationLayer):
        return False
    source = workload.input(0)
    narrows = dtype_of(source) == np.float32 and dtype_of(workload.output).itemsize == 1
    return narrows and storage_for(source).size >= FEWEST_STREAMED_BYTES


def schedule_quantizations(schedule: Schedule, inputs: Sequence[acl.Tensor]) -> list[InputQuantization]:
    """Start the schedule with those that the host can do as it sends an input."""
    quantizations = []
    for tensor, source in zip(inputs, schedule.inputs):
        workload = schedule.sole_reader(tensor)
        if workload and _is_worth_streaming(workload):
            kernel_for(workload).schedule(schedule)
            result = schedule.as_input(workload)
            quantizations.append(InputQuantization(workload, schedule.launches[-1], source, result))
    return quantizations


def _streamer(quantization: acl.Workload | None = None) -> "Streamer | None":
    """None in a process that may not run generated code."""
    from armnn_py.backends.compute.cpu.streaming import Streamer

    try:
        return Streamer(quantization)
    except BackendError:
        return None


class Inlet:
    """Gives a buffer with an array's elements, which the device's queue may still be filling."""

    def __init__(self, device: Device, size: int) -> None:
        self._device, self._size = device, size

    @cached_property
    def _staging(self) -> Staging:
        return Staging(self._device, self._size)

    @cached_property
    def _copier(self) -> "Streamer | None":
        return _streamer() if self._size >= FEWEST_STREAMED_BYTES else None

    def _check_size(self, array: Any) -> None:
        if array.nbytes != self._size:
            raise InputError(f"an input has {array.nbytes} bytes, expected {self._size}")

    def buffer_of(self, array: Any) -> Buffer:
        self._check_size(array)
        if not isinstance(array, DeviceArray):
            return self._staging.send(bytes_of(array), self._copier)
        if array.device is not self._device:
            raise InputError(f"an input is on {array.device.info.name}, expected {self._device.info.name}")
        return array.buffer


class QuantizingInlet(Inlet):
    """Its buffers hold the quantized elements. The host makes those of its own arrays, to spare the link."""

    def __init__(self, constants: Constants, quantization: InputQuantization) -> None:
        super().__init__(constants.device, quantization.source.size)
        self._quantization = quantization
        self._commands = Commands(
            constants, [quantization.launch], [quantization.source, quantization.result]
        )

    @cached_property
    def _quantized_staging(self) -> Staging:
        return Staging(self._device, self._quantization.result.size)

    @cached_property
    def _quantizer(self) -> "Streamer | None":
        return _streamer(self._quantization.workload)

    def buffer_of(self, array: Any) -> Buffer:
        if not isinstance(array, DeviceArray) and self._quantizer:
            self._check_size(array)
            return self._quantized_staging.send(bytes_of(array).view(np.float32), self._quantizer)
        buffers = [super().buffer_of(array), self._device.allocate(self._quantization.result.size)]
        self._commands.enqueue(buffers)
        return buffers[1]

"""Moving host arrays to and from a device by way of pinned memory."""

from typing import TYPE_CHECKING, Any

import numpy as np

from armnn_py.backends.compute.gpu.device import Buffer, Device, cl
from armnn_py.numerics.encoding import Array

if TYPE_CHECKING:
    from armnn_py.backends.compute.cpu.streaming import Streamer

_CACHE_LINE = 64


class Staging:
    """Pinned host memory, which a device reads and writes directly. Transfers only start here."""

    def __init__(self, device: Device, size: int) -> None:
        self._device, self._queue = device, device.queue
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.ALLOC_HOST_PTR
        pinned = cl.Buffer(device.context, flags, size + _CACHE_LINE)
        access: Any = cl.map_flags.READ | cl.map_flags.WRITE
        mapped, _ = cl.enqueue_map_buffer(device.queue, pinned, access, 0, (pinned.size,), np.dtype("u1"))
        start = -mapped.ctypes.data % _CACHE_LINE
        self.contents: Array = mapped[start : start + size]
        # pyopencl waits for a transfer when its event is dropped, so the events are kept until the next one.
        self._transfers: list[cl.Event] = []

    def send(self, source: Array, streamer: "Streamer | None") -> Buffer:
        """A streamer sends the vector in parts, so that the device fetches one while the host stages the next."""
        buffer = self._device.allocate(self.contents.size)

        def upload(start: int, end: int) -> None:
            part = self.contents[start:end]
            self._transfers.append(
                cl.enqueue_copy(self._queue, buffer, part, dst_offset=start, is_blocking=False)
            )

        self._transfers.clear()
        if streamer:
            streamer.stream(self.contents, source, upload)
        else:
            self.contents[:] = source
            upload(0, source.size)
        return buffer

    def fetch(self, buffer: Buffer) -> None:
        self._transfers = [cl.enqueue_copy(self._queue, self.contents, buffer, is_blocking=False)]

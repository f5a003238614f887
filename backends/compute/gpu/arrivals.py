"""Large float inputs that the host quantizes as it sends them, so that the link carries a quarter of the bytes."""

import math
from typing import NamedTuple

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.epilogue import dtype_of
from armnn_py.backends.compute.gpu.launch import Launch, Storage

# Below this, waking threads takes longer than they save.
FEWEST_STREAMED_BYTES = 2 << 20


class Route(NamedTuple):
    """The launches that read an input, given it in `source`."""

    source: Storage
    launches: list[Launch]


class Arrival(NamedTuple):
    """Either route writes the same `results`: from an input's floats, or from the bytes of their `quantization`."""

    quantization: acl.Workload
    from_floats: Route
    from_bytes: Route
    results: list[Storage]

    @classmethod
    def of(cls, quantization: acl.Workload, floats: Storage) -> "Arrival":
        return cls(quantization, Route(floats, []), Route(Storage(floats.size // 4), []), [])

    @property
    def launches(self) -> list[Launch]:
        return [*self.from_floats.launches, *self.from_bytes.launches]


def is_for_the_host(workload: acl.Workload) -> bool:
    """Of the only layer that reads an input."""
    if not isinstance(workload.function, acl.QuantizationLayer):
        return False
    source = workload.input(0)
    narrows = dtype_of(source) == np.float32 and dtype_of(workload.output).itemsize == 1
    return narrows and 4 * math.prod(source.info.shape) >= FEWEST_STREAMED_BYTES

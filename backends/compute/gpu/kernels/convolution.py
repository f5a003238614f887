"""What the kernels of convolutions and dense layers share."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.device import DeviceInfo
from armnn_py.backends.compute.gpu.kernels import tiles
from armnn_py.backends.compute.gpu.kernels.channels import Channels, constant_of
from armnn_py.backends.compute.gpu.kernels.kernel import Geometry, Kernel
from armnn_py.backends.compute.gpu.launch import Defines, Launch, Packed
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.numerics.encoding import Array


@dataclass
class Convolution(Kernel):
    """`filters` are the weights as [output channel, row, column, input channel of the group]."""

    workload: acl.Workload
    geometry: Geometry
    filters: Array
    channels: Channels

    def launch(self, schedule: Schedule) -> Launch:
        raise NotImplementedError

    def schedule(self, schedule: Schedule) -> None:
        launch, geometry = self.launch(schedule), self.geometry
        positions = math.prod(geometry.images[:3]) if geometry.transposed else geometry.pixels
        launch.multiply_adds = self.filters.size * positions
        schedule.add(self.workload, launch)

    def has_fixed_sizes(self, device: DeviceInfo) -> bool:
        moved = math.prod(self.geometry.images) + self.geometry.pixels * self.channels.count
        return tiles.is_worth_own_code(moved * self.channels.source.dtype.itemsize, device)

    def packed(self, form: tuple[object, ...], size: int, make: Callable[[], Array]) -> Packed:
        layout = (type(self), self.filters.shape, self.channels.weight_offsets.tobytes())
        return Packed(constant_of(self.workload.input(1)), (*layout, *form), size, make)


class WordConvolution(Convolution):
    """Multiplies stored bytes four at a time, and corrects for their offsets afterwards."""

    @cached_property
    def _centre(self) -> int:
        """What unsigned weights lose to become signed."""
        return 128 if self.filters.dtype == np.uint8 else 0

    @cached_property
    def offsets(self) -> Array:
        """Those of the signed weights."""
        return np.asarray(self.channels.weight_offsets - self._centre)

    def signed_filters(self, height: int, width: int, depth: int, top: int = 0, left: int = 0) -> Array:
        """The filters as int8, inside larger ones whose other weights stand for zero."""
        count, rows, columns, used = self.filters.shape
        padded = np.empty((count, height, width, depth), np.int8)
        padded[:] = self.offsets[:, None, None, None]
        signed = (self.filters.view(np.uint8) ^ self._centre).view(np.int8)
        padded[:, top : top + rows, left : left + columns, :used] = signed
        return padded

    def fill(self, count: int) -> Array:
        """Inputs that stand for zero."""
        return np.full(count, self.channels.source.offset, self.channels.source.dtype)

    def defines_and_terms(self, vector: int, multiple: int) -> tuple[Defines, Array]:
        sums = self.filters.sum((1, 2, 3), np.int64) - self.channels.weight_offsets * self.filters[0].size
        terms = self.channels.terms(multiple, -self.channels.source.offset * sums, self.offsets)
        return {**self.channels.defines(vector), "WEIGHT_OFFSETS": bool(self.offsets.any())}, terms

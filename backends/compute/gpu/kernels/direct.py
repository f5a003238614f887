"""The convolution that serves every shape and type."""

import numpy as np

from armnn_py.backends.compute.gpu.kernels import tiles
from armnn_py.backends.compute.gpu.kernels.convolution import Convolution
from armnn_py.backends.compute.gpu.kernels.sizes import Divisor, as_argument
from armnn_py.backends.compute.gpu.launch import Argument, Launch, group_size
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div


class DirectConvolution(Convolution):
    def _pack(self) -> Array:
        by_tap = np.moveaxis(self.filters, 0, -1)
        if not self.channels.floats:
            by_tap = by_tap.astype(np.int16) - self.channels.weight_offsets.astype(np.int16)
        return np.pad(by_tap, (*[(0, 0)] * 3, (0, -self.channels.count % 4)))

    def launch(self, schedule: Schedule) -> Launch:
        geometry, vectors = self.geometry, ceil_div(self.channels.count, 4)
        # Neighbouring outputs of a transposed convolution use different taps, so they have nothing to share.
        pixels = (
            1 if geometry.transposed else tiles.pixels_per_item(geometry.pixels * vectors, schedule.device)
        )
        group_depth = self.filters.shape[3]
        groups = geometry.images[3] // group_depth
        group_channels = self.channels.count // groups
        # Compiling for a CPU is slow, so it unrolls less.
        most_unrolled = 16 // pixels if schedule.device.is_gpu else 2
        numbers: dict[str, int | Divisor] = {
            **geometry.sizes_by_pixel(),
            **self.channels.sizes(4),
            "vectors": Divisor.of(vectors),
            "group_depth": group_depth,
            "group_channels": Divisor.of(group_channels),
        }
        fields, sizes = as_argument(numbers, self.has_fixed_sizes(schedule.device))
        defines = {
            **self.channels.defines(4),
            **geometry.window_defines(),
            **fields,
            "WEIGHT": "float4" if self.channels.floats else "short4",
            "GROUPED": groups > 1,
            "VECTORS_SPAN_GROUPS": group_channels % 4 > 0,
            "TRANSPOSED": geometry.transposed,
            "PIXELS": pixels,
            "SINGLE_STEP": group_depth <= most_unrolled,
            "STEP_DEPTH": min(group_depth, most_unrolled),
            "LEAVES_DEPTH": group_depth > most_unrolled and group_depth % most_unrolled > 0,
        }
        packed_size = self.filters[0].size * vectors * (16 if self.channels.floats else 8)
        arguments: list[Argument] = [
            schedule.memory(self.workload.input(0)),
            np.int32(self.channels.source.offset),
            self.packed((), packed_size, self._pack),
            self.channels.terms(4),
            sizes,
            self.channels.scaling.argument(),
        ]
        items, group = ceil_div(geometry.pixels, pixels) * vectors, group_size(schedule.device)
        return Launch("direct", defines, arguments, items, group, ("channels", "sizes"), f"{pixels}x4")

"""8-bit depthwise convolution over whole words of channels."""

import numpy as np

from armnn_py.backends.compute.gpu.kernels import tiles
from armnn_py.backends.compute.gpu.kernels.convolution import WordConvolution
from armnn_py.backends.compute.gpu.kernels.kernel import Geometry
from armnn_py.backends.compute.gpu.kernels.sizes import Divisor, as_argument
from armnn_py.backends.compute.gpu.launch import Argument, Launch, group_size
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.backends.compute.memory import round_up
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div

_LONGEST_SIDE = 7


def suits(geometry: Geometry) -> bool:
    """`depthwise.cl` keeps every tap in registers, and reaches them by 32-bit offsets from the first."""
    (*_, width, depth), (rows, columns) = geometry.images, geometry.window.spans
    is_near = (rows + 1) * (width + columns) * depth <= 2**30
    return depth % 4 == 0 and max(geometry.window.size) <= _LONGEST_SIDE and is_near


class DepthwiseConvolution(WordConvolution):
    def _pack(self, rows: int, stacked: int) -> Array:
        width, stride = self.geometry.window.size[1], self.geometry.window.strides[0]
        shifted = np.stack([self.signed_filters(stacked, width, 1, row * stride) for row in range(rows)])
        return shifted.reshape(rows, self.channels.count, -1, 4, width).transpose(0, 4, 2, 1, 3)

    def launch(self, schedule: Schedule) -> Launch:
        (images, _, _, depth), (height, width) = self.geometry.images, self.geometry.output
        window = self.geometry.window
        rows, columns = tiles.depthwise_tile((images, height, width, depth), window, schedule.device)
        defines, terms = self.defines_and_terms(4, 4)
        stacked = round_up((rows - 1) * window.strides[0] + window.size[0], 4)
        packed_size = rows * stacked * window.size[1] * depth
        blocks_down, blocks_across = ceil_div(height, rows), ceil_div(width, columns)
        numbers: dict[str, int | Divisor] = {
            **self.geometry.sizes(),
            "images": images,
            "vectors": Divisor.of(depth // 4),
            "blocks_down": Divisor.of(blocks_down),
            "blocks_across": Divisor.of(blocks_across),
        }
        is_fixed = self.has_fixed_sizes(schedule.device)
        fields, sizes = as_argument(numbers, is_fixed)
        arguments: list[Argument] = [
            schedule.memory(self.workload.input(0)),
            self.fill(4).view(np.uint32)[0],
            self.packed((rows, window.strides), packed_size, lambda: self._pack(rows, stacked)),
            terms,
            sizes,
            self.channels.scaling.argument(),
        ]
        defines = {**defines, **fields, **self.geometry.window_defines(), "ROWS": rows, "COLUMNS": columns}
        defines["WHOLE_BLOCKS"] = is_fixed and height % rows == 0 and width % columns == 0
        items = images * blocks_down * blocks_across * depth // 4
        group, variant = group_size(schedule.device), f"{rows}x{columns}"
        return Launch("depthwise", defines, arguments, items, group, ("dot", "channels", "sizes"), variant)

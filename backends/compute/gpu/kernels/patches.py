"""8-bit convolution as a product with the matrix of patches: `dot_product.cl` and `tensor_product.cl`."""

import math

import numpy as np

from armnn_py.backends.compute.gpu.kernels import tiles
from armnn_py.backends.compute.gpu.kernels.convolution import WordConvolution
from armnn_py.backends.compute.gpu.kernels.kernel import Geometry
from armnn_py.backends.compute.gpu.kernels.sizes import Divisor, as_argument
from armnn_py.backends.compute.gpu.launch import Argument, Defines, Launch
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.backends.compute.memory import round_up
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.windows import Window

# `patches.cl` has a bit for each row and column of the window.
LONGEST_SIDE = 16


def _with_paired_columns(geometry: Geometry) -> Geometry | None:
    """Pixels of one word make for narrow loads. At an even stride, two of them can pass for one pixel."""
    (count, height, width, depth), window = geometry.images, geometry.window
    if depth > 4 or width % 2 or window.strides[1] % 2 or window.dilations[1] > 1:
        return None
    top, left = geometry.origin
    size = (window.size[0], ceil_div(window.size[1] + left % 2, 2))
    paired = Window(size, (window.strides[0], window.strides[1] // 2), window.dilations)
    return Geometry((count, height, width // 2, 2 * depth), geometry.output, paired, (top, ceil_div(left, 2)))


def _patch_defines(geometry: Geometry) -> Defines:
    height, width = geometry.window.size
    return {
        "WINDOW_HEIGHT": height,
        "WINDOW_WIDTH": width,
        "PADDED": geometry.is_padded,
        "POINTWISE": geometry.is_pointwise,
    }


class PatchConvolution(WordConvolution):
    def _pack(self, filters: Array, layout: tiles.WeightLayout) -> Array:
        """In the order of `load_weights`."""
        vector, words, steps, members, lanes = layout
        rows = np.zeros(layout.matrix_shape(len(filters)), np.int8)
        rows[: len(filters)] = self.offsets[:, None]
        rows[: len(filters), : filters[0].size] = filters.reshape(len(filters), -1)
        split = rows.view(np.int32).reshape(-1, lanes, vector // 2, 2, steps, members, words)
        by_item = split.transpose(0, 4, 1, 5, 2, 6, 3).reshape(-1, lanes * members, vector * words // 4, 4)
        return by_item.swapaxes(1, 2)

    def _sizes(self, geometry: Geometry, tile: tiles.ProductTile) -> dict[str, int | Divisor]:
        layout = tile.layout
        return {
            **geometry.sizes_by_pixel(),
            **self.channels.sizes(layout.vector * layout.lanes),
            **tile.sizes,
            "pieces_per_tap": Divisor.of(geometry.images[3] // (4 * layout.words)),
        }

    def launch(self, schedule: Schedule) -> Launch:
        depth = round_up(self.geometry.images[3], 4)
        geometry = self.geometry._replace(images=(*self.geometry.images[:3], depth))
        extent = (*geometry.window.size, depth, 0, 0)
        if paired := _with_paired_columns(geometry):
            extent = (paired.window.size[0], 2 * paired.window.size[1], depth, 0, geometry.origin[1] % 2)
            geometry = paired
        fixed = self.has_fixed_sizes(schedule.device)
        taps = math.prod(geometry.window.size)
        shape = tiles.ProductShape(geometry.pixels, self.channels.count, taps, geometry.images[3], fixed)
        tile = tiles.product_tile(shape, schedule.device, bool(self.offsets.any()))
        defines, terms = self.defines_and_terms(tile.layout.vector, tile.layout.vector * tile.layout.lanes)
        packed_size = math.prod(tile.layout.matrix_shape(self.channels.count))
        fields, sizes = as_argument(self._sizes(geometry, tile), fixed)
        arguments: list[Argument] = [
            schedule.deepened(self.workload, depth),
            self.fill(shape.depth) if geometry.is_padded else None,
            self.packed(
                (extent, tile.layout),
                packed_size,
                lambda: self._pack(self.signed_filters(*extent), tile.layout),
            ),
            terms,
            sizes,
            self.channels.scaling.argument(),
        ]
        defines = {**defines, **tile.defines, **fields, **_patch_defines(geometry)}
        includes = ("dot", "channels", "sizes", "patches")
        return Launch(tile.kernel, defines, arguments, tile.items, tile.group, includes, tile.variant)

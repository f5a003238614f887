"""The tile and the tables with which the convolution kernel covers one layer."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Access
from armnn_py.backends.compute.cpu.kernel import Address, Argument, Launch, Split, Table
from armnn_py.backends.compute.cpu.operations.convolution import tiles
from armnn_py.backends.compute.cpu.operations.convolution.direct_kernel import Convolution, Strides
from armnn_py.backends.compute.cpu.operations.convolution.filters import Filters
from armnn_py.backends.compute.cpu.operations.convolution.packing import Packed, pack, words_per_run
from armnn_py.backends.compute.cpu.operations.kinds import Ending
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES, Tile
from armnn_py.backends.compute.cpu.tables import followed_by, table_of
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import entry, hint, surely_equal
from armnn_py.numerics.windows import Padding, Window

# Dense layers get one tile for any number of rows, so that a new batch or sequence length compiles nothing.
_TYPICAL_ROWS = 128
# Shares of the first-level and second-level caches that a kernel can count on.
_SMALL_BYTES, _MEDIUM_BYTES = 16 * 1024, 256 * 1024
_UNCACHED_BYTES = 1024 * 1024


class Sliding(NamedTuple):
    """Filters sliding over a batch of images, with the height and width of the result."""

    image: Shape
    output: Shape
    window: Window
    filters: Filters

    def along_rows(self) -> "Sliding":
        """Kernels work along rows, so an image of one column is taken as one row: the same bytes."""
        (batch, height, width, depth), output, window, filters = self
        if not surely_equal((width, output[1], window.size[1]), (1, 1, 1)) or surely_equal(height, 1):
            return self
        padding = window.padding if isinstance(window.padding, Padding) else window.padding[::-1]
        turned = Window(window.size[::-1], window.strides[::-1], window.dilations[::-1], padding)
        filters = filters.kept("turned", lambda: replace(filters, weights=filters.weights.swapaxes(1, 2)))
        return Sliding((batch, 1, height, depth), output[::-1], turned, filters)


@dataclass(frozen=True)
class Geometry:
    """Filters sliding over an image that needs no padding. They start at its `first_element`.

    With `is_shifted`, its bytes have already lost the target's `activation_shift`.
    """

    image: Shape
    output: Shape
    window: Window
    filters: Filters
    target: Target
    first_element: int = 0
    is_shifted: bool = False

    @classmethod
    def of(
        cls,
        padded: Tensor,
        output: Tensor,
        window: Window,
        filters: Filters,
        target: Target,
        first_element: int = 0,
    ) -> "Geometry":
        layer = Sliding(padded.info.shape, output.info.shape[1:3], window, filters).along_rows()
        return cls(layer.image, layer.output, layer.window, layer.filters, target, first_element)

    @property
    def channels(self) -> int:
        return len(self.filters.weights)

    @property
    def pixel_bytes(self) -> int:
        return self.image[3] * self.filters.products.element_bytes

    @property
    def whole_rows(self) -> bool:
        return self.window.dilations[1] == 1 and self.filters.weights.shape[-1] == self.image[3]

    @property
    def words(self) -> int:
        height, width = self.window.size
        return words_per_run(self.filters, self.whole_rows) * height * (1 if self.whole_rows else width)

    @property
    def joins_rows(self) -> bool:
        """Whether the windows are evenly spaced through an image, so that tiles may cross its rows."""
        down, across = self.window.strides
        return down == 1 and surely_equal(self.image[2], self.output[1] * across)

    @property
    def is_flat(self) -> bool:
        """Whether they are so through the whole batch."""
        return self.joins_rows and surely_equal(self.image[1], self.output[0])

    @property
    def row_pixels(self) -> int:
        return math.prod(self.output) if self.joins_rows else self.output[1]

    @property
    def is_dense(self) -> bool:
        return self.is_flat and surely_equal(self.row_pixels, 1)

    @cached_property
    def tile(self) -> Tile:
        pixels = _TYPICAL_ROWS if self.is_dense else self.row_pixels
        run = words_per_run(self.filters, self.whole_rows)
        tile = tiles.choose_tile(
            self.filters.products, self.words, run, tiles.Extent.of(pixels), self.channels, self.target
        )
        is_one_row = self.is_dense and surely_equal(self.image[0], 1)
        return (
            tiles.for_one_row(tile, self.filters.products, run, self.channels, self.target)
            if is_one_row
            else tile
        )

    @property
    def pixels(self) -> int:
        return self.image[0] * math.prod(self.output)

    @property
    def cycles(self) -> float:
        row = self.pixels if self.is_flat else self.row_pixels
        extent = tiles.Extent.of(row)
        each = tiles.row_cycles(
            self.tile, self.filters.products, self.words, extent, self.channels, self.target
        )
        return hint(self.pixels) / extent.typical * each

    @property
    def tile_counts(self) -> Shape:
        """Along the whole batch, or for each image and row."""
        if self.is_flat:
            return (ceil_div(self.pixels, self.tile.pixels),)
        return (
            self.image[0],
            1 if self.joins_rows else self.output[0],
            ceil_div(self.row_pixels, self.tile.pixels),
        )

    def tile_table(self) -> Table | Array:
        (_, height, width, _), (rows, columns) = self.image, self.output
        down, across = self.window.strides

        def describe(*position: int) -> tuple[int, int]:
            image, row, tile = (0, 0, *position)[-3:]
            column = tile * self.tile.pixels
            source = (image * height + row * down) * width + column * across
            return source * self.pixel_bytes, (image * rows + row) * columns + column

        # A last row gives the end of the last tile.
        return followed_by(table_of(self.tile_counts, describe), (0, self.pixels))

    def word_offsets(self, packed: Packed) -> Table | Array:
        (height, width), (down, across) = self.window.size, self.window.dilations
        runs = (height, 1 if self.whole_rows else width, words_per_run(self.filters, self.whole_rows))
        line_bytes, blocks = self.image[2] * self.pixel_bytes if height > 1 else 0, len(packed.blocks) - 1

        def offset(row: Any, column: Any, word: Any) -> Any:
            return row * down * line_bytes + column * across * self.pixel_bytes + word * WORD_BYTES

        if packed.offsets is None:
            # Such a table is quicker to fill, and layers share it.
            extents = (blocks, *runs[:2], runs[2] // self.tile.words)
            return table_of(extents, lambda _, row, run, step: [offset(row, run, step * self.tile.words)])
        if runs[:2] == (1, 1):
            return packed.offsets
        places = np.unravel_index(packed.offsets // WORD_BYTES, runs)
        return table_of(
            packed.offsets.shape, lambda step: [offset(*(entry(place, step) for place in places))]
        )

    def launch(self, source: Tensor, output: Tensor, ending: Ending) -> Launch:
        filters, tile, step = self.filters, self.tile, self.window.strides[1] * self.pixel_bytes
        packed = filters.kept(
            ("packed", tile.vectors, tile.words, self.whole_rows),
            lambda: pack(filters, tile, self.whole_rows, self.target),
        )
        blocks = len(packed.blocks) - 1
        large = packed.weights.nbytes > 2 * _SMALL_BYTES
        tile_bytes = tile.pixels * (step + (0 if large else self.channels * ending.finish.element_bytes))
        ragged = not surely_equal(self.row_pixels % tile.pixels, 0)
        arguments: dict[str, Argument] = {
            "source": Address(source, self.first_element * filters.products.element_bytes),
            "destination": output,
            "weights": packed.weights,
            "bias": packed.bias,
            "tiles": self.tile_table(),
            "offsets": self.word_offsets(packed),
            "blocks": packed.blocks,
            "tiles_per_chunk": max((_MEDIUM_BYTES if large else _SMALL_BYTES) // tile_bytes, 1),
        }
        prefetches = large if tile.pixels > 1 else packed.weights.nbytes > _MEDIUM_BYTES
        reads_operands = any(leaf.access is Access.ELEMENT for leaf in ending.finish.leaves)
        strides = Strides(step, self.channels, ending.pitch)
        # With couplings a kernel has several loops and is slow to compile, so layers share it.
        is_shared = bool(filters.products.filter_dot(self.target).couplings) and blocks > 1
        arguments |= strides._asdict() if is_shared else {}
        kernel = Convolution(
            filters.products,
            tile,
            None if is_shared else strides,
            ragged,
            prefetches,
            self.is_shifted,
            ending.finish,
            fetches_operands=reads_operands and hint(self.pixels) * ending.pitch > _UNCACHED_BYTES,
        )
        launch = Launch(kernel, arguments | ending.arguments, math.prod(self.tile_counts), self.cycles)
        # A ragged tile reads a whole tile of its input, and of any operand of up to eight bytes.
        launch.overread = tile.pixels * max(step, 8 * self.channels) if ragged else 0
        # Sharing the blocks halves the weights that a thread fetches, but then it reads the other threads' pixels.
        cost = 0.9 if large and packed.weights.nbytes > 2 * hint(self.pixels) * step else 1.25
        launch.other_split = Split(("block_begin", "block_end"), blocks, cost)
        return launch

    def folded(self, count: int) -> "Geometry":
        """Treat `count` neighbouring outputs as the channels of one, which fills the vectors of a narrow layer."""
        (height, width), (down, across) = self.window.size, self.window.strides

        def widen() -> Filters:
            shifts = [(across * index, across * (count - 1 - index)) for index in range(count)]
            weights = np.concatenate(
                [np.pad(self.filters.weights, ((0, 0), (0, 0), shift, (0, 0))) for shift in shifts]
            )
            return self.filters.select(np.tile(np.arange(self.channels), count), weights)

        window = Window((height, width + across * (count - 1)), (down, across * count), self.window.dilations)
        filters = self.filters.kept(("folded", count, across), widen)
        return replace(self, output=(self.output[0], self.output[1] // count), window=window, filters=filters)

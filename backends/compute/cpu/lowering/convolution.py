"""Convolutions and dense layers, on the convolution kernel."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Read
from armnn_py.backends.compute.cpu.kernel import Address, Argument, Launch, Split, constant, index_table
from armnn_py.backends.compute.cpu.kernels.convolution import Convolution
from armnn_py.backends.compute.cpu.kernels.products import WORD_BYTES, Products, Tile
from armnn_py.backends.compute.cpu.lowering import tiles
from armnn_py.backends.compute.cpu.lowering.filters import Filters
from armnn_py.backends.compute.cpu.lowering.movement import padded_for
from armnn_py.backends.compute.cpu.lowering.packing import Packed, pack, words_per_run
from armnn_py.backends.compute.cpu.operations import Ending, Join, Map, Operation, Producer, temporary
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.windows import Window

# Dense layers get one tile for any number of rows, so that a new batch or sequence length compiles nothing.
_TYPICAL_ROWS = 128
# Shares of the first-level and second-level caches that a kernel can count on.
_SMALL_BYTES, _MEDIUM_BYTES = 16 * 1024, 256 * 1024
_LEAST_WINOGRAD_DEPTH = 8
_WIDENING_CYCLES = 0.1
_POINT = Window((1, 1), (1, 1), (1, 1))


@dataclass(frozen=True)
class Geometry:
    """Filters sliding over an image that needs no padding. They see its channels from `first_channel` on."""

    image: Shape
    output: tuple[int, int]
    window: Window
    filters: Filters
    target: Target
    first_channel: int = 0
    is_sequence: bool = False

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
    def is_flat(self) -> bool:
        """Whether the windows are evenly spaced through the whole batch, so that tiles may cross rows."""
        height, width = self.output
        return self.window.strides[0] == 1 and self.image[1:3] == (height, width * self.window.strides[1])

    @property
    def row_pixels(self) -> int:
        return math.prod(self.output) if self.is_flat else self.output[1]

    @property
    def is_dense(self) -> bool:
        return self.is_flat and self.row_pixels == 1

    @cached_property
    def tile(self) -> Tile:
        pixels = _TYPICAL_ROWS if self.is_dense else self.row_pixels
        tile = tiles.choose_tile(self.filters.products, self.words, pixels, self.channels, self.target)
        return (
            Tile(1, tile.vectors) if self.is_dense and self.image[0] == 1 and not self.is_sequence else tile
        )

    @property
    def cycles(self) -> float:
        pixels = self.image[0] * math.prod(self.output)
        row = pixels if self.is_flat else self.row_pixels
        return (
            pixels
            / row
            * tiles.row_cycles(self.tile, self.filters.products, self.words, row, self.channels, self.target)
        )

    def tile_table(self) -> Array:
        (batch, height, width, _), (rows, columns) = self.image, self.output
        if self.is_flat:
            pixels = np.arange(0, batch * rows * columns, self.tile.pixels)
            sources = pixels * self.window.strides[1]
        else:
            images, lines, starts = np.ogrid[:batch, :rows, : columns : self.tile.pixels]
            pixels = (images * rows + lines) * columns + starts
            sources = (
                images * height + lines * self.window.strides[0]
            ) * width + starts * self.window.strides[1]
        # A last row gives the end of the last tile.
        return index_table(
            np.append(sources * self.pixel_bytes, 0), np.append(pixels, batch * rows * columns)
        )

    def word_offsets(self, packed: Packed) -> Array:
        (height, width), (down, across) = self.window.size, self.window.dilations
        rows, columns, words = np.ogrid[
            :height, : 1 if self.whole_rows else width, : words_per_run(self.filters, self.whole_rows)
        ]
        offsets = (rows * down * self.image[2] + columns * across) * self.pixel_bytes + words * WORD_BYTES
        return constant(offsets.ravel()[packed.words], np.int32)

    def launch(self, source: Tensor, output: Tensor, ending: Ending) -> Launch:
        filters, tile, step = self.filters, self.tile, self.window.strides[1] * self.pixel_bytes
        packed = filters.kept(
            ("packed", tile.vectors, self.whole_rows),
            lambda: pack(filters, tile.vectors, self.whole_rows, self.target),
        )
        table, blocks = self.tile_table(), len(packed.blocks) - 1
        large = packed.weights.nbytes > 2 * _SMALL_BYTES
        tile_bytes = tile.pixels * (step + (0 if large else self.channels * ending.finish.element_bytes))
        ragged = self.row_pixels % tile.pixels != 0
        arguments: dict[str, Argument] = {
            "source": Address(source, self.first_channel * filters.products.element_bytes),
            "destination": output,
            "weights": packed.weights,
            "bias": packed.bias,
            "tiles": table,
            "offsets": self.word_offsets(packed),
            "blocks": packed.blocks,
            "tiles_per_chunk": max((_MEDIUM_BYTES if large else _SMALL_BYTES) // tile_bytes, 1),
        }
        prefetches = large and tile.pixels > 1
        kernel = Convolution(
            filters.products, tile, step, self.channels, ending.pitch, ragged, prefetches, ending.finish
        )
        pixels = self.image[0] * math.prod(self.output)
        launch = Launch(
            kernel, arguments | ending.arguments, len(table) - 1, self.cycles, pixels * filters.weights.size
        )
        launch.overread = tile.pixels * max(step, 8 * self.channels) if ragged else 0
        # Sharing the blocks halves the weights that a thread fetches, but then it reads the other threads' pixels.
        cost = 0.9 if large and packed.weights.nbytes > 2 * pixels * step else 1.25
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


def _widened(geometry: Geometry, source: Tensor, output: Tensor) -> list[Operation] | None:
    """Without a dot product of bytes, widening the input once may beat widening it for each block of channels."""
    filters, target = geometry.filters, geometry.target
    if filters.products.parts(target) == 1 or geometry.is_dense:
        return None
    wide = replace(geometry, filters=filters.kept("wide", lambda: replace(filters, products=Products.INT16)))
    if wide.cycles + math.prod(geometry.image) * _WIDENING_CYCLES >= geometry.cycles:
        return None
    words = temporary(geometry.image, DataType.S16)
    return [Map(words, [], Read(source)), _producer(wide, words, output)]


def _producer(geometry: Geometry, source: Tensor, output: Tensor) -> Producer:
    candidates = [geometry]
    # Folding adds zero weights, through which a NaN or an infinity would reach a neighbouring pixel.
    is_integer = geometry.filters.products is not Products.FLOAT
    if is_integer and geometry.channels <= geometry.target.lanes and geometry.whole_rows:
        candidates += [geometry.folded(count) for count in (2, 4) if geometry.output[1] % count == 0]
    best = min(candidates, key=lambda candidate: candidate.cycles) if len(candidates) > 1 else geometry

    def launches(destination: Tensor, ending: Ending) -> list[Launch]:
        pitch = ending.pitch * best.channels // geometry.channels
        launch = best.launch(source, destination, ending._replace(pitch=pitch))
        launch.multiply_adds = math.prod(output.info.shape[:-1]) * geometry.filters.weights.size
        return [launch]

    return Producer(output, [source], best.filters.value, launches, by_channel=best is geometry)


def _by_winograd(direct: Geometry, source: Tensor, output: Tensor) -> list[Operation] | None:
    window = direct.window
    if (window.size, window.strides, window.dilations) != ((3, 3), (1, 1), (1, 1)) or direct.image[
        3
    ] < _LEAST_WINOGRAD_DEPTH:
        return None
    from armnn_py.backends.compute.cpu.lowering.winograd_plans import convolve_by_winograd

    return convolve_by_winograd(
        source, output, window, direct.filters, direct.target, direct.cycles / direct.image[0]
    )


def convolve(
    source: Tensor, output: Tensor, window: Window, filters: Filters, target: Target
) -> list[Operation]:
    operations, padded = padded_for(source, window)
    *pixels, channels = output.info.shape
    geometry = Geometry(padded.info.shape, (pixels[1], pixels[2]), window, filters, target)
    depth = filters.weights.shape[-1]
    if (groups := source.info.shape[-1] // depth) == 1:
        direct = _widened(geometry, padded, output) or [_producer(geometry, padded, output)]
        return _by_winograd(geometry, source, output) or [*operations, *direct]
    parts = []
    for group, numbers in enumerate(np.arange(channels).reshape(groups, -1)):
        selected = filters.kept(
            ("group", group, groups),
            partial(filters.select, numbers, filters.weights[numbers[0] : numbers[-1] + 1]),
        )
        parts.append(temporary((*pixels, len(numbers)), output))
        operations.append(
            _producer(replace(geometry, filters=selected, first_channel=group * depth), padded, parts[-1])
        )
    return [*operations, Join(output, parts, axis=3)]


def multiply_rows(source: Tensor, output: Tensor, filters: Filters, target: Target) -> Producer:
    """A dense layer on the last axis."""
    *rows, depth = source.info.shape
    geometry = Geometry(
        (math.prod(rows), 1, 1, depth), (1, 1), _POINT, filters, target, is_sequence=len(rows) > 1
    )
    return _producer(geometry, source, output)

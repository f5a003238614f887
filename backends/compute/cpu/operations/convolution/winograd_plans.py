"""When Winograd's method is exact and faster for a convolution, and its packed weights."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Expression, Given, call, per_channel, substitute_given
from armnn_py.backends.compute.cpu.kernel import Argument, Flag, Launch, Scratch, Split, Table
from armnn_py.backends.compute.cpu.memory import CACHE_LINE, constant
from armnn_py.backends.compute.cpu.operations.convolution import tiles
from armnn_py.backends.compute.cpu.operations.convolution.filters import Filters, sum_ranges
from armnn_py.backends.compute.cpu.operations.convolution.geometry import Geometry
from armnn_py.backends.compute.cpu.operations.convolution.packing import block_channels
from armnn_py.backends.compute.cpu.operations.convolution.winograd_kernels import (
    FOUR_BY_FOUR,
    TWO_BY_TWO,
    Scheme,
    Winograd,
    recover,
)
from armnn_py.backends.compute.cpu.operations.elementwise import arithmetic
from armnn_py.backends.compute.cpu.operations.kinds import Ending, Operation, Producer
from armnn_py.backends.compute.cpu.operations.movement.rules import padded_for
from armnn_py.backends.compute.cpu.operations.products import Products, Tile
from armnn_py.backends.compute.cpu.tables import table_of
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.memory import round_up
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import hint, is_symbolic, smaller, surely_equal
from armnn_py.numerics.windows import Window

# Transformed weights larger than this do not stay in the second-level cache from one chunk to the next.
_CACHED_WEIGHT_BYTES, _FETCHED_BYTES_PER_CYCLE = 512 * 1024, 14
_BYTES_WORTH_PREFETCHING = 128 * 1024
_SMALL_CHUNK_BYTES, _LARGE_CHUNK_BYTES = 128 * 1024, 640 * 1024
_WINDOW = Window((3, 3), (1, 1), (1, 1))
_INPUT_CYCLES, _OUTPUT_CYCLES = 3, 4


def _sum_from_scaled(filters: Filters, scheme: Scheme, target: Target) -> Expression | None:
    """The true sum from the kernel's. None if 16-bit weights or 32-bit sums could not be exact."""
    if filters.products is Products.FLOAT:
        return call(arithmetic.add, Given("sum"), per_channel(filters.bias, np.float32))
    growth = max(sum(map(abs, row)) for row in scheme.filters) ** 2
    bits = (scheme.divisor & -scheme.divisor).bit_length() - 1
    total, least, most = sum_ranges(filters.weights, np.zeros((), np.int64), 0, 255)
    largest_weight = max(-int(filters.weights.min()), int(filters.weights.max()))
    # The odd part of the divisor has an inverse modulo 2**32. Its power of two costs that many bits of range.
    if growth * largest_weight >= 2**15 or (most - least).max() >= 2 ** (32 - bits):
        return None
    inverse = int(np.uint32(pow(scheme.divisor >> bits, -1, 2**32)).view(np.int32))
    start = filters.bias - target.activation_shift * total + least
    operands = (per_channel(part, np.int32) for part in (-least << bits, start))
    return call(recover, Given("sum"), inverse, *operands, bits=bits)


@dataclass(frozen=True)
class _Plan:
    scheme: Scheme
    filters: Filters
    output: Shape
    target: Target
    weights_stay_cached: bool

    @property
    def products(self) -> Products:
        if self.filters.products is not Products.FLOAT:
            return Products.INT16
        return Products.for_floats(self.depth, self.target)

    @property
    def depth(self) -> int:
        return self.filters.weights.shape[-1]

    @property
    def words(self) -> int:
        return ceil_div(self.depth, self.products.per_word)

    @cached_property
    def sides(self) -> list[tiles.Extent]:
        return [tiles.Extent.of(size) for size in self.output[1:3]]

    @cached_property
    def patches(self) -> tiles.Extent:
        """Of one image."""
        count = math.prod(side.tiles(self.scheme.side) for side in self.sides)
        return tiles.Extent(round(count), all(side.is_exact for side in self.sides))

    @cached_property
    def tile(self) -> Tile:
        channels = self.output[3]
        tile = tiles.choose_tile(self.products, self.words, self.words, self.patches, channels, self.target)
        return tile._replace(vectors=min(tile.vectors, channels // self.target.lanes))

    @property
    def weight_bytes(self) -> int:
        return 4 * self.scheme.span**2 * self.words * self.output[3]

    @cached_property
    def patches_per_chunk(self) -> int:
        budget = _SMALL_CHUNK_BYTES if self.weight_bytes <= _CACHED_WEIGHT_BYTES else _LARGE_CHUNK_BYTES
        patch_bytes = 4 * self.scheme.span**2 * (self.words + self.tile.vectors * self.target.lanes)
        if not self.patches.is_exact:
            return round_up(ceil_div(budget, patch_bytes), self.tile.pixels)
        chunks = max(round(self.patches.typical * patch_bytes / budget), 1)
        return round_up(ceil_div(self.patches.typical, chunks), self.tile.pixels)

    @property
    def fetches(self) -> int:
        """How often an image brings the weights from beyond the second-level cache."""
        if self.weight_bytes > _CACHED_WEIGHT_BYTES:
            return ceil_div(self.patches.typical, self.patches_per_chunk)
        return 0 if self.weights_stay_cached else 1

    @property
    def fetching_cycles(self) -> float:
        return self.fetches * self.weight_bytes / _FETCHED_BYTES_PER_CYCLE

    @cached_property
    def cycles_per_image(self) -> float:
        """For symbolic sizes, of images that are large enough to hide the fetching of the weights."""
        patches, channels, lanes = self.patches, self.output[3], self.target.lanes
        positions = self.scheme.span**2
        multiplying = positions * tiles.row_cycles(
            self.tile, self.products, self.words, patches, channels, self.target
        )
        vectors_in, vectors_out = ceil_div(self.words, lanes), ceil_div(channels, lanes)
        transforming = (
            patches.typical * positions * (_INPUT_CYCLES * vectors_in + _OUTPUT_CYCLES * vectors_out)
        )
        if patches.is_exact:
            return transforming + max(multiplying, self.fetching_cycles)
        typical_pixels = math.prod(side.typical for side in self.sides)
        return (transforming + multiplying) * hint(math.prod(self.output[1:3])) / typical_pixels

    def is_large_enough(self, cycles_to_beat: float) -> bool:
        """With symbolic sizes, this leaves the smaller images to another plan."""
        pixels = math.prod(self.output[1:3])
        if is_symbolic(pixels) and self.weight_bytes > _CACHED_WEIGHT_BYTES:
            one_fetch = self.weight_bytes / _FETCHED_BYTES_PER_CYCLE
            if pixels < one_fetch / cycles_to_beat * hint(pixels):
                return False
        return all(size >= self.scheme.side for size in self.output[1:3])

    def _pack(self) -> Array:
        """[block, position, word, channel of the block, element of the word]."""
        per_word, matrix = self.products.per_word, np.array(self.scheme.filters, np.float32)
        both_axes = np.kron(matrix, matrix) / (self.scheme.divisor if self.products.is_float else 1)
        weights = np.pad(self.filters.weights, ((0, 0), (0, 0), (0, 0), (0, -self.depth % per_word)))
        blocks = weights[block_channels(len(weights), self.tile.vectors * self.target.lanes)]
        taps = blocks.reshape(*blocks.shape[:2], 9, self.words, per_word).transpose(0, 2, 3, 1, 4)
        transformed = both_axes @ taps.astype(np.float32, order="C").reshape(len(taps), 9, -1)
        dot = self.products.dot(self.target)
        steps = transformed.reshape(-1, self.tile.words, self.tile.vectors, self.target.lanes, per_word)
        return constant(dot.pack_steps(*dot.planes(steps)))

    @property
    def _patch_counts(self) -> Shape:
        return self.output[0], *(ceil_div(size, self.scheme.side) for size in self.output[1:3])

    @property
    def _drops_repeats(self) -> bool:
        """Otherwise the result would depend on which thread stored last."""
        is_even = all(surely_equal(size % self.scheme.side, 0) for size in self.output[1:3])
        return self.products.is_float and not is_even

    def _patch_table(self, image: Shape) -> Table | Array:
        """The last patches move back to end at the last row and column."""
        (_, height, width, _), side = self.output, self.scheme.side
        pixel_bytes = self.depth * self.filters.products.element_bytes

        def describe(sample: int, row: int, column: int) -> tuple[int, ...]:
            top, left = smaller(row * side, height - side), smaller(column * side, width - side)
            source = (sample * image[1] + top) * image[2] + left
            repeats = (row * side - top, column * side - left) if self._drops_repeats else ()
            return source * pixel_bytes, (sample * height + top) * width + left, *repeats

        return table_of(self._patch_counts, describe)

    def launches(self, source: Tensor, destination: Tensor, ending: Ending) -> list[Launch]:
        image, channels, lanes = source.info.shape, self.output[3], self.target.lanes
        passes = ceil_div(min(self.patches_per_chunk, self.patches.typical), self.tile.pixels)
        lines = ceil_div(4 * self.tile.vectors * lanes, passes * CACHE_LINE) * (
            self.fetches > 0 and self.weight_bytes > _BYTES_WORTH_PREFETCHING
        )
        kernel = Winograd(
            self.products,
            self.scheme,
            self.tile,
            self.depth,
            channels,
            lines,
            ending.finish,
            self._drops_repeats,
        )
        patches, blocks = math.prod(self._patch_counts), ceil_div(channels, self.tile.vectors * lanes)
        transformed, sums = (
            Scratch(self.scheme.span**2 * kernel.position_bytes(self.patches_per_chunk, row))
            for row in (kernel.transformed_row(lanes), kernel.sums_row(lanes))
        )
        not_finite = Flag() if self.products.is_float else None
        arguments: dict[str, Argument] = {
            "source": source,
            "destination": destination,
            "weights": self.filters.kept(
                ("winograd", self.scheme, self.tile.vectors, self.tile.words), self._pack
            ),
            "patches": self._patch_table(image),
            "transformed": transformed,
            "sums": sums,
            "patches_per_chunk": self.patches_per_chunk,
            "row_bytes": image[2] * self.depth * self.filters.products.element_bytes,
            "pixels_per_row": self.output[2],
            "destination_pitch": ending.pitch,
            "not_finite": not_finite or 0,
        }
        multiply_adds = math.prod(self.output[:3]) * self.filters.weights.size
        launch = Launch(
            kernel,
            arguments | ending.arguments,
            patches,
            hint(image[0]) * self.cycles_per_image,
            multiply_adds,
        )
        cost = 0.8 if hint(patches) <= self.patches_per_chunk else 1.25
        launch.other_split = Split(("block_begin", "block_end"), blocks, cost)
        if not_finite is None:
            return [launch]
        return [
            launch,
            replace(self._plain_sums(image).launch(source, destination, ending), only_if=not_finite),
        ]

    def _plain_sums(self, image: Shape) -> Geometry:
        """The same sums, for inputs that are not finite. The bias is in the ending."""
        filters = self.filters.kept(
            "unbiased", lambda: replace(self.filters, bias=np.zeros_like(self.filters.bias))
        )
        return Geometry(image, (self.output[1], self.output[2]), _WINDOW, filters, self.target)


def convolve_by_winograd(
    source: Tensor,
    output: Tensor,
    window: Window,
    filters: Filters,
    target: Target,
    cycles_to_beat: float = math.inf,
    weights_stay_cached: bool = False,
) -> list[Operation] | None:
    """For a 3 x 3 window with no stride, dilation or groups. None unless it is exact and faster."""
    shape = output.info.shape
    schemes = {
        Products.FLOAT: [TWO_BY_TWO],
        Products.BYTES: [FOUR_BY_FOUR, TWO_BY_TWO],
    }.get(filters.products, [])
    plans = [
        _Plan(scheme, filters, shape, target, weights_stay_cached)
        for scheme in schemes
        if all(is_symbolic(size) or size >= scheme.side for size in shape[1:3]) and shape[3] >= target.lanes
    ]
    for plan in sorted(plans, key=lambda plan: plan.cycles_per_image):
        if plan.cycles_per_image >= cycles_to_beat:
            break
        if total := filters.kept(
            ("sum", plan.scheme), partial(_sum_from_scaled, filters, plan.scheme, target)
        ):
            if not plan.is_large_enough(cycles_to_beat):
                return None
            padding, padded = padded_for(source, window)
            value = substitute_given(filters.value, "sum", total)
            return [*padding, Producer(output, [padded], value, partial(plan.launches, padded))]
    return None

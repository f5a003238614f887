"""When Winograd's method is faster for a float32 window of one row, and its packed weights."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from armnn_py.backends.compute.cpu.kernel import Argument, Flag, Launch, Scratch, Split
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.convolution import tiles
from armnn_py.backends.compute.cpu.operations.convolution.filters import Filters
from armnn_py.backends.compute.cpu.operations.convolution.geometry import Geometry, Sliding
from armnn_py.backends.compute.cpu.operations.convolution.packing import block_channels
from armnn_py.backends.compute.cpu.operations.convolution.signal_winograd_kernel import (
    PIXELS_BYTES,
    POSITIONS,
    TRIPLE,
    SignalWinograd,
    pair_bytes,
)
from armnn_py.backends.compute.cpu.operations.convolution.winograd_kernels import TWO_BY_TWO
from armnn_py.backends.compute.cpu.operations.kinds import Ending, Operation, Producer, Task
from armnn_py.backends.compute.cpu.operations.movement.rules import padded_for
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES, Products, Tile
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.memory import round_up
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import hint, smaller, surely_equal
from armnn_py.numerics.windows import Window

# A chunk lies in the first-level cache beside few weights. Beside many, it is long enough to pay for fetching them.
_FEW_WEIGHT_BYTES, _SMALL_CHUNK_BYTES, _LARGE_CHUNK_BYTES = 64 * 1024, 16 * 1024, 160 * 1024
_BYTES_WORTH_PREFETCHING = 256 * 1024
_PAIR_CYCLES, _VECTOR_CYCLES, _FETCHED_BYTES_PER_CYCLE = 12, 6, 14


@dataclass(frozen=True)
class _Plan:
    layer: Sliding
    target: Target

    @property
    def channels(self) -> int:
        return len(self.layer.filters.weights)

    @property
    def depth(self) -> int:
        return self.layer.filters.weights.shape[-1]

    @property
    def zero_taps(self) -> tuple[int, int]:
        """Those at each end that fill out the triples. Each saves a product: the first position's, or the last's."""
        missing = -self.layer.window.size[1] % TRIPLE
        return missing // 2, missing - missing // 2

    @property
    def triples(self) -> int:
        return ceil_div(self.layer.window.size[1], TRIPLE)

    @property
    def used_triples(self) -> list[range]:
        """At each position."""
        (leading, trailing), count = self.zero_taps, self.triples
        return [range(leading, count), range(count), range(count), range(count - trailing)]

    @property
    def words(self) -> int:
        return sum(map(len, self.used_triples)) * self.depth

    @property
    def weight_bytes(self) -> int:
        return self.words * self.channels * WORD_BYTES

    @property
    def pair_bytes(self) -> int:
        return pair_bytes(self.triples, self.depth)

    @property
    def pairs_per_row(self) -> int:
        width, dilation = self.layer.output[1], self.layer.window.dilations[1]
        return width // (2 * dilation) * dilation + smaller(width % (2 * dilation), dilation)

    @property
    def pairs(self) -> int:
        return self.layer.image[0] * self.layer.image[1] * self.pairs_per_row

    @cached_property
    def tile(self) -> Tile:
        words, pairs = self.triples * self.depth, tiles.Extent.of(self.pairs)
        tile = tiles.choose_tile(Products.FLOAT, words, self.depth, pairs, self.channels, self.target)
        return tile._replace(vectors=min(tile.vectors, self.channels // self.target.lanes))

    @property
    def pairs_per_chunk(self) -> int:
        budget = _SMALL_CHUNK_BYTES if self.weight_bytes <= _FEW_WEIGHT_BYTES else _LARGE_CHUNK_BYTES
        return round_up(ceil_div(budget, self.pair_bytes), self.tile.pixels)

    @property
    def cycles(self) -> float:
        pairs = tiles.Extent.of(self.pairs)
        each = tiles.row_cycles(
            self.tile, Products.FLOAT, self.words // POSITIONS, pairs, self.channels, self.target
        )
        vectors = (self.triples * self.depth + self.channels) / self.target.lanes
        cycles = hint(self.pairs) * (
            POSITIONS * each / pairs.typical + _PAIR_CYCLES + _VECTOR_CYCLES * vectors
        )
        return max(cycles, self.weight_bytes / _FETCHED_BYTES_PER_CYCLE)

    def _pack(self) -> Array:
        """[block, word, channel of the block], with the words of each position in turn."""
        weights = np.pad(self.layer.filters.weights[:, 0], ((0, 0), self.zero_taps, (0, 0)))
        triples = weights.reshape(self.channels, -1, TRIPLE, self.depth)
        transformed = np.array(TWO_BY_TWO.filters, np.float32) / 2 @ triples
        parts = [
            transformed[:, used.start : used.stop, position]
            for position, used in enumerate(self.used_triples)
        ]
        words = np.concatenate(parts, axis=1).reshape(self.channels, -1)
        tile, lanes = self.tile, self.target.lanes
        blocks = words[block_channels(self.channels, tile.vectors * lanes)].swapaxes(1, 2)
        return constant(self.target.floats.pack_steps(blocks.reshape(-1, tile.words, tile.vectors, lanes, 1)))

    def _spans(self) -> Array:
        rows, first_word = [], 0
        for position, used in enumerate(self.used_triples):
            ends = (
                (position * self.triples + edge) * self.depth * WORD_BYTES for edge in (used.start, used.stop)
            )
            rows.append((*ends, first_word))
            first_word += len(used) * self.depth
        return constant(rows, np.int32)

    def launch(self, source: Tensor, destination: Tensor, ending: Ending, not_finite: Flag) -> Launch:
        (image, output, window, filters), tile, per_chunk = self.layer, self.tile, self.pairs_per_chunk
        block_width, dilation = tile.vectors * self.target.lanes, window.dilations[1]
        arguments: dict[str, Argument] = {
            "source": source,
            "destination": destination,
            "weights": filters.kept(("signal", tile.vectors, tile.words), self._pack),
            "bias": constant(filters.bias),
            "zeros": constant(np.zeros(self.depth, np.float32)),
            "spans": self._spans(),
            "transformed": Scratch(per_chunk * self.pair_bytes),
            "pixels": Scratch(per_chunk * PIXELS_BYTES),
            "sums": Scratch(per_chunk * POSITIONS * block_width * WORD_BYTES),
            "pairs_per_chunk": per_chunk,
            "pairs_per_row": self.pairs_per_row,
            "length": image[2],
            "width": output[1],
            "before": window.pads(image[1:3])[1][0] + self.zero_taps[0] * dilation,
            "dilation": dilation,
            "channels": self.channels,
            "block_words": self.words,
            "destination_pitch": ending.pitch,
            "not_finite": not_finite,
        }
        kernel = SignalWinograd(
            tile, self.triples, self.depth, self.weight_bytes > _BYTES_WORTH_PREFETCHING, ending.finish
        )
        multiply_adds = image[0] * math.prod(output) * filters.weights.size
        launch = Launch(kernel, arguments | ending.arguments, self.pairs, self.cycles, multiply_adds)
        cost = 0.8 if hint(self.pairs) <= per_chunk else 1.25
        launch.other_split = Split(("block_begin", "block_end"), ceil_div(self.channels, block_width), cost)
        return launch


def _suits(layer: Sliding, lanes: int) -> bool:
    image, output, window, filters = layer
    channels, height, width, depth = filters.weights.shape
    is_along_rows = height == 1 and window.strides == (1, 1) and surely_equal(image[1], output[0])
    fills_vectors = depth % lanes == 0 and channels >= lanes
    return filters.products is Products.FLOAT and is_along_rows and width >= TRIPLE and fills_vectors


def convolve_signal(
    source: Tensor, output: Tensor, window: Window, filters: Filters, target: Target, cycles_to_beat: float
) -> list[Operation] | None:
    """For a convolution without groups. None unless this suits it and is faster."""
    layer = Sliding(source.info.shape, output.info.shape[1:3], window, filters).along_rows()
    if not _suits(layer, target.lanes) or (plan := _Plan(layer, target)).cycles >= cycles_to_beat:
        return None

    def launches(destination: Tensor, ending: Ending) -> list[Launch]:
        padding, padded = padded_for(source, window)
        plain = Geometry.of(padded, output, window, filters, target)
        again = [launch for task in padding if isinstance(task, Task) for launch in task.launches()]
        again.append(plain.launch(padded, destination, ending))
        not_finite = Flag()
        return [
            plan.launch(source, destination, ending, not_finite),
            *(replace(each, only_if=not_finite) for each in again),
        ]

    return [Producer(output, [source], layer.filters.value, launches)]

"""One kernel for convolutions and dense layers: a tile of pixels by channels, summed in registers.

Geometry is data. `tiles` has, for each tile, the byte offset of its first input and the number of its first
output pixel. `offsets` lists, for each block of channels, where in a pixel's window each step starts,
in the order in which the weights are packed. So the code depends on neither the window nor the image's size, and a
step may be left out or listed twice. A row of `blocks` has where a block's weights start, in words for each of its
channels, and then where each kind of step starts in `offsets`: the dot product's couplings, and its own steps.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

from armnn_py.backends.compute.cpu.expressions import Finish
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import Value
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.operations.finishing import Finisher, FinishingKernel
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES, Products, Tile
from armnn_py.backends.compute.cpu.targets.dot_products import DotProduct


class Strides(NamedTuple):
    """From one pixel to the next: the bytes of the source, and the elements and the bytes of the destination.

    Each is an int, or a `Value` while a kernel that takes them as arguments is emitted.
    """

    source_step: Any
    channels: Any
    destination_pitch: Any


class _Block(NamedTuple):
    """`starts` and `paces` are by kind of step. One more start ends the last kind."""

    weights: Value
    next_weights: Value
    bias: Value
    starts: list[Value]
    paces: list[Value]


@dataclass(frozen=True)
class Convolution(FinishingKernel):
    """The last block of channels moves back to end at the last channel, and so repeats some work.

    Without `strides`, those are arguments, and there is more than one block.
    With `ragged`, a tile may have fewer pixels than a full one: it reads a full one and discards the rest.
    With `is_shifted`, the source has already lost the target's `activation_shift`.
    With `fetches_operands`, those of the finish are on their way from memory while a tile is summed.
    """

    products: Products
    tile: Tile
    strides: Strides | None
    ragged: bool
    prefetches: bool
    is_shifted: bool
    finish: Finish
    fetches_operands: bool = False

    arguments = (
        *("source", "destination", "weights", "bias", "tiles", "offsets", "blocks"),
        *("begin", "end", "block_begin", "block_end", "tiles_per_chunk"),
    )

    @property
    def argument_names(self) -> tuple[str, ...]:
        return (*super().argument_names, *(() if self.strides else Strides._fields))

    @property
    def variant(self) -> str:
        return f"convolution_{self.products.label}_{self.tile.pixels}x{self.tile.vectors}"

    def _strides(self, code: Emitter) -> Strides:
        return self.strides or Strides(*map(code.integer, Strides._fields))

    def _stored_channels(self, code: Emitter) -> int:
        width = self.tile.vectors * code.target.lanes
        return min(width, self.strides.channels) if self.strides else width

    def emit(self, code: Emitter) -> None:
        # A chunk of inputs stays in cache while each block of weights passes over it.
        end, per_chunk = code.integer("end"), code.integer("tiles_per_chunk")
        with code.loop(code.integer("begin"), end, per_chunk) as chunk:
            chunk_end = (chunk.index + per_chunk).at_most(end)
            with code.loop(code.integer("block_begin"), code.integer("block_end")) as block:
                self._emit_block(code, block.index, chunk.index, chunk_end)

    def _block(self, code: Emitter, number: Value, tiles: Value) -> _Block:
        kinds = self.products.filter_dot(code.target).kinds
        word_bytes, columns = self.tile.vectors * code.target.lanes * WORD_BYTES, 1 + len(kinds)
        row = code.pointer("blocks") + number * (4 * columns)
        weights, next_weights = (
            code.pointer("weights") + row.entry(first) * word_bytes for first in (0, columns)
        )
        starts = [row.entry(column) for column in (*range(1, columns), columns + 1)]
        # The next block's weights are fetched at the pace that finishes with this block.
        sizes = [self._step_bytes(code, kind) for kind in kinds]
        pace = ((tiles + (sizes[0] - 1)) / tiles).at_most(CACHE_LINE)
        paces = [pace * (size // sizes[0]) for size in sizes]
        return _Block(weights, next_weights, code.pointer("bias") + number * word_bytes, starts, paces)

    def _emit_block(self, code: Emitter, number: Value, first_tile: Value, end_tile: Value) -> None:
        last_channel = self._strides(code).channels - self._stored_channels(code)
        channel = (number * (self.tile.vectors * code.target.lanes)).at_most(last_channel)
        block = self._block(code, number, end_tile - first_tile)
        with code.loop(first_tile, end_tile, carried=[block.next_weights]) as tile:
            row = code.pointer("tiles") + tile.index * 8
            if self.fetches_operands:
                self._fetch_operands(code, row.entry(1), channel)
            sums, tile.values[0] = self._sum_tile(code, block, row.entry(0), tile.values[0])
            self._store_tile(code, sums, channel, first_pixel=row.entry(1), end_pixel=row.entry(3))

    def _fetch_operands(self, code: Emitter, first_pixel: Value, first_channel: Value) -> None:
        finisher, width = Finisher(code, self.finish), self.tile.vectors * code.target.lanes
        channels = self._strides(code).channels
        first_element = first_pixel * channels + first_channel
        for pixel in range(self.tile.pixels):
            for channel in range(0, width, CACHE_LINE // WORD_BYTES):
                finisher.prefetch(first_element + (channels * pixel + channel))

    def _step_bytes(self, code: Emitter, dot: DotProduct) -> int:
        registers = dot.places * self.tile.words * self.tile.vectors * dot.parts
        return registers * code.target.lanes * WORD_BYTES

    def _sum_tile(
        self, code: Emitter, block: _Block, source_offset: Value, upcoming: Value
    ) -> tuple[list[Value], Value]:
        dot, lanes, tile = self.products.filter_dot(code.target), code.target.lanes, self.tile
        source, offsets = code.pointer("source") + source_offset, code.pointer("offsets")
        initial = [
            (block.bias + vector * lanes * WORD_BYTES).load(dot.word, lanes) for vector in range(tile.vectors)
        ]
        carried = [block.weights, upcoming, *dot.start_tile(initial * tile.pixels, tile)]
        source_step = self._strides(code).source_step
        loop = code.loop_if_any if dot.couplings else code.loop
        for kind, (first, end), pace in zip(dot.kinds, pairwise(block.starts), block.paces):
            with loop(first, end, kind.places, carried) as step:
                places = [source + offsets.entry(step.index + place) for place in range(kind.places)]
                pixels = [place + source_step * pixel for pixel in range(tile.pixels) for place in places]
                step.values = self._step(kind, pixels, step.values, pace)
            carried = step.values
        return dot.end_tile(carried[2:], tile), carried[1]

    def _step(self, dot: DotProduct, pixels: list[Value], carried: list[Value], pace: Value) -> list[Value]:
        packed, upcoming, *sums = carried
        code, tile = packed.code, self.tile
        sums = dot.accumulate_tile(sums, pixels, packed, tile, self.is_shifted)
        if self.prefetches and tile.pixels == 1:
            # One row reads each weight once, as fast as memory can give it.
            code.prefetch_ahead(packed, self._step_bytes(code, dot))
        elif self.prefetches:
            code.prefetch(upcoming)
            upcoming = upcoming + pace
        return [packed + self._step_bytes(code, dot), upcoming, *sums]

    def _store_tile(
        self, code: Emitter, sums: list[Value], channel: Value, first_pixel: Value, end_pixel: Value
    ) -> None:
        lanes, (pixels, vectors, _) = code.target.lanes, self.tile
        finisher, size = Finisher(code, self.finish), self.finish.element_bytes
        _, channels, pitch = self._strides(code)
        uniforms, first_element = finisher.uniforms(), first_pixel * channels + channel
        rows: list[list[Value]] = [[] for _ in range(pixels)]
        for vector in range(vectors):
            known = uniforms | finisher.at_channel(channel + vector * lanes)
            for pixel, row in enumerate(rows):
                position = first_element + (channels * pixel + vector * lanes)
                row.append(finisher.evaluate(known | {"sum": sums[pixel * vectors + vector]}, position))
        destination = code.pointer("destination") + (first_pixel * pitch + channel * size)
        count = self._stored_channels(code)
        if not self.ragged and size == 1 and pitch == count == vectors * lanes:
            results = [result for row in rows for result in row]
            for first in range(0, len(results), 4):
                (destination + first * lanes).store(finisher.pack(results[first : first + 4]))
            return
        addresses = [destination + pitch * pixel for pixel in range(pixels)]
        if self.ragged:
            discarded, present = code.stack(count * size), end_pixel - first_pixel
            addresses[1:] = [
                address.where(present > pixel, discarded) for pixel, address in enumerate(addresses[1:], 1)
            ]
        finisher.store_rows(rows, addresses, count)

"""Winograd convolution for 3 x 3 windows: a patch of outputs from far fewer products.

For a patch d and a filter g the outputs are A [(G g G') * (B d B')] A'. The matrices here are scaled to integers,
so the outputs come out `divisor` times too large. With 8-bit data both factors fit 16 bits, and everything after
is exact modulo 2**32, which `winograd_plans` shows to be enough.

A row of `patches` is the byte offset of a patch's first input, and the number of its first output pixel.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from armnn_py.backends.compute.cpu.expressions import Finish
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import F32, I8, I16, Value
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.operations.convolution.finite import report_unless_finite
from armnn_py.backends.compute.cpu.operations.finishing import Finisher, FinishingKernel
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES, Products, Tile, to_bfloat16
from armnn_py.numerics.shapes import ceil_div

Count = TypeVar("Count", int, Value)
Matrix = tuple[tuple[int, ...], ...]


class Scheme(NamedTuple):
    inputs: Matrix
    filters: Matrix
    outputs: Matrix
    divisor: int

    @property
    def span(self) -> int:
        return len(self.inputs)

    @property
    def side(self) -> int:
        return len(self.outputs)


# Sixteen products for four outputs. In float32 it is about as accurate as the direct sum.
TWO_BY_TWO = Scheme(
    ((1, 0, -1, 0), (0, 1, 1, 0), (0, -1, 1, 0), (0, 1, 0, -1)),
    ((2, 0, 0), (1, 1, 1), (1, -1, 1), (0, 0, 2)),
    ((1, 1, 1, 0), (0, 1, -1, -1)),
    divisor=2 * 2,
)
# Thirty-six products for sixteen outputs, by interpolation at 0, 1, -1, 2, -2 and infinity. For integers only.
FOUR_BY_FOUR = Scheme(
    (
        (4, 0, -5, 0, 1, 0),
        (0, -4, -4, 1, 1, 0),
        (0, 4, -4, -1, 1, 0),
        (0, -2, -1, 2, 1, 0),
        (0, 2, -1, -2, 1, 0),
        (0, 4, 0, -5, 0, 1),
    ),
    ((6, 0, 0), (-4, -4, -4), (-4, 4, -4), (1, 2, 4), (1, -2, 4), (0, 0, 6)),
    ((1, 1, 1, 1, 1, 0), (0, 1, -1, 2, -2, 0), (0, 1, 1, 4, 4, 0), (0, 1, -1, 8, -8, 4)),
    divisor=24 * 24,
)


def transform(matrix: Matrix, vectors: list[Value]) -> list[Value]:
    """Terms of one magnitude are summed before they are scaled. LLVM shares the sums that recur."""
    results = []
    for row in matrix:
        scaled = []
        for magnitude in sorted({abs(factor) for factor in row} - {0}):
            terms = [
                (factor // magnitude, vector)
                for factor, vector in zip(row, vectors)
                if abs(factor) == magnitude
            ]
            sign, total = _signed_sum(terms)
            scaled.append((sign, total * magnitude))
        sign, total = _signed_sum(scaled)
        results.append(total if sign > 0 else -total)
    return results


def _signed_sum(terms: list[tuple[int, Value]]) -> tuple[int, Value]:
    def include(total: tuple[int, Value], term: tuple[int, Value]) -> tuple[int, Value]:
        if total[0] == term[0]:
            return total[0], total[1] + term[1]
        return 1, total[1] - term[1] if total[0] > 0 else term[1] - total[1]

    return functools.reduce(include, terms)


def recover(scaled: Value, inverse: Value, to_zero: Value, least: Value, *, bits: int) -> Value:
    """From divisor * sum modulo 2**32, where the divisor is 2**bits times an odd number with this inverse."""
    return (scaled * inverse + to_zero).shift_right_unsigned(bits) + least


@dataclass(frozen=True)
class Winograd(FinishingKernel):
    """Works through chunks of patches. Both scratch areas hold a row for each patch at each position in a patch.

    Channels fill whole blocks of `tile.vectors`; the last block moves back to end at the last channel. Each word of
    the products fetches `prefetches` lines of the next position's weights. With `drops_repeats`, a row of `patches`
    also has how many of its first rows and columns another patch stores: their floats would differ in rounding.
    """

    products: Products
    scheme: Scheme
    tile: Tile
    depth: int
    channels: int
    prefetches: int
    finish: Finish
    drops_repeats: bool = False

    arguments = (
        *("source", "destination", "weights", "patches", "transformed", "sums", "begin", "end"),
        *(
            "block_begin",
            "block_end",
            "patches_per_chunk",
            "row_bytes",
            "pixels_per_row",
            "destination_pitch",
            "not_finite",
        ),
    )

    @property
    def variant(self) -> str:
        return f"winograd{self.scheme.side}_{self.products.label}_{self.tile.pixels}x{self.tile.vectors}"

    @property
    def words(self) -> int:
        return ceil_div(self.depth, self.products.per_word)

    def transformed_row(self, lanes: int) -> int:
        return ceil_div(self.words, lanes) * lanes * WORD_BYTES

    def sums_row(self, lanes: int) -> int:
        return self.tile.vectors * lanes * WORD_BYTES

    @staticmethod
    def position_bytes(patches: Count, row: int) -> Count:
        """An extra line keeps the positions from all falling in one cache set."""
        return patches * row + CACHE_LINE

    def emit(self, code: Emitter) -> None:
        end, per_chunk, width = (
            code.integer("end"),
            code.integer("patches_per_chunk"),
            self.tile.vectors * code.target.lanes,
        )
        with code.loop(code.integer("begin"), end, per_chunk) as chunk:
            count = per_chunk.at_most(end - chunk.index)
            with code.loop(0, count) as patch:
                self._transform_inputs(code, self._row(chunk.index + patch.index).entry(0), patch.index)
            with code.loop(code.integer("block_begin"), code.integer("block_end")) as block:
                with code.loop(0, self.scheme.span**2) as position:
                    self._multiply(code, block.index, position.index, count)
                channel = (block.index * width).at_most(self.channels - width)
                with code.loop(0, count) as patch:
                    self._transform_outputs(code, patch.index, self._row(chunk.index + patch.index), channel)

    def _row(self, patch: Value) -> Value:
        return patch.code.pointer("patches") + patch * (16 if self.drops_repeats else 8)

    def _transform_inputs(self, code: Emitter, source_offset: Value, patch: Value) -> None:
        span, is_float = self.scheme.span, self.products.is_float
        lanes = code.target.lanes * (1 if is_float else self.products.per_word)
        element, size = (F32, 4) if is_float else (I16, 1)
        vector_bytes, row = code.target.lanes * WORD_BYTES, self.transformed_row(code.target.lanes)
        staging, row_bytes = code.stack(span * span * vector_bytes), code.integer("row_bytes")
        position_bytes = self.position_bytes(code.integer("patches_per_chunk"), row)
        corner, destination = (
            code.pointer("source") + source_offset,
            code.pointer("transformed") + patch * row,
        )
        with code.loop(0, self.depth, lanes) as channel:
            with code.loop(0, span) as line:
                first = corner + code.opaque(line.index * row_bytes + channel.index * size)
                loaded = [
                    (first + column * self.depth * size).load(F32 if is_float else I8, lanes)
                    for column in range(span)
                ]
                across = transform(self.scheme.inputs, [each.to(element, unsigned=True) for each in loaded])
                for place, vector in enumerate(across):
                    (staging + line.index * vector_bytes + place * span * vector_bytes).store(vector)
            with code.loop(0, span) as column:
                first = staging + column.index * (span * vector_bytes)
                down = transform(
                    self.scheme.inputs,
                    [(first + line * vector_bytes).load(element, lanes) for line in range(span)],
                )
                offset = column.index * position_bytes + channel.index * self.products.element_bytes
                for vector in down:
                    offset = code.opaque(offset)
                    (destination + offset).store(
                        to_bfloat16(vector) if self.products is Products.BFLOAT16 else vector
                    )
                    offset = offset + position_bytes * span

    def _multiply(self, code: Emitter, block: Value, position: Value, count: Value) -> None:
        dot, lanes, (pixels, vectors, step) = self.products.dot(code.target), code.target.lanes, self.tile
        per_chunk = code.integer("patches_per_chunk")
        row, sums_row = self.transformed_row(lanes), self.sums_row(lanes)
        weights = code.pointer("weights") + (block * self.scheme.span**2 + position) * (self.words * sums_row)
        inputs = code.pointer("transformed") + position * self.position_bytes(per_chunk, row)
        sums = code.pointer("sums") + position * self.position_bytes(per_chunk, sums_row)
        zeros = [code.constant(self.products.word, 0, lanes)] * (pixels * vectors)
        with code.loop(0, count, pixels) as patch:
            first = inputs + patch.index * row
            upcoming = (
                weights + (patch.index / pixels * (self.prefetches * CACHE_LINE) + sums_row) * self.words
            )
            with code.loop(0, self.words, step, dot.start_tile(zeros, self.tile)) as word:
                for line in range(self.prefetches * step):
                    code.prefetch(upcoming + (word.index * self.prefetches + line) * CACHE_LINE)
                packed = weights + word.index * sums_row
                words = first + word.index * WORD_BYTES
                patches = [words + number * row for number in range(pixels)]
                word.values = dot.accumulate_tile(word.values, patches, packed, self.tile)
            for index, total in enumerate(dot.end_tile(word.values, self.tile)):
                (sums + patch.index * sums_row + index * lanes * WORD_BYTES).store(total)

    def _transform_outputs(self, code: Emitter, patch: Value, row: Value, first_channel: Value) -> None:
        (span, side), lanes, word = (
            (self.scheme.span, self.scheme.side),
            code.target.lanes,
            self.products.word,
        )
        vector_bytes, sums_row = lanes * WORD_BYTES, self.sums_row(lanes)
        position_bytes = self.position_bytes(code.integer("patches_per_chunk"), sums_row)
        staging, finisher = code.stack(side * span * vector_bytes), Finisher(code, self.finish)
        pitch, pixels_per_row = code.integer("destination_pitch"), code.integer("pixels_per_row")
        first_pixel = row.entry(1)
        with code.loop(0, self.tile.vectors) as vector:
            sums, channel = (
                code.pointer("sums") + (patch * sums_row + vector.index * vector_bytes),
                first_channel + vector.index * lanes,
            )
            with code.loop(0, span) as column:
                top = sums + code.opaque(column.index * position_bytes)
                loaded = [(top + position_bytes * (line * span)).load(word, lanes) for line in range(span)]
                for place, total in enumerate(transform(self.scheme.outputs, loaded)):
                    (staging + column.index * vector_bytes + place * span * vector_bytes).store(total)
            known = finisher.uniforms() | finisher.at_channel(channel)
            destination = code.pointer("destination") + channel * self.finish.element_bytes
            with code.loop(0, side) as line:
                first, pixel = (
                    staging + line.index * (span * vector_bytes),
                    code.opaque(first_pixel + line.index * pixels_per_row),
                )
                totals = transform(
                    self.scheme.outputs,
                    [(first + column * vector_bytes).load(word, lanes) for column in range(span)],
                )
                if self.products.is_float:
                    report_unless_finite(functools.reduce(Value.__add__, totals))
                results = [
                    [finisher.evaluate(known | {"sum": total}, (pixel + column) * self.channels + channel)]
                    for column, total in enumerate(totals)
                ]
                addresses = [destination + (pixel + column) * pitch for column in range(side)]
                if self.drops_repeats:
                    discarded, is_new = (
                        code.stack(lanes * self.finish.element_bytes),
                        line.index >= row.entry(2),
                    )
                    addresses = [
                        address.where(is_new & (row.entry(3) <= column), discarded)
                        for column, address in enumerate(addresses)
                    ]
                finisher.store_rows(results, addresses, lanes)

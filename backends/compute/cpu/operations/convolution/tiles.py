"""Choosing register tiles from a layer's shape and the target, by a rough count of cycles."""

import math
from functools import lru_cache
from typing import NamedTuple

from armnn_py.backends.compute.cpu.operations.products import Products, Tile
from armnn_py.backends.compute.cpu.targets.dot_products import PER_CYCLE, DotProduct
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import hint, is_symbolic

_MOST_VECTORS, _MOST_PIXELS = 7, 16
_LEAST_SUMS = 4
_TYPICAL_LENGTHS = (8, 16, 32, 128)


class Extent(NamedTuple):
    """A length to be covered by tiles. Unless it `is_exact`, it differs from call to call."""

    typical: int
    is_exact: bool = True

    @classmethod
    def of(cls, size: int) -> "Extent":
        """Few typical values stand for all symbolic sizes, so that plans mostly choose the same kernels."""
        if not is_symbolic(size):
            return cls(int(size))
        return cls(min(_TYPICAL_LENGTHS, key=lambda length: abs(length - hint(size))), is_exact=False)

    def tiles(self, length: int) -> float:
        """How many of this length cover it, on average."""
        return ceil_div(self.typical, length) if self.is_exact else (self.typical + (length - 1) / 2) / length


def row_cycles(
    tile: Tile, products: Products, words: int, pixels: Extent, channels: int, target: Target
) -> float:
    dot = products.filter_dot(target)
    tiles, blocks = pixels.tiles(tile.pixels), ceil_div(channels, tile.vectors * target.lanes)
    return tiles * blocks * (words // tile.words * dot.step_cycles(tile) + dot.finish_cycles(tile))


@lru_cache(maxsize=4096)
def choose_tile(
    products: Products, words: int, run: int, pixels: Extent, channels: int, target: Target
) -> Tile:
    """The best tile for a row of `pixels`, whose `words` lie in runs of `run` consecutive ones."""
    dot = products.filter_dot(target)
    candidates = [
        Tile(count, vectors, step)
        for step in range(1, dot.most_words + 1)
        for vectors in range(1, min(_MOST_VECTORS, ceil_div(channels, target.lanes)) + 1)
        for count in range(1, min(_MOST_PIXELS, pixels.typical) + 1)
        if run % step == 0
    ]
    fitting = [tile for tile in candidates if dot.tile_registers(tile) <= target.registers]
    return min(fitting, key=lambda tile: row_cycles(tile, products, words, pixels, channels, target))


def for_one_row(tile: Tile, products: Products, run: int, channels: int, target: Target) -> Tile:
    """The same vectors, and so the same packed weights, unless so few sums would wait for each other."""
    vectors = max(tile.vectors, min(_LEAST_SUMS, channels // target.lanes))
    turns = products.filter_dot(target).turns(Tile(1, vectors))
    return Tile(1, vectors, max(tile.words, math.gcd(turns, run)))


def choose_depthwise_rows(
    height: Extent, window_rows: int, strides: tuple[int, int], words: int, dot: DotProduct, target: Target
) -> int:
    """More rows at once share more of their inputs, until the history no longer fits the registers."""

    def inputs(rows: int) -> int:
        return (rows - 1) * strides[0] + window_rows

    def cycles(rows: int) -> float:
        multiplies = rows * (window_rows * words + 2) / PER_CYCLE
        step = multiplies + inputs(rows) * words * strides[1] / 4 + ceil_div(rows, 4) + 2
        return height.tiles(rows) * step

    spare = target.registers - min(window_rows * words, target.registers // 3) - 6
    fitting = [
        rows
        for rows in range(2, min(height.typical, 8) + 1)
        if inputs(rows) * (words + dot.push_registers) + min(rows, 4) <= spare and inputs(rows) < 16
    ]
    # Two rows gain more than they lose by leaving the weights and the finish's operands in memory.
    if height.typical > 1 and inputs(2) * words <= target.registers * 3 // 4:
        fitting.append(2)
    return min([1, *fitting], key=cycles)

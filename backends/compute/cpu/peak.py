"""Measures what one core can do at best, to compare kernels with."""

import timeit
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.compiler import load_kernels
from armnn_py.backends.compute.cpu.execution.workers import NativeFunction
from armnn_py.backends.compute.cpu.ir.emitter import Emitter
from armnn_py.backends.compute.cpu.ir.values import joined
from armnn_py.backends.compute.cpu.kernel import Kernel
from armnn_py.backends.compute.cpu.memory import address_of, aligned_zeros, constant
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES, Products, Tile
from armnn_py.backends.compute.cpu.targets import default_target

_WORDS, _TRIALS = 100_000, 7
_COPIED_BYTES = 128 * 1024


class Peak(NamedTuple):
    """Rates a second. Bytes count both ways of a copy within the second-level cache."""

    int8_multiply_adds: float
    float32_multiply_adds: float
    bytes_moved: float


@dataclass(frozen=True)
class MultiplyAdds(Kernel):
    products: Products

    arguments = ("data",)

    def emit(self, code: Emitter) -> None:
        data, lanes = code.pointer("data"), code.target.lanes
        dot = self.products.filter_dot(code.target).kinds[0]
        tile = Tile(code.target.registers // 4, 2, dot.most_words)
        initial = [(data + 4 * index).load(self.products.word, lanes) for index in range(2 * tile.pixels)]
        with code.loop(0, _WORDS, tile.words * dot.places, carried=initial) as step:
            # An address that changes keeps LLVM from taking the products out of the loop.
            moving = data + (code.opaque(step.index) & 64)
            pixels = [moving + pixel * tile.words * WORD_BYTES for pixel in range(tile.pixels * dot.places)]
            step.values = dot.accumulate_tile(step.values, pixels, moving, tile, is_shifted=True)
        data.store(joined(step.values))


def _least_seconds(run: Callable[[], object]) -> float:
    return min(timeit.repeat(run, number=1, repeat=_TRIALS))


def _multiply_add_rate(products: Products) -> float:
    target, kernel, data = default_target(), MultiplyAdds(products), aligned_zeros((4096,), np.uint8)
    compiled, arguments = load_kernels([kernel], target)[kernel], constant([address_of(data)], np.int64)
    run = partial(NativeFunction(compiled.address), address_of(arguments))
    return _WORDS * (target.registers // 2) * target.lanes * products.per_word / _least_seconds(run)


def measure_peak() -> Peak:
    source, destination = (aligned_zeros((_COPIED_BYTES,), np.uint8) for _ in range(2))
    source[:] = 1
    copy_rate = 2 * _COPIED_BYTES / _least_seconds(partial(np.copyto, destination, source))
    return Peak(_multiply_add_rate(Products.BYTES), _multiply_add_rate(Products.FLOAT), copy_rate)

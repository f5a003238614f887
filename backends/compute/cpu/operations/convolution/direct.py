"""Convolutions and dense layers, on the convolution kernel."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Read
from armnn_py.backends.compute.cpu.kernel import Launch
from armnn_py.backends.compute.cpu.operations.convolution.filters import Filters
from armnn_py.backends.compute.cpu.operations.convolution.geometry import Geometry
from armnn_py.backends.compute.cpu.operations.convolution.input_forms import (
    round_to_bfloat16,
    shift_to_signed,
    surrounded,
)
from armnn_py.backends.compute.cpu.operations.kinds import Ending, Join, Map, Operation, Producer, temporary
from armnn_py.backends.compute.cpu.operations.movement.rules import padded_for
from armnn_py.backends.compute.cpu.operations.products import Products
from armnn_py.backends.compute.cpu.targets.dot_products import WidenedQuads
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.sizes import hint, surely_equal
from armnn_py.numerics.windows import Padding, Window

_LEAST_WINOGRAD_DEPTH = 8
_WIDENING_CYCLES = 0.1
_POINT = Window((1, 1), (1, 1), (1, 1))


def _widened(geometry: Geometry, source: Tensor, output: Tensor) -> list[Operation] | None:
    """Without a dot product of bytes, widening the input once may beat widening it for each block of channels."""
    filters, target = geometry.filters, geometry.target
    if not isinstance(filters.products.filter_dot(target), WidenedQuads) or geometry.is_dense:
        return None
    wide = replace(geometry, filters=filters.kept("wide", lambda: replace(filters, products=Products.INT16)))
    if wide.cycles + hint(math.prod(geometry.image)) * _WIDENING_CYCLES >= geometry.cycles:
        return None
    words = temporary(source.info.shape, DataType.S16)
    return [Map(words, [], Read(source)), _producer(wide, words, output)]


def _producer(geometry: Geometry, source: Tensor, output: Tensor) -> Producer:
    candidates = [geometry]
    # Folding adds zero weights, through which a NaN or an infinity would reach a neighbouring pixel.
    is_integer = not geometry.filters.products.is_float
    if is_integer and geometry.channels <= geometry.target.lanes and geometry.whole_rows:
        candidates += [
            geometry.folded(count) for count in (2, 4) if surely_equal(geometry.output[1] % count, 0)
        ]
    best = min(candidates, key=lambda candidate: candidate.cycles) if len(candidates) > 1 else geometry

    def launches(destination: Tensor, ending: Ending) -> list[Launch]:
        pitch = ending.pitch * best.channels // geometry.channels
        launch = best.launch(source, destination, ending._replace(pitch=pitch))
        launch.multiply_adds = math.prod(output.info.shape[:-1]) * geometry.filters.weights.size
        return [launch]

    return Producer(output, [source], best.filters.value, launches, by_channel=best is geometry)


def _by_winograd(
    direct: Geometry, source: Tensor, output: Tensor, window: Window, filters: Filters, stay_cached: bool
) -> list[Operation] | None:
    if window.strides != (1, 1) or direct.image[3] < _LEAST_WINOGRAD_DEPTH:
        return None
    if filters.products is Products.FLOAT and min(window.size) == 1 < max(window.size):
        from armnn_py.backends.compute.cpu.operations.convolution.signal_winograd import convolve_signal

        return convolve_signal(source, output, window, filters, direct.target, direct.cycles)
    if (window.size, window.dilations) != ((3, 3), (1, 1)):
        return None
    from armnn_py.backends.compute.cpu.operations.convolution.winograd_plans import convolve_by_winograd

    return convolve_by_winograd(
        source, output, window, filters, direct.target, direct.cycles / hint(direct.image[0]), stay_cached
    )


def _prepared(geometry: Geometry, source: Tensor) -> tuple[list[Operation], Tensor, Geometry]:
    """The operations that give the input another form, if one is faster, with their result and its geometry."""
    filters, tile, target = geometry.filters, geometry.tile, geometry.target
    for_floats = Products.for_floats(filters.weights.shape[-1], target)
    if filters.products is Products.FLOAT and for_floats is Products.BFLOAT16:
        rounding = round_to_bfloat16(source)
        halved = filters.kept("bfloat16", lambda: replace(filters, products=Products.BFLOAT16))
        return [rounding], rounding.output, replace(geometry, filters=halved)
    is_reused = geometry.window.size != (1, 1) or geometry.channels > tile.vectors * target.lanes
    if not (filters.products.dot(target).activation_shift and is_reused and tile.pixels > 1):
        return [], source, geometry
    shifting = shift_to_signed(source)
    return [shifting], shifting.output, replace(geometry, is_shifted=True)


def _directly(geometry: Geometry, source: Tensor, output: Tensor, window: Window) -> list[Operation]:
    padding, padded = padded_for(source, window)
    direct = _widened(geometry, padded, output) or [_producer(geometry, padded, output)]
    return [*padding, *direct]


def convolve(
    source: Tensor,
    output: Tensor,
    window: Window,
    filters: Filters,
    target: Target,
    weights_stay_cached: bool = False,
    allows_winograd: bool = True,
    zero: Tensor | None = None,
) -> list[Operation]:
    """`zero` is the input's zero point, if that is a tensor."""
    operations: list[Operation] = []
    skipped = 0
    if zero:
        operations, source, skipped = surrounded(source, zero, window)
        window = replace(window, padding=Padding.VALID)
    padding, padded = padded_for(source, window)
    *pixels, channels = output.info.shape
    geometry = Geometry.of(padded, output, window, filters, target, skipped)
    depth = filters.weights.shape[-1]
    if (groups := source.info.shape[-1] // depth) == 1:
        preparing, prepared, direct = _prepared(geometry, source)
        if faster := allows_winograd and _by_winograd(
            direct, source, output, window, filters, weights_stay_cached
        ):
            return [*operations, *faster]
        return [*operations, *preparing, *_directly(direct, prepared, output, window)]
    operations += padding
    filters, parts = geometry.filters, []
    for group, numbers in enumerate(np.arange(channels).reshape(groups, -1)):
        selected = filters.kept(
            ("group", group, groups),
            partial(filters.select, numbers, filters.weights[numbers[0] : numbers[-1] + 1]),
        )
        parts.append(temporary((*pixels, len(numbers)), output))
        operations.append(
            _producer(
                replace(geometry, filters=selected, first_element=skipped + group * depth), padded, parts[-1]
            )
        )
    return [*operations, Join(output, parts, axis=3)]


def multiply_rows(source: Tensor, output: Tensor, filters: Filters, target: Target) -> list[Operation]:
    """A dense layer on the last axis."""
    *rows, depth = source.info.shape
    geometry = Geometry((math.prod(rows), 1, 1, depth), (1, 1), _POINT, filters, target)
    preparing, source, geometry = _prepared(geometry, source)
    return [*preparing, _producer(geometry, source, output)]

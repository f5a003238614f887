"""Convolutions of every kind and dense layers, and the choice among their kernels."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.kernels import tiles
from armnn_py.backends.compute.gpu.kernels.channels import Channels, constant_of
from armnn_py.backends.compute.gpu.kernels.kernel import Kernel, divide_up, window_defines
from armnn_py.backends.compute.gpu.launch import Argument, Defines, Launch, Packed, group_size
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.backends.compute.memory import round_up
from armnn_py.numerics.convolution import Product
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.windows import Window

# `patches.cl` has a bit for each row and column of the window, and `depthwise.cl` registers for each tap.
_LONGEST_PATCH_SIDE, _LONGEST_DEPTHWISE_SIDE = 16, 7


@dataclass
class Convolution(Kernel):
    """`filters` are the weights as [output channel, row, column, input channel of the group]."""

    workload: acl.Workload
    images: Shape
    filters: Array
    window: Window
    channels: Channels
    transposed: bool = False

    @cached_property
    def _output_size(self) -> Shape:
        return (
            self.workload.output.info.shape[1:3]
            if self.transposed
            else self.window.output_size(self.images[1:3])
        )

    @cached_property
    def _pixels(self) -> int:
        return self.images[0] * math.prod(self._output_size)

    def schedule(self, schedule: Schedule) -> None:
        depth, side = self.images[3], max(self.window.size)
        in_words = not (self.channels.floats or self.transposed)
        is_depthwise = self.filters.shape[3] == 1 and self.channels.count == depth and depth % 4 == 0
        if in_words and self.filters.shape[3] == depth and side <= _LONGEST_PATCH_SIDE:
            launch = self._by_patches(schedule)
        elif in_words and is_depthwise and side <= _LONGEST_DEPTHWISE_SIDE:
            launch = self._depthwise(schedule)
        else:
            launch = self._direct(schedule)
        image = self.images[1:3]
        launch.defines = {
            **window_defines(image, self._output_size, self.window, self.window.pads(image)),
            **launch.defines,
        }
        launch.multiply_adds = self.filters.size * (
            math.prod(self.images[:3]) if self.transposed else self._pixels
        )
        schedule.add(self.workload, launch)

    @cached_property
    def _centre(self) -> int:
        """What unsigned weights lose to become signed."""
        return 128 if self.filters.dtype == np.uint8 else 0

    @cached_property
    def _offsets(self) -> Array:
        return np.asarray(self.channels.weight_offsets - self._centre)

    def _signed_filters(self, shape: Shape, top: int = 0) -> Array:
        """The filters as int8, from row `top` of a larger shape that is otherwise filled with their offset."""
        count, height, width, depth = self.filters.shape
        padded = np.zeros(shape, np.int8)
        padded[:count] = self._offsets[:, None, None, None]
        padded[:count, top : top + height, :width, :depth] = (
            self.filters.view(np.uint8) ^ self._centre
        ).view(np.int8)
        return padded

    def _word_operands(self, vector: int, multiple: int) -> tuple[Defines, Array]:
        """The defines and terms of kernels that multiply stored bytes, offsets and all."""
        sums = self.filters.sum((1, 2, 3), np.int64) - self.channels.weight_offsets * self.filters[0].size
        terms = self.channels.terms(multiple, -self.channels.source.offset * sums, self._offsets)
        return {**self.channels.defines(vector, multiple), "WEIGHT_OFFSETS": bool(self._offsets.any())}, terms

    def _packed(self, form: tuple[object, ...], make: Callable[[], Array]) -> Packed:
        key = (*form, self.transposed, self.filters.shape, self._offsets.tobytes())
        return Packed(constant_of(self.workload.input(1)), key, make)

    def _pack_patches(self, depth: int, layout: tiles.WeightLayout) -> Array:
        """In the order of `load_weights`."""
        vector, words, steps, members, lanes = layout
        count = round_up(self.channels.count, vector * lanes)
        rows = self._signed_filters((count, *self.window.size, depth)).reshape(count, -1)
        padded = np.zeros((count, steps * members * words * 4), np.int8)
        padded[: self.channels.count] = self._offsets[:, None]
        padded[:, : rows.shape[1]] = rows
        split = padded.view(np.int32).reshape(-1, lanes, vector // 2, 2, steps, members, words)
        by_item = split.transpose(0, 4, 1, 5, 2, 6, 3).reshape(-1, lanes * members, vector * words // 4, 4)
        return by_item.swapaxes(1, 2)

    def _by_patches(self, schedule: Schedule) -> Launch:
        depth, padded = round_up(self.images[3], 4), any(map(any, self.window.reach(self.images[1:3])))
        product = tiles.ProductShape(self._pixels, self.channels.count, math.prod(self.window.size), depth)
        tile = tiles.product_tile(product, schedule.device, bool(self._offsets.any()))
        defines, terms = self._word_operands(tile.layout.vector, tile.layout.vector * tile.layout.lanes)
        arguments: list[Argument] = [
            schedule.deepened(self.workload.input(0), depth),
            np.full(depth, self.channels.source.offset, self.channels.source.dtype) if padded else None,
            self._packed((depth, tile.layout), lambda: self._pack_patches(depth, tile.layout)),
            terms,
            np.uint32(self._pixels),
            bytes(self.channels.scaling),
        ]
        defines = {**defines, **tile.defines, "DEPTH": depth, "PADDED": padded}
        includes = ("dot", "channels", "patches")
        return Launch(tile.kernel, defines, arguments, tile.items, tile.group, includes, tile.variant)

    def _pack_stacks(self, rows: int) -> Array:
        """In the order of `depthwise.cl`."""
        (height, width), stride, count = self.window.size, self.window.strides[0], self.channels.count
        shape = (count, round_up((rows - 1) * stride + height, 4), width, 1)
        shifted = np.stack([self._signed_filters(shape, row * stride) for row in range(rows)])
        return shifted.reshape(rows, count, -1, 4, width).transpose(0, 4, 2, 1, 3)

    def _depthwise(self, schedule: Schedule) -> Launch:
        count, (height, width) = self.channels.count, self._output_size
        rows, columns = tiles.depthwise_tile(
            (self.images[0], height, width, count), self.window, schedule.device
        )
        defines, terms = self._word_operands(4, 4)
        arguments: list[Argument] = [
            schedule.memory(self.workload.input(0)),
            np.full(4, self.channels.source.offset, self.channels.source.dtype).tobytes(),
            self._packed(("stacks", rows, self.window.strides), lambda: self._pack_stacks(rows)),
            terms,
            np.uint32(self.images[0]),
            bytes(self.channels.scaling),
        ]
        items = self.images[0] * divide_up(height, rows) * divide_up(width, columns) * count // 4
        defines, group = {**defines, "ROWS": rows, "COLUMNS": columns}, group_size(schedule.device)
        return Launch("depthwise", defines, arguments, items, group, ("dot", "channels"), f"{rows}x{columns}")

    def _pack_taps(self) -> Array:
        """In the order of `direct.cl`."""
        by_tap = np.moveaxis(self.filters, 0, -1)
        if not self.channels.floats:
            by_tap = by_tap.astype(np.int16) - self.channels.weight_offsets.astype(np.int16)
        return np.pad(by_tap, (*[(0, 0)] * 3, (0, -self.channels.count % 4)))

    def _direct(self, schedule: Schedule) -> Launch:
        vectors = divide_up(self.channels.count, 4)
        pixels = 1 if self.transposed else tiles.pixels_per_item(self._pixels * vectors, schedule.device)
        defines = {
            **self.channels.defines(4, 4),
            "WEIGHT": "float4" if self.channels.floats else "short4",
            "DEPTH": self.images[3],
            "GROUPS": self.images[3] // self.filters.shape[3],
            "TRANSPOSED": self.transposed,
            "PIXELS": pixels,
        }
        arguments: list[Argument] = [
            schedule.memory(self.workload.input(0)),
            np.int32(self.channels.source.offset),
            self._packed(("taps",), self._pack_taps),
            self.channels.terms(4),
            np.uint32(self._pixels),
            bytes(self.channels.scaling),
        ]
        items = divide_up(self._pixels, pixels) * vectors
        return Launch(
            "direct", defines, arguments, items, group_size(schedule.device), ("channels",), f"{pixels}x4"
        )


def convolution_kernel(workload: acl.Workload) -> Kernel:
    function, images, filters = (
        workload.function,
        workload.input(0).info.shape,
        constant_of(workload.input(1)),
    )
    filters = filters.reshape(workload.input(1).info.shape)
    if isinstance(function, acl.FullyConnectedLayer):
        kind, window = Product.DENSE, Window((1, 1), (1, 1), (1, 1))
        images, filters = (math.prod(images[:-1]), 1, 1, images[-1]), filters[:, None, None]
    elif isinstance(function, acl.DepthwiseConvolutionLayer):
        kind, window, filters = Product.DEPTHWISE, function.window(filters.shape), filters.swapaxes(0, 3)
    else:
        assert isinstance(function, acl.ConvolutionLayer)
        kind, window = Product.CONVOLUTION, function.window(filters.shape)
    channels = Channels(
        workload, kind, len(filters), filters[0].size, function.act_info.bounds, function.rounding
    )
    return Convolution(workload, images, filters, window, channels)

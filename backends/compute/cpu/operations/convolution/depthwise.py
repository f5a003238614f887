"""Depthwise convolutions."""

import math
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Read
from armnn_py.backends.compute.cpu.kernel import Argument, Launch, Split
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.context import Declined, Lowered
from armnn_py.backends.compute.cpu.operations.convolution.depthwise_kernel import Depthwise
from armnn_py.backends.compute.cpu.operations.convolution.direct import convolve
from armnn_py.backends.compute.cpu.operations.convolution.filters import Filters
from armnn_py.backends.compute.cpu.operations.convolution.geometry import Sliding
from armnn_py.backends.compute.cpu.operations.convolution.input_forms import shift_to_signed
from armnn_py.backends.compute.cpu.operations.convolution.packing import block_channels
from armnn_py.backends.compute.cpu.operations.convolution.tiles import Extent, choose_depthwise_rows
from armnn_py.backends.compute.cpu.operations.kinds import (
    Ending,
    Map,
    Operation,
    Producer,
    elements_of,
    temporary,
)
from armnn_py.backends.compute.cpu.operations.movement.rules import repetition
from armnn_py.backends.compute.cpu.tables import table_of
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.fixed_point import INT32_MAX
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import hint, is_symbolic, larger, one_if_less, smaller, surely_equal
from armnn_py.numerics.windows import Window

# The lines that a sweep touches should still be in cache when the next vector of channels needs them.
_SWEEP_LINES = 320
# The kernel spells out every word of the window.
_MOST_WORDS = 1024


class _Axis(NamedTuple):
    """With dilation, outputs fall into interleaved phases, each a plain convolution of every dilation-th input."""

    outputs: int
    stride: int
    dilation: int
    before: int

    @property
    def phases(self) -> int:
        return self.dilation // math.gcd(self.stride, self.dilation)

    @property
    def phase_stride(self) -> int:
        return self.stride // math.gcd(self.stride, self.dilation)

    def phase_length(self, phase: int) -> int:
        return ceil_div(self.outputs - phase, self.phases)

    @property
    def shortest_phase(self) -> int:
        return larger(self.outputs // self.phases, 1)

    def pieces(self, length: int) -> int:
        """How many of this length cover all phases. They are numbered through the phases first."""
        rounds = self.outputs // (length * self.phases)
        return rounds * self.phases + smaller(self.outputs - rounds * length * self.phases, self.phases)


def _pack(filters: Filters, target: Target) -> tuple[Array, Array, Array]:
    """The planes of each vector of channels, where each vector's planes start, and the bias."""
    channels, _, width, _ = filters.weights.shape
    dot = filters.products.depthwise_dot(target)
    # The newest column is the last element of the last word.
    aligned = np.pad(filters.weights[..., 0], ((0, 0), (0, 0), (-width % dot.per_word, 0)))
    planes = np.stack(dot.planes(aligned.reshape(channels, -1, dot.per_word)))
    grouped = planes[:, block_channels(channels, target.lanes)].transpose(1, 0, 3, 2, 4)
    used = np.array(grouped.any(axis=(2, 3, 4)))
    used[:, 0] = True
    weights = dot.pack_columns(
        grouped[used].reshape(-1, aligned.shape[-1] // dot.per_word, target.lanes, dot.per_word)
    )
    return constant(weights), constant([0, *np.cumsum(used.sum(axis=1))], np.int32), constant(filters.bias)


class _Sweeps(NamedTuple):
    """Strips of `kernel.rows` rows, cut into pieces. A last strip moves up to end at the last row.

    An image of symbolic height may be lower than a strip. Then there is a strip for each row, of which it is the
    last: all of the strip's rows are stored there, one over the other.
    """

    kernel: Depthwise
    image: Shape
    down: _Axis
    across: _Axis

    @property
    def row_step(self) -> int:
        """From one stored row of a strip to the next: 1, or 0 in such a low image."""
        return one_if_less(self.kernel.rows - 1, self.down.shortest_phase)

    @property
    def stored_rows(self) -> int:
        return 1 + (self.kernel.rows - 1) * self.row_step

    @property
    def piece_length(self) -> int:
        kernel, length = self.kernel, self.across.phase_length(0)
        lines = kernel.rows + kernel.input_rows * self.across.phase_stride
        longest = max(_SWEEP_LINES // lines, 4 * kernel.window[1])
        return larger(ceil_div(length, larger(ceil_div(length, longest), 1)), 1)

    @property
    def counts(self) -> Shape:
        return self.image[0], self.down.pieces(self.stored_rows), self.across.pieces(self.piece_length)

    def describe(self, sample: int, strip: int, piece: int) -> tuple[int, ...]:
        kernel, (_, height, width, channels), down, across = self
        pixel_bytes = channels * kernel.products.element_bytes
        number, phase = divmod(strip, down.phases)
        first = smaller(number * self.stored_rows, down.phase_length(phase) - self.stored_rows)
        top = phase + first * down.phases
        number, phase = divmod(piece, across.phases)
        left = phase + number * self.piece_length * across.phases
        count = smaller(self.piece_length, across.phase_length(phase) - number * self.piece_length)
        first_line = (top - (kernel.rows - self.stored_rows) * down.phases) * down.stride - down.before

        def line_offset(line: int) -> int:
            is_outside = one_if_less(smaller(line, height - 1 - line), 0)
            return smaller((sample * height + line) * width * pixel_bytes, INT32_MAX - is_outside * 2**31)

        return (
            (left * across.stride - across.before) * pixel_bytes,
            count,
            (sample * down.outputs + top) * across.outputs + left,
            *(larger(line_offset(first_line + row * down.dilation), -1) for row in range(kernel.input_rows)),
        )


def _launch(
    source: Tensor, padding: Tensor, output: Tensor, layer: Sliding, target: Target, ending: Ending
) -> Launch:
    image, size, window, filters = layer
    products, befores = filters.products, [before for before, _ in window.pads(image[1:3])]
    down, across = map(_Axis, size, window.strides, window.dilations, befores)
    weights, plane_starts, bias = filters.kept("depthwise", lambda: _pack(filters, target))
    (height, width), channels = window.size, image[3]
    dot = products.depthwise_dot(target)
    strides, words = (down.phase_stride, across.phase_stride), ceil_div(width, dot.per_word)
    kernel = Depthwise(
        products,
        (height, width),
        words,
        strides,
        choose_depthwise_rows(Extent.of(down.shortest_phase), height, strides, words, dot, target),
        min(channels, target.lanes),
        several_planes=bool(plane_starts[-1] >= len(plane_starts)),
        weights_in_registers=height * words * dot.parts <= target.registers // 3,
        finish=ending.finish,
    )
    sweeps, pixel_bytes = _Sweeps(kernel, image, down, across), channels * products.element_bytes
    arguments: dict[str, Argument] = {
        "source": source,
        "destination": output,
        "weights": weights,
        "bias": bias,
        "padding": padding,
        "sweeps": table_of(sweeps.counts, sweeps.describe),
        "plane_starts": plane_starts,
        "channels": channels,
        "row_bytes": image[2] * pixel_bytes,
        "column_step": across.dilation * pixel_bytes,
        "pixel_step": across.phases,
        "pixels_per_row": sweeps.row_step * down.phases * across.outputs,
        "destination_pitch": ending.pitch,
    }
    vectors = hint(elements_of(output)) / kernel.stored_lanes
    cycles = vectors * (height * words * dot.parts + 3 * strides[0]) / 2
    by_channels = Split(("group_begin", "group_end"), len(plane_starts) - 1, 1.3)
    multiply_adds = elements_of(output) * height * width
    return Launch(
        kernel,
        arguments | ending.arguments,
        math.prod(sweeps.counts),
        cycles,
        multiply_adds,
        other_split=by_channels,
    )


def _padding_row(source: Tensor, zero: Tensor | None, length: int) -> tuple[list[Operation], Tensor]:
    """The input's zero point this many times, and the operations that store it."""
    if zero is None:
        values = np.full(1 if is_symbolic(length) else length, source.info.encoding.offset, source.info.dtype)
        zero = Tensor(temporary(values.shape, source).info, values)
        if not is_symbolic(length):
            return [], zero
    row = temporary((length,), source)
    return [Map(row, [], Read(zero))], row


def convolve_depthwise(
    source: Tensor,
    output: Tensor,
    window: Window,
    filters: Filters,
    target: Target,
    zero: Tensor | None = None,
) -> Lowered:
    """`zero` is the input's zero point, if that is a tensor."""
    channels = source.info.shape[-1]
    if channels == 1:
        return convolve(source, output, window, filters, target, zero=zero)
    if math.prod(window.size) > _MOST_WORDS * filters.products.per_word:
        return Declined("its window is too large for the depthwise kernel")
    operations: list[Operation] = []
    if filters.products.dot(target).activation_shift:
        operations += [shift_to_signed(tensor) for tensor in (source, zero) if tensor]
        source, zero = operations[0].output, zero and operations[1].output
    if repeating := repetition(source, len(filters.weights) // channels):
        source = repeating[-1].output
    layer = Sliding(source.info.shape, output.info.shape[1:3], window, filters).along_rows()
    _, height, width, channels = layer.image
    stays_inside = surely_equal((height, *layer.window.pads((height, width))[0]), (1, 0, 0))
    filling, padding = _padding_row(
        source, zero, larger(0 if stays_inside else width * channels, target.lanes)
    )

    def launches(destination: Tensor, ending: Ending) -> list[Launch]:
        return [_launch(source, padding, destination, layer, target, ending)]

    return [*operations, *repeating, *filling, Producer(output, [source, padding], filters.value, launches)]

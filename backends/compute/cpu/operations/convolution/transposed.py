"""Transposed convolutions, as plain ones.

The outputs of one phase, which are a stride apart, are a convolution of the input with some of the taps. Each
phase of the rows is one layer, with the phases of the columns side by side as its channels. Its lines are then
lines of the output. With several groups, each phase of the columns is a layer too.
"""

import itertools
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu.kernel import Address, Argument, Flag, Launch
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations import lower
from armnn_py.backends.compute.cpu.operations.context import (
    NEEDS_CONSTANT_WEIGHTS,
    Context,
    Declined,
    Lowered,
)
from armnn_py.backends.compute.cpu.operations.convolution.finite import RequireFinite
from armnn_py.backends.compute.cpu.operations.convolution.transposed_kernel import (
    AXES,
    AXIS_ARGUMENTS,
    WALK,
    PlainTransposedConvolution,
)
from armnn_py.backends.compute.cpu.operations.kinds import Task, elements_of, temporary
from armnn_py.backends.compute.cpu.operations.movement.rules import byte_strides, copy
from armnn_py.backends.compute.cpu.operations.parameters import prepared
from armnn_py.backends.compute.descriptors import PadStrideInfo
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.functions.resampling import DeconvolutionLayer
from armnn_py.backends.compute.functions.weighted import ConvolutionLayer
from armnn_py.backends.compute.quantization_info import QuantizationInfo
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import hint, larger
from armnn_py.numerics.windows import Window

# Strides, spans and pads beyond this would make mostly empty filters, in great numbers.
_FARTHEST = 64


class _Taps(NamedTuple):
    """Along one axis. `numbers` is [phases, window], with -1 where a phase has no tap; `before` is the pad."""

    numbers: Array
    before: int

    @classmethod
    def of(cls, phases: range, size: int, stride: int, dilation: int, crop: int) -> "_Taps":
        """Output q * stride + phase takes from input q + shift through a tap, if the shift is whole."""
        shifts, places = np.divmod(np.arange(size) * dilation - crop - phases.start, stride)
        (tap,) = np.nonzero(places < len(phases))
        phase, used = places[tap], -shifts[tap]
        first = int(used.min(initial=0))
        numbers = np.full((len(phases), used.max(initial=first) - first + 1), -1)
        numbers[phase, used - first] = tap
        return cls(numbers, -first)

    def pads(self, length: int, outputs: int) -> tuple[int, int]:
        return self.before, larger(outputs + self.numbers.shape[1] - 1 - self.before - length, 0)


class _Phase(NamedTuple):
    """Makes the outputs from row `top` and column `left` on. Columns left of the image are dropped."""

    top: int
    left: int
    rows: _Taps
    columns: _Taps
    weights: Tensor
    bias: Tensor | None


def _for_each_phase(tensor: Tensor, data: Array, phases: int) -> Tensor:
    """A tensor like this one, whose channels repeat."""
    info, old = tensor.info.with_shape(data.shape), tensor.info.quantization_info
    if len(old.scale) > 1:
        offsets = old.offset * (phases if len(old.offset) > 1 else 1)
        info = replace(info, quantization_info=QuantizationInfo(old.scale * phases, offsets, old.axis))
    return Tensor(info, np.ascontiguousarray(data))


def _crops(window: Window) -> list[int]:
    return [int(before) for before, _ in window.pads(window.size)]


def _column_phases(window: Window, groups: int) -> list[range]:
    """Those of each layer. Starting at a whole stride, ahead of the line, gives all of one the same inputs."""
    stride = window.strides[1]
    if groups > 1:
        return [range(phase, phase + 1) for phase in range(stride)]
    surplus = _crops(window)[1] % stride
    return [range(-surplus, stride - surplus)]


def _phases(workload: Workload, window: Window, groups: int) -> list[_Phase]:
    _, weights, bias = workload.inputs
    assert weights and weights.data is not None
    encoding, column_phases = weights.info.encoding, _column_phases(window, groups)
    down, across = zip(window.size, window.strides, window.dilations, _crops(window))
    zeros = encoding.spread(encoding.offsets, weights.data.shape).astype(encoding.dtype)
    count = len(column_phases[0])
    if bias and bias.data is not None:
        bias = _for_each_phase(bias, np.tile(bias.data.ravel(), count), count)
    phases = []
    for top, together in itertools.product(range(window.strides[0]), column_phases):
        rows, columns = _Taps.of(range(top, top + 1), *down), _Taps.of(together, *across)
        lines = rows.numbers[0, :, None]
        parts = [
            np.where(((lines >= 0) & (taps >= 0))[..., None], weights.data[:, lines, taps], zeros)
            for taps in columns.numbers
        ]
        filters = _for_each_phase(weights, np.concatenate(parts), count)
        phases.append(_Phase(top, together.start, rows, columns, filters, bias))
    return phases


def _steps(output: Tensor, phase: _Phase, window: Window) -> Shape:
    """The least height and width of a phase's result."""
    axes = zip(output.info.shape[1:3], (phase.top, phase.left), window.strides)
    return tuple(ceil_div(length - first, stride) for length, first, stride in axes)


def _convolution(function: DeconvolutionLayer, workload: Workload, phase: _Phase, least: Shape) -> Workload:
    """Its result has at least this height and width."""
    source, output = workload.input(0), workload.output
    batch, height, width, _ = source.info.shape
    pads = PadStrideInfo(1, 1, *phase.columns.pads(width, least[1]), *phase.rows.pads(height, least[0]))
    layer = ConvolutionLayer(
        conv_info=pads, num_groups=function.num_groups, act_info=function.act_info, rounding=function.rounding
    )
    size = layer.window(phase.weights.info.shape).output_size((height, width))
    result = temporary((batch, *size, phase.weights.info.shape[0]), output)
    return Workload(layer, (source, phase.weights, phase.bias), (result,), workload.name)


def _interleaving(result: Tensor, output: Tensor, phase: _Phase, window: Window) -> Launch:
    (batch, _, width, channels), (down, across) = output.info.shape, window.strides
    image_bytes, line_bytes, pixel_bytes, element_bytes = byte_strides(output)
    lines, columns = _steps(output, phase, window)
    if len(phase.columns.numbers) == across:
        columns, across = width, 1
    return copy(
        Address(result, max(-phase.left, 0) * pixel_bytes),
        Address(output, phase.top * line_bytes + max(phase.left, 0) * pixel_bytes),
        (batch, lines, columns, channels),
        (*byte_strides(result)[:2], pixel_bytes, element_bytes),
        (image_bytes, down * line_bytes, across * pixel_bytes, element_bytes),
    )


def _real_parameters(workload: Workload) -> tuple[Array, Array]:
    weights, bias = (
        None if each is None or each.data is None else Operand(each.data, each.info.encoding).real()
        for each in workload.inputs[1:]
    )
    assert weights is not None
    return constant(weights), constant(np.zeros(len(weights)) if bias is None else bias, np.float32)


def _redone_unless_finite(
    function: DeconvolutionLayer, workload: Workload, window: Window, phases: list[_Phase], context: Context
) -> list[Launch]:
    source, output, not_finite = workload.input(0), workload.output, Flag()
    weights, bias = context.derived(phases[0].weights.data, "plain", lambda: _real_parameters(workload))
    lowest, highest = map(float, function.act_info.bounds)
    arguments: dict[str, Argument] = {
        "source": source,
        "weights": weights,
        "bias": bias,
        "destination": output,
        "depth": weights.shape[3],
        "groups": function.num_groups,
        "group_outputs": len(weights) // function.num_groups,
        "lowest": lowest,
        "highest": highest,
        **WALK.arguments([(size, ()) for size in output.info.shape]),
    }
    along_axes = zip(source.info.shape[1:3], window.size, window.strides, window.dilations, _crops(window))
    for axis, values in zip(AXES, along_axes):
        arguments |= {f"{axis}_{name}": value for name, value in zip(AXIS_ARGUMENTS, values)}
    inputs, outputs = elements_of(source), elements_of(output)
    return [
        Launch(RequireFinite(), {"source": source, "not_finite": not_finite}, inputs, hint(inputs) / 8),
        Launch(PlainTransposedConvolution(), arguments, outputs, 0, only_if=not_finite),
    ]


def _is_mostly_empty(window: Window, groups: int) -> bool:
    """Whether the phases would be very many, or their filters far larger than the layer's own."""
    if max(window.strides[0], window.strides[1] if groups > 1 else 1) > _FARTHEST:
        return True
    axes = zip(window.size, window.strides, window.spans, _crops(window))
    return any(max(reaches) > max(_FARTHEST, 2 * size) for size, *reaches in axes)


def lower_deconvolution(function: DeconvolutionLayer, workload: Workload, context: Context) -> Lowered:
    source, output, groups = workload.input(0), workload.output, function.num_groups
    window = function.window(workload.input(1).info.shape)
    if _is_mostly_empty(window, groups):
        return Declined(f"a stride, span or pad is over {_FARTHEST}")
    settings = (window.strides, window.dilations, *_crops(window), groups)
    if not (
        phases := prepared(workload, (0,), context, lambda _: _phases(workload, window, groups), settings)
    ):
        return NEEDS_CONSTANT_WEIGHTS
    operations, results = [], {}
    for phase in phases:
        if phase.top < output.info.shape[1] and phase.left < output.info.shape[2]:
            step = _convolution(function, workload, phase, _steps(output, phase, window))
            if not (lowered := lower(step, context)):
                return lowered
            operations += lowered
            results[step.output] = phase

    def launches() -> list[Launch]:
        made = [_interleaving(result, output, phase, window) for result, phase in results.items()]
        has_fillers = any((taps.numbers < 0).any() for each in phases for taps in (each.rows, each.columns))
        if source.info.dtype == np.float32 and has_fillers:
            made += _redone_unless_finite(function, workload, window, phases, context)
        return made

    return [*operations, Task(output, [source, *results], launches)]

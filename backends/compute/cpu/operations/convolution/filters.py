"""The weights, bias and output arithmetic of a layer, before they are packed for a tile."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from armnn_py.backends.compute.cpu.expressions import Expression, Given, select_channels
from armnn_py.backends.compute.cpu.kernel import stored_offset
from armnn_py.backends.compute.cpu.operations.context import (
    NEEDS_CONSTANT_WEIGHTS,
    SUMS_TOO_LARGE,
    Context,
    Declined,
    encoding_key,
    lacking_types,
)
from armnn_py.backends.compute.cpu.operations.products import Products
from armnn_py.backends.compute.cpu.operations.quantization.requantization import (
    encode,
    is_float,
    is_per_tensor,
    requantize,
)
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.mapped_files import release_pages
from armnn_py.numerics.convolution import Product, product_requantization
from armnn_py.numerics.encoding import Array, Bounds, Encoding, Operand
from armnn_py.numerics.fixed_point import INT32_MAX, INT32_MIN
from armnn_py.numerics.quantization import Requantization, Rounding


@dataclass(eq=False)
class Filters:
    """`weights` is [outputs, height, width, inputs], without its offsets.

    A kernel starts each sum at `bias`, which makes up for the input's offset, and stores `value` of the sum.
    """

    products: Products
    weights: Array
    bias: Array
    value: Expression
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False)

    def kept(self, key: Hashable, make: Callable[[], Any]) -> Any:
        """Packed forms stay with the filters, so that all plans share them."""
        if key not in self._kept:
            self._kept[key] = make()
            release_pages(self.weights)
        return self._kept[key]

    def select(self, channels: Array, weights: Array) -> "Filters":
        """The filters of these output channels, with their weights in a new arrangement."""
        return replace(
            self, weights=weights, bias=self.bias[channels], value=select_channels(self.value, channels)
        )


def as_filters(weights: Array, kind: Product) -> Array:
    if kind is Product.DENSE:
        return weights[:, None, None, :]
    return weights.swapaxes(0, -1) if kind is Product.DEPTHWISE else weights


def centered_weights(weights: Operand) -> Array:
    is_centered = weights.array.dtype == np.int8 and not weights.encoding.offsets.any()
    return weights.array if is_centered else weights.centered(np.int16)


def sum_ranges(weights: Array, bias: Array, low: int, high: int) -> tuple[Array, Array, Array]:
    """For each filter: the sum of its weights, and its least and greatest result on inputs from low to high."""
    rows = weights.reshape(len(weights), -1)
    exact = np.int32 if rows.shape[1] < 2**22 else np.int64
    total = rows.sum(1, dtype=exact).astype(np.int64)
    magnitude = np.abs(rows).view(f"u{rows.itemsize}").sum(1, dtype=exact)
    positive, negative = (total + magnitude) // 2, (total - magnitude) // 2
    return total, bias + positive * low + negative * high, bias + positive * high + negative * low


def byte_filters(
    weights: Array, bias: Array, source: Encoding, finish: Requantization, output: Encoding, target: Target
) -> Filters | None:
    """From centered weights and an int64 bias. None if a sum that matters may not fit 32 bits."""
    total, *ends = sum_ranges(weights, bias, *(limit - source.offset for limit in source.limits))
    if (overflows := (ends[0] < INT32_MIN) | (ends[1] > INT32_MAX)).any():
        # Quantizers leave biases near the limit in channels whose result never changes. Those need no weights.
        if (
            np.ptp(finish.apply(np.stack(ends), output), axis=0)[overflows].any()
            or np.abs(bias).max() > 2**31
        ):
            return None
        weights = np.where(overflows[:, None, None, None], weights.dtype.type(0), weights)
        total, ends = np.where(overflows, 0, total), [np.where(overflows, bias, end) for end in ends]
    # Sums may wrap on the way, since only their final values matter.
    start = (bias - (stored_offset(source) - target.activation_shift) * total).astype(np.int32)
    # The linker joins no arithmetic to a kernel that makes bytes.
    value = requantize(Given("sum"), finish, (ends[0], ends[1]), output, target, may_set_rounding=True)
    return Filters(Products.BYTES, weights, start, value)


def _make_filters(
    workload: Workload, kind: Product, activation: Bounds, rounding: Rounding, target: Target
) -> Filters | Declined:
    source, output = workload.input(0).info.encoding, workload.output.info.encoding
    weights, bias = (
        Operand(tensor.data, tensor.info.encoding) if tensor and tensor.data is not None else None
        for tensor in workload.inputs[1:]
    )
    assert weights is not None
    channels = workload.output.info.shape[-1]
    if is_float(source) and is_float(output):
        start: Array = (
            np.zeros(channels, np.float32) if bias is None else bias.real().astype(np.float32).ravel()
        )
        value = encode(Given("sum"), output, rounding, activation)
        return Filters(
            Products.FLOAT, as_filters(weights.real().astype(np.float32, copy=False), kind), start, value
        )
    if not (is_per_tensor(source, 1) and is_per_tensor(output, 1) and weights.array.itemsize == 1):
        return lacking_types(workload)
    if bias is not None and bias.array.dtype != np.int32:
        return lacking_types(workload)
    start = np.zeros(channels, np.int64) if bias is None else bias.array.astype(np.int64).ravel()
    finish = product_requantization(kind, source, weights.encoding, output, activation, rounding)
    filters = byte_filters(as_filters(centered_weights(weights), kind), start, source, finish, output, target)
    return filters or SUMS_TOO_LARGE


def filters_of(
    workload: Workload, kind: Product, activation: Bounds, rounding: Rounding, context: Context
) -> Filters | Declined:
    _, weights, bias = workload.inputs
    if weights is None or weights.data is None or (bias is not None and bias.data is None):
        return NEEDS_CONSTANT_WEIGHTS
    encodings = tuple(
        encoding_key(tensor.info.encoding) for tensor in (*workload.inputs, workload.output) if tensor
    )
    key = (kind, activation, rounding, encodings, bias and bias.data is not None and bias.data.tobytes())
    return context.derived(
        weights.data, key, lambda: _make_filters(workload, kind, activation, rounding, context.target)
    )

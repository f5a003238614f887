"""Expressions that turn sums and real numbers into stored elements."""

import numpy as np
import numpy.typing as npt

from armnn_py.backends.compute.cpu.expressions import Expression, Read, call, per_channel
from armnn_py.backends.compute.cpu.kernel import storage_shift, stored_offset
from armnn_py.backends.compute.cpu.operations.elementwise import arithmetic
from armnn_py.backends.compute.cpu.operations.quantization import requantizing
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import UNBOUNDED, Array, Bounds, Encoding
from armnn_py.numerics.fixed_point import FixedPointScale
from armnn_py.numerics.quantization import FloatScale, Requantization, Rounding, quantized_bounds

_COARSE_BITS = 23


def is_float(encoding: Encoding) -> bool:
    return encoding.dtype == np.float32


def is_per_tensor(encoding: Encoding, *sizes: int) -> bool:
    """Quantized with one scale and offset, in integers of one of these sizes in bytes."""
    uniform = encoding.scales.size == 1 and encoding.offsets.size == 1
    return uniform and encoding.dtype.kind in "iu" and encoding.dtype.itemsize in sizes


def is_real(encoding: Encoding) -> bool:
    """Whether `real` and `encode` serve it."""
    return is_float(encoding) or is_per_tensor(encoding, 1, 2)


def real(tensor: Tensor) -> Expression:
    encoding = tensor.info.encoding
    if not encoding.is_quantized:
        return Read(tensor)
    return call(arithmetic.dequantize, Read(tensor), stored_offset(encoding), float(encoding.scale))


def plus(value: Expression, number: int) -> Expression:
    return call(arithmetic.add, value, number) if number else value


def centered(tensor: Tensor) -> Expression:
    return plus(Read(tensor), -stored_offset(tensor.info.encoding))


def encode(
    value: Expression, output: Encoding, rounding: Rounding, activation: Bounds = UNBOUNDED
) -> Expression:
    """As `numerics.quantization.encode`, from float32."""
    if not output.is_quantized:
        for clamp, bound in zip((arithmetic.at_least, arithmetic.at_most), activation):
            value = call(clamp, value, float(bound)) if np.isfinite(bound) else value
        return value
    low, high = (float(bound - output.offset) for bound in quantized_bounds(activation, output, rounding))
    operands = (value, float(output.scale), low, high, stored_offset(output))
    return call(arithmetic.quantize, *operands, ties_to_even=rounding is Rounding.ONNX)


def clamped(value: Expression, low: int, high: int, output: Encoding) -> Expression:
    """Bytes saturate as they are stored, which makes their full range free."""
    is_byte, shift = output.dtype.itemsize == 1, storage_shift(output)
    if not is_byte or low + shift > 0:
        value = call(arithmetic.at_least, value, low + shift)
    return call(arithmetic.at_most, value, high + shift) if not is_byte or high + shift < 255 else value


class _Scaling:
    """A fixed-point scale of values within known ranges, by channel.

    A channel whose clamped result never changes gets a multiplier of 0 and that result as its `constant`.
    Trained networks have such channels, with scales and biases far out of line with the others.
    """

    def __init__(self, scale: FixedPointScale, lowest: Array, highest: Array, bounds: Bounds) -> None:
        least, most = (np.clip(scale.apply(ends), *bounds).astype(np.int64) for ends in (lowest, highest))
        varies = least != most
        self.constant = np.where(varies, 0, least)
        self.multiplier, shift = (np.where(varies, part, 0) for part in scale)
        self.left, self.right = np.maximum(shift, 0), np.maximum(-shift, 0)
        self.magnitude = np.where(varies, np.maximum(-lowest, highest), 0)
        self.rounds_negatives = bool((varies & (least < 0) & (self.right > 0)).any())

    def split(self, values: Expression) -> Expression | None:
        """For 8-bit results. A value that float32 cannot hold must be one whose result saturates."""
        limit = np.where(self.magnitude <= 2**24, 17, 14)
        if self.left.any() or (self.right > limit).any():
            return None
        factor = np.ldexp(self.multiplier.astype(np.float64), -31 - self.right)
        coarse = np.ldexp(np.rint(np.ldexp(factor, _COARSE_BITS)), -_COARSE_BITS)
        nudge = np.where(self.right > 0, np.ldexp(0.5, -self.right), 0)
        addends = [self.constant + 0.5 + nudge * sign for sign in (1, -1)[: 1 + self.rounds_negatives]]
        operands = (per_channel(part, np.float32) for part in (coarse, factor - coarse, *addends))
        return call(requantizing.scale_split, values, *operands)

    def rounding(self, values: Expression, offset: int) -> Expression | None:
        """For results that leave room for the offset, which a shift of at least one bit does."""
        right = np.where(self.multiplier == 0, max(self.right.max(), 1), self.right)
        if self.left.any() or not right.all():
            return None
        parts = (per_channel(part, np.int32) for part in (self.multiplier, -right))
        scaled = call(requantizing.scale_rounding, values, *parts, lowers_negatives=self.rounds_negatives)
        addend = self.constant + offset
        return call(arithmetic.add, scaled, per_channel(addend, np.int32)) if addend.any() else scaled

    def high(self, values: Expression, offset: int) -> Expression | None:
        addend = (
            1 + np.where(self.right > 0, 1 << self.right, 0) + ((self.constant + offset) << self.right + 1)
        )
        raised = self.magnitude.astype(np.float64) * 2.0 ** (self.left + 2)
        if (
            (raised >= 2**31).any()
            or (raised / 2 + np.abs(addend) >= 2**31 - 2).any()
            or (self.right > 29).any()
        ):
            return None
        parts = [self.left + 2, self.multiplier, addend, self.right + 1]
        parts += [addend - 2 * (self.right > 0)] * self.rounds_negatives
        return call(requantizing.scale_high, values, *(per_channel(part, np.int32) for part in parts))

    def wide(self, values: Expression, offset: int) -> Expression:
        parts = (np.minimum(self.left, 31), self.multiplier, self.right)
        scaled = call(requantizing.scale_wide, values, *(per_channel(part, np.int32) for part in parts))
        return call(arithmetic.add, scaled, per_channel(self.constant + offset, np.int32))


def rescale(values: Expression, scale: FixedPointScale, magnitude: int, headroom: int) -> Expression:
    """scale * (values << headroom), for a scale of at most a half: an inner step, which is not clamped."""
    if (scale.multiplier, scale.shift) == (2**30, 0):
        return call(arithmetic.shift_left, values, bits=headroom - 1)
    scaling = _Scaling(scale, np.array(-magnitude << headroom), np.array(magnitude << headroom), UNBOUNDED)
    scaling.left, scaling.magnitude = scaling.left + headroom, scaling.magnitude >> headroom
    return scaling.high(values, 0) or scaling.wide(values, 0)


def _is_short(finish: Requantization, lowest: Array, highest: Array, output: Encoding) -> bool:
    """Whether results fit 16 bits, offset included, and need no clamp but that of a byte."""
    if output.dtype.itemsize > 1 or (finish.low, finish.high) != output.limits:
        return False
    return all(
        (np.abs(finish.scale.apply(ends).astype(np.float64)) < 2**15 - 256).all()
        for ends in (lowest, highest)
    )


def requantize(
    sums: Expression,
    finish: Requantization,
    ends: tuple[npt.ArrayLike, npt.ArrayLike],
    output: Encoding,
    target: Target,
    may_set_rounding: bool = False,
) -> Expression:
    """As `Requantization.apply`, for int32 sums between `ends`, which may differ by channel.

    `may_set_rounding` is for a kernel that does no other arithmetic on floats, and so can round all of it down.
    """
    lowest, highest = (np.asarray(end, np.int64) for end in ends)
    offset = finish.offset + storage_shift(output)
    is_short = target.narrows_shorts_faster and _is_short(finish, lowest, highest, output)
    if isinstance(finish.scale, FloatScale):
        may_overflow = not (np.maximum(-lowest, highest) * finish.scale.factor < 2**30).all()
        factor = per_channel(finish.scale.factor, np.float32)
        if is_short:
            return call(requantizing.short, plus(call(requantizing.scale_float_short, sums, factor), offset))
        scaled = plus(call(requantizing.scale_float, sums, factor, may_overflow=may_overflow), offset)
        return clamped(scaled, finish.low, finish.high, output)
    assert isinstance(finish.scale, FixedPointScale), "sums that need a wide scale are not int32"
    scaling = _Scaling(
        finish.scale, lowest, highest, (finish.low - finish.offset, finish.high - finish.offset)
    )
    rounds_down = target.has_directed_rounding or (target.has_rounding_mode and may_set_rounding)
    if rounds_down and output.dtype.itemsize == 1 and (split := scaling.split(sums)):
        scaled = plus(split, offset)
    elif target.has_rounding_shift and (rounded := scaling.rounding(sums, offset)):
        scaled = call(requantizing.short, rounded) if is_short else rounded
    else:
        scaled = scaling.high(sums, offset) or scaling.wide(sums, offset)
    return clamped(scaled, finish.low, finish.high, output)

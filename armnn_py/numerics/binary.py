"""Functions of two elements, with NumPy's broadcasting."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from armnn_py.numerics.encoding import Array, Bounds, Encoding, Operand, is_integer
from armnn_py.numerics.fixed_point import FixedPointScale, doubling_high_multiply, leading_zeros, reciprocal
from armnn_py.numerics.quantization import Requantization, Rounding, encode


class BinaryOperation(Enum):
    Add = auto()
    Sub = auto()
    Mul = auto()
    Div = auto()
    FloorDiv = auto()
    FloorMod = auto()
    Maximum = auto()
    Minimum = auto()
    Power = auto()
    SqDiff = auto()
    Prelu = auto()
    Equal = auto()
    NotEqual = auto()
    Greater = auto()
    GreaterOrEqual = auto()
    Less = auto()
    LessOrEqual = auto()
    LogicalAnd = auto()
    LogicalOr = auto()
    LogicalXor = auto()
    TruncateMod = auto()
    BitwiseAnd = auto()
    BitwiseOr = auto()
    BitwiseXor = auto()
    LeftShift = auto()
    RightShift = auto()
    Atan2 = auto()
    # The Compute Library has these names.
    Max = Maximum
    Min = Minimum


SUMS = (BinaryOperation.Add, BinaryOperation.Sub)


def _divisor(values: Array) -> Array:
    if is_integer(values.dtype) and not values.all():
        raise ValueError("integer division by zero")
    return values


def _divide(left: Array, right: Array) -> Array:
    return (left - np.fmod(left, right)) // _divisor(right) if is_integer(left.dtype) else left / right


def _floor_divide(left: Array, right: Array) -> Array:
    """For floats, the floor of the rounded quotient: NumPy's own says that 1 // 0.1 is 9."""
    return left // _divisor(right) if is_integer(left.dtype) else np.floor(left / right)


_OPERATIONS: dict[BinaryOperation, Callable[[Array, Array], Array]] = {
    BinaryOperation.Add: np.add,
    BinaryOperation.Sub: np.subtract,
    BinaryOperation.Mul: np.multiply,
    BinaryOperation.Div: _divide,
    BinaryOperation.FloorDiv: _floor_divide,
    BinaryOperation.FloorMod: lambda left, right: np.mod(left, _divisor(right)),
    BinaryOperation.Maximum: np.maximum,
    BinaryOperation.Minimum: np.minimum,
    BinaryOperation.Power: np.power,
    BinaryOperation.SqDiff: lambda left, right: np.square(left - right),
    BinaryOperation.Prelu: lambda values, slopes: np.where(values < 0, values * slopes, values),
    BinaryOperation.Equal: np.equal,
    BinaryOperation.NotEqual: np.not_equal,
    BinaryOperation.Greater: np.greater,
    BinaryOperation.GreaterOrEqual: np.greater_equal,
    BinaryOperation.Less: np.less,
    BinaryOperation.LessOrEqual: np.less_equal,
    BinaryOperation.LogicalAnd: np.logical_and,
    BinaryOperation.LogicalOr: np.logical_or,
    BinaryOperation.LogicalXor: np.logical_xor,
    BinaryOperation.TruncateMod: lambda left, right: np.fmod(left, _divisor(right)),
    BinaryOperation.BitwiseAnd: np.bitwise_and,
    BinaryOperation.BitwiseOr: np.bitwise_or,
    BinaryOperation.BitwiseXor: np.bitwise_xor,
    BinaryOperation.LeftShift: np.left_shift,
    BinaryOperation.RightShift: np.right_shift,
    BinaryOperation.Atan2: np.arctan2,
}


COMPARISONS = frozenset(
    BinaryOperation[name]
    for name in ("Equal", "NotEqual", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
)
_COMPARISON_HEADROOM = 8


class FixedPointAddition(NamedTuple):
    """TFLite's sum: both sides gain `headroom` bits and move to a common scale before they meet."""

    headroom: int
    left: FixedPointScale
    right: FixedPointScale
    finish: Requantization

    @classmethod
    def of(
        cls, left: Encoding, right: Encoding, output: Encoding, activation: Bounds, power: int = 1
    ) -> "FixedPointAddition":
        """With a `power` of 2, for a sum that is squared before it is finished."""
        headroom = {1: (20, 15), 2: (7, 0)}[power][output.dtype.itemsize > 1]
        common = 2 * float(max(left.scale, right.scale))
        final = FixedPointScale.of(common**power / (2 ** (headroom * power) * float(output.scale)))
        left_scale, right_scale = (FixedPointScale.of(float(side.scale) / common) for side in (left, right))
        return cls(headroom, left_scale, right_scale, Requantization.to(output, final, activation))

    def terms(self, left: Operand, right: Operand) -> tuple[Array, Array]:
        return self.left.apply(left.centered() << self.headroom), self.right.apply(
            right.centered() << self.headroom
        )


def sum_factors(
    operation: BinaryOperation, left: Encoding, right: Encoding, output: Encoding
) -> tuple[float, float]:
    """The output's steps for one step of each side, for an operation among `SUMS`."""
    sign = -1 if operation is BinaryOperation.Sub else 1
    return float(left.scale) / float(output.scale), sign * float(right.scale) / float(output.scale)


def multiplication_requantization(
    left: Encoding, right: Encoding, output: Encoding, activation: Bounds
) -> Requantization:
    """TFLite's scaling of a product of centered values. It works out the factor in float32."""
    return Requantization.to(output, FixedPointScale.of(left.scale * right.scale / output.scale), activation)


def _quantized_prelu(source: Operand, slopes: Operand, output: Encoding, activation: Bounds) -> Array:
    """The factors are worked out in float32 for 8 bits, and in float64 for 16."""
    scales = [source.encoding.scale, slopes.encoding.scale, output.scale]
    scale, slope_scale, output_scale = np.array(
        scales, np.float32 if source.array.itemsize == 1 else np.float64
    )
    kept, sloped = (
        Requantization.to(output, FixedPointScale.of(factor / output_scale), activation)
        for factor in (scale, scale * slope_scale)
    )
    values = source.centered()
    return np.where(values < 0, sloped.apply(values * slopes.centered(), output), kept.apply(values, output))


def _quantized_quotient(left: Operand, right: Operand, output: Encoding, activation: Bounds) -> Array:
    """The dividend, shifted up as far as it goes, times the divisor's fixed-point reciprocal."""
    divisors = _divisor(right.centered())
    dividends = left.centered() * np.sign(divisors)
    inverse, inverse_shift = reciprocal(np.abs(divisors), 31)
    headroom = leading_zeros(np.where(dividends < 0, ~dividends, dividends)) - 1
    multiplier, shift = FixedPointScale.of(left.encoding.scale / (right.encoding.scale * output.scale))
    scale = FixedPointScale(multiplier, np.maximum(shift - inverse_shift - headroom, -62))
    quotients = doubling_high_multiply(dividends << headroom, inverse)
    return Requantization.to(output, scale, activation).apply(quotients, output)


def _comparable(side: Operand) -> Array:
    """TFLite compares real values that it has rounded to multiples of 1 / 256."""
    return FixedPointScale.of(side.encoding.scale).apply(side.centered() << _COMPARISON_HEADROOM)


def _in_fixed_point(
    operation: BinaryOperation, left: Operand, right: Operand, output: Encoding, activation: Bounds
) -> Array | None:
    """TFLite's result for quantized operands, or None where it has no integer kernel."""
    if operation in (BinaryOperation.Add, BinaryOperation.Sub, BinaryOperation.SqDiff):
        power = 2 if operation is BinaryOperation.SqDiff else 1
        addition = FixedPointAddition.of(left.encoding, right.encoding, output, activation, power)
        return addition.finish.apply(_OPERATIONS[operation](*addition.terms(left, right)), output)
    if operation is BinaryOperation.Mul:
        finish = multiplication_requantization(left.encoding, right.encoding, output, activation)
        return finish.apply(left.centered() * right.centered(), output)
    if operation is BinaryOperation.Prelu:
        return _quantized_prelu(left, right, output, activation)
    if operation is BinaryOperation.Div:
        return _quantized_quotient(left, right, output, activation)
    if operation in COMPARISONS:
        return np.asarray(_OPERATIONS[operation](_comparable(left), _comparable(right)))
    return None


def binary(
    operation: BinaryOperation,
    left: Operand,
    right: Operand,
    output: Encoding,
    activation: Bounds,
    rounding: Rounding,
) -> Array:
    if left.encoding.is_quantized and rounding is Rounding.TFLITE:
        result = _in_fixed_point(operation, left, right, output, activation)
        if result is not None:
            return result
    return encode(np.asarray(_OPERATIONS[operation](left.real(), right.real())), output, rounding, activation)

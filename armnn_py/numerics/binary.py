"""Functions of two elements, with NumPy's broadcasting."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from armnn_py.numerics.encoding import Array, Bounds, Encoding, Operand, is_integer
from armnn_py.numerics.fixed_point import FixedPointScale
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


def _divide(left: Array, right: Array) -> Array:
    if not is_integer(left.dtype):
        return left / right
    if not right.all():
        raise ValueError("integer division by zero")
    return (left - np.fmod(left, right)) // right


_OPERATIONS: dict[BinaryOperation, Callable[[Array, Array], Array]] = {
    BinaryOperation.Add: np.add,
    BinaryOperation.Sub: np.subtract,
    BinaryOperation.Mul: np.multiply,
    BinaryOperation.Div: _divide,
    BinaryOperation.FloorDiv: np.floor_divide,
    BinaryOperation.FloorMod: np.mod,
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
}


class FixedPointAddition(NamedTuple):
    """TFLite's sum: both sides gain `headroom` bits and move to a common scale before they meet."""

    headroom: int
    left: FixedPointScale
    right: FixedPointScale
    finish: Requantization

    @classmethod
    def of(
        cls, left: Encoding, right: Encoding, output: Encoding, activation: Bounds
    ) -> "FixedPointAddition":
        headroom = 20 if output.dtype.itemsize == 1 else 15
        common = 2 * float(max(left.scale, right.scale))
        final = FixedPointScale.of(common / (2**headroom * float(output.scale)))
        left_scale, right_scale = (FixedPointScale.of(float(side.scale) / common) for side in (left, right))
        return cls(headroom, left_scale, right_scale, Requantization.to(output, final, activation))


def multiplication_requantization(
    left: Encoding, right: Encoding, output: Encoding, activation: Bounds
) -> Requantization:
    """TFLite's scaling of a product of centered values. It works out the factor in float32."""
    return Requantization.to(output, FixedPointScale.of(left.scale * right.scale / output.scale), activation)


def binary(
    operation: BinaryOperation,
    left: Operand,
    right: Operand,
    output: Encoding,
    activation: Bounds,
    rounding: Rounding,
) -> Array:
    if output.is_quantized and rounding is Rounding.TFLITE:
        if operation in (BinaryOperation.Add, BinaryOperation.Sub):
            addition = FixedPointAddition.of(left.encoding, right.encoding, output, activation)
            first = addition.left.apply(left.centered() << addition.headroom)
            second = addition.right.apply(right.centered() << addition.headroom)
            return addition.finish.apply(_OPERATIONS[operation](first, second), output)
        if operation is BinaryOperation.Mul:
            finish = multiplication_requantization(left.encoding, right.encoding, output, activation)
            return finish.apply(left.centered() * right.centered(), output)
    return encode(np.asarray(_OPERATIONS[operation](left.real(), right.real())), output, rounding, activation)

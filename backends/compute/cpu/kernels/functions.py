"""Emitters for functions of float32 vectors, good to a few units in the last place."""

import math

from armnn_py.backends.compute.cpu.ir.values import F32, Value

# ln 2 in two parts, the first short enough that its products with exponents are exact.
_LN2_HIGH = 355 / 512
_LN2_LOW = math.log(2) - _LN2_HIGH


def polynomial(values: Value, *coefficients: float) -> Value:
    """The lowest power comes first."""
    result = values.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        result = result.multiply_add(values, coefficient)
    return result


def exp(values: Value) -> Value:
    bounded = values.at_least(-104.0).at_most(89.0)
    exponent = values.code.target.round_to_integer((bounded * (1 / math.log(2))).where(bounded <= 89.0, 0))
    whole = exponent.to(F32)
    rest = whole.multiply_add(-_LN2_LOW, whole.multiply_add(-_LN2_HIGH, bounded))
    fraction = polynomial(rest, *(1 / math.factorial(power) for power in range(7)))
    # Two factors reach both the subnormal numbers and infinity.
    first = exponent >> 1
    return fraction * ((first + 127) << 23).view(F32) * ((exponent - first + 127) << 23).view(F32)


def sigmoid(values: Value) -> Value:
    return 1.0 / (exp(-values) + 1.0)


def hard_sigmoid(values: Value, slope: Value | float, intercept: Value | float) -> Value:
    return (values * slope + intercept).at_least(0.0).at_most(1.0)


def hard_swish(values: Value) -> Value:
    return values * hard_sigmoid(values, 1 / 6, 0.5)


def leaky_relu(values: Value, slope: Value) -> Value:
    return (values * slope).where(values < 0, values)

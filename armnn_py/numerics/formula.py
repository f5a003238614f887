"""Layers that are defined on real numbers. Quantized tensors reach them through float32."""

from collections.abc import Sequence
from typing import Any, Protocol

from armnn_py.numerics.casting import widened
from armnn_py.numerics.encoding import Array, Encoding, Operand, Shape
from armnn_py.numerics.quantization import Rounding, encode


class Formula(Protocol):
    """A layer's parameters with its shape rule and arithmetic. Both methods take an argument for each input."""

    def output_shapes(self, *shapes: Any, **_: Any) -> list[Shape]:
        """Raises ValueError for shapes or parameters that make no sense."""

    def compute(self, *arrays: Any, **_: Any) -> list[Array]: ...


def apply_formula(formula: Formula, outputs: Sequence[Encoding], operands: Sequence[Operand]) -> list[Array]:
    results = formula.compute(*(widened(operand.real()) for operand in operands))
    return [encode(result, output, Rounding.TFLITE) for result, output in zip(results, outputs)]

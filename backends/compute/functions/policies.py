"""Eltwise arithmetic under a policy that no model format uses, and so has no tuned kernel."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute.descriptors import ActivationLayerInfo, RoundingPolicy
from armnn_py.backends.compute.function import Encodings, Function, Infos
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics.binary import BinaryOperation
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.fixed_point import round_half_away
from armnn_py.numerics.quantization import Rounding, quantized_bounds

_OPERATIONS = {
    BinaryOperation.Add: np.add,
    BinaryOperation.Sub: np.subtract,
    BinaryOperation.Mul: np.multiply,
}
_ROUNDERS: dict[RoundingPolicy, Callable[[Array], Array]] = {
    RoundingPolicy.TO_ZERO: np.trunc,
    RoundingPolicy.TO_NEAREST_UP: round_half_away,
    RoundingPolicy.TO_NEAREST_EVEN: np.rint,
}


@dataclass(frozen=True)
class PolicyArithmeticLayer(Function):
    """What EltwiseLayer expands to: saturating plain integers, or a quantized product rounded as asked."""

    input_count = 2
    op: BinaryOperation
    rounding_policy: RoundingPolicy | None
    act_info: ActivationLayerInfo

    def output_shapes(self, left: TensorInfo, right: TensorInfo) -> list[Shape]:
        return [np.broadcast_shapes(left.shape, right.shape)]

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        """EltwiseLayer has checked them."""

    def evaluate(self, outputs: Encodings, left: Operand, right: Operand) -> list[Array]:
        output = outputs[0]
        # Float64 is exact for every result that does not saturate.
        results = _OPERATIONS[self.op](left.centered(np.float64), right.centered(np.float64))
        if self.rounding_policy is None or not output.is_quantized:
            return [np.clip(np.clip(results, *self.act_info.bounds), *output.limits).astype(output.dtype)]
        scales = [float(side.encoding.scale) if side.encoding.is_quantized else 1.0 for side in (left, right)]
        steps = _ROUNDERS[self.rounding_policy](results * (scales[0] * scales[1]) / float(output.scale))
        bounds = quantized_bounds(self.act_info.bounds, output, Rounding.TFLITE)
        return [np.clip(steps + output.offset, *bounds).astype(output.dtype)]

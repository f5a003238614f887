"""What layers that sum products share: the terms of `channels.cl`."""

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.kernels.kernel import computes_floats, number_defines
from armnn_py.backends.compute.gpu.launch import Defines, c_type
from armnn_py.backends.compute.gpu.scaling import Scaling
from armnn_py.backends.compute.memory import round_up
from armnn_py.numerics.convolution import Product, product_requantization
from armnn_py.numerics.encoding import Array, Bounds, Encoding
from armnn_py.numerics.fixed_point import INT32_MAX, FixedPointScale
from armnn_py.numerics.quantization import FloatScale, Requantization, Rounding

_LARGEST_PRODUCT = 255 * 255


def constant_of(tensor: acl.Tensor) -> Array:
    if tensor.data is None:
        raise NotImplementedError("OpenCL needs weights and biases that are constant")
    return tensor.data


def _split_bias(bias: Array, reach: int, finish: Requantization, output: Encoding) -> tuple[Array, Array]:
    """The part of a bias that is safe in a 32-bit sum of at most `reach`, and the excess where it matters.

    Quantizers give dead channels biases near the limit of int32, whose excess seldom changes an output.
    """
    bias = bias.astype(np.int64)
    safe = np.clip(bias, reach - INT32_MAX, INT32_MAX - reach)
    lowest, highest = np.minimum(bias, safe) - reach, np.maximum(bias, safe) + reach
    excess = np.where(finish.apply(lowest, output) == finish.apply(highest, output), 0, bias - safe)
    if max(reach, np.abs(excess).max()) > INT32_MAX:
        raise NotImplementedError("OpenCL sums in 32 bits, which this layer could overflow")
    return safe, excess


class Channels:
    """How the `count` sums at each position become outputs, when each has `depth` products."""

    def __init__(
        self,
        workload: acl.Workload,
        kind: Product,
        count: int,
        depth: int,
        activation: Bounds,
        rounding: Rounding,
    ) -> None:
        tensors = (workload.input(0), workload.input(1), workload.output)
        self.count, self.floats = count, computes_floats(*tensors)
        self.source, weights, output = (tensor.info.encoding for tensor in tensors)
        bias = workload.inputs[2] if len(workload.inputs) > 2 else None
        self._bias = constant_of(bias).ravel() if bias else np.zeros(1, np.int32)
        self._multipliers = self._shifts = self._excess = np.zeros(1, np.int64)
        self._is_rectified = False
        self.weight_offsets = np.broadcast_to(weights.offsets, count)
        self._fixed_point = rounding is Rounding.TFLITE
        if self.floats:
            self._bias = self._bias.astype(np.float32).view(np.int32)
            self.scaling = Scaling.of(output, activation)
            return
        finish = product_requantization(kind, self.source, weights, output, activation, rounding)
        if self._bias.dtype != np.int32 and self._fixed_point:
            raise NotImplementedError(f"OpenCL needs an int32 bias, not {self._bias.dtype}")
        self._bias, self._excess = _split_bias(self._bias, depth * _LARGEST_PRODUCT, finish, output)
        self.scaling = Scaling.bounds_of(finish)
        if isinstance(finish.scale, FixedPointScale):
            self._multipliers = finish.scale.multiplier
            self._shifts = np.where(self._multipliers == 0, -1, finish.scale.shift)
        else:
            assert isinstance(finish.scale, FloatScale)
            self._multipliers = finish.scale.factor.astype(np.float32).view(np.int32)
        shifts_right = not self._fixed_point or bool((self._shifts < 0).all())
        self._is_rectified = shifts_right and (self.scaling.low, self.scaling.high) == (0, 255)

    def terms(self, multiple: int, correction: Array | int = 0, weight_offsets: Array | int = 0) -> Array:
        fields = (self._bias + correction, self._multipliers, self._shifts, weight_offsets, self._excess)
        terms = np.zeros((len(fields), round_up(self.count, multiple)), np.int32)
        for row, words in zip(terms, fields):
            row[: self.count] = words
        return terms

    def sizes(self, multiple: int) -> dict[str, int]:
        return {"channels": self.count, "padded_channels": round_up(self.count, multiple)}

    def defines(self, vector: int) -> Defines:
        return {
            **number_defines(self.floats),
            "INPUT": c_type(self.source.dtype),
            "SIGNED_INPUT": self.source.dtype == np.int8,
            "VECTOR": vector,
            "ALIGNED": self.count % vector == 0,
            "FIXED_POINT": self._fixed_point,
            "RAISES": bool((self._shifts > 0).any()),
            "RECTIFIED": self._is_rectified and self.count % vector == 0,
            "WEIGHT_OFFSETS": False,
            "EXCESS_BIAS": bool(self._excess.any()),
        }

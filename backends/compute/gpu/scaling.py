"""Quantization parameters in the form of the `Scaling` struct of `rounding.cl`."""

import struct
from typing import NamedTuple

import numpy as np

from armnn_py.backends.compute.gpu.launch import ByValue
from armnn_py.numerics.encoding import UNBOUNDED, Bounds, Encoding
from armnn_py.numerics.fixed_point import FixedPointScale
from armnn_py.numerics.quantization import Requantization, Rounding, quantized_bounds

# Further out, the remainders that make division exact could fall below the normal floats.
_SMALLEST_SCALE, _LARGEST_SCALE = 2.0**-80, 2.0**80


class Scaling(NamedTuple):
    offset: int = 0
    multiplier: int = 0
    shift: int = 0
    scale: float = 1.0
    low: float = UNBOUNDED[0]
    high: float = UNBOUNDED[1]

    @classmethod
    def of(
        cls, encoding: Encoding, activation: Bounds = UNBOUNDED, rounding: Rounding = Rounding.ONNX
    ) -> "Scaling":
        """For moving between real numbers and a tensor's elements."""
        if not encoding.is_quantized:
            return cls(low=activation[0], high=activation[1])
        if encoding.dtype.itemsize > 2 or not _SMALLEST_SCALE < encoding.scale < _LARGEST_SCALE:
            raise NotImplementedError(
                f"OpenCL cannot quantize to {encoding.dtype} at scale {encoding.scale:g}"
            )
        low, high = (bound - encoding.offset for bound in quantized_bounds(activation, encoding, rounding))
        return cls(encoding.offset, scale=float(encoding.scale), low=low, high=high)

    @classmethod
    def bounds_of(cls, finish: Requantization) -> "Scaling":
        return cls(finish.offset, low=finish.low - finish.offset, high=finish.high - finish.offset)

    def scaled(self, factor: object) -> "Scaling":
        assert isinstance(factor, FixedPointScale)
        return self._replace(multiplier=factor.multiplier.item(), shift=factor.shift.item())

    def argument(self) -> ByValue:
        with np.errstate(over="ignore"):
            floats = np.array(
                [self.scale, np.float32(1) / np.float32(self.scale), self.low, self.high], np.float32
            )
        return ByValue(
            "Scaling", struct.pack("3i", self.offset, self.multiplier, self.shift) + floats.tobytes()
        )

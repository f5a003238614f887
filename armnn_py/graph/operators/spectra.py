"""Layers for signal processing. A signal's last axis has a real part and maybe an imaginary one."""

from dataclasses import dataclass

from armnn_py.graph.operator import Encodings, Movement, Operator
from armnn_py.numerics import spectra
from armnn_py.numerics.encoding import Array, Operand, Shape


@dataclass(frozen=True)
class Fourier(Operator):
    """`length` is that of the signal in time; the input is cut or padded to suit it."""

    axis: int
    length: int
    inverse: bool = False
    one_sided: bool = False

    def infer(self, signal: Shape) -> list[Shape]:
        if not 0 <= self.axis < len(signal) - 1 or signal[-1] not in (1, 2) or self.length < 1:
            raise ValueError(f"cannot transform {self.length} points along axis {self.axis} of {signal}")
        length = self.length // 2 + 1 if self.one_sided and not self.inverse else self.length
        parts = 1 if self.one_sided and self.inverse else 2
        return [(*signal[: self.axis], length, *signal[self.axis + 1 : -1], parts)]

    def evaluate(self, outputs: Encodings, signal: Operand) -> list[Array]:
        result = spectra.fourier(signal.array, self.axis, self.length, self.inverse, self.one_sided)
        return [result.astype(outputs[0].dtype)]


@dataclass(frozen=True)
class Frames(Movement):
    """Overlapping runs of a signal [batch, time, parts]."""

    length: int
    step: int

    def infer(self, signal: Shape) -> list[Shape]:
        if len(signal) != 3 or self.step < 1 or not 0 < self.length <= signal[1]:
            raise ValueError(f"cannot cut {signal} into frames of {self.length}, {self.step} apart")
        return [(signal[0], (signal[1] - self.length) // self.step + 1, self.length, signal[2])]

    def evaluate(self, outputs: Encodings, signal: Operand) -> list[Array]:
        return [spectra.frames(signal.array, self.length, self.step)]


@dataclass(frozen=True)
class MelWeights(Operator):
    bands: int
    length: int
    rate: float
    low: float
    high: float

    def infer(self) -> list[Shape]:
        if min(self.bands, self.length, self.rate) <= 0:
            raise ValueError(f"the sizes and the rate must be positive in {self}")
        return [(self.length // 2 + 1, self.bands)]

    def evaluate(self, outputs: Encodings) -> list[Array]:
        weights = spectra.mel_weights(self.bands, self.length, self.rate, self.low, self.high)
        return [weights.astype(outputs[0].dtype)]

"""Normalization over the innermost dimensions."""

from dataclasses import dataclass

import numpy as np

from armnn_py.backends.compute import validation
from armnn_py.backends.compute.descriptors import numpy_axis
from armnn_py.backends.compute.function import Encodings, Function, Infos
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.layer_normalization import layer_normalization


@dataclass(frozen=True)
class LayerNormalizationLayer(Function):
    """(x - mean) / sqrt(variance + epsilon) * scale + bias, over dimensions 0 to `axis`.

    The scale and bias are optional, and broadcast. Without `subtracts_mean` this is RMS normalization.
    """

    input_count = 3
    optional_inputs = (1, 2)
    axis: int = 0
    epsilon: float = 1e-5
    subtracts_mean: bool = True

    def numpy_axis(self, rank: int) -> int:
        return numpy_axis(self.axis, rank)

    def output_shapes(self, source: TensorInfo, *parameters: TensorInfo | None) -> list[Shape]:
        self.numpy_axis(len(source.shape))
        if np.broadcast_shapes(source.shape, *(info.shape for info in parameters if info)) != source.shape:
            raise ValueError(f"the scale and bias must broadcast to {source.tensor_shape}")
        return [source.shape]

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        validation.require_type(inputs[0], validation.FLOAT_TYPES)
        validation.require_same_type(inputs[0], outputs[0])
        for parameter in filter(None, inputs[1:]):
            validation.require_same_type(inputs[0], parameter, "the scale or bias")

    def evaluate(
        self, outputs: Encodings, source: Operand, scale: Operand | None, bias: Operand | None
    ) -> list[Array]:
        axis = self.numpy_axis(source.array.ndim)
        result = layer_normalization(source, scale, bias, axis, self.epsilon, self.subtracts_mean)
        return [result.astype(outputs[0].dtype)]

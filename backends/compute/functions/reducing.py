"""Functions that combine the elements of a window or an axis."""

from dataclasses import dataclass

from armnn_py.backends.compute.descriptors import (
    ActivationLayerInfo,
    PoolingLayerInfo,
    ReductionOperation,
    Size2D,
    numpy_axis,
)
from armnn_py.backends.compute.function import Encodings, Function
from armnn_py.backends.compute.functions.weighted import require_channels_last
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics import pooling, reduction, softmax
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.windows import Window


@dataclass(frozen=True)
class PoolingLayer(Function):
    pool_info: PoolingLayerInfo
    act_info: ActivationLayerInfo = ActivationLayerInfo()
    rounding: Rounding = Rounding.TFLITE

    def window(self, source: Shape) -> Window:
        """From the shape of the channels-last input."""
        size = self.pool_info.pool_size
        return self.pool_info.pad_stride_info.window(
            (size.height, size.width) if size else source[1:-1], Size2D()
        )

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        require_channels_last(source)
        return [pooling.pooling_shape(source.shape, self.window(source.shape))]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        info, window = self.pool_info, self.window(source.array.shape)
        parameters = (window, not info.exclude_padding, self.act_info.bounds, self.rounding)
        return [pooling.pool(info.pool_type.value, source, outputs[0], *parameters)]


@dataclass(frozen=True)
class ReductionLayer(Function):
    axis: int | tuple[int, ...]
    op: ReductionOperation
    keep_dims: bool = True
    rounding: Rounding = Rounding.TFLITE

    def numpy_axes(self, rank: int) -> Shape:
        axes = (self.axis,) if isinstance(self.axis, int) else self.axis
        return tuple(sorted({numpy_axis(axis, rank) for axis in axes}))

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        return [reduction.reduced_shape(source.shape, self.numpy_axes(len(source.shape)), self.keep_dims)]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        axes = self.numpy_axes(source.array.ndim)
        return [reduction.reduce(self.op.value, source, outputs[0], axes, self.keep_dims, self.rounding)]


@dataclass(frozen=True)
class SoftmaxLayer(Function):
    beta: float = 1.0
    axis: int = 0
    rounding: Rounding = Rounding.TFLITE

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        numpy_axis(self.axis, len(source.shape))
        return [source.shape]

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        axis = numpy_axis(self.axis, source.array.ndim)
        return [softmax.softmax(source, outputs[0], axis, self.beta, self.rounding)]

"""The convolution that ConvolutionMethod.WINOGRAD stands for."""

from functools import partial

from armnn_py.backends.compute.function import Encodings
from armnn_py.backends.compute.functions.weighted import ConvolutionFunction
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics import winograd
from armnn_py.numerics.convolution import Product, weighted_sum
from armnn_py.numerics.encoding import Array, Operand, Shape


class WinogradConvolutionLayer(ConvolutionFunction):
    def output_shapes(self, source: TensorInfo, weights: TensorInfo, bias: TensorInfo | None) -> list[Shape]:
        shapes = super().output_shapes(source, weights, bias)
        winograd.require_window(self.window(weights.shape))
        if source.is_quantized and weights.is_quantized:
            winograd.require_exact_sums(source.dtype, weights.dtype, source.shape[-1])
        return shapes

    def evaluate(
        self, outputs: Encodings, source: Operand, weights: Operand, bias: Operand | None
    ) -> list[Array]:
        multiply = partial(winograd.convolve, window=self.window(weights.array.shape))
        finish = (outputs[0], self.act_info.bounds, self.rounding)
        return [weighted_sum(Product.CONVOLUTION, multiply, source, weights, bias, *finish)]

"""Functions whose scales and zero points are tensors, known only as they run. Their integers are plain."""

from dataclasses import dataclass

from armnn_py.backends.compute import validation
from armnn_py.backends.compute.data_type import DataLayout, DataType
from armnn_py.backends.compute.descriptors import PadStrideInfo, Size2D
from armnn_py.backends.compute.function import Encodings, Function, Infos
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics import dynamic_quantization
from armnn_py.numerics.convolution import convolution_shape
from armnn_py.numerics.encoding import Array, Operand, Shape, arrays_of
from armnn_py.numerics.matmul import matmul_shape
from armnn_py.numerics.windows import Window


@dataclass(frozen=True)
class DynamicQuantizationLayer(Function):
    """From F32 to U8 values, and the scale and zero point that it chose from the input's range."""

    output_count = 3

    def output_shapes(self, source: TensorInfo) -> list[Shape]:
        return [source.shape, (), ()]

    def default_outputs(self, inputs: Infos) -> list[TensorInfo]:
        return [TensorInfo(data_type=kind) for kind in (DataType.U8, DataType.F32, DataType.U8)]

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        validation.require_type(inputs[0], [DataType.F32])
        for expected, output in zip(self.default_outputs(inputs), outputs):
            validation.require_same_type(expected, output, "an output")

    def evaluate(self, outputs: Encodings, source: Operand) -> list[Array]:
        return dynamic_quantization.dynamic_quantize(source.array)


class IntegerProduct(Function):
    """Takes two 8-bit tensors and then their optional zero points, and gives S32 sums, which wrap."""

    input_count = 4
    optional_inputs = (2, 3)
    weight_inputs = (1, 3)

    def default_outputs(self, inputs: Infos) -> list[TensorInfo]:
        return [TensorInfo(data_type=DataType.S32, data_layout=inputs[0].data_layout)]

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        for info in filter(None, inputs):
            validation.require_bytes(info)
        validation.require_type(outputs[0], [DataType.S32], "the output")


@dataclass(frozen=True)
class IntegerMatMulLayer(IntegerProduct):
    """A vector of zero points has one for each row on the left, or for each column on the right."""

    def output_shapes(self, left: TensorInfo, right: TensorInfo, *_: TensorInfo | None) -> list[Shape]:
        return [matmul_shape(left.shape, right.shape)]

    def evaluate(self, outputs: Encodings, *inputs: Operand | None) -> list[Array]:
        return [dynamic_quantization.integer_matmul(*arrays_of(inputs))]


@dataclass(frozen=True)
class IntegerConvolutionLayer(IntegerProduct):
    """On NHWC images. The weights may have a zero point for each output channel."""

    input_ranks = (4, 4, 0, 0)
    conv_info: PadStrideInfo = PadStrideInfo()
    num_groups: int = 1
    dilation: Size2D = Size2D()

    def window(self, weights: Shape) -> Window:
        return self.conv_info.window(weights[1:-1], self.dilation)

    def output_shapes(self, images: TensorInfo, weights: TensorInfo, *_: TensorInfo | None) -> list[Shape]:
        if images.data_layout is not DataLayout.NHWC:
            raise NotImplementedError(f"needs the layout NHWC, not {images.data_layout.name}")
        return [
            convolution_shape(images.shape, weights.shape, None, self.window(weights.shape), self.num_groups)
        ]

    def evaluate(self, outputs: Encodings, *inputs: Operand | None) -> list[Array]:
        images, weights, image_zero, weight_zero = arrays_of(inputs)
        window = self.window(weights.shape)
        return [dynamic_quantization.integer_convolution(images, weights, image_zero, weight_zero, window)]

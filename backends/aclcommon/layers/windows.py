"""The windows of our operators, as Arm NN's descriptors."""

from armnn_py.backends.aclcommon.armnn_descriptors import Convolution2dDescriptor
from armnn_py.errors import UnsupportedError
from armnn_py.graph.data_type import DataLayout
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.windows import Window


def describe_window(window: Window, image: Shape) -> Convolution2dDescriptor:
    """With the pads that it has over an image of this height and width."""
    if len(window.size) != 2:
        raise UnsupportedError(f"the compute library has no windows of {len(window.size)} dimensions")
    vertical, horizontal = window.pads(image)
    (stride_y, stride_x), (dilation_y, dilation_x) = window.strides, window.dilations
    return Convolution2dDescriptor(
        stride_x, stride_y, *horizontal, *vertical, dilation_x, dilation_y, DataLayout.NHWC
    )

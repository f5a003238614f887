"""Layers with constant weights as convolutions, and the choice among the kernels for those."""

import math

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.kernels import depthwise, patches
from armnn_py.backends.compute.gpu.kernels.channels import Channels, constant_of
from armnn_py.backends.compute.gpu.kernels.convolution import Convolution
from armnn_py.backends.compute.gpu.kernels.direct import DirectConvolution
from armnn_py.backends.compute.gpu.kernels.kernel import Geometry, Kernel
from armnn_py.numerics.convolution import Product
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.windows import Window

Weighted = (
    acl.ConvolutionLayer | acl.DepthwiseConvolutionLayer | acl.DeconvolutionLayer | acl.FullyConnectedLayer
)


def _fastest(geometry: Geometry, filters: Array, floats: bool) -> type[Convolution]:
    (count, *_, group_depth), depth, side = filters.shape, geometry.images[3], max(geometry.window.size)
    if floats or geometry.transposed:
        return DirectConvolution
    if group_depth == depth and side <= patches.LONGEST_SIDE:
        return patches.PatchConvolution
    if group_depth == 1 and count == depth and depthwise.suits(geometry):
        return depthwise.DepthwiseConvolution
    return DirectConvolution


def _as_convolution(workload: acl.Workload, function: Weighted) -> tuple[Product, Geometry, Array]:
    images, weights = workload.input(0).info.shape, workload.input(1)
    filters = constant_of(weights).reshape(weights.info.shape)
    if isinstance(function, acl.FullyConnectedLayer):
        rows = Geometry.of((math.prod(images[:-1]), 1, 1, images[-1]), Window((1, 1), (1, 1), (1, 1)))
        return Product.DENSE, rows, filters[:, None, None]
    window = function.window(filters.shape)
    if isinstance(function, acl.DeconvolutionLayer):
        size = workload.output.info.shape[1:3]
        (top, _), (left, _) = window.pads(size)
        return Product.CONVOLUTION, Geometry(images, size, window, (top, left), transposed=True), filters
    if isinstance(function, acl.DepthwiseConvolutionLayer):
        return Product.DEPTHWISE, Geometry.of(images, window), filters.swapaxes(0, 3)
    return Product.CONVOLUTION, Geometry.of(images, window), filters


def weighted_kernel(workload: acl.Workload) -> Kernel:
    function = workload.function
    assert isinstance(function, Weighted)
    kind, geometry, filters = _as_convolution(workload, function)
    channels = Channels(
        workload, kind, len(filters), filters[0].size, function.act_info.bounds, function.rounding
    )
    return _fastest(geometry, filters, channels.floats)(workload, geometry, filters, channels)

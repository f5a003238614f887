"""Moving tensors between NCHW and NHWC, and depthwise weights between their forms."""

from dataclasses import replace

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.failures import conversion
from armnn_py.graph.data_type import DataLayout
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Shape
from armnn_py.numerics.reduction import positive_axis


def _order(source: DataLayout, target: DataLayout, rank: int) -> Shape:
    letters, wanted = DataLayout(source).name, DataLayout(target).name
    if not rank == len(letters) == len(wanted):
        raise ValueError(f"cannot move a tensor of rank {rank} from {letters} to {wanted}")
    return tuple(map(letters.index, wanted))


def _require_match(array: Array, info: TensorInfo) -> None:
    if array.dtype != info.dtype or not info.shape.admits(array.shape):
        raise ValueError(
            f"the array is {array.dtype}{array.shape}, but its info says {info.dtype}{info.shape}"
        )


@conversion
def ConvertTensorInfoLayout(info: TensorInfo, source: DataLayout, target: DataLayout) -> TensorInfo:
    """The quantization axis moves with its dimension, and the scales of blocks with their blocks."""
    order = _order(source, target, len(info.shape))
    moved = info.with_shape([info.shape[axis] for axis in order], info.is_constant)
    if info.quantization_dim is None:
        return moved
    axis = positive_axis(info.quantization_dim, len(order))
    moved = replace(moved, quantization_dim=order.index(axis))
    if not info.block_size:
        return moved
    blocks = (*info.dims[:axis], -1, *info.dims[axis + 1 :])
    scales, offsets = (
        tuple(np.reshape(values, blocks).transpose(order).ravel().tolist()) if len(values) > 1 else values
        for values in (info.scales, info.offsets)
    )
    return replace(moved, scales=scales, offsets=tuple(map(int, offsets)))


@conversion
def ConvertTensorLayout(
    array: Array, info: TensorInfo, source: DataLayout, target: DataLayout
) -> tuple[Array, TensorInfo]:
    """A contiguous copy of the array in the other layout, and its info."""
    _require_match(array, info)
    moved = array.transpose(_order(source, target, array.ndim)).copy()
    return moved, ConvertTensorInfoLayout(info, source, target)


def _channel_axis(layout: DataLayout) -> int:
    if layout not in (DataLayout.NHWC, DataLayout.NCHW):
        raise ValueError(f"needs the layout NHWC or NCHW, not {layout!r}")
    return DataLayout(layout).name.index("C")


def _depth_multiplier(outputs: int, inputs: int) -> int:
    if inputs < 1 or outputs % inputs:
        raise ValueError(f"the weights' {outputs} channels are not a multiple of the input's {inputs}")
    return outputs // inputs


@conversion
def ComputeDepthwiseConv2dDepthMultiplier(
    layout: DataLayout, weights: acl.TensorShape | Shape, source: acl.TensorShape | Shape
) -> int:
    """From the compute library's shapes."""
    dimension = 3 - _channel_axis(layout)
    return _depth_multiplier(weights[dimension], source[dimension])


@conversion
def Convert1HWOTensorInfoToAcl(
    weights: TensorInfo, source: TensorInfo, layout: DataLayout
) -> tuple[TensorInfo, int]:
    """Depthwise weights [1, H, W, I * M] laid out like the input, and the depth multiplier M."""
    if len(weights.shape) != 4 or weights.shape[0] != 1 or len(source.shape) != 4:
        raise ValueError(
            f"needs weights [1, H, W, I * M] and an image, not {weights.shape} and {source.shape}"
        )
    multiplier = _depth_multiplier(weights.shape[3], source.shape[_channel_axis(layout)])
    return ConvertTensorInfoLayout(weights, DataLayout.NHWC, layout), multiplier


@conversion
def Convert1HWOTensorToAcl(
    array: Array, weights: TensorInfo, source: TensorInfo, layout: DataLayout
) -> tuple[Array, TensorInfo, int]:
    multiplier = Convert1HWOTensorInfoToAcl(weights, source, layout)[1]
    return (*ConvertTensorLayout(array, weights, DataLayout.NHWC, layout), multiplier)


@conversion
def Convert1HWOtoMIHW(
    array: Array, weights: TensorInfo, source: TensorInfo, layout: DataLayout
) -> tuple[Array, TensorInfo, int]:
    """To the older [M, I, H, W], where no one axis could hold a scale for each channel."""
    if weights.has_per_axis_quantization:
        raise NotImplementedError("weights with per-axis quantization have no [M, I, H, W] form")
    _require_match(array, weights)
    multiplier = Convert1HWOTensorInfoToAcl(weights, source, layout)[1]
    moved = array.reshape(*array.shape[1:3], -1, multiplier).transpose(3, 2, 0, 1).copy()
    return moved, weights.with_shape(moved.shape, weights.is_constant), multiplier


def _for_each_channel(values: tuple[float, ...], weights: TensorInfo) -> tuple[float, ...]:
    """Per-axis values of [M, I, H, W] weights, for each channel i * M + m."""
    multiplier, inputs = weights.dims[:2]
    if len(values) in (0, 1, inputs * multiplier):
        return values
    if weights.quantization_dim not in (0, 1) or len(values) != weights.dims[weights.quantization_dim]:
        raise ValueError(f"needs scales along M, along I or for each channel, not those of {weights}")
    return values * inputs if weights.quantization_dim == 0 else tuple(np.repeat(values, multiplier).tolist())


@conversion
def ConvertWeightTensorInfoFromArmnnToAcl(weights: TensorInfo, layout: DataLayout) -> TensorInfo:
    """From the older [M, I, H, W] to [1, H, W, I * M] or [1, I * M, H, W]."""
    if len(weights.shape) != 4 or weights.block_size or weights.quantization_dim not in (None, 0, 1):
        raise ValueError(f"needs weights [M, I, H, W] with any scales along M or I, not {weights}")
    multiplier, inputs, height, width = weights.dims
    merged = TensorInfo(
        (1, inputs * multiplier, height, width),
        weights.data_type,
        _for_each_channel(weights.scales, weights),
        map(int, _for_each_channel(weights.offsets, weights)),
        1 if weights.has_per_axis_quantization else None,
        weights.is_constant,
    )
    return ConvertTensorInfoLayout(merged, DataLayout.NCHW, layout)


@conversion
def ConvertWeightTensorFromArmnnToAcl(
    array: Array, weights: TensorInfo, layout: DataLayout
) -> tuple[Array, TensorInfo]:
    _require_match(array, weights)
    info = ConvertWeightTensorInfoFromArmnnToAcl(weights, layout)
    merged = array.swapaxes(0, 1).reshape(1, array.shape[0] * array.shape[1], *array.shape[2:])
    return merged.transpose(_order(DataLayout.NCHW, layout, 4)).copy(), info

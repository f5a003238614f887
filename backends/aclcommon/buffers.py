"""Compute tensors and their memory."""

import itertools
import operator

import numpy as np

from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.failures import conversion
from armnn_py.backends.aclcommon.tensors import BuildArmComputeTensorInfo
from armnn_py.graph.data_type import DataLayout
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array


@conversion
def BuildArmComputeTensor(
    tensor: acl.Tensor, info: TensorInfo, layout: DataLayout | None = None
) -> acl.Tensor:
    """Gives the tensor the converted info, and no memory."""
    tensor.info, tensor.data = BuildArmComputeTensorInfo(info, layout), None
    return tensor


@conversion
def InitialiseArmComputeTensorEmpty(tensor: acl.Tensor) -> None:
    tensor.allocate()


@conversion
def FreeTensorIfUnused(tensor: acl.Tensor | None) -> None:
    if tensor is not None and not tensor.is_used():
        tensor.free()


@conversion
def GetLinearBufferOffset(info: acl.TensorInfo, *indices: int) -> int:
    """In elements. The indices run from the outermost dimension to dimension 0."""
    sizes = [info.tensor_shape[dimension] for dimension in range(len(indices))]
    if not all(0 <= index < size for index, size in zip(reversed(indices), sizes)):
        raise ValueError(f"indices {indices}, outermost first, are outside {info.tensor_shape}")
    return sum(map(operator.mul, reversed(indices), itertools.accumulate(sizes, operator.mul, initial=1)))


@conversion
def GetTensorOffset(info: acl.TensorInfo, *indices: int) -> int:
    """In bytes."""
    return GetLinearBufferOffset(info, *indices) * info.element_size()


@conversion
def CopyArmComputeITensorData(source: acl.Tensor | Array, destination: acl.Tensor | Array) -> None:
    """Between allocated tensors and arrays, strided or not. An array has the tensor's shape or is flat."""
    origin, target = (side.data if isinstance(side, acl.Tensor) else side for side in (source, destination))
    if origin is None or target is None:
        raise ValueError("the tensor is not allocated")
    same_shape = acl.TensorShape.from_numpy(origin.shape) == acl.TensorShape.from_numpy(target.shape)
    fits = same_shape or (origin.size == target.size and 1 in (origin.ndim, target.ndim))
    if origin.dtype != target.dtype or not fits:
        raise ValueError(f"cannot copy {origin.dtype}{origin.shape} to {target.dtype}{target.shape}")
    np.copyto(target, origin.reshape(target.shape))

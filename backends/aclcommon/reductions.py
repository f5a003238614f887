"""Shapes and support of reductions."""

from collections.abc import Sequence

from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.armnn_descriptors import ReduceDescriptor
from armnn_py.backends.aclcommon.axes import ComputeAclAxis
from armnn_py.backends.aclcommon.descriptors import ConvertReductionOperationToAcl
from armnn_py.backends.aclcommon.failures import conversion
from armnn_py.backends.aclcommon.tensors import BuildArmComputeTensorInfo
from armnn_py.errors import ModelError, blame
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.reduction import positive_axes, reduced_shape


@conversion
def ComputeReductionTensorShape(info: TensorInfo, axes: Sequence[int], keep_dims: bool) -> TensorInfo:
    """The output's info, with the input's quantization and at least one axis. No axes means all."""
    reduced = axes if len(axes) else range(len(info.dims))
    return info.with_shape(reduced_shape(info.dims, reduced, keep_dims) or (1,))


def IsMultiAxesReduceSupported(
    source: TensorInfo, output: TensorInfo, descriptor: ReduceDescriptor
) -> acl.Status:
    """Validates one axis at a time, up to a refusal. Only the last step has the output's quantization."""
    try:
        with blame("IsMultiAxesReduceSupported"):
            rank, keep_dims = len(source.dims), descriptor.keep_dims
            axes = positive_axes(descriptor.axes, rank) or tuple(range(rank))
            operation = ConvertReductionOperationToAcl(descriptor.operation)
            for done, original in enumerate(axes):
                axis = original if keep_dims else original - done
                is_last = original == axes[-1]
                result = output if is_last else ComputeReductionTensorShape(source, [axis], keep_dims)
                infos = map(BuildArmComputeTensorInfo, (source, result))
                status = acl.ReductionLayer.validate(
                    *infos, ComputeAclAxis(axis, source), operation, keep_dims
                )
                status.throw_if_error()
                source = result
    except ModelError as refusal:
        return acl.Status(acl.ErrorCode.RUNTIME_ERROR, str(refusal))
    return acl.Status()

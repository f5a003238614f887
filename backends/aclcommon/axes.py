"""Axes, permutations and masks. Arm NN counts from the outermost, the compute library from the innermost."""

from collections.abc import Iterable, Sequence

from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.failures import conversion
from armnn_py.backends.compute.functions.movement import permute_of
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.reduction import positive_axis
from armnn_py.numerics.windows import Pads


def _rank(tensor: TensorInfo | int) -> int:
    if not isinstance(tensor, TensorInfo):
        return tensor
    if not tensor.shape.has_rank:
        raise ValueError("the tensor's rank is not known")
    return len(tensor.shape)


@conversion
def ComputePositiveAxis(axis: int, tensor: TensorInfo | int) -> int:
    """Takes the tensor's info or its rank."""
    return positive_axis(axis, _rank(tensor))


@conversion
def ComputeAclAxis(axis: int, tensor: TensorInfo | int) -> int:
    """A negative axis stays negative, counting back from the outermost dimension."""
    rank = _rank(tensor)
    return rank - 1 - positive_axis(axis, rank) - (rank if axis < 0 else 0)


@conversion
def ComputeSoftmaxAclAxis(axis: int, tensor: TensorInfo | int) -> int:
    """For any axis. The result is never negative."""
    return ComputeAclAxis(ComputePositiveAxis(axis, tensor), tensor)


@conversion
def BuildArmComputeReductionCoordinates(
    acl_dimensions: int, rank: int, axes: Iterable[int]
) -> acl.Coordinates:
    """In the order given. No axes means all of the compute tensor's, outermost first."""
    converted = tuple(rank - 1 - positive_axis(axis, rank) for axis in axes)
    return converted or tuple(reversed(range(acl_dimensions)))


def _require_permutation(vector: Sequence[int]) -> None:
    if sorted(vector) != list(range(len(vector))):
        raise ValueError(f"{tuple(vector)} is not a permutation")


@conversion
def BuildArmComputeTransposeVector(order: Sequence[int]) -> acl.Coordinates:
    """For a Transpose, whose output axis i comes from order[i], as in NumPy."""
    _require_permutation(order)
    return permute_of(tuple(order)).perm


@conversion
def BuildArmComputePermutationVector(mapping: Sequence[int]) -> acl.Coordinates:
    """For a Permute, which sends axis i to mapping[i]. Outer dimensions that stay in place are left out."""
    _require_permutation(mapping)
    vector = BuildArmComputeTransposeVector(sorted(range(len(mapping)), key=mapping.__getitem__))
    while vector and vector[-1] == len(vector) - 1:
        vector = vector[:-1]
    return vector


@conversion
def BuildArmComputePaddingList(pads: Iterable[tuple[int, int]]) -> Pads:
    """For a Pad, which has a pair of sizes for each axis."""
    return tuple((before, after) for before, after in pads)[::-1]


@conversion
def ConvertMaskToACLFormat(mask: int, rank: int) -> int:
    """Reverses the low `rank` bits of a strided slice's mask."""
    return sum((mask >> bit & 1) << (rank - 1 - bit) for bit in range(rank))


@conversion
def ComputeSplitAxis(view_sizes: Iterable[Sequence[int]], shape: Sequence[int]) -> set[int]:
    """The axes along which some view is not the whole tensor."""
    return {
        axis
        for view in view_sizes
        for axis, (part, whole) in enumerate(zip(view, shape, strict=True))
        if part != whole
    }

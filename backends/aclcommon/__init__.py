"""Conversions from Arm NN's tensors and descriptors to the compute library's."""

from armnn_py.backends.aclcommon.tensors import BuildArmComputeTensorInfo

__all__ = ["BuildArmComputeTensorInfo"]

"""Which kernel runs each compute function."""

from collections.abc import Callable

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.epilogue import UNARY_FUNCTIONS
from armnn_py.backends.compute.gpu.kernels import movement, reducing
from armnn_py.backends.compute.gpu.kernels.elementwise import elementwise_kernel
from armnn_py.backends.compute.gpu.kernels.kernel import Kernel
from armnn_py.backends.compute.gpu.kernels.matmul import MatMul
from armnn_py.backends.compute.gpu.kernels.resize import resize_kernel
from armnn_py.backends.compute.gpu.kernels.weighted import weighted_kernel

_KERNELS: dict[type[acl.Function], Callable[[acl.Workload], Kernel]] = {
    **dict.fromkeys(UNARY_FUNCTIONS, elementwise_kernel),
    acl.EltwiseLayer: elementwise_kernel,
    acl.ConvolutionLayer: weighted_kernel,
    acl.DepthwiseConvolutionLayer: weighted_kernel,
    acl.FullyConnectedLayer: weighted_kernel,
    acl.DeconvolutionLayer: weighted_kernel,
    acl.MatMulLayer: MatMul,
    acl.ScaleLayer: resize_kernel,
    acl.PoolingLayer: reducing.pooling_kernel,
    acl.ReductionLayer: reducing.reduction_kernel,
    acl.SoftmaxLayer: reducing.Softmax,
    acl.ReshapeLayer: movement.Reshape,
    acl.PermuteLayer: movement.Permute,
    acl.StridedSliceLayer: movement.Slice,
    acl.PadLayer: movement.Pad,
    acl.ConcatenateLayer: movement.Concatenate,
}


def kernel_for(workload: acl.Workload) -> Kernel:
    if type(workload.function) not in _KERNELS:
        raise NotImplementedError("there is no OpenCL kernel for it")
    return _KERNELS[type(workload.function)](workload)

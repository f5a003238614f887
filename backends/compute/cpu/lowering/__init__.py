"""From workloads to operations: which kernels compute a function, with which tiles and packed constants."""

from armnn_py.backends.compute.cpu.lowering import convolution, depthwise, elementwise, movement, reducing
from armnn_py.backends.compute.cpu.lowering.context import RULES, Context
from armnn_py.backends.compute.cpu.operations import Operation, bytes_of
from armnn_py.backends.compute.function import Workload

# Importing these registers their rules.
_RULE_MODULES = (convolution, depthwise, elementwise, movement, reducing)

# Kernels find their way through int32 tables, and padding may enlarge a tensor.
LARGEST_TENSOR_BYTES = 2**30


def lower(workload: Workload, context: Context) -> list[Operation] | None:
    """None if no kernel serves the workload."""
    tensors = (tensor for tensor in (*workload.inputs, *workload.outputs) if tensor is not None)
    if not all(0 < bytes_of(tensor) <= LARGEST_TENSOR_BYTES for tensor in tensors):
        return None
    for rule in RULES.get(type(workload.function), ()):
        operations = rule(workload.function, workload, context)
        if operations and all(bytes_of(operation.output) < 2**31 for operation in operations):
            for operation in operations:
                operation.layers = (workload.name,)
            return operations
    return None

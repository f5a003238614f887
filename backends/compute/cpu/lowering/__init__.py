"""From workloads to operations: which kernels compute a function, with which tiles and packed constants.

The rules for the functions of a module of `compute.functions` are in the module of the same name here, which is
imported when one of them is first met.
"""

from functools import cache
from importlib import import_module
from importlib.util import find_spec

from armnn_py.backends.compute.cpu.lowering.context import RULES, Context, Rule
from armnn_py.backends.compute.cpu.operations import Operation, bytes_of
from armnn_py.backends.compute.function import Workload

# Kernels find their way through int32 tables, and padding may enlarge a tensor.
LARGEST_TENSOR_BYTES = 2**30


@cache
def _rules_for(function: type) -> list[Rule]:
    module = f"{__name__}.{function.__module__.rpartition('.')[2]}"
    if find_spec(module):
        import_module(module)
    return RULES.get(function, [])


def lower(workload: Workload, context: Context) -> list[Operation] | None:
    """None if no kernel serves the workload."""
    tensors = (tensor for tensor in (*workload.inputs, *workload.outputs) if tensor is not None)
    if not all(0 < bytes_of(tensor) <= LARGEST_TENSOR_BYTES for tensor in tensors):
        return None
    for rule in _rules_for(type(workload.function)):
        operations = rule(workload.function, workload, context)
        if operations and all(bytes_of(operation.output) < 2**31 for operation in operations):
            for operation in operations:
                operation.layers = (workload.name,)
            return operations
    return None

"""An engine turns a run of workloads into one program for its kind of processor."""

from collections.abc import Callable, Sequence
from typing import Literal, Protocol

from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Array

KernelKind = Literal["native", "opencl", "view", "numpy"]
Program = Callable[[Sequence[Array]], list[Array]]


class Engine(Protocol):
    def kernel_kind(self, workload: Workload) -> KernelKind:
        """How the workload would run. Raises UnsupportedError, with the reason, if it would not."""

    def link(
        self, workloads: Sequence[Workload], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> Program:
        """Either all of the workloads have "numpy" kernels, or none has."""


def choose_kernels(engine: Engine, workload: Workload) -> tuple[KernelKind, list[Workload]]:
    """How the engine would run any workload, and the simple ones to link in its place."""
    steps = workload.lowered()
    kinds = {engine.kernel_kind(step) for step in steps}
    if "numpy" in kinds:
        return "numpy", steps
    return next(iter(kinds - {"view"}), "view"), steps


def link_numpy(workloads: Sequence[Workload], inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> Program:
    """A program for functions that have no tuned kernel."""
    last_reader = {
        tensor: workload for workload in workloads for tensor in workload.inputs if tensor not in outputs
    }

    def run(arrays: Sequence[Array]) -> list[Array]:
        values = dict(zip(inputs, arrays))
        for workload in workloads:
            arguments = [
                None if tensor is None else values.get(tensor, tensor.data) for tensor in workload.inputs
            ]
            values.update(zip(workload.outputs, workload.evaluate(arguments)))
            for tensor in workload.inputs:
                if tensor is not None and last_reader.get(tensor) is workload:
                    values.pop(tensor, None)
        return [values[tensor] for tensor in outputs]

    return run

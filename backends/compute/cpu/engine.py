"""The CPU engine."""

from collections.abc import Sequence

from armnn_py.backends.compute.engine import KernelKind, Program, link_numpy
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.tensor_info import Tensor


class CpuEngine:
    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads

    def kernel_kind(self, workload: Workload) -> KernelKind:
        return "numpy"

    def link(
        self, workloads: Sequence[Workload], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> Program:
        return link_numpy(workloads, inputs, outputs)

"""CpuAcc: the compute library's generated SIMD kernels."""

from armnn_py.backends.accelerated import AcceleratedBackend
from armnn_py.backends.compute.cpu.engine import CpuEngine


class CpuAcc(AcceleratedBackend):
    name = "CpuAcc"

    def __init__(self, threads: int | None = None) -> None:
        super().__init__(threads)
        self.engine = CpuEngine(threads)

"""GpuAcc: the compute library's OpenCL kernels."""

from armnn_py.backends.accelerated import AcceleratedBackend
from armnn_py.backends.compute.gpu.arrays import DeviceArray, to_device
from armnn_py.backends.compute.gpu.device import DeviceChoice, DeviceInfo, devices
from armnn_py.backends.compute.gpu.engine import GpuEngine

__all__ = ["DeviceArray", "DeviceInfo", "GpuAcc", "devices", "to_device"]


class GpuAcc(AcceleratedBackend):
    name = "GpuAcc"
    takes_device_arrays = True
    engine: GpuEngine

    def __init__(self, threads: int | None = None, device: DeviceChoice = None) -> None:
        super().__init__(threads)
        self.engine = GpuEngine(device, threads)

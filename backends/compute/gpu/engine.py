"""The OpenCL engine."""

import math
from collections.abc import Sequence
from dataclasses import replace

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.engine import Choice
from armnn_py.backends.compute.gpu.commands import Constants, GroupTooLarge
from armnn_py.backends.compute.gpu.device import DeviceChoice, DeviceInfo, open_device
from armnn_py.backends.compute.gpu.kernels.catalogue import kernel_for
from armnn_py.backends.compute.gpu.program import GpuProgram
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.errors import blame

# Kernels count elements in signed 32-bit integers, with room for a tensor's channels to be padded.
_MOST_ELEMENTS = 2**29


def _check_sizes(workload: acl.Workload) -> None:
    for tensor in filter(None, (*workload.inputs, *workload.outputs)):
        if not 0 < math.prod(tensor.info.shape) <= _MOST_ELEMENTS:
            raise NotImplementedError(f"OpenCL takes 1 to {_MOST_ELEMENTS} elements, not {tensor.info.shape}")


class GpuEngine:
    def __init__(self, device: DeviceChoice = None, threads: int | None = None) -> None:
        """`threads` of the host send large inputs."""
        self.device, self._threads = open_device(device), threads
        self._constants = Constants(self.device)

    def choose(self, workload: acl.Workload) -> Choice:
        with blame(workload.function.kind):
            _check_sizes(workload)
            kernel_for(workload)
        is_view = isinstance(workload.function, acl.ReshapeLayer | acl.RelabelLayer)
        return Choice(workload, "view" if is_view else "opencl")

    def link(
        self, choices: Sequence[Choice], inputs: Sequence[acl.Tensor], outputs: Sequence[acl.Tensor]
    ) -> GpuProgram:
        workloads = [choice.workload for choice in choices]
        # An input that comes with data is no constant, and must not be taken for one.
        variables = {tensor: acl.Tensor(tensor.info) for tensor in inputs if tensor.data is not None}
        inputs = [variables.get(tensor, tensor) for tensor in inputs]
        outputs = [variables.get(tensor, tensor) for tensor in outputs]
        workloads = [
            replace(
                workload, inputs=tuple(tensor and variables.get(tensor, tensor) for tensor in workload.inputs)
            )
            for workload in workloads
        ]
        # What a kernel allows is known only once it is built. Each attempt has smaller groups than the last.
        device = self.device.info
        while True:
            try:
                return self._program(device, workloads, inputs, outputs)
            except GroupTooLarge as refusal:
                if not 0 < refusal.allowed < device.largest_group:
                    raise
                device = device._replace(largest_group=refusal.allowed)

    def _program(
        self,
        device: DeviceInfo,
        workloads: Sequence[acl.Workload],
        inputs: Sequence[acl.Tensor],
        outputs: Sequence[acl.Tensor],
    ) -> GpuProgram:
        schedule = Schedule(device, workloads, inputs, outputs)
        for workload in workloads:
            if workload not in schedule.absorbed:
                with blame(workload.name or type(workload.function).__name__):
                    kernel_for(workload).schedule(schedule)
        results = list(zip(schedule.results(outputs), outputs))
        return GpuProgram(
            self._constants, schedule.launches, schedule.inputs, results, schedule.arrivals, self._threads
        )

"""Layers that work on each element by itself, where no kernel before them has taken them in."""

from dataclasses import replace

from armnn_py.backends import compute as acl
from armnn_py.backends.compute.gpu.epilogue import Epilogue, dtype_of, sole_variable
from armnn_py.backends.compute.gpu.kernels.kernel import Kernel
from armnn_py.backends.compute.gpu.schedule import Schedule
from armnn_py.backends.compute.gpu.views import View


def _check_per_tensor(workload: acl.Workload) -> None:
    if any(tensor and tensor.info.encoding.scales.size > 1 for tensor in (*workload.inputs, workload.output)):
        raise NotImplementedError("OpenCL lacks elementwise layers with a scale for each channel")


class Unary(Kernel):
    def __init__(self, workload: acl.Workload, source: acl.Tensor) -> None:
        super().__init__(workload)
        _check_per_tensor(workload)
        self._source, self._alone = source, Epilogue(dtype_of(source)).then(workload)

    def schedule(self, schedule: Schedule) -> None:
        value = schedule.value(self._source)
        epilogue = value.epilogue.then(self.workload) if value.fill is None else None
        if epilogue is None:
            value, epilogue = schedule.stored(self._source), self._alone
        assert epilogue
        schedule.define(self.workload, replace(value, epilogue=epilogue))


class Binary(Kernel):
    def __init__(self, workload: acl.Workload) -> None:
        super().__init__(workload)
        _check_per_tensor(workload)
        self._epilogue = Epilogue(dtype_of(workload.input(0))).combining(workload, 1)

    def schedule(self, schedule: Schedule) -> None:
        left, shape = schedule.stored(self.workload.input(0)), self.workload.output.info.shape
        left = replace(left, view=left.view.broadcast(shape))
        other_at, _ = View.of(self.workload.input(1).info.shape).broadcast(shape).addressing()
        epilogue, chain = schedule.fuse(self.workload, self._epilogue)
        launch = schedule.gather(left, epilogue.dtype, 1 if left.count % 4 else 4)
        launch.defines = {**launch.defines, "OTHER_AT(index)": other_at}
        schedule.add_fused(launch, epilogue, chain)


def elementwise_kernel(workload: acl.Workload) -> Kernel:
    source = sole_variable(workload)
    return Unary(workload, source) if source else Binary(workload)

"""What CpuAcc and GpuAcc share: layers go through aclcommon to a compute engine."""

from collections.abc import Sequence
from typing import NamedTuple

from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.layers import build_workload
from armnn_py.backends.compute.engine import Engine, choose_kernels, link_numpy
from armnn_py.backends.interface import Accepted, Backend, Executable, Refused
from armnn_py.errors import ModelError
from armnn_py.graph.graph import Layer, Tensor


class Prepared(NamedTuple):
    """A layer's compute function on its tensors, and the simple workloads that the engine runs for it."""

    workload: acl.Workload
    steps: list[acl.Workload]


class AcceleratedBackend(Backend):
    engine: Engine

    def consider(self, layer: Layer) -> Accepted | Refused:
        try:
            workload = build_workload(layer)
            kind, steps = choose_kernels(self.engine, workload)
        except ModelError as refusal:
            return Refused(str(refusal))
        return Accepted(layer, kind, Prepared(workload, steps))

    def compile(
        self, layers: Sequence[Accepted], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> Executable:
        # Each layer was converted alone; one compute tensor for each graph tensor wires them together.
        shared: dict[Tensor | None, acl.Tensor] = {}
        workloads = []
        for accepted in layers:
            layer, (workload, steps) = accepted.layer, accepted.prepared
            workload.report(self.name)
            pairs = zip(layer.inputs, workload.inputs)
            wired = {own: shared.setdefault(tensor, own) for tensor, own in pairs if own}
            shared.update(zip(layer.outputs, workload.outputs))
            for step in steps:
                sources = tuple(wired.get(own, own) for own in step.inputs)
                workloads.append(acl.Workload(step.function, sources, step.outputs, layer.name))
        link = link_numpy if layers[0].kernel == "numpy" else self.engine.link
        return link(workloads, [shared[tensor] for tensor in inputs], [shared[tensor] for tensor in outputs])

"""What CpuAcc and GpuAcc share: layers go through aclcommon to a compute engine."""

from collections.abc import Sequence

from armnn_py.backends import compute as acl
from armnn_py.backends.aclcommon.layers import build_workload
from armnn_py.backends.compute.engine import Engine
from armnn_py.backends.interface import Accepted, Backend, Executable, Refused
from armnn_py.errors import ModelError
from armnn_py.graph.graph import Layer, Tensor


class AcceleratedBackend(Backend):
    engine: Engine

    def consider(self, layer: Layer) -> Accepted | Refused:
        try:
            workload = build_workload(layer)
            return Accepted(layer, self.engine.kernel_kind(workload), workload)
        except ModelError as refusal:
            return Refused(str(refusal))

    def compile(
        self, layers: Sequence[Accepted], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> Executable:
        # Each layer was converted alone; one compute tensor for each graph tensor wires them together.
        shared: dict[Tensor | None, acl.Tensor] = {}
        workloads = []
        for accepted in layers:
            layer, workload = accepted.layer, accepted.prepared
            sources = [
                own and shared.setdefault(tensor, own) for tensor, own in zip(layer.inputs, workload.inputs)
            ]
            sources += workload.inputs[len(sources) :]
            shared.update(zip(layer.outputs, workload.outputs))
            workloads.append(acl.Workload(workload.function, tuple(sources), workload.outputs, layer.name))
        return self.engine.link(
            workloads, [shared[tensor] for tensor in inputs], [shared[tensor] for tensor in outputs]
        )

"""CpuRef: every layer in NumPy, as its operator's `evaluate` defines it."""

from collections.abc import Sequence

from armnn_py.backends.interface import Accepted, Backend, Executable
from armnn_py.graph.evaluation import evaluate_layers
from armnn_py.graph.graph import Layer, Tensor


class CpuRef(Backend):
    name = "CpuRef"
    takes_unknown_shapes = True

    def consider(self, layer: Layer) -> Accepted:
        return Accepted(layer, "numpy")

    def compile(
        self, layers: Sequence[Accepted], inputs: Sequence[Tensor], outputs: Sequence[Tensor]
    ) -> Executable:
        run = [accepted.layer for accepted in layers]
        return lambda arrays: evaluate_layers(run, dict(zip(inputs, arrays)), outputs)

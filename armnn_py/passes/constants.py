"""Constants that are computed from other constants."""

from collections.abc import Callable, Hashable, Sequence
from weakref import WeakValueDictionary

from armnn_py.graph.evaluation import evaluate_layer
from armnn_py.graph.graph import Layer, Tensor
from armnn_py.graph.limits import current_limits


# These two are asked thousands of times for each plan, and a list is quicker than a generator.
def are_constant(tensors: Sequence[Tensor | None]) -> bool:
    return not [tensor for tensor in tensors if tensor is not None and tensor.data is None]


def are_static(tensors: Sequence[Tensor | None]) -> bool:
    return not [tensor for tensor in tensors if tensor is not None and not tensor.info.shape.is_static]


class DerivedConstants:
    """Gives all plans of a model the very same arrays, so that engines pack each set of weights once.

    An entry lives as long as a plan, or the key of another entry, refers to it.
    """

    def __init__(self) -> None:
        self._known: WeakValueDictionary[Hashable, Tensor] = WeakValueDictionary()
        self._new_bytes = 0

    def begin_plan(self) -> None:
        self._new_bytes = 0

    def derive(self, key: Hashable, compute: Callable[[], Tensor]) -> Tensor:
        """`key` holds everything that the result depends on."""
        tensor = self._known.get(key)
        if tensor is None:
            tensor = self._known[key] = compute()
        return tensor

    def fold(self, layer: Layer) -> list[Tensor]:
        """The outputs of a layer whose inputs are constant."""
        if len(layer.outputs) != 1:
            return self._evaluate(layer)
        key = (layer.operator, layer.outputs[0].info, *layer.inputs)
        return [self.derive(key, lambda: self._evaluate(layer)[0])]

    def _evaluate(self, layer: Layer) -> list[Tensor]:
        if are_static(layer.outputs):
            self._new_bytes += sum(tensor.info.num_bytes for tensor in layer.outputs)
            current_limits().check("total_bytes", self._new_bytes)
        results = zip(layer.outputs, evaluate_layer(layer, {}), strict=True)
        return [Tensor.constant(array, tensor.info, tensor.name) for tensor, array in results]

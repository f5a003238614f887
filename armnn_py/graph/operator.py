"""What every operator provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from armnn_py.graph.limits import current_limits
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Encoding, Operand, Shape

Encodings = Sequence[Encoding]


class Operator:
    """The parameters, shape rule and meaning of a layer. Subclasses are frozen dataclasses.

    Images are channels-last. `infer` and `evaluate` take one argument for each input of the layer, None for
    an absent one. All three methods raise ValueError for what makes no sense, and NotImplementedError for
    what we lack.
    """

    @property
    def kind(self) -> str:
        return type(self).__name__

    def validate(self, inputs: Sequence[TensorInfo | None], outputs: Sequence[TensorInfo]) -> None:
        """Refuse types and quantizations that `evaluate` cannot serve."""

    def infer(self, *shapes: Any, **_: Any) -> list[Shape] | None:
        """The shape of each output, or None if only running the layer can tell."""
        return None

    def evaluate(self, *outputs_then_operands: Any, **_: Any) -> list[Array]:
        """Compute in NumPy, from the outputs' encodings and then an `Operand` for each input.

        This is the meaning of the layer: other backends must give the same bits for integers. It leaves its
        inputs unchanged, and may return views of them.
        """
        raise NotImplementedError(f"{self.kind} cannot be evaluated")


class Elementwise(Operator):
    """Each output element depends on the inputs at the same (broadcast) position alone."""


class Movement(Operator):
    """Copies or selects elements of its first input, so that its outputs keep that type and quantization."""

    def validate(self, inputs: Sequence[TensorInfo | None], outputs: Sequence[TensorInfo]) -> None:
        for output in outputs:
            if inputs[0] is None or inputs[0].dtype != output.dtype:
                raise ValueError(f"cannot turn {inputs[0]} into elements of {output.dtype}")


@dataclass(frozen=True, eq=False)
class Deferred(Operator):
    """An operator whose parameters depend on its inputs' shapes, or on the values of its last inputs.

    `resolve` takes the shape of each data input, then the array of each of the last `parameters` inputs
    (None for an absent one). It returns the operator to apply to the data inputs. Planning replaces the layer
    as soon as those are known; otherwise it is resolved at each call.
    """

    name: str
    resolve: Callable[..., Operator]
    parameters: int = 0

    @property
    def kind(self) -> str:
        return self.name

    def evaluate(self, outputs: Encodings, *inputs: Operand | None) -> list[Array]:
        data, parameters = inputs[: len(inputs) - self.parameters], inputs[len(inputs) - self.parameters :]
        shapes = [None if operand is None else operand.array.shape for operand in data]
        operator = self.resolve(
            *shapes, *(None if operand is None else operand.array for operand in parameters)
        )
        for shape, output in zip(operator.infer(*shapes) or (), outputs):
            current_limits().check_tensor(shape, output.dtype.itemsize)
        return operator.evaluate(outputs, *data)

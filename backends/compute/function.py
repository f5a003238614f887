"""The validate, configure and run protocol of every compute function."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from armnn_py.backends.compute.status import ErrorCode, Status
from armnn_py.backends.compute.tensor_info import Tensor, TensorInfo, TensorShape
from armnn_py.errors import ModelError, blame
from armnn_py.numerics.encoding import Array, Encoding, Operand, Shape

Encodings = Sequence[Encoding]


class Function:
    """Subclasses are frozen dataclasses whose fields are the function's parameters.

    `validate` and `configure` take the inputs, the outputs, then the parameters.
    """

    # None for a function that takes a list of inputs.
    input_count: ClassVar[int | None] = 1
    output_count: ClassVar[int] = 1

    def output_shapes(self, *inputs: Any, **_: Any) -> list[Shape]:
        """From the info of each input; raises ValueError for inputs that the function does not take."""
        raise NotImplementedError

    def evaluate(self, *outputs_then_operands: Any, **_: Any) -> list[Array]:
        """Compute in NumPy, from the outputs' encodings and then an `Operand` for each input."""
        raise NotImplementedError

    @classmethod
    def _split(
        cls, arguments: Sequence[Any], parameters: dict[str, Any]
    ) -> tuple[Self, list[Any], list[Any]]:
        count = 1 if cls.input_count is None else cls.input_count
        inputs = arguments[0] if cls.input_count is None else arguments[:count]
        end = count + cls.output_count
        with blame(cls.__name__):
            return cls(*arguments[end:], **parameters), list(inputs), list(arguments[count:end])

    def check(self, inputs: Sequence[TensorInfo | None], outputs: Sequence[TensorInfo]) -> list[Shape]:
        with blame(type(self).__name__):
            shapes = self.output_shapes(*inputs)
            for output, shape in zip(outputs, shapes, strict=True):
                if output.tensor_shape is not None and output.shape != shape:
                    raise ValueError(f"the output has shape {output.shape}, expected {shape}")
        return shapes

    @classmethod
    def validate(cls, *arguments: Any, **parameters: Any) -> Status:
        try:
            function, inputs, outputs = cls._split(arguments, parameters)
            function.check(inputs, outputs)
        except ModelError as refusal:
            return Status(ErrorCode.RUNTIME_ERROR, str(refusal))
        return Status()

    @classmethod
    def configure(cls, *arguments: Any, **parameters: Any) -> "Workload":
        function, inputs, outputs = cls._split(arguments, parameters)
        return function.bind(inputs, outputs)

    def bind(self, inputs: Sequence[Tensor | None], outputs: Sequence[Tensor], name: str = "") -> "Workload":
        """`configure`, for a function whose parameters are already set."""
        inputs = [*inputs, *[None] * ((self.input_count or 0) - len(inputs))]
        infos = [tensor and tensor.info for tensor in inputs]
        for output, shape in zip(outputs, self.check(infos, [tensor.info for tensor in outputs])):
            if output.info.tensor_shape is None and infos[0]:
                vars(output.info).update(vars(infos[0]), tensor_shape=TensorShape.from_numpy(shape))
        return Workload(self, tuple(inputs), tuple(outputs), name)


@dataclass(frozen=True, eq=False)
class Workload:
    """A validated function on its tensors: all that an engine needs to make a kernel."""

    function: Function
    inputs: tuple[Tensor | None, ...]
    outputs: tuple[Tensor, ...]
    name: str = ""

    def input(self, index: int) -> Tensor:
        """An input that validation has shown to be present."""
        tensor = self.inputs[index]
        assert tensor is not None
        return tensor

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    def evaluate(self, arrays: Sequence[Array | None]) -> list[Array]:
        """The results in NumPy, given an array for each input."""
        operands = [
            None if tensor is None or array is None else Operand(array, tensor.info.encoding)
            for tensor, array in zip(self.inputs, arrays)
        ]
        with blame(self.name or type(self.function).__name__), np.errstate(all="ignore"):
            results = self.function.evaluate([tensor.info.encoding for tensor in self.outputs], *operands)
        return [np.asarray(result) for result in results]

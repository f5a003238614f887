"""What the functions that are defined on real numbers share."""

from armnn_py.backends.compute import validation
from armnn_py.backends.compute.function import Encodings, Function, Infos
from armnn_py.backends.compute.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Operand, Shape
from armnn_py.numerics.formula import Formula, apply_formula


class FormulaFunction(Function):
    """Its tensors are all of one float type, or all quantized, and then they go through float32."""

    @property
    def formula(self) -> Formula:
        raise NotImplementedError

    def output_shapes(self, *inputs: TensorInfo) -> list[Shape]:
        return self.formula.output_shapes(*(info.shape for info in inputs))

    def check_types(self, inputs: Infos, outputs: Infos) -> None:
        source = inputs[0]
        validation.require_real(source)
        for role, infos in (("an input", inputs), ("an output", outputs)):
            for info in infos:
                if not (source.is_quantized and info.is_quantized):
                    validation.require_same_type(source, info, role)
                    validation.require_real(info, role)

    def evaluate(self, outputs: Encodings, *operands: Operand) -> list[Array]:
        return apply_formula(self.formula, outputs, operands)

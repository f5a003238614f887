from armnn_py.frontends.tflite.node import Importer, fused_clamp
from armnn_py.graph.operators.elementwise import Dequantize, ElementwiseBinary, Quantize
from armnn_py.numerics.binary import BinaryOperation


def _arithmetic(name: str) -> Importer:
    return lambda node: node.emit(
        ElementwiseBinary(BinaryOperation[name], fused_clamp(node.options(name))),
        node.input(0),
        node.input(1),
    )


BUILTIN: dict[str, Importer] = {
    "ADD": _arithmetic("Add"),
    "SUB": _arithmetic("Sub"),
    "MUL": _arithmetic("Mul"),
    "QUANTIZE": lambda node: node.emit(Quantize(), node.input()),
    "DEQUANTIZE": lambda node: node.emit(Dequantize(), node.input()),
}

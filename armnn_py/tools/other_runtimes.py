"""Every layer's result in LiteRT or ONNX Runtime, for `compare`."""

from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from armnn_py.errors import BackendError
from armnn_py.numerics.encoding import Array


class TheirTensor(NamedTuple):
    layer: str
    operator: str
    name: str
    array: Array


# The inner tensors in the order in which they are computed, and the outputs in the file's order.
TheirResults = tuple[list[TheirTensor], list[Array]]


def _imported(module: str, package: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise BackendError(f"it is not installed: pip install {package}") from None


def run_litert(path: Path, arrays: Sequence[Array], reference: bool = True) -> TheirResults:
    """On its reference kernels, or as it runs by default, with XNNPACK, which shows no inner tensors."""
    from armnn_py.frontends.tflite.file import TfliteFile

    subgraph = TfliteFile(path.read_bytes()).subgraphs[0]
    litert = _imported("ai_edge_litert.interpreter", "ai-edge-litert")
    kernels = litert.OpResolverType.BUILTIN_REF if reference else litert.OpResolverType.AUTO
    interpreter = litert.Interpreter(
        str(path), experimental_op_resolver_type=kernels, experimental_preserve_all_tensors=reference
    )
    for index, array in zip(subgraph.inputs, arrays):
        interpreter.resize_tensor_input(index, array.shape)
    interpreter.allocate_tensors()
    for index, array in zip(subgraph.inputs, arrays):
        interpreter.set_tensor(index, array)
    interpreter.invoke()
    names = [tensor.name or f"tensor_{index}" for index, tensor in enumerate(subgraph.tensors)]
    uses = Counter(names)
    inner = [
        TheirTensor(names[index], node.operator, names[index], interpreter.get_tensor(index))
        for node in (subgraph.nodes if reference else ())
        for index in node.outputs
        if uses[names[index]] == 1
    ]
    return inner, [interpreter.get_tensor(index) for index in subgraph.outputs]


def _results_of_groups(graph: Any) -> dict[str, Any]:
    """Each tensor worth comparing, with the node to blame. A Dequantize, layer, Quantize group has one."""
    makers = {name: node for node in graph.node for name in node.output if name}
    quantized = {node.input[0] for node in graph.node if node.op_type == "QuantizeLinear"}
    return {
        name: makers.get(node.input[0], node) if node.op_type == "QuantizeLinear" else node
        for name, node in makers.items()
        if node.op_type not in ("DequantizeLinear", "Constant") and name not in quantized
    }


def run_onnxruntime(path: Path, arrays: Sequence[Array]) -> TheirResults:
    """Without its optimizations, so that each node computes what the file says."""
    import onnx

    runtime = _imported("onnxruntime", "onnxruntime")
    model = onnx.load(path, "protobuf")
    outputs, inner = [output.name for output in model.graph.output], _results_of_groups(model.graph)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in inner if name not in outputs)
    options = runtime.SessionOptions()
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = runtime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    results = session.run(None, {given.name: array for given, array in zip(session.get_inputs(), arrays)})
    values = {output.name: result for output, result in zip(model.graph.output, results)}
    tensors = [
        TheirTensor(node.name or name, node.op_type, name, values[name]) for name, node in inner.items()
    ]
    return tensors, [values[name] for name in outputs]

"""In a model, a change of quantization across a layer that cannot rescale is a layer of its own."""

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import armnn_py
from tests.oracle.builder import Builder, Kind

VALUES = np.uint8([[0, 10, 20], [30, 40, 250]])
BACKENDS = pytest.mark.parametrize("backend", ["CpuAcc", "CpuRef"])


def _operators_and_result(content, backend):
    model = armnn_py.load(content, [backend])
    (result,) = model.run(VALUES).values()
    return sorted(placed.operator for placed in model.placement), result


@BACKENDS
def test_tflite_copies_the_bytes_and_relabels(backend):
    builder = Builder()
    source = builder.placeholder(VALUES.shape, Kind("uint8", (0.5,), (0,)))
    builder.node("TRANSPOSE", [source, [1, 0]], [Kind("uint8", (1.0,), (3,))])
    operators, result = _operators_and_result(builder.finish(), backend)
    assert operators == ["Relabel", "Transpose"] and np.array_equal(result, VALUES.T)


@BACKENDS
def test_onnx_requantizes(backend):
    nodes = [
        helper.make_node("DequantizeLinear", ["x", "half", "zero"], ["real"]),
        helper.make_node("Transpose", ["real"], ["moved"]),
        helper.make_node("QuantizeLinear", ["moved", "one", "three"], ["y"]),
    ]
    constants = {"half": np.float32(0.5), "zero": np.uint8(0), "one": np.float32(1), "three": np.uint8(3)}
    graph = helper.make_graph(
        nodes,
        "mismatch",
        [helper.make_tensor_value_info("x", TensorProto.UINT8, VALUES.shape)],
        [helper.make_tensor_value_info("y", TensorProto.UINT8, VALUES.T.shape)],
        [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()],
    )
    content = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 19)]).SerializeToString()
    operators, result = _operators_and_result(content, backend)
    assert operators == ["Quantize", "Transpose"] and np.array_equal(result, VALUES.T // 2 + 3)

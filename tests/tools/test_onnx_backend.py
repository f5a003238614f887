import unittest
import warnings

import numpy as np
import onnx
import onnx.backend.test
import pytest
from onnx import helper

import armnn_py
import armnn_py.onnx_backend as backend
from tests.tools.conftest import EXAMPLES, core_models
from tests.tools.recorded import Recorded

# The frontend's tests run the whole suite. These show that ONNX's runner can drive the interface.
CASES = ["qlinearconv", "quantizelinear_axis", "matmulinteger", "basic_conv_with_padding", "top_k", "clip"]


def test_onnx_drives_the_backend():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = onnx.backend.test.BackendTest(backend, __name__).test_cases["OnnxBackendNodeModelTest"]
    result = unittest.TestSuite(cases(f"test_{name}_cpu") for name in CASES).run(unittest.TestResult())
    assert (result.testsRun, result.errors, result.failures, result.skipped) == (len(CASES), [], [], [])


@pytest.mark.parametrize("path", core_models(".onnx"), ids=lambda path: path.stem)
def test_core_models(path):
    case = Recorded(path)
    case.check(backend.prepare(onnx.load(path)).run(case.inputs(0)), 0)


def test_a_node_runs_at_the_opset_asked_for():
    logits = np.zeros((1, 2, 2), np.float32)
    softmax = helper.make_node("Softmax", ["x"], ["y"])
    assert backend.run_node(softmax, [logits])["y"].max() == 0.5
    assert backend.run_node(softmax, [logits], opset_version=11)["y"].max() == 0.25


def test_what_we_lack_is_refused():
    model = onnx.load(EXAMPLES / "shapes_float.onnx")
    assert backend.is_compatible(model) and not backend.supports_device("CUDA")
    with pytest.raises(armnn_py.BackendError, match="GpuAcc"):
        backend.prepare(model, "CUDA")
    with pytest.raises(armnn_py.InputError, match="providers"):
        backend.prepare(model, providers=["CPUExecutionProvider"])
    model.graph.node[1].op_type, model.graph.node[1].domain = "Mystery", "example.org"
    assert not backend.is_compatible(model)

import json

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import armnn_py
import armnn_py.pyarmnn as ann
from tests.tools.conftest import EXAMPLES

SHAPES = EXAMPLES / "shapes.tflite"


def optimize(network, backends=("CpuAcc", "CpuRef"), options=None):
    spec = ann.IRuntime(ann.CreationOptions()).GetDeviceSpec()
    return ann.Optimize(network, list(map(ann.BackendId, backends)), spec, options or ann.OptimizerOptions())


class Script:
    """What PyArmNN's users write."""

    def __init__(self, path, options=None):
        parser = ann.ITfLiteParser() if path.suffix == ".tflite" else ann.IOnnxParser()
        network = parser.CreateNetworkFromBinaryFile(str(path))
        subgraph = [parser.GetSubgraphCount() - 1] if path.suffix == ".tflite" else []
        self.inputs = [parser.GetNetworkInputBindingInfo(*subgraph, name) for name in network.inputs]
        self.outputs = [parser.GetNetworkOutputBindingInfo(*subgraph, name) for name in network.outputs]
        self.runtime = ann.IRuntime(ann.CreationOptions())
        self.number, _ = self.runtime.LoadNetwork(optimize(network, options=options)[0])

    def run(self, arrays):
        outputs = ann.make_output_tensors(self.outputs)
        self.runtime.EnqueueWorkload(self.number, ann.make_input_tensors(self.inputs, arrays), outputs)
        return ann.workload_tensors_to_ndarray(outputs)


def test_core_models(core_case):
    script = Script(core_case.path)
    core_case.check(script.run([array.ravel() for array in core_case.inputs(0)]), 0)


def test_binding_infos_say_what_litert_says():
    ((_, info),), (details,) = Script(SHAPES).inputs, Interpreter(str(SHAPES)).get_input_details()
    assert list(info.GetShape()) == details["shape"].tolist() and info.GetShape().GetNumDimensions() == 4
    assert (info.GetQuantizationScale(), info.GetQuantizationOffset()) == details["quantization"]
    assert info.GetDataType() == ann.DataType_QAsymmS8 and info.IsQuantized()
    assert info.GetNumElements() == info.GetNumBytes() == 32 * 32 * 3


def test_wrong_data_raises_what_pyarmnn_raises():
    script = Script(SHAPES)
    with pytest.raises(TypeError, match="float32, expected int8"):
        script.run([np.zeros(3072, np.float32)])
    with pytest.raises(ValueError, match="7 elements, expected 3072"):
        script.run([np.zeros(7, np.int8)])
    with pytest.raises(RuntimeError, match="'image' is missing"):
        script.runtime.EnqueueWorkload(script.number, [], [])
    script.runtime.UnloadNetwork(script.number)
    with pytest.raises(armnn_py.Error, match="no network 0"):
        script.run([np.zeros(3072, np.int8)])


def test_absent_backends_are_skipped():
    network = ann.ITfLiteParser().CreateNetworkFromBinaryFile(SHAPES)
    optimized, messages = optimize(network, ["EthosNAcc", "CpuRef"])
    assert {placed.backend for placed in optimized.model.placement} == {"CpuRef"}
    assert "EthosNAcc was skipped" in messages[0]
    with pytest.raises(RuntimeError, match="none of the preferred backends"):
        optimize(network, ["EthosNAcc"])


def test_options_are_honoured_or_refused_by_name():
    network = ann.ITfLiteParser().CreateNetworkFromBinaryFile(SHAPES)

    def with_option(backend, name, value):
        group = ann.BackendOptions(ann.BackendId(backend))
        group.AddOption(ann.BackendOption(name, value))
        return optimize(network, options=ann.OptimizerOptions(m_ModelOptions=[group]))[0]

    assert with_option("CpuAcc", "NumberOfThreads", 2).model.options.threads == 2
    with pytest.raises(RuntimeError, match="SaveCachedNetwork"):
        with_option("GpuAcc", "SaveCachedNetwork", True)
    with pytest.raises(RuntimeError, match="m_ReduceFp32ToFp16"):
        optimize(network, options=ann.OptimizerOptions(True))
    with pytest.raises(RuntimeError, match="m_DynamicBackendsPath"):
        ann.IRuntime(ann.CreationOptions(m_DynamicBackendsPath="backends"))


def test_the_profiler_times_the_layers_and_changes_no_result():
    image = [np.random.default_rng(0).integers(-128, 128, 3072, dtype=np.int8)]
    script = Script(SHAPES, ann.OptimizerOptions(m_ProfilingEnabled=True))
    assert np.array_equal(script.run(image), Script(SHAPES).run(image))
    profiler = script.runtime.GetProfiler(script.number)
    whole, layers = ann.get_profiling_data(profiler)
    assert whole["execution_time"] > 0 and {layer["backend"] for layer in layers.values()} == {"CpuAcc"}
    assert "conv3" in " ".join(layers) and "conv3" in profiler.event_log()
    assert list(json.loads(profiler.as_json())["ArmNN"]["inference_measurements"]["Execute"]) == list(layers)


def test_quantize_rounds_halves_away_and_saturates():
    assert [ann.quantize(value, 0.5, 1, "int8") for value in (0.25, -0.25, 1.25, 1e9)] == [2, 0, 4, 127]
    assert ann.quantize(-1e9, 0.5, 0, "int16") == -32768
    assert ann.dequantize(130, 0.5, 128, "uint8") == 1.0
    with pytest.raises(ValueError, match="float32"):
        ann.quantize(1, 1, 0, "float32")

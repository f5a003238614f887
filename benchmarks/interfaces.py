"""What each interface costs: one whole call, from an input array to an output array, on one thread.

    python benchmarks/interfaces.py MODEL...

Interfaces take turns in short rounds, so that a busy machine slows all of them alike.
"""

import statistics
import sys
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import armnn_py
import armnn_py.pyarmnn as ann
import armnn_py.tflite
from armnn_py.numerics.encoding import Array
from armnn_py.tools.feeding import random_inputs

Call = Callable[[], object]

_ROUNDS = 15
_ROUND_SECONDS = 0.03


def _interpreter_call(interpreter: Any, array: Array) -> Call:
    interpreter.allocate_tensors()
    source, result = interpreter.get_input_details()[0]["index"], interpreter.get_output_details()[0]["index"]

    def call() -> object:
        interpreter.set_tensor(source, array)
        interpreter.invoke()
        return interpreter.get_tensor(result)

    return call


def _pyarmnn_call(path: Path, model: armnn_py.Model, array: Array) -> Call:
    parser: Any = ann.ITfLiteParser() if path.suffix == ".tflite" else ann.IOnnxParser()
    network, subgraph = parser.CreateNetworkFromBinaryFile(path), [0] * (path.suffix == ".tflite")
    sources = [parser.GetNetworkInputBindingInfo(*subgraph, name) for name in model.inputs]
    results = [parser.GetNetworkOutputBindingInfo(*subgraph, name) for name in model.outputs]
    one_thread = ann.BackendOptions("CpuAcc", [ann.BackendOption("NumberOfThreads", 1)])
    runtime, options = ann.IRuntime(), ann.OptimizerOptions(m_ModelOptions=[one_thread])
    number, _ = runtime.LoadNetwork(
        ann.Optimize(network, ["CpuAcc", "CpuRef"], runtime.GetDeviceSpec(), options)[0]
    )
    outputs = ann.make_output_tensors(results)

    def call() -> object:
        runtime.EnqueueWorkload(number, ann.make_input_tensors(sources, [array]), outputs)
        return ann.workload_tensors_to_ndarray(outputs)

    return call


def _tflite_calls(path: Path, array: Array) -> dict[str, Call]:
    from ai_edge_litert.interpreter import Interpreter

    delegates = [armnn_py.tflite.Delegate(path, threads=1)]
    interpreters = {
        "armnn_py.tflite.Interpreter": armnn_py.tflite.Interpreter(path, num_threads=1),
        "Delegate in LiteRT": Interpreter(str(path), experimental_delegates=delegates),
        "LiteRT with XNNPACK": Interpreter(str(path), num_threads=1),
    }
    return {name: _interpreter_call(interpreter, array) for name, interpreter in interpreters.items()}


def _onnx_calls(path: Path, arrays: dict[str, Array]) -> dict[str, Call]:
    import onnx
    import onnxruntime

    from armnn_py import onnx_backend

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session, prepared = (
        onnxruntime.InferenceSession(path, options),
        onnx_backend.prepare(onnx.load(path), threads=1),
    )
    return {"onnx_backend": lambda: prepared.run(arrays), "ONNX Runtime": lambda: session.run(None, arrays)}


def measure(path: Path) -> dict[str, float]:
    """The median round's seconds a call. The other runtime comes last."""
    model = armnn_py.load(path, threads=1)
    arrays = random_inputs(model)
    (array,) = arrays.values()
    calls = {"model.run": lambda: model.run(array), "armnn_py.pyarmnn": _pyarmnn_call(path, model, array)}
    calls |= _tflite_calls(path, array) if path.suffix == ".tflite" else _onnx_calls(path, arrays)
    counts = {
        name: 1 + int(_ROUND_SECONDS / min(timeit.repeat(call, number=1))) for name, call in calls.items()
    }
    rounds = [
        {name: timeit.timeit(call, number=counts[name]) / counts[name] for name, call in calls.items()}
        for _ in range(_ROUNDS)
    ]
    return {name: statistics.median(each[name] for each in rounds) for name in calls}


def main() -> None:
    for path in map(Path, sys.argv[1:]):
        seconds = measure(path)
        *_, other = seconds.values()
        print(path.name)
        for name, each in seconds.items():
            print(f"  {name:28}{each * 1e6:10.1f} us{other / each:8.2f}x")


if __name__ == "__main__":
    main()

"""The delegate and the Interpreter, in both real hosts. The checks themselves are in `hosted`."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import armnn_py
from armnn_py.runtime.preparation import Preparation
from armnn_py.tflite import Delegate, Interpreter, load_delegate
from tests.oracle.environment import Unavailable, oracle_python
from tests.tools import small_models
from tests.tools.conftest import EXAMPLES, core_models
from tests.tools.hosted import CHECKS, IMAGES, call

SHAPES = EXAMPLES / "shapes.tflite"
# None of these is built against NumPy or one Python version, so the oracle's environment can borrow them.
BORROWED = ["flatbuffers", "llvmlite", "platformdirs", "tests"]


def _output_index(interpreter):
    return interpreter.get_output_details()[0]["index"]


def _folder_of(package):
    return Path(find_spec(package).origin).parent


def _lend_packages(site):
    (site / "armnn_py").mkdir(parents=True)
    ours = {
        *_folder_of("armnn_py").iterdir(),
        _folder_of("armnn_py.backends"),
        _folder_of("armnn_py.frontends"),
    }
    for path in ours:
        (site / "armnn_py" / path.name).symlink_to(path)
    for package in BORROWED:
        (site / package).symlink_to(_folder_of(package))


@pytest.fixture(scope="module", params=["ai_edge_litert", "tflite_runtime"])
def hosted(request, tmp_path_factory):
    """The finished process that ran every check in one host."""
    folder = tmp_path_factory.mktemp(request.param)
    shutil.copy(SHAPES, folder)
    for build in small_models.HOSTED:
        (folder / f"{build.__name__}.tflite").write_bytes(build())
    try:
        python = oracle_python() if request.param == "tflite_runtime" else sys.executable
    except Unavailable as reason:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"no tflite-runtime 2.14: {reason}")
    _lend_packages(folder / "site")
    arguments = [
        python,
        "-X",
        "faulthandler",
        "-m",
        "tests.tools.hosted",
        request.param,
        *core_models(".tflite"),
    ]
    environment = {**os.environ, "PYTHONPATH": str(folder / "site")}
    return subprocess.run(arguments, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    "name", [check.__name__ for check in CHECKS] + [path.stem for path in core_models(".tflite")]
)
def test_in_a_host(hosted, name):
    outcome = dict(map(json.loads, hosted.stdout.splitlines())).get(name, f"the host died: {hosted.stderr}")
    if outcome != "passed":
        pytest.fail(outcome)


def test_a_host_exits_cleanly_with_delegates_alive(hosted):
    assert hosted.returncode == 0 and "Exception ignored" not in hosted.stderr, hosted.stderr


def test_what_the_interpreter_cannot_do_is_refused_by_name():
    with pytest.raises(RuntimeError, match="HASHTABLE_LOOKUP"):
        Interpreter(model_content=small_models.partly_supported()).allocate_tensors()
    with pytest.raises(ValueError, match="libedgetpu"):
        load_delegate("libedgetpu.so.1")
    with pytest.raises(ValueError, match="experimental_delegates"):
        Interpreter(SHAPES, experimental_delegates=[object()])
    with pytest.raises(armnn_py.Error, match="CpuFast"):
        Delegate(SHAPES, backends=["CpuFast"])
    with pytest.raises(armnn_py.Error, match="not a TFLite file"):
        Delegate(EXAMPLES / "shapes.onnx")
    interpreter = Interpreter(SHAPES)
    interpreter.allocate_tensors()
    with pytest.raises(ValueError, match=r"'conv1' is not kept.*experimental_preserve_all_tensors"):
        interpreter.get_tensor(3)


@pytest.mark.parametrize("batch", [1, 16])
def test_an_input_is_copied_and_lasts_through_invokes(batch):
    interpreter = Interpreter(SHAPES)
    interpreter.resize_tensor_input(0, (batch, 32, 32, 3))
    interpreter.allocate_tensors()
    image = np.random.default_rng(1).integers(-128, 128, (batch, 32, 32, 3), dtype=np.int8)
    expected, given = armnn_py.load(SHAPES, ["CpuRef"]).run(image)["scores"], image.copy()
    interpreter.set_tensor(0, given)
    given[...] = 0
    for _ in range(2):
        interpreter.invoke()
        assert np.array_equal(interpreter.get_tensor(0), image)
        scores = interpreter.get_tensor(interpreter.get_output_details()[0]["index"])
        assert np.array_equal(scores, expected)


@pytest.mark.parametrize("backends", [["CpuAcc"], ["CpuRef"]])
@pytest.mark.parametrize("batch", [1, 32])
def test_a_held_array_stays_current_and_stops_a_resize(backends, batch):
    interpreter, reference = Interpreter(SHAPES, backends=backends), armnn_py.load(SHAPES, ["CpuRef"])
    interpreter.resize_tensor_input(0, (batch, 32, 32, 3))
    interpreter.allocate_tensors()
    image, scores = (interpreter.tensor(index)()[-1:] for index in (0, _output_index(interpreter)))
    for sample in IMAGES:
        image[...] = sample
        interpreter.invoke()
        assert np.array_equal(scores, reference.run(sample[None])["scores"])
    del image
    with pytest.raises(RuntimeError, match="'scores' is about to move"):
        interpreter.resize_tensor_input(0, (2, 32, 32, 3))
    del scores
    interpreter.resize_tensor_input(0, (2, 32, 32, 3))


def test_an_output_whose_shape_varies_cannot_be_held_across_invoke():
    interpreter = Interpreter(model_content=small_models.positive_places())
    call(interpreter, np.float32([1, 0, 1, 0]))
    held = interpreter.tensor(_output_index(interpreter))()
    assert held.tolist() == [[0], [2]]
    with pytest.raises(RuntimeError, match="about to move"):
        interpreter.invoke()


def test_resizing_frees_only_the_sizes_that_change_and_then_plans_no_more(monkeypatch):
    planned, plan = [], Preparation._make_ready
    monkeypatch.setattr(Preparation, "_make_ready", lambda *given: planned.append(given[2]) or plan(*given))
    interpreter = Interpreter(model_content=small_models.scaled_rows())
    for rows in (1, 7, 2, 300, 7, 0, 19):
        values = np.arange(rows * 2, dtype=np.float32).reshape(rows, 2)
        assert np.array_equal(call(interpreter, values)[0], values * [2, 3])
    assert planned == [[(1, 2)], [(7, 2)], [(0, 2)]]


def test_arms_delegate_chooses_our_backends():
    options = {"backends": "EthosNAcc,CpuAcc", "logging-severity": "info", "number-of-threads": 2}
    options |= {"enable-fast-math": "true", "reduce-fp32-to-fp16": "true", "debug-data": "false"}
    delegate = load_delegate(library="/usr/lib/libarmnnDelegate.so.29", options=options)
    chosen = delegate.options
    assert (chosen.backends, chosen.threads, chosen.fast_math) == (("CpuAcc", "CpuRef"), 2, True)
    interpreter = Interpreter(SHAPES, experimental_delegates=[delegate])
    assert np.array_equal(
        call(interpreter, IMAGES)[0], armnn_py.load(SHAPES, ["CpuRef"]).run(IMAGES)["scores"]
    )
    alone = load_delegate("libarmnnDelegate.so", {"backends": "CpuAcc", "disable-tflite-runtime-fallback": 1})
    interpreter = Interpreter(model_content=small_models.spectrum(), experimental_delegates=[alone])
    with pytest.raises(RuntimeError, match="add CpuRef"):
        interpreter.allocate_tensors()
    for name, value in (
        ("backends", "CpuFast"),
        ("debug-data", "true"),
        ("number-of-threads", "-1"),
        ("no-such-option", 0),
    ):
        with pytest.raises(ValueError, match=name):
            load_delegate("libarmnnDelegate.so", {name: value})


_STARTS = {
    "Interpreter": "from armnn_py.tflite import Interpreter\nprint(call(Interpreter(path)))",
    "Delegate": """
from ai_edge_litert.interpreter import Interpreter
from armnn_py.tflite import Delegate
print(call(Interpreter(path, experimental_delegates=[Delegate(path)])))
""",
    "pyarmnn": """
import armnn_py.pyarmnn as ann
parser, runtime = ann.ITfLiteParser(), ann.IRuntime()
network = parser.CreateNetworkFromBinaryFile(path)
number, _ = runtime.LoadNetwork(ann.Optimize(network, ["CpuAcc", "CpuRef"], runtime.GetDeviceSpec())[0])
outputs = ann.make_output_tensors([parser.GetNetworkOutputBindingInfo(0, "scores")])
inputs = ann.make_input_tensors([parser.GetNetworkInputBindingInfo(0, "image")], [image])
runtime.EnqueueWorkload(number, inputs, outputs)
print(ann.workload_tensors_to_ndarray(outputs)[0].tolist())
""",
}
_START = """
import sys, numpy
path, image = sys.argv[1], numpy.full((1, 32, 32, 3), 9, numpy.int8)
def call(interpreter):
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, image)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).tolist()
{}
print([name for name in ("armnn_py.frontends.tflite.translation", "armnn_py.runtime.plan") if name in sys.modules])
"""


@pytest.mark.parametrize("interface", _STARTS)
def test_a_second_process_neither_translates_nor_plans(interface, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("ARMNN_PY_CACHE", str(tmp_path_factory.getbasetemp() / "interfaces"))
    command = [sys.executable, "-c", _START.format(_STARTS[interface]), SHAPES]
    scores = armnn_py.load(SHAPES, ["CpuRef"]).run(np.full((1, 32, 32, 3), 9, np.int8))["scores"]
    _, second = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert second.stdout.splitlines() == [str(scores.tolist()), "[]"]

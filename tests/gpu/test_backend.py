"""Devices, device arrays, shared weights, inspection and failures."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import armnn_py
from armnn_py import DataType, TensorInfo
from armnn_py.backends import gpu
from armnn_py.backends.compute.gpu import launch
from armnn_py.backends.compute.gpu.device import open_device
from armnn_py.numerics.quantization import Rounding
from armnn_py.numerics.reduction import ReduceOperation
from armnn_py.numerics.windows import Padding
from armnn_py.operators.movement import Reshape
from armnn_py.operators.reducing import Reduce, Softmax
from tests.gpu.layers import check, convolve, one_convolution
from tests.sketch import Sketch, int8, random_array, random_inputs

GRAPH = one_convolution((1, 5, 5, 8), int8(), 8, 3)


def expected(graph, inputs, **options):
    return armnn_py.load(graph, ["CpuRef"], **options).run(inputs)["y0"]


def assert_works(model):
    inputs = random_inputs(model)
    np.testing.assert_array_equal(model.run(inputs)["y0"], expected(GRAPH, inputs))


def layers_that_share_work():
    """The work items of a mean and of a softmax exchange results within their work-group."""
    sketch = Sketch()
    filtered = convolve(sketch, sketch.input((1, 12, 12, 4), int8()), 4, 40)
    mean = sketch.add(Reduce(ReduceOperation.Mean, (1, 2), rounding=Rounding.ONNX), [filtered], int8(0.02))
    return sketch.finish(sketch.add(Softmax(axis=1, rounding=Rounding.ONNX), [mean], int8(1 / 1024, -128)))


def test_work_groups_fit_a_kernel_that_allows_fewer_items_than_its_device(monkeypatch):
    monkeypatch.setattr(open_device(), "largest_group_of", lambda kernel: 12)
    check(layers_that_share_work())
    program = armnn_py.load(layers_that_share_work(), ["GpuAcc"]).plan().steps[0].executable
    assert {launch.group for launch in program.launches} == {8}


def test_devices_are_chosen_by_number_or_name():
    first = gpu.devices()[0]
    for choice in (0, "0", first.name[1:].upper()):
        assert armnn_py.load(GRAPH, ["GpuAcc"], device=choice).backends["GpuAcc"].engine.device.info == first
    for choice in (99, "no such card"):
        with pytest.raises(armnn_py.BackendError, match=f"no OpenCL device {choice!r}; choose from 0: "):
            armnn_py.load(GRAPH, ["GpuAcc"], device=choice)


@pytest.mark.parametrize(
    ("prelude", "advice"),
    [("import sys; sys.modules['pyopencl'] = None", "pip install pyopencl"), ("", "OpenCL driver")],
)
def test_a_missing_package_or_driver_is_named(tmp_path, prelude, advice):
    script = f"{prelude}\nimport armnn_py\nfrom armnn_py.backends import gpu\ngpu.devices()"
    environment = {**os.environ, "OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    failure = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    assert "BackendError" in failure.stderr.splitlines()[-1]
    assert advice in failure.stderr.splitlines()[-1]


def test_device_results_feed_the_next_call_and_outlive_it():
    model = armnn_py.load(GRAPH, ["GpuAcc"])
    (images,) = random_inputs(model)
    once = model.run(gpu.to_device(images))["y0"]
    twice = model.run(once)["y0"]
    assert isinstance(twice, gpu.DeviceArray)
    np.testing.assert_array_equal(once.numpy(), expected(GRAPH, images))
    np.testing.assert_array_equal(np.asarray(twice), expected(GRAPH, expected(GRAPH, images)))


def test_large_strided_inputs_are_staged_in_parts_and_results_are_copies():
    sketch = Sketch()
    graph = sketch.finish(sketch.add(Reshape((-1,)), [sketch.input((1500, 1300))]))
    images = random_array(sketch.rng, (1300, 1500), np.float32).T
    model = armnn_py.load(graph, ["GpuAcc"])
    first = model.run(images)["y0"]
    model.run(-images)
    np.testing.assert_array_equal(first, images.ravel())


def test_padded_tensors_and_packed_weights_count_towards_the_limit():
    def load(graph, backend):
        return armnn_py.load(graph, [backend], limits=armnn_py.Limits(total_bytes=150_000))

    # A pixel of one byte is padded to a word, and one filter to four or more.
    thin_image = one_convolution((1, 200, 200, 1), int8(), 1, 1, 8)
    one_filter = one_convolution((1, 15, 15, 120), int8(), 1, 15, padding=Padding.VALID)
    for graph in (thin_image, one_filter):
        load(graph, "CpuRef")
        with pytest.raises(armnn_py.LimitError, match="total bytes"):
            load(graph, "GpuAcc")
    assert_works(load(GRAPH, "GpuAcc"))


def test_a_wide_border_takes_no_memory():
    graph = one_convolution((1, 16, 16, 8), int8(), 8, 3, 5000, padding=((5000, 5000), (5000, 5000)))
    model = armnn_py.load(graph, ["GpuAcc"], limits=armnn_py.Limits(total_bytes=1 << 16))
    assert model.run(random_inputs(model))["y0"].shape == (1, 3, 3, 8)


def test_threads_share_a_model():
    model = armnn_py.load(GRAPH, ["GpuAcc"])
    calls = [random_inputs(model, seed) for seed in range(24)]
    with ThreadPoolExecutor(4) as pool:
        for inputs, results in zip(calls, pool.map(model.run, calls)):
            np.testing.assert_array_equal(results["y0"], expected(GRAPH, inputs))


def test_a_file_that_says_one_runs_a_batch():
    model = armnn_py.load(GRAPH, ["GpuAcc"], batch=64)
    (images,) = random_inputs(model)
    np.testing.assert_array_equal(model.run(images)["y0"], expected(GRAPH, images, batch=64))


def test_plans_for_other_shapes_share_packed_weights():
    model = armnn_py.load(one_convolution((None, 5, 5, 8), int8(), 8, 3), ["GpuAcc"])
    plans = [model.plan([(batch, 5, 5, 8)]) for batch in (1, 2)]
    first, second = (plan.steps[0].executable.commands.bound[0] for plan in plans)
    assert first[2].int_ptr == second[2].int_ptr


def test_profile_and_listing():
    model = armnn_py.load(GRAPH, ["GpuAcc"])
    program, (placed,) = model.plan().steps[0].executable, model.placement
    (timing,) = program.profile(random_inputs(model))
    assert (timing.layers, timing.multiply_adds) == ((placed.layer,), 25 * 8 * 72)
    assert timing.seconds > 0 and timing.bytes_moved >= 200 + 200 + 8 * 72
    assert "#define WINDOW_WIDTH 3" in program.listing(placed.layer, "ir")
    assert program.listing("another layer", "ir") == ""


def test_a_refusal_has_a_reason_and_the_next_backend_takes_over():
    sketch, wide = Sketch(), TensorInfo(None, DataType.Signed64)
    graph = sketch.finish(sketch.binary("Add", sketch.input((3,), wide), sketch.input((3,), wide)))
    (placed,) = armnn_py.load(graph, ["GpuAcc", "CpuRef"]).placement
    assert placed.backend == "CpuRef"
    assert "OpenCL lacks Add from int64" in placed.refusals["GpuAcc"]


def test_a_failed_build_names_the_layer_and_does_no_harm(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(launch, "read_kernel", lambda name: "this is not C")
        with pytest.raises(armnn_py.BackendError, match=r"could not build the \w+ kernel of Convolution"):
            armnn_py.load(GRAPH, ["GpuAcc"])
    assert_works(armnn_py.load(GRAPH, ["GpuAcc"]))


def test_running_out_of_memory_does_no_harm(monkeypatch):
    model, device = armnn_py.load(GRAPH, ["GpuAcc"]), open_device()
    allocate = device.allocate
    with monkeypatch.context() as patch:
        patch.setattr(device, "allocate", lambda size: allocate(4 * device.info.memory_bytes))
        with pytest.raises(armnn_py.BackendError, match="could not run the model"):
            model.run(random_inputs(model))
    assert_works(model)

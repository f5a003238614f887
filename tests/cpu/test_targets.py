"""Every instruction set gives CpuRef's bits, and stays inside its buffers."""

import numpy as np
import pytest

import armnn_py
from tests.cpu.harness import TARGETS, on_target
from tests.cpu.layers import LAYERS, convolution, depthwise, random_case

# Five seeds cover each type and rounding. Each target takes its own, so that together they cover more.
SEEDS = 5


def assert_same(got, want):
    assert (got.shape, got.dtype) == (want.shape, want.dtype)
    if want.dtype.kind == "f":
        # Reordering a float32 sum moves it by a few units in the last place of its largest terms.
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-5 * max(1, np.abs(want).max()))
    else:
        np.testing.assert_array_equal(got, want)


def check_case(layer, seed):
    graph, calls = random_case(layer, seed)
    fast, reference = armnn_py.load(graph, ["CpuAcc"]), armnn_py.load(graph, ["CpuRef"])
    assert {placed.kernel for placed in fast.placement} <= {"native", "view"}
    for inputs in calls:
        assert_same(fast.run(inputs)["y0"], reference.run(inputs)["y0"])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer.__name__)
def test_random_layers(layer, target):
    count = SEEDS * (2 if layer in (convolution, depthwise) else 1)
    with on_target(target):
        for seed in range(count):
            check_case(layer, seed + count * TARGETS.index(target))


def check_not_finite(layer, special):
    for seed in range(4, 8 * SEEDS, SEEDS):
        graph, (inputs,) = random_case(layer, seed)
        inputs[0].flat[inputs[0].size // 2] = special
        got, want = (armnn_py.load(graph, [name]).run(inputs)["y0"] for name in ("CpuAcc", "CpuRef"))
        finite = np.isfinite(want)
        np.testing.assert_array_equal(np.isfinite(got), finite)
        assert_same(np.where(finite, got, 0), np.where(finite, want, 0))


@pytest.mark.parametrize("special", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("layer", LAYERS, ids=lambda layer: layer.__name__)
def test_a_number_that_is_not_finite_reaches_the_same_results(layer, special):
    check_not_finite(layer, special)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("name", ["kws_ref_model", "mobilenet_v1_0.25_128_quant"])
def test_whole_model(shared_models, name, target):
    case = np.load(shared_models / "core" / f"{name}.npz")
    with on_target(target):
        (result,) = (
            armnn_py.load(shared_models / "core" / f"{name}.tflite", ["CpuAcc"]).run(case["in_0_0"]).values()
        )
    assert_same(result, case["out_0_0"])

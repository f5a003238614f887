"""The kernels for each kind of device, on models of the instructions that the test device lacks."""

from pathlib import Path

import numpy as np
import pytest

import armnn_py
from armnn_py.backends.compute.gpu import chains, launch
from armnn_py.backends.compute.gpu.device import Dot, best_dot, open_device
from armnn_py.backends.compute.gpu.kernels import tiles
from armnn_py.numerics.quantization import Rounding
from tests.gpu.layers import check, convolve, one_convolution, uint8
from tests.sketch import Sketch, int8, random_inputs

EMULATION = Path(__file__).with_name("emulation.cl").read_text()
# The model of mma passes operands through local memory, which only a kernel can declare.
WITH_SCRATCH = {
    "multiply_step(int": "multiply_step(local uint *scratch, int",
    "multiply_step(sums": "multiply_step(scratch, sums",
    "    Patch patches[TILES];": "    local uint scratch[6 * GROUP_SIZE];\n    Patch patches[TILES];",
    "multiply_run(int": "multiply_run(local uint *scratch, int",
    "multiply_run(sums": "multiply_run(scratch, sums",
    "UNROLLED for": '_Pragma("unroll 1") for',
}


def pretend(monkeypatch, read_models=True, **features):
    device, read_kernel = open_device(), launch.read_kernel

    def read_with_models(name):
        source = read_kernel(name)
        for old, new in WITH_SCRATCH.items() if name == "tensor_product" else ():
            source = source.replace(old, new)
        return EMULATION + source if name == "dot" else source

    if any(getattr(device.info, name) != value for name, value in features.items()):
        if device.info.is_gpu:
            pytest.skip("models of instructions are for CPU devices")
        monkeypatch.setattr(device, "info", device.info._replace(**features))
        monkeypatch.setattr(launch, "read_kernel", read_with_models if read_models else read_kernel)


def test_the_best_reported_instruction_is_chosen():
    assert best_dot(["cl_khr_integer_dot_product"], (9, 0)) is Dot.DP4A
    assert best_dot(["cl_arm_integer_dot_product_int8", "cl_khr_integer_dot_product"], (0, 0)) is Dot.KHRONOS
    assert best_dot(["cl_arm_integer_dot_product_int8"], (0, 0)) is Dot.ARM
    assert best_dot(["cl_khr_fp64"], (5, 2)) is Dot.PORTABLE


@pytest.mark.parametrize("like", [int8(offset=-7), uint8(offset=3)], ids=["int8", "uint8"])
@pytest.mark.parametrize("dot", [Dot.KHRONOS, Dot.ARM])
def test_dot_product_extensions(monkeypatch, dot, like):
    pretend(monkeypatch, dot=dot)
    assert check(one_convolution((1, 5, 5, 8), like, 6, 3, rounding=Rounding.TFLITE)) == ["product"]


@pytest.mark.parametrize(
    ("shape", "like", "channels", "size", "stride", "tile"),
    [
        ((2, 9, 7, 3), int8(offset=-14), 64, 7, 2, (8, 2, 1, 2, 4)),
        ((1, 5, 7, 24), uint8(offset=9), 37, 1, 1, (4, 1, 1, 1, 4)),
        ((1, 6, 5, 128), int8(offset=-128), 40, 3, 1, (4, 1, 4, 1, 5)),
        ((1, 6, 5, 128), int8(offset=7), 64, 3, 1, (8, 2, 2, 1, 1)),
        ((3, 4, 4, 48), uint8(offset=200), 72, 3, 2, (8, 1, 2, 2, 2)),
    ],
)
def test_tensor_cores(monkeypatch, shape, like, channels, size, stride, tile):
    pretend(monkeypatch, tensor_cores=True)
    monkeypatch.setattr(tiles, "warp_tile", lambda *_: tiles.WarpTile(*tile))
    graph = one_convolution(shape, like, channels, size, stride, rounding=Rounding.TFLITE)
    assert check(graph)[-1] == "product"


def test_tensor_cores_with_a_residual_sum(monkeypatch):
    pretend(monkeypatch, tensor_cores=True)
    sketch = Sketch()
    images = sketch.input((1, 5, 5, 16), int8(offset=5))
    graph = sketch.finish(sketch.binary("Add", convolve(sketch, images, 16, 16), images, int8(0.4)))
    assert check(graph) == ["product"]


@pytest.mark.parametrize(("size", "stride", "tile"), [(3, 1, (2, 7)), (3, 2, (1, 4)), (5, 2, (2, 3))])
def test_depthwise_tiles_of_large_batches(monkeypatch, size, stride, tile):
    monkeypatch.setattr(tiles, "depthwise_tile", lambda *_: tile)
    graph = one_convolution((2, 9, 10, 8), int8(offset=-3), 8, size, stride, depthwise=True)
    assert check(graph) == ["depthwise"]


def test_layers_of_one_shape_share_their_code_in_a_chain(monkeypatch):
    if not open_device().info.chains:
        pretend(monkeypatch, chains=True, read_models=False)
    sketch = Sketch()
    images = sketch.input((1, 6, 6, 8), int8(offset=-9))
    for _ in range(5):
        images = convolve(sketch, images, 8, 8, 3)
    graph = sketch.finish(images)
    assert check(graph) == ["product"] * 5
    program = armnn_py.load(graph, ["GpuAcc"]).plan().steps[0].executable
    ((kernel, _, _),) = program.commands.calls
    assert kernel.program.source.count("FUNCTION void run(") == 1


def test_a_tensor_passes_from_one_chain_to_a_later_one(monkeypatch):
    if not open_device().info.chains:
        pretend(monkeypatch, chains=True, read_models=False)
    monkeypatch.setattr(chains, "_LONGEST_CHAIN", 2)
    sketch = Sketch()
    first = convolve(sketch, sketch.input((1, 9, 9, 8), int8()), 8, 8, 3)
    images = first
    for depth, channels, size in [(8, 16, 1), (16, 12, 3), (12, 20, 1), (20, 8, 3), (8, 8, 1)]:
        images = convolve(sketch, images, depth, channels, size)
    graph = sketch.finish(sketch.binary("Add", images, first, images.info))
    check(graph)
    calls = armnn_py.load(graph, ["GpuAcc"]).plan().steps[0].executable.commands.calls
    assert len(calls) == 3


def test_launches_that_keep_the_device_busy_are_not_chained():
    device = open_device().info._replace(chains=True, compute_units=100)

    def count_after_chaining(tensor_bytes):
        tensors = [launch.Storage(tensor_bytes) for _ in range(4)]
        launches = [launch.Launch("gather", {}, tensors[step : step + 2], 64, 64) for step in range(3)]
        return len(chains.chained(launches, [tensors[0], tensors[-1]], device))

    assert (count_after_chaining(1 << 16), count_after_chaining(1 << 26)) == (1, 3)


def test_small_launches_run_as_one_chain_again_and_again(monkeypatch):
    if not open_device().info.chains:
        pretend(monkeypatch, chains=True, read_models=False)
    sketch = Sketch()
    images = sketch.quantize(sketch.input((1, 9, 9, 8)))
    filtered = convolve(sketch, convolve(sketch, images, 8, 16), 16, 16, 3, depthwise=True)
    summed = sketch.binary("Add", convolve(sketch, filtered, 16, 8), images, int8(5.0))
    graph = sketch.finish(sketch.dequantize(summed), filtered)
    model, reference = (armnn_py.load(graph, [name]) for name in ("GpuAcc", "CpuRef"))
    assert (
        len(model.plan().steps[0].executable.launches),
        len(model.plan().steps[0].executable.commands.calls),
    ) == (4, 1)
    for seed in range(3):
        inputs = random_inputs(model, seed)
        np.testing.assert_equal(model.run(inputs), reference.run(inputs))

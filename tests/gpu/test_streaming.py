"""The host's copying and quantizing into pinned memory."""

import numpy as np
import pytest

import armnn_py
from armnn_py.backends import gpu
from armnn_py.backends.compute.cpu import streaming
from armnn_py.backends.compute.cpu.memory import aligned_zeros
from armnn_py.backends.compute.cpu.streaming import CHUNK_BYTES, PART_BYTES, Streamer
from armnn_py.backends.compute.cpu.targets import host_targets
from armnn_py.backends.compute.gpu.arrivals import FEWEST_STREAMED_BYTES
from armnn_py.numerics.quantization import Rounding
from armnn_py.operators.movement import Concat, Pad, Reshape
from tests.gpu.layers import check, convolve, uint8
from tests.sketch import TO_NHWC, Sketch, int8, random_inputs

FEWEST_FLOATS = FEWEST_STREAMED_BYTES // 4


@pytest.fixture(scope="module")
def copier():
    return Streamer()


@pytest.fixture
def sent(monkeypatch):
    """The type of the source, for each array that has been streamed."""
    dtypes, stream = [], Streamer.stream

    def recording(streamer, output, source, hand_on):
        dtypes.append(source.dtype.name)
        stream(streamer, output, source, hand_on)

    monkeypatch.setattr(Streamer, "stream", recording)
    return dtypes


def misaligned_bytes(size):
    return np.random.default_rng(0).integers(1, 256, size + 3, np.uint8)[3:]


@pytest.mark.parametrize("whole", [CHUNK_BYTES, PART_BYTES, 3 * PART_BYTES, 3 * PART_BYTES + CHUNK_BYTES])
@pytest.mark.parametrize("extra", [-1, 0, 1, 64, 65])
def test_each_part_is_whole_when_it_is_handed_on_and_nothing_else_is_written(copier, whole, extra):
    source, memory = misaligned_bytes(whole + extra), aligned_zeros((whole + 2 * CHUNK_BYTES,), np.uint8)
    parts = []
    copier.stream(memory[: source.size], source, lambda start, end: parts.append(memory[start:end].copy()))
    assert np.array_equal(np.concatenate(parts), source)
    assert not memory[source.size :].any()


def test_an_interrupted_copy_leaves_no_thread_writing(copier):
    def interrupt(start, end):
        raise KeyboardInterrupt

    source, output = misaligned_bytes(16 * PART_BYTES), aligned_zeros((16 * PART_BYTES,), np.uint8)
    with pytest.raises(KeyboardInterrupt):
        copier.stream(output, source, interrupt)
    assert output[-1] == source[-1]
    assert np.array_equal(output, source)


def near_ties(scale, count):
    ties = (np.arange(-300, 300, dtype=np.float32) + 0.5) * np.float32(scale)
    neighbours = (ties.view(np.int32) + np.arange(-3, 4, dtype=np.int32)[:, None]).view(np.float32)
    specials = np.array([np.nan, np.inf, -np.inf, 3e38, -3e38, 1e-42, 0, -0.0], np.float32)
    return np.resize(np.append(neighbours, specials), count)


@pytest.mark.parametrize("target", host_targets())
@pytest.mark.parametrize("rounding", Rounding)
@pytest.mark.parametrize("like", [int8(0.037, -14), uint8(0.61, 99)], ids=["int8", "uint8"])
def test_the_host_quantizes_a_large_input_as_the_device_does(monkeypatch, sent, like, rounding, target):
    monkeypatch.setenv("ARMNN_PY_TARGET", target)
    sketch, reals = Sketch(), near_ties(like.scales[0], FEWEST_FLOATS + 101)
    graph = sketch.finish(sketch.quantize(sketch.input(reals.shape), like, rounding))
    model, reference = (armnn_py.load(graph, [name]) for name in ("GpuAcc", "CpuRef"))
    for given in (reals, gpu.to_device(reals)):
        np.testing.assert_array_equal(
            np.asarray(model.run(given)["y0"]), reference.run(reals)["y0"], strict=True
        )
    assert sent == ["float32"]


def test_a_quantized_input_may_have_many_readers_and_be_an_output(sent):
    sketch = Sketch()
    quantized = sketch.quantize(sketch.input((3, 3, 256, 256)))
    filtered = convolve(sketch, sketch.add(TO_NHWC, [quantized]), 3, 4, 3, 4)
    small = sketch.quantize(sketch.input((5, 7)))
    check(sketch.finish(filtered, small, quantized, sketch.add(Reshape((-1,)), [quantized])))
    assert sent == ["float32"]


def test_quantized_inputs_may_be_padded_and_joined_more_than_once(sent):
    sketch, pad = Sketch(), Pad(((1, 0), (0, 0)))
    first, second = (sketch.quantize(sketch.input((rows, FEWEST_FLOATS // 2))) for rows in (2, 3))
    check(sketch.finish(sketch.add(Concat(0), [first, sketch.add(pad, [second]), first])))
    assert sent == ["float32"] * 2


def test_an_input_that_another_layer_needs_goes_as_it_is(sent):
    sketch = Sketch()
    reals = sketch.input((FEWEST_FLOATS,))
    check(sketch.finish(sketch.quantize(reals), sketch.binary("Mul", reals, reals)))
    assert sent == ["uint8"]


def test_the_device_quantizes_where_generated_code_may_not_run(monkeypatch, sent):
    def deny(*_):
        raise armnn_py.BackendError("no executable memory")

    monkeypatch.setattr(streaming, "load_kernels", deny)
    sketch = Sketch()
    check(sketch.finish(sketch.quantize(sketch.input((FEWEST_FLOATS,)))))
    assert not sent


def test_a_model_with_one_thread_sends_its_input_alone(monkeypatch, sent):
    monkeypatch.setattr(streaming, "_inbox", lambda number: pytest.fail("a second thread was asked for"))
    sketch = Sketch()
    model = armnn_py.load(sketch.finish(sketch.quantize(sketch.input((FEWEST_FLOATS,)))), ["GpuAcc"], 1)
    model.run(random_inputs(model))
    assert sent == ["float32"]


def test_a_profile_has_the_quantization_of_a_large_input():
    sketch = Sketch()
    model = armnn_py.load(sketch.finish(sketch.quantize(sketch.input((FEWEST_FLOATS,)))), ["GpuAcc"])
    timing, *_ = model.plan().steps[0].executable.profile(random_inputs(model))
    assert timing.layers == (model.placement[0].layer,) and timing.bytes_moved >= 5 * FEWEST_FLOATS

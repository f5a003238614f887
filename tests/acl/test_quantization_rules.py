"""Which functions may change a tensor's quantization, and what they then compute."""

import numpy as np
import pytest

from armnn_py.backends import compute as acl
from tests.acl.layer_cases import CASES
from tests.acl.tensors import NHWC, info, output, real, run, tensor

Op = acl.ReductionOperation
RELU = acl.ActivationLayerInfo(acl.ActivationFunction.RELU)
BYTES = np.random.default_rng(0).integers(0, 256, (2, 8, 4, 6))
MOVERS = "ChannelShuffle DepthToSpace Pad Permute Reorg Slice StridedSlice Upsample"
CANNOT_RESCALE = [
    *((name, CASES[name].parameters) for name in MOVERS.split()),
    ("NormalizePlanarYUV", ()),
    ("Pooling", (acl.PoolingLayerInfo(acl.PoolingType.MAX),)),
    ("Reduction", (0, Op.MAX)),
    ("Reduction", (0, Op.MIN)),
    ("Reshape", ((384,),)),
    ("Scale", (acl.InterpolationPolicy.BILINEAR, (3, 3))),
    ("Scale", (acl.InterpolationPolicy.NEAREST_NEIGHBOR, (3, 3))),
]


def source(scale=0.5, offset=100, values=BYTES):
    return tensor(values, "QASYMM8", scale, offset)


@pytest.mark.parametrize(("name", "parameters"), CANNOT_RESCALE)
def test_a_function_that_cannot_rescale_refuses_to(name, parameters):
    function = getattr(acl, f"{name}Layer")

    def status(data_type, *wanted):
        inputs = [
            info(BYTES.shape, data_type, 0.5, 100),
            *[info((8,), data_type, 0.5, 0)] * (function.input_count - 1),
        ]
        return function.validate(*inputs, info(None, *wanted), *parameters)

    assert status("QASYMM8", "QASYMM8", 0.5, 100) and status("QASYMM8", "UNKNOWN")
    assert status("F32", "F32", 0.25, 7)
    for scale, offset in ((0.25, 100), (0.5, 101)):
        assert "cannot rescale" in status("QASYMM8", "QASYMM8", scale, offset).description
    assert "data type" in status("QASYMM8", "QASYMM8_SIGNED", 0.5, 100).description


@pytest.mark.parametrize(
    ("first", "second", "same"),
    [
        (("QSYMM8", 0.5), ("QSYMM8", 0.5, 0), True),
        (("QSYMM8", 0.1), ("QSYMM8", np.float32(0.1)), True),
        (("QSYMM8", 0.1), ("QSYMM8", np.nextafter(np.float32(0.1), np.float32(1))), False),
        (("F32", 0.5, 1), ("F32",), True),
        (("F32",), ("F16",), False),
        (("S32", 0.5), ("S32",), False),
        (("QSYMM8_PER_CHANNEL", [1, 2], (), 0), ("QSYMM8_PER_CHANNEL", [1, 2], [0, 0], 0), True),
        (("QSYMM8_PER_CHANNEL", [1, 2], (), 0), ("QSYMM8_PER_CHANNEL", [1, 2], (), 1), False),
    ],
)
def test_same_quantization_means_the_same_numbers(first, second, same):
    first, second = info((2, 2), *first), info((2, 2), *second)
    assert acl.have_same_quantization(first, second) == acl.have_same_quantization(second, first) == same


def test_permuting_carries_the_quantization_axis():
    weights = tensor(np.ones((2, 3)), "QSYMM8_PER_CHANNEL", [1, 2], (), 1)
    assert run(acl.PermuteLayer, [weights], (1, 0)).info.quantization_info == acl.QuantizationInfo(
        [1, 2], (), 0
    )


def test_an_output_inherits_what_it_does_not_declare():
    for into in (acl.Tensor(), acl.Tensor(info((2, 8, 4, 1), "QASYMM8"))):
        result = run(acl.ReductionLayer, [source()], 0, Op.MEAN_SUM, into=into)
        assert result.info == info((2, 8, 4, 1), "QASYMM8", 0.5, 100)
    assert run(acl.ActivationLayer, [tensor([1], layout=NHWC)], RELU).info.data_layout is NHWC
    assert run(acl.ArgMinMaxLayer, [source()], 0, Op.ARG_IDX_MAX).info == info((2, 8, 4), "S32")


def _assert_near(result, expected, steps):
    scale, offset = result.info.quantization_info.uniform()
    np.testing.assert_allclose(result.data, np.clip(expected / scale + offset, 0, 255), rtol=0, atol=steps)


@pytest.mark.parametrize(("op", "meaning"), [(Op.MEAN_SUM, np.mean), (Op.SUM, np.sum)])
@pytest.mark.parametrize(("rounding", "steps"), [(acl.Rounding.TFLITE, 1), (acl.Rounding.ONNX, 0.501)])
def test_mean_and_sum_rescale(op, meaning, rounding, steps):
    result = run(acl.ReductionLayer, [source()], (0, 1), op, False, rounding, into=output("QASYMM8", 3.1, 40))
    _assert_near(result, meaning(real(source()), (2, 3)), steps)


def test_ties_round_as_the_format_does():
    halves = source(1.0, 0, [[1, 0], [5, 0]])
    for rounding, expected in ((acl.Rounding.TFLITE, [1, 3]), (acl.Rounding.ONNX, [0, 2])):
        assert run(acl.ReductionLayer, [halves], 0, Op.MEAN_SUM, False, rounding).data.tolist() == expected


RESCALING = {
    "Activation": ([source()], (RELU,), lambda values: np.maximum(values, 0)),
    "DepthwiseConvolution": (
        [source(), source(0.25, 3, np.full((8, 1, 1), 6)), None],
        (),
        lambda values: values * 0.75,
    ),
    "Eltwise": ([source(), source(0.25, 3, [11])], (acl.EltwiseOperation.Add,), lambda values: values + 2),
    "Concatenate": ([source(), source()], (1,), lambda values: np.tile(values, (2, 1))),
}


@pytest.mark.parametrize("name", RESCALING)
def test_an_output_quantization_may_be_a_parameter(name):
    function, (inputs, parameters, meaning) = getattr(acl, f"{name}Layer"), RESCALING[name]
    wanted = acl.QuantizationInfo(0.7, 60)
    result = run(function, inputs, *parameters, out_quant_info=wanted)
    assert result.info.quantization_info == wanted
    _assert_near(result, meaning(real(source())), 1)
    assert run(function, inputs, *parameters).info.quantization_info == source().info.quantization_info
    assert np.array_equal(
        run(function, inputs, *parameters, into=output("QASYMM8", 0.7, 60)).data, result.data
    )
    arguments = [inputs] if function.input_count is None else inputs
    status = function.validate(*arguments, output("QASYMM8", 0.7, 61), *parameters, out_quant_info=wanted)
    assert "was asked for" in status.description


def test_concatenation_copies_what_matches_and_rounds_the_rest_once():
    parts = [source(2.0, 10), source(0.5, 100)]
    descriptor = acl.ConcatDescriptor(2, acl.QuantizationInfo(2.0, 10))
    result = run(acl.ConcatenateLayer, parts, descriptor)
    assert np.array_equal(result.data[:, :8], BYTES)
    quarters = (BYTES - 100) / 4
    assert np.array_equal(
        result.data[:, 8:], np.clip(np.trunc(quarters + np.copysign(0.5, quarters)) + 10, 0, 255)
    )
    steps = [
        len(acl.ConcatenateLayer.configure(each, acl.Tensor(), descriptor).detached().lowered())
        for each in (parts[:1] * 2, parts)
    ]
    assert steps == [1, 3]

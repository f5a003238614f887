"""What each layer refuses, and how it says so."""

import copy
import logging
from dataclasses import replace

import numpy as np
import pytest

import armnn_py
from armnn_py.backends import compute as acl
from tests.acl import layer_cases
from tests.acl.layer_cases import CASES, function_of, make_tensors
from tests.acl.tensors import NHWC, info, tensor

Op = acl.ReductionOperation


def _configured(name):
    """Tensors that the layer accepts, with initialised outputs."""
    inputs, outputs = make_tensors(name, "QASYMM8" if name == "Dequantization" else "F32")
    function_of(name).configure(*inputs, *outputs, *CASES[name].parameters)
    return inputs, outputs


def _refusal(name, tensors, parameters=None):
    """The description, after checking that `configure` refuses in the same words."""
    function, parameters = function_of(name), CASES[name].parameters if parameters is None else parameters
    status = function.validate(*(each and each.info for each in tensors), *parameters)
    assert not status and status.description.startswith(f"{name}Layer: ")
    with pytest.raises(armnn_py.ModelError) as raised:
        function.configure(*tensors, *parameters)
    assert str(raised.value) == status.description
    return status.description


@pytest.mark.parametrize("name", CASES)
def test_validation_accepts_and_changes_nothing(name):
    inputs, outputs = make_tensors(name, "QASYMM8" if name == "Dequantization" else "F32")
    for tensors in ([*inputs, *outputs], [each for side in _configured(name) for each in side]):
        infos = [each.info for each in tensors]
        before = copy.deepcopy(infos)
        status = function_of(name).validate(*infos, *CASES[name].parameters)
        assert status and not status.description and infos == before and tensors[-1].data is None


@pytest.mark.parametrize("name", CASES)
def test_counts_are_checked(name):
    inputs, outputs = _configured(name)
    for tensors in ([*inputs, *outputs[1:]], [*inputs, *outputs, outputs[0]]):
        assert f"takes {len(inputs)} input(s) and {len(outputs)} output(s)" in _refusal(name, tensors)
    assert "input 0 is missing" in _refusal(name, [None, *inputs[1:], *outputs])
    assert "output 0 is missing" in _refusal(name, [*inputs, None, *outputs[1:]])
    assert "input 0 is uninitialised" in _refusal(name, [acl.Tensor(), *inputs[1:], *outputs])


@pytest.mark.parametrize("name", CASES)
def test_output_shapes_and_types_are_checked(name):
    inputs, outputs = _configured(name)
    for index, good in enumerate(outputs):
        longer = good.info.with_shape((*good.info.shape[:-1], good.info.shape[-1] + 1))
        for wrong, cause in (
            (longer, "shape"),
            (
                replace(good.info, data_type=acl.DataType.U16, quantization_info=acl.QuantizationInfo()),
                "data type",
            ),
        ):
            assert cause in _refusal(
                name, [*inputs, *outputs[:index], acl.Tensor(wrong), *outputs[index + 1 :]]
            )


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("ArgMinMax", (4, Op.ARG_IDX_MAX), "axis 4"),
        ("ArgMinMax", (0, Op.SUM), "ARG_IDX_MAX"),
        ("BoundingBoxTransform", (replace(layer_cases.TRANSFORM, scale=0),), "scale must be positive"),
        ("BoundingBoxTransform", (layer_cases.PRIORS,), "BoundingBoxTransformInfo"),
        ("ChannelShuffle", (1,), "groups"),
        ("ChannelShuffle", (3,), "groups"),
        ("ChannelShuffle", (8,), "groups"),
        ("ChannelShuffle", (), "num_groups"),
        ("Convolution", (layer_cases.PADS,), "1 group"),
        ("Convolution", (acl.PadStrideInfo(0, 1),), "positive"),
        ("DepthToSpace", (3,), "divides"),
        ("DepthwiseConvolution", (layer_cases.PADS,), "depth multiplier of 1"),
        ("DepthwiseConvolution", (layer_cases.PADS, 7, 2), "method"),
        ("DetectionOutput", (replace(layer_cases.DETECTIONS, num_classes=5),), "confidences"),
        ("DetectionOutput", (replace(layer_cases.DETECTIONS, eta=0),), "eta"),
        ("DetectionPostProcess", (layer_cases.POST_PROCESS._replace(iou_threshold=2),), "threshold"),
        ("DetectionPostProcess", (layer_cases.POST_PROCESS._replace(num_classes=9),), "9 classes"),
        ("Eltwise", (acl.EltwiseOperation.BitwiseAnd,), "plain integers"),
        ("Eltwise", ("Add",), "op must be"),
        (
            "Eltwise",
            (acl.EltwiseOperation.Add, acl.ConvertPolicy.SATURATE, None, layer_cases.LOGISTIC),
            "fuse",
        ),
        ("GenerateProposals", (replace(layer_cases.PROPOSALS, post_nms_topN=0),), "post_nms_topN"),
        ("L2Normalize", (5,), "axis 5"),
        ("L2Normalize", (0, -1.0), "epsilon"),
        ("Pad", ([(1, -1)],), "pads"),
        ("Pad", ([(1, 1)] * 5,), "5 entries"),
        ("Permute", ((0, 0),), "permutation"),
        ("PriorBox", (replace(layer_cases.PRIORS, variances=(0.1, 0.2)),), "variances"),
        ("PriorBox", (replace(layer_cases.PRIORS, max_sizes=(1, 2)),), "max_sizes"),
        ("Reduction", (4, Op.SUM), "axis 4"),
        ("Reorg", (4,), "divides"),
        ("Reshape", ((7, 7),), "elements"),
        ("ROIAlign", (acl.ROIPoolingLayerInfo(0, 2, 1),), "pooled_width"),
        ("Slice", ((-1,), (2,)), "leave"),
        ("Slice", ((0,), (7,)), "leave"),
        ("StridedSlice", ((0,), (2,), (0,)), "stride of 0"),
        ("StridedSlice", ((9,), (10,), (1,), 0, 0, 1), "shrinks"),
        ("UnaryEltwise", (acl.UnaryEltwiseOperation.LogicalNot,), "data type"),
        ("Upsample", ((2, 2), acl.InterpolationPolicy.BILINEAR), "NEAREST_NEIGHBOR"),
        ("Upsample", ((0, 2),), "upsample"),
        ("YOLO", (layer_cases.LOGISTIC, 3), "multiples"),
        ("YOLO", (acl.ActivationLayerInfo(acl.ActivationFunction.RELU), 2), "LOGISTIC"),
    ],
)
def test_parameters_are_checked(name, parameters, cause):
    inputs, outputs = make_tensors(name)
    assert cause in _refusal(name, [*inputs, *outputs], parameters)


SEVERAL_INPUTS = [name for name in CASES if function_of(name).input_count > 1 and name != "PriorBox"]


@pytest.mark.parametrize("name", SEVERAL_INPUTS)
def test_inputs_must_agree(name):
    inputs, outputs = make_tensors(name)
    for index, good in enumerate(inputs[1:], 1):
        for wrong in (info((7, 11)), replace(good.info, data_type=acl.DataType.S32)):
            assert _refusal(name, [*inputs[:index], acl.Tensor(wrong), *inputs[index + 1 :], *outputs])


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (info((4, 1, 1, 3), "QSYMM8_PER_CHANNEL", [1, 2, 3]), "3 scales"),
        (info((4, 1, 1, 3), "QSYMM8_PER_CHANNEL", [1, 2, 3], (), 0), "each output channel"),
        (info((4, 1, 1, 3), "QSYMM8_PER_CHANNEL", [1, 2, np.nan, 4]), "finite"),
        (info((4, 1, 1, 3), "QASYMM8", 0.0, 0), "positive"),
        (info((4, 1, 1, 3), "QASYMM8", 1.0, 256), "offsets from 0 to 255"),
        (info((4, 1, 1, 3), "QASYMM8", [1, 2], [], 0, 2), "blocks"),
        (info((4, 1, 1, 3), "F32"), "data type F32"),
    ],
)
def test_weights_that_the_arithmetic_would_misread_are_refused(weights, cause):
    source = info((1, 2, 2, 3), "QASYMM8", 0.5, 1, layout=NHWC)
    assert cause in _refusal("Convolution", [acl.Tensor(source), acl.Tensor(weights), None, acl.Tensor()], ())


BYTES = info((2, 4), "QASYMM8", 0.5, 1)


@pytest.mark.parametrize(
    ("name", "infos", "parameters", "cause"),
    [
        ("Softmax", [BYTES, BYTES], (), "quantization must be"),
        ("L2Normalize", [BYTES, BYTES], (0,), "quantization must be"),
        (
            "Pooling",
            [BYTES, info((1,), "QASYMM8", 0.7, 1)],
            (acl.PoolingLayerInfo(acl.PoolingType.AVG),),
            "rescale",
        ),
        ("Eltwise", [BYTES] * 3, (acl.EltwiseOperation.Add, acl.ConvertPolicy.WRAP), "WRAP"),
        ("Reshape", [info((2, 4), "QSYMM8_PER_CHANNEL", [1, 2], (), 1), acl.TensorInfo()], (), "per-tensor"),
        ("Quantization", [info((2, 4)), acl.TensorInfo()], (), "UNKNOWN"),
        ("Dequantization", [info((2, 4)), info((2, 4))], (), "data type F32"),
        ("UnaryEltwise", [info((2,), "QASYMM16", 1e-4, 9)] * 2, (acl.UnaryEltwiseOperation.Exp,), "QSYMM16"),
        ("UnaryEltwise", [info((2,), "S32")] * 2, (acl.UnaryEltwiseOperation.Exp,), "float or quantized"),
    ],
)
def test_types_that_the_arithmetic_would_get_wrong_are_refused(name, infos, parameters, cause):
    assert cause in _refusal(name, list(map(acl.Tensor, infos)), parameters)


def test_a_roi_outside_the_batch_is_refused_when_it_is_read():
    inputs = [tensor(np.ones((1, 1, 4, 4))), tensor([[1, 0, 0, 2, 2]])]
    workload = acl.ROIAlignLayer.configure(*inputs, acl.Tensor(), layer_cases.ROI_POOLING)
    with pytest.raises(armnn_py.Error, match=r"ROIAlignLayer.*image index"):
        workload.run()


def test_configuring_is_logged_at_info(caplog):
    inputs, outputs = make_tensors("DepthwiseConvolution", "QASYMM8")
    clamp = acl.ActivationLayerInfo(acl.ActivationFunction.RELU)
    with caplog.at_level(logging.INFO, "armnn_py"):
        parameters = CASES["DepthwiseConvolution"].parameters
        acl.DepthwiseConvolutionLayer.configure(*inputs, *outputs, *parameters, act_info=clamp, name="dw")
    (message,) = caplog.messages
    for part in (
        "'dw'",
        "DepthwiseConvolutionLayer",
        "CpuAcc",
        "(6, 4, 8, 2)",
        "scale=0.03125, offset=131",
        "RELU",
        "depth_multiplier=2",
    ):
        assert part in message


def test_validating_is_logged_at_debug(caplog):
    with caplog.at_level(logging.DEBUG, "armnn_py"):
        acl.ReshapeLayer.validate(BYTES, acl.TensorInfo())
        acl.ReshapeLayer.validate(BYTES, info((3,)))
    assert [record.levelname for record in caplog.records] == ["DEBUG"] * 2
    assert "Validated ReshapeLayer" in caplog.messages[0] and "cannot reshape" in caplog.messages[1]

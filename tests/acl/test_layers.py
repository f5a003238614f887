"""The 27 layers against their definitions."""

import sys
from dataclasses import replace

import numpy as np
import pytest

from armnn_py.backends import compute as acl
from tests.acl import definitions, layer_cases
from tests.acl.layer_cases import CASES, Data, assert_matches, expected_results, function_of, make_tensors
from tests.acl.tensors import NCHW, NHWC, output, quantized, real, run, run_all, tensor

VARIANTS = [
    pytest.param(name, data_type, layout, id=f"{name}-{data_type}-{layout.name}")
    for name, case in CASES.items()
    for data_type in ("F32", "QASYMM8", "QASYMM8_SIGNED", "QSYMM16")
    for layout in ((NCHW, NHWC) if case.images else (NCHW,))
    if layer_cases.supports(name, data_type)
]


def test_there_are_27_layers():
    assert len(CASES) == 27


@pytest.mark.parametrize(("name", "data_type", "layout"), VARIANTS)
def test_layer_follows_its_definition(name, data_type, layout):
    inputs, outputs = make_tensors(name, data_type, layout)
    run_all(function_of(name), inputs, outputs, *CASES[name].parameters)
    assert_matches(name, outputs, expected_results(name, inputs))


@pytest.mark.parametrize(
    "name", ["ChannelShuffle", "Convolution", "Eltwise", "NormalizePlanarYUV", "ROIAlign", "YOLO"]
)
def test_half_precision(name):
    inputs, outputs = make_tensors(name, "F16")
    (result,) = run_all(function_of(name), inputs, outputs, *CASES[name].parameters)
    assert result.data.dtype == np.float16
    # Up to two roundings to 11 bits.
    np.testing.assert_allclose(result.data, expected_results(name, inputs)[0], rtol=2**-10, atol=1e-5)


def _lines_run(name, size):
    inputs, outputs = make_tensors(name, "QASYMM8" if name == "Dequantization" else "F32", NHWC, size)
    workload = function_of(name).configure(*inputs, *outputs, *CASES[name].parameters)
    arrays, lines = [each.data for each in inputs], 0
    workload.evaluate(arrays)

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    previous = sys.gettrace()
    sys.settrace(count)
    try:
        workload.evaluate(arrays)
    finally:
        sys.settrace(previous)
    return lines


@pytest.mark.parametrize("name", CASES)
def test_python_does_not_loop_over_elements(name):
    """64 times the elements. Suppression takes a step for each box that it keeps, up to a fixed limit."""
    assert _lines_run(name, 16) < 3 * _lines_run(name, 2)


def test_channel_shuffle_example():
    channels = tensor(np.arange(6).reshape(1, 6, 1, 1))
    assert run(acl.ChannelShuffleLayer, [channels], 2).data.ravel().tolist() == [0, 3, 1, 4, 2, 5]


def test_upsampling_is_exact_for_awkward_factors():
    row = np.arange(300).reshape(1, 1, 1, 300)
    for factor in (7, 41, 47):
        assert np.array_equal(run(acl.UpsampleLayer, [tensor(row)], (factor, 1)).data, row.repeat(factor, 3))


def test_box_transform_example():
    inputs = [tensor([[0, 0, 9, 9]]), tensor([[0, 0, 0, 0]])]
    result = run(acl.BoundingBoxTransformLayer, inputs, acl.BoundingBoxTransformInfo(100, 100, 1))
    assert result.data.tolist() == [[0, 0, 10, 10]]


def _proposals(anchors, outputs=None, **options):
    scores = tensor(np.linspace(0.9, 0.5, len(anchors)).reshape(1, -1, 1, 1))
    inputs = [scores, tensor(np.zeros((1, 4 * len(anchors), 1, 1))), tensor(anchors)]
    settings = acl.GenerateProposalsInfo(200, 200, 1, **options)
    return run_all(acl.GenerateProposalsLayer, inputs, outputs or [acl.Tensor() for _ in range(3)], settings)


def test_proposals_keep_disjoint_boxes_and_drop_small_ones():
    boxes, _, count = _proposals([[0, 0, 29, 29], [50, 50, 54, 90], [100, 100, 139, 139]])
    assert boxes.data.tolist() == [[0, 0, 0, 30, 30], [0, 100, 100, 140, 140], [0] * 5]
    assert count.data.tolist() == [2] and count.info.data_type is acl.DataType.U32


def test_proposal_outputs_may_have_a_row_for_every_anchor():
    anchors = [[0, 0, 29, 29], [50, 50, 79, 79], [100, 100, 139, 139]]
    assert _proposals(anchors, post_nms_topN=1)[0].data.shape == (1, 5)
    shaped = [tensor(np.ones((3, 5))), tensor(np.ones(3)), tensor([9], "U32")]
    boxes, scores, count = _proposals(anchors, shaped, post_nms_topN=1)
    assert boxes.data.tolist() == [[0, 0, 0, 30, 30], [0] * 5, [0] * 5]
    assert scores.data.tolist() == pytest.approx([0.9, 0, 0]) and count.data.tolist() == [1]


@pytest.mark.parametrize(
    "changes",
    [
        {"flip": False, "clip": False, "max_sizes": (), "variances": (0.3,)},
        {"img_size": (100, 80), "aspect_ratios": (1.0, 2.0, 0.5, 2.0)},
        {"steps": (7.0, 5.0), "offset": 0.25},
    ],
)
def test_prior_box_options(changes):
    inputs, settings = make_tensors("PriorBox")[0], replace(layer_cases.PRIORS, **changes)
    expected = definitions.prior_box(*(each.data for each in inputs), settings)
    np.testing.assert_allclose(run(acl.PriorBoxLayer, inputs, settings).data, expected, atol=1e-6)


@pytest.mark.parametrize("code_type", acl.DetectionOutputLayerCodeType)
@pytest.mark.parametrize(
    "changes",
    [
        {"share_location": False, "background_label_id": 2},
        {"variance_encoded_in_target": True, "keep_top_k": 200, "top_k": -1},
        {"eta": 0.7, "nms_threshold": 0.9, "background_label_id": -1, "keep_top_k": 60, "top_k": -1},
        {"confidence_threshold": 2.0},
    ],
)
def test_detection_output_options(code_type, changes):
    data, settings = Data(1), replace(layer_cases.DETECTIONS, code_type=code_type, **changes)
    locations = data.values(2, 96 * (1 if settings.share_location else 4), low=-0.04, high=0.04)
    arrays = [locations, data.values(2, 96, low=0, high=1), data.priors()]
    result = run(acl.DetectionOutputLayer, list(map(tensor, arrays)), settings)
    np.testing.assert_allclose(result.data, definitions.detection_output(*arrays, settings), atol=1e-5)


def test_detection_post_process_by_class():
    inputs, outputs = make_tensors("DetectionPostProcess")
    settings = layer_cases.POST_PROCESS._replace(use_regular_nms=True, detection_per_class=3)
    run_all(acl.DetectionPostProcessLayer, inputs, outputs, settings)
    expected = definitions.detection_post_process(*map(real, inputs), settings)
    assert_matches("DetectionPostProcess", outputs, expected)


@pytest.mark.parametrize("sampling_ratio", [0, 1, 3])
def test_roi_align_at_and_past_the_edges(sampling_ratio):
    images, settings = Data(2).images(3), acl.ROIPoolingLayerInfo(2, 3, 0.5, sampling_ratio)
    rois = np.float32(
        [[0, -9, -5, 7, 9], [1, 15, 9, 40, 33], [1, 60, 60, 70, 70], [0, 5, 5, 5, 5], [1, 1, 1, 301, 201]]
    )
    result = run(acl.ROIAlignLayer, [tensor(images), tensor(rois)], settings)
    np.testing.assert_allclose(result.data, definitions.roi_align(images, rois, settings), atol=1e-5)


def test_roi_align_agrees_with_onnx_inside_the_image():
    from onnx.helper import make_node
    from onnx.reference import ReferenceEvaluator

    data = Data(2)
    images, boxes, owners = data.images(3), data.boxes(5, 6), np.int64([0, 1, 1, 0, 1])
    options = {"output_height": 2, "output_width": 3, "coordinate_transformation_mode": "output_half_pixel"}
    node = make_node("RoiAlign", ["x", "boxes", "owners"], ["y"], **options)
    (expected,) = ReferenceEvaluator(node).run(None, {"x": images, "boxes": boxes, "owners": owners})
    inputs = [tensor(images), tensor(np.hstack([owners[:, None], boxes]))]
    np.testing.assert_allclose(
        run(acl.ROIAlignLayer, inputs, acl.ROIPoolingLayerInfo(3, 2, 1)).data, expected, atol=1e-5
    )


def test_strided_slice_shrinks_dimensions():
    values = np.arange(24).reshape(2, 3, 4)
    result = run(
        acl.StridedSliceLayer, [tensor(values)], (0, -1, 1), (4, 0, 0), (2, 1, 1), shrink_axis_mask=0b110
    )
    assert np.array_equal(result.data, values[1, -1, ::2])


def test_reduction_finds_indices():
    values = Data(1).values(3, 5)
    result = run(acl.ReductionLayer, [tensor(values)], 0, acl.ReductionOperation.ARG_IDX_MAX)
    assert np.array_equal(result.data, values.argmax(1, keepdims=True))


@pytest.mark.parametrize("axis", range(3))
def test_softmax_takes_any_axis(axis):
    values = Data(1).values(2, 3, 4)
    expected = np.exp(2 * values) / np.exp(2 * values).sum(2 - axis, keepdims=True)
    np.testing.assert_allclose(run(acl.SoftmaxLayer, [tensor(values)], 2.0, axis).data, expected, rtol=1e-4)


def test_pooling_scaling_and_deconvolution_take_nchw():
    images = Data(1).images(3)
    averages = run(acl.PoolingLayer, [tensor(images)], acl.PoolingLayerInfo(acl.PoolingType.AVG))
    np.testing.assert_allclose(averages.data, images.mean((2, 3), keepdims=True), atol=1e-6)
    doubled = tensor(np.zeros((2, 3, 8, 12)))
    run(acl.ScaleLayer, [tensor(images)], acl.InterpolationPolicy.NEAREST_NEIGHBOR, into=doubled)
    assert np.array_equal(doubled.data, definitions.upsample(images, 2, 2))
    weights = tensor(np.eye(3)[:, :, None, None] * np.ones((2, 2)))
    spread = run(acl.DeconvolutionLayer, [tensor(images), weights, None], acl.PadStrideInfo(2, 2))
    np.testing.assert_allclose(spread.data, doubled.data, atol=1e-6)


def test_dense_weights_in_either_order():
    rows, weights = Data(1).values(3, 5), Data(2).values(5, 4)
    for matrix, transposed in ((weights, False), (weights.T, True)):
        result = run(
            acl.FullyConnectedLayer,
            [tensor(rows), tensor(matrix), None],
            acl.FullyConnectedLayerInfo(transposed),
        )
        np.testing.assert_allclose(result.data, rows @ weights, atol=1e-5)


def test_convert_policy_decides_what_overflow_does():
    inputs = [tensor([200, 3], "U8"), tensor([100, 4], "U8")]
    assert run(acl.EltwiseLayer, inputs, acl.EltwiseOperation.Add).data.tolist() == [255, 7]
    assert run(acl.EltwiseLayer, inputs, acl.EltwiseOperation.Sub).data.tolist() == [100, 0]
    assert run(acl.EltwiseLayer, inputs, acl.EltwiseOperation.Add, acl.ConvertPolicy.WRAP).data.tolist() == [
        44,
        7,
    ]


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("TO_ZERO", [0, 1, 2, -1]), ("TO_NEAREST_UP", [1, 2, 3, -2]), ("TO_NEAREST_EVEN", [0, 2, 2, -2])],
)
def test_rounding_policy_rounds_a_quantized_product(policy, expected):
    inputs = [quantized(np.array(values), "QASYMM8_SIGNED", 0.25, 3) for values in ([1, 3, 5, -3.5], [0.5])]
    into = output("QASYMM8_SIGNED", 1.0, 0)
    result = run(
        acl.EltwiseLayer,
        inputs,
        acl.EltwiseOperation.Mul,
        rounding_policy=acl.RoundingPolicy[policy],
        into=into,
    )
    assert result.data.tolist() == expected


def test_comparison_gives_booleans():
    result = run(acl.EltwiseLayer, [tensor([1, 2, 3]), tensor([2])], acl.ComparisonOperation.GreaterEqual)
    assert result.data.tolist() == [False, True, True] and result.data.dtype == bool


def test_bounded_relu_clamps_at_zero():
    clamp = acl.ActivationLayerInfo(acl.ActivationFunction.BOUNDED_RELU, 6, -9)
    assert run(acl.ActivationLayer, [tensor([-1, 2, 7])], clamp).data.tolist() == [0, 2, 6]


@pytest.mark.parametrize(("rounding", "steps"), [(acl.Rounding.TFLITE, 2.5), (acl.Rounding.ONNX, 0.51)])
def test_exp_on_16_bits(rounding, steps):
    """TFLite's table rounds a knot, its correction (twice) and the result, and its gain is 65536 / 65535."""
    source = quantized(np.linspace(-2, 2, 999), "QSYMM16", 2**-14, 0)
    result = run(
        acl.UnaryEltwiseLayer,
        [source],
        acl.UnaryEltwiseOperation.Exp,
        rounding,
        into=output("QSYMM16", 2**-12),
    )
    np.testing.assert_allclose(real(result), np.exp(real(source)), rtol=0, atol=steps * 2**-12)

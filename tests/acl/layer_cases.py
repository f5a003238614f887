"""One case for each of the 27 layers, at any size. The tests and benchmarks/compute_library.py share them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from armnn_py import DataType
from armnn_py.backends import compute as acl
from tests.acl import definitions, tensors
from tests.acl.tensors import NCHW, NHWC

# Ample for the values below, and powers of two so that the test's own arithmetic is exact.
SCALE, BOX_SCALE = 1 / 32, 1 / 8
OFFSETS = {"QASYMM8": 131, "QASYMM8_SIGNED": -5, "QSYMM16": 0}
PADS = acl.PadStrideInfo(2, 1, 1, 0, 2, 1)
LOGISTIC = acl.ActivationLayerInfo(acl.ActivationFunction.LOGISTIC)
TRANSFORM = acl.BoundingBoxTransformInfo(200, 150, 2.0, True, (2.0, 3.0, 4.0, 5.0), True)
PROPOSALS = acl.GenerateProposalsInfo(900, 700, 1.5, 1 / 8, 60, 40, 0.5, 8.0)
PRIORS = acl.PriorBoxLayerInfo((8.0, 12.0), (0.1, 0.1, 0.2, 0.2), 0.5, True, True, (10.0, 20.0), (2.0, 3.0))
ROI_POOLING = acl.ROIPoolingLayerInfo(3, 2, 0.25)
DETECTIONS = acl.DetectionOutputLayerInfo(
    4, True, acl.DetectionOutputLayerCodeType.CENTER_SIZE, 20, 0.3, 15, 0, 0.2
)
POST_PROCESS = acl.DetectionPostProcessLayerInfo(10, 1, 0.3, 0.4, 3, (10.0, 10.0, 5.0, 5.0))


class Data:
    """Seeded real inputs. Images are NCHW, and `size` multiplies their sides."""

    def __init__(self, size):
        self.size, self.random = size, np.random.default_rng(size)
        self.height, self.width, self.count = 4 * size, 6 * size, 24 * size**2

    def values(self, *shape, low=-3.0, high=3.0):
        return self.random.uniform(low, high, shape).astype(np.float32)

    def images(self, channels=8, batch=2, **bounds):
        return self.values(batch, channels, self.height, self.width, **bounds)

    def boxes(self, count, extent):
        corners = self.values(count, 2, low=0, high=extent * 0.7)
        return np.hstack([corners, corners + self.values(count, 2, low=extent * 0.1, high=extent * 0.4)])

    def rois(self):
        count = 6 * self.size
        return np.hstack([np.arange(count, dtype=np.float32)[:, None] % 2, self.boxes(count, 4 * self.width)])

    def priors(self):
        return np.stack(
            [self.boxes(self.count, 1).ravel(), np.resize(np.float32([0.1, 0.1, 0.2, 0.2]), 4 * self.count)]
        )


class Case(NamedTuple):
    """`images` and `boxes` list the inputs that are such. `build` adds the layer to a network, on NHWC."""

    inputs: Callable
    parameters: tuple
    definition: Callable
    build: Callable
    images: tuple = ()
    boxes: tuple = ()
    makes_image: bool = True
    # How far a quantized result may be from the real one, in steps: half for one rounding, 1 for fixed point.
    steps: float | None = 0.5


def _one_image(data):
    return [data.images()]


def _on_images(parameters, definition, build, inputs=_one_image, images=(0,), **named):
    return Case(inputs, parameters, definition, build, images, **named)


def _depthwise(images, weights, bias):
    return definitions.convolution(images, weights.swapaxes(0, 1), bias, (1, 2), ((2, 1), (1, 0)))


def _weights(data, *shape, outputs):
    return [data.values(*shape, low=-0.2, high=0.2), data.values(outputs, low=-1, high=1)]


_WINDOW = {"stride": (1, 2), "padding": ((2, 1), (1, 0))}

CASES = {
    "ArgMinMax": Case(
        _one_image,
        (2, acl.ReductionOperation.ARG_IDX_MIN),
        lambda x: x.argmin(1),
        lambda net, x: net.arg_min(x, 1),
    ),
    "BoundingBoxTransform": Case(
        lambda data: [data.boxes(data.count, 180), data.values(data.count, 8)],
        (TRANSFORM,),
        lambda *arrays: definitions.bounding_box_transform(*arrays, TRANSFORM),
        lambda net, *inputs: net.bounding_box_transform(*inputs, TRANSFORM),
        boxes=(0,),
    ),
    "ChannelShuffle": _on_images(
        (2,), lambda x: definitions.channel_shuffle(x, 2), lambda net, x: net.channel_shuffle(x, 2)
    ),
    "Convolution": _on_images(
        (PADS, acl.ConvolutionMethod.DEFAULT, False, 2),
        lambda *arrays: definitions.convolution(*arrays, (1, 2), ((2, 1), (1, 0))),
        lambda net, *inputs: net.convolution(*inputs, groups=2, **_WINDOW),
        lambda data: [data.images(), *_weights(data, 6, 4, 3, 2, outputs=6)],
        images=(0, 1),
        steps=1,
    ),
    "DepthToSpace": _on_images(
        (2,), lambda x: definitions.depth_to_space(x, 2), lambda net, x: net.depth_to_space(x, 2)
    ),
    "DepthwiseConvolution": _on_images(
        (PADS, acl.DepthwiseConvolutionMethod.DEFAULT, 2),
        _depthwise,
        lambda net, *inputs: net.depthwise_convolution(*inputs, **_WINDOW),
        lambda data: [data.images(), *_weights(data, 1, 16, 3, 2, outputs=16)],
        images=(0, 1),
        steps=1,
    ),
    "Dequantization": Case(_one_image, (), lambda x: x, lambda net, x: net.dequantize(x)),
    "DetectionOutput": Case(
        lambda data: [
            data.values(2, 4 * data.count),
            data.values(2, 4 * data.count, low=0, high=1),
            data.priors(),
        ],
        (DETECTIONS,),
        lambda *arrays: definitions.detection_output(*arrays, DETECTIONS),
        lambda net, *inputs: net.detection_output(*inputs, DETECTIONS),
        steps=None,
    ),
    "DetectionPostProcess": Case(
        lambda data: [
            data.values(1, data.count, 4),
            data.values(1, data.count, 4, low=0, high=1),
            data.values(data.count, 4, low=0.3, high=0.7),
        ],
        (POST_PROCESS,),
        lambda *arrays: definitions.detection_post_process(*arrays, POST_PROCESS),
        lambda net, *inputs: net.detection_post_process(*inputs, POST_PROCESS),
    ),
    "Eltwise": Case(
        lambda data: [data.images(), data.values(8, 1, data.width)],
        (acl.EltwiseOperation.Sub,),
        np.subtract,
        lambda net, left, right: net.eltwise(left, right, "sub"),
        steps=1,
    ),
    "GenerateProposals": _on_images(
        (PROPOSALS,),
        lambda *arrays: definitions.generate_proposals(*arrays, PROPOSALS),
        lambda net, *inputs: net.generate_proposals(*inputs, PROPOSALS),
        lambda data: [
            data.images(3, 1, low=-0.3, high=1),
            data.images(12, 1, low=-0.5, high=0.5),
            data.boxes(3, 60),
        ],
        images=(0, 1),
        boxes=(2,),
        makes_image=False,
    ),
    "L2Normalize": Case(
        _one_image,
        (1,),
        lambda x: x / np.sqrt(np.square(x).sum(2, keepdims=True)),
        lambda net, x: net.l2_normalize(x, 2),
        steps=1,
    ),
    "NormalizePlanarYUV": _on_images(
        (),
        lambda x, mean, deviation: (x - mean[:, None, None]) / deviation[:, None, None],
        lambda net, *inputs: net.normalize_planar_yuv(*inputs),
        lambda data: [data.images(3), data.values(3), data.values(3, low=1, high=2)],
    ),
    "Pad": Case(
        _one_image,
        (((1, 2), (0, 3)), 0.5),
        lambda x: np.pad(x, ((0, 0), (0, 0), (0, 3), (1, 2)), constant_values=0.5),
        lambda net, x: net.pad(x, ((0, 0), (0, 0), (0, 3), (1, 2)), value=0.5),
    ),
    "Permute": Case(
        _one_image,
        ((2, 0, 1),),
        lambda x: x.transpose(0, 2, 3, 1),
        lambda net, x: net.transpose(x, (0, 2, 3, 1)),
    ),
    "PRelu": Case(
        lambda data: [data.images(), data.values(8, 1, 1, low=-1, high=1)],
        (),
        lambda x, slopes: np.maximum(x, 0) + slopes * np.minimum(x, 0),
        lambda net, x, slopes: net.eltwise(x, slopes, "prelu"),
        steps=1,
    ),
    "PriorBox": _on_images(
        (PRIORS,),
        lambda *arrays: definitions.prior_box(*arrays, PRIORS),
        lambda net, *inputs: net.prior_box(*inputs, PRIORS),
        lambda data: [data.images(), data.values(2, 3, 30, 50)],
        images=(0, 1),
        makes_image=False,
    ),
    "Quantization": Case(
        _one_image, (), lambda x: x, lambda net, x: net.quantize(x, DataType.QAsymmU8, 0.05, 100), steps=1
    ),
    "Reduction": Case(
        _one_image,
        (2, acl.ReductionOperation.MEAN_SUM, False),
        lambda x: x.mean(1),
        lambda net, x: net.reduce(x, "mean", 1),
        steps=1,
    ),
    "Reorg": _on_images((2,), lambda x: definitions.reorg(x, 2), lambda net, x: net.reorg(x, 2)),
    "Reshape": Case(_one_image, (), lambda x: x.reshape(6, -1), lambda net, x: net.reshape(x, (6, -1))),
    "ROIAlign": _on_images(
        (ROI_POOLING,),
        lambda *arrays: definitions.roi_align(*arrays, ROI_POOLING),
        lambda net, *inputs: net.roi_align(*inputs, ROI_POOLING),
        lambda data: [data.images(), data.rois()],
        boxes=(1,),
    ),
    "Slice": Case(
        _one_image,
        ((1, 0, 2), (-1, 3, 7)),
        lambda x: x[:, 2:7, :3, 1:],
        lambda net, x: net.slice(x, (0, 2, 0, 1), (None, 7, 3, None)),
    ),
    "StridedSlice": Case(
        _one_image,
        ((9, 1, -3), (0, 9, 0), (-2, 2, -1), 0b001, 0b010),
        lambda x: x[:, -3:0:-1, 1::2, :0:-2],
        lambda net, x: net.slice(x, (0, -3, 1, None), (None, 0, None, 0), (1, -1, 2, -2)),
    ),
    "UnaryEltwise": Case(
        _one_image, (acl.UnaryEltwiseOperation.Exp,), np.exp, lambda net, x: net.unary(x, "exp")
    ),
    "Upsample": _on_images(
        ((3, 2),), lambda x: definitions.upsample(x, 3, 2), lambda net, x: net.upsample(x, (2, 3))
    ),
    "YOLO": _on_images(
        (LOGISTIC, 2),
        lambda x: definitions.yolo(x, 2),
        lambda net, x: net.yolo(x, 2),
        lambda data: [data.images(14)],
    ),
}


def function_of(name):
    return getattr(acl, f"{name}Layer")


def supports(name, data_type):
    if name == "Dequantization":
        return data_type != "F32"
    # TFLite has no 16-bit L2Normalize, and its table for Exp suits a far smaller scale than the cases'.
    if name in ("L2Normalize", "UnaryEltwise"):
        return data_type != "QSYMM16"
    return data_type.startswith("F") or CASES[name].steps is not None


def make_tensors(name, data_type="F32", layout=NCHW, size=1):
    """The inputs, with data, and the uninitialised outputs."""
    case, inputs = CASES[name], []
    for index, array in enumerate(case.inputs(Data(size))):
        if index in case.images and layout is NHWC:
            array = np.ascontiguousarray(array.transpose(0, 2, 3, 1))
        if data_type.startswith("F"):
            stored = tensors.tensor(array, data_type)
        elif index in case.boxes:
            stored = tensors.quantized(array, "QASYMM16", BOX_SCALE, 0)
        elif name.endswith("Convolution") and index == 2:
            stored = tensors.quantized(array, "S32", SCALE * SCALE, 0)
        elif name.endswith("Convolution") and index == 1 and data_type != "QASYMM8":
            stored = tensors.quantized(array, "QSYMM8", SCALE, 0)
        else:
            stored = tensors.quantized(array, data_type, SCALE, OFFSETS[data_type])
        stored.info.data_layout = layout
        inputs.append(stored)
    if name == "Reshape":
        return inputs, [acl.Tensor(inputs[0].info.with_shape((6, inputs[0].data.size // 6)))]
    if name == "Quantization":
        return inputs, [tensors.output("QASYMM8", 0.05, 100)]
    return inputs, [acl.Tensor() for _ in range(function_of(name).output_count)]


def expected_results(name, inputs):
    """The real results, by the definition, laid out like the inputs."""
    case = CASES[name]
    is_nhwc = case.images and inputs[0].info.data_layout is NHWC
    arrays = [tensors.real(each) for each in inputs]
    for index in case.images if is_nhwc else ():
        arrays[index] = arrays[index].transpose(0, 3, 1, 2)
    results = case.definition(*arrays)
    if isinstance(results, list):
        return results
    return [results.transpose(0, 2, 3, 1) if is_nhwc and case.makes_image else results]


def assert_matches(name, results, expected):
    assert len(results) == len(expected)
    for result, wanted in zip(results, expected):
        assert result.data.shape == wanted.shape
        if not result.info.is_quantized:
            np.testing.assert_allclose(result.data, wanted, rtol=1e-4, atol=1e-5)
            continue
        (scale, offset), limits = result.info.quantization_info.uniform(), np.iinfo(result.info.dtype)
        # The last term is for float32 arithmetic near a tie.
        reach = CASES[name].steps + 1e-2
        np.testing.assert_allclose(
            result.data, np.clip(wanted / scale + offset, limits.min, limits.max), 0, reach
        )

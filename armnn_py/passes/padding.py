"""Folding a Pad into the window of the layer that reads it."""

import math
from dataclasses import replace

import numpy as np

from armnn_py.graph.graph import Layer, Tensor
from armnn_py.graph.operators.movement import Pad
from armnn_py.graph.operators.reducing import Pooling
from armnn_py.graph.operators.weighted import Convolution, DepthwiseConvolution
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.movement import PaddingMode
from armnn_py.numerics.pooling import PoolingAlgorithm
from armnn_py.numerics.quantization import Rounding, quantize
from armnn_py.numerics.windows import Window
from armnn_py.passes.rewriting import Editor, Match, Rewrite, instead, rule
from armnn_py.passes.simplify import keeps_meaning


def _window_with_pad(editor: Editor, window: Window, images: Tensor) -> tuple[Match, Window] | None:
    """The Pad that makes `images`, and a window that does its work too."""
    pad = editor.match(images, Pad)
    if not pad or pad.operator.mode is not PaddingMode.Constant or not keeps_meaning(pad.layer):
        return None
    batch, *spatial, channels = pad.operator.pads
    if any((*batch, *channels)) or window.ceil_mode or 0 in pad.source.info.shape:
        return None
    own = window.pads(images.info.shape[1:-1])
    pads = tuple((first[0] + second[0], first[1] + second[1]) for first, second in zip(own, spatial))
    if any(max(pair) >= span for pair, span in zip(pads, window.spans)):
        return None  # Some windows would see nothing of the image.
    return pad, replace(window, padding=pads)


@rule(Convolution, DepthwiseConvolution)
def fold_pad_into_convolution(
    editor: Editor, operator: Convolution, layer: Layer, images: Tensor, weights: Tensor, *bias: Tensor | None
) -> Rewrite:
    """Convolution(Pad(x)) -> Convolution(x), if the pad fills with a real 0."""
    found = _window_with_pad(editor, operator.window, images)
    if found is None or found[0].operator.value != 0 or images.info.is_quantized != weights.info.is_quantized:
        return None
    return instead(layer, replace(operator, window=found[1]), [found[0].source, weights, *bias])


def _is_lowest(value: float, info: TensorInfo) -> bool:
    if not info.is_quantized:
        return value == -math.inf
    return int(quantize(np.array(value), info.encoding, Rounding.ONNX)) == info.encoding.limits[0]


@rule(Pooling)
def fold_pad_into_pooling(editor: Editor, operator: Pooling, layer: Layer, images: Tensor) -> Rewrite:
    """Pooling(Pad(x)) -> Pooling(x), for a maximum over the lowest value or an average that counts zeros."""
    if (found := _window_with_pad(editor, operator.window, images)) is None:
        return None
    pad, window = found
    if operator.algorithm is PoolingAlgorithm.Max:
        fits = _is_lowest(pad.operator.value, images.info)
        return instead(layer, replace(operator, window=window), [pad.source]) if fits else None
    has_own_padding = any(map(any, operator.window.pads(images.info.shape[1:-1])))
    if pad.operator.value != 0 or (has_own_padding and not operator.count_padding):
        return None
    return instead(layer, replace(operator, window=window, count_padding=True), [pad.source])

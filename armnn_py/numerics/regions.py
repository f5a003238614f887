"""The stages of a region-proposal detector. A box is (x1, y1, x2, y2) in pixels; images are channels-last."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from armnn_py.numerics.blocks import image_sizes
from armnn_py.numerics.detection import suppress
from armnn_py.numerics.encoding import Array, Shape

# How many elements of the image ROIAlign gathers at a time.
_GATHERED_ELEMENTS = 2**20


def _require_positive(owner: object, *names: str) -> None:
    for name in names:
        if not np.all(np.asarray(getattr(owner, name)) > 0):
            raise ValueError(f"{name} must be positive, not {getattr(owner, name)}")


@dataclass(frozen=True)
class BoundingBoxTransformInfo:
    """Moves and stretches each of R boxes by K deltas (dx, dy, dw, dh), and clips it to the image."""

    img_width: float
    img_height: float
    scale: float
    apply_scale: bool = False
    weights: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)
    correct_transform_coords: bool = False
    clip: float = math.log(1000 / 16)

    def output_shapes(self, boxes: Shape, deltas: Shape) -> list[Shape]:
        _require_positive(self, "img_width", "img_height", "scale", "weights")
        if len(deltas) != 2 or boxes != (deltas[0], 4) or deltas[1] % 4:
            raise ValueError(f"needs boxes of shape [R, 4] and deltas [R, 4 * K], not {boxes} and {deltas}")
        return [deltas]

    def compute(self, boxes: Array, deltas: Array) -> list[Array]:
        # Each coordinate gets a contiguous plane, since NumPy is slow on a short last axis.
        first, last = np.ascontiguousarray(boxes.T / self.scale).reshape(2, 2, len(boxes), 1)
        planes = np.moveaxis(deltas.reshape(len(boxes), deltas.shape[1] // 4, 4), -1, 0)
        moves = np.ascontiguousarray(planes) / np.array(self.weights, deltas.dtype)[:, None, None]
        sizes = last - first + 1
        centres = first + sizes / 2 + moves[:2] * sizes
        halves = sizes * np.exp(np.minimum(moves[2:], self.clip)) / 2
        corners = np.concatenate([centres - halves, centres + halves - int(self.correct_transform_coords)])
        edges = [math.floor(size / self.scale + 0.5) - 1 for size in (self.img_width, self.img_height)]
        corners = np.minimum(np.maximum(corners, 0), np.array(edges * 2, corners.dtype)[:, None, None])
        corners *= self.scale if self.apply_scale else 1
        return [np.moveaxis(corners, 0, -1).reshape(deltas.shape)]


@dataclass(frozen=True)
class GenerateProposalsInfo:
    """From scores [1, H, W, A], deltas [1, H, W, 4 * A] and anchors [A, 4] to boxes, scores and their count.

    A box whose own width or height is below `min_size * im_scale` is dropped. Unused rows are zero.
    """

    im_width: float
    im_height: float
    im_scale: float
    spatial_scale: float = 1.0
    pre_nms_topN: int = 6000
    post_nms_topN: int = 300
    nms_thres: float = 0.7
    min_size: float = 16.0

    def output_shapes(self, scores: Shape, deltas: Shape, anchors: Shape) -> list[Shape]:
        _require_positive(self, "im_width", "im_height", "im_scale", "spatial_scale")
        _require_positive(self, "pre_nms_topN", "post_nms_topN")
        batch, height, width, count = image_sizes(scores)
        if batch != 1 or deltas != (1, height, width, 4 * count) or anchors != (count, 4):
            raise ValueError(
                "needs scores of shape [1, H, W, A], deltas [1, H, W, 4 * A] and anchors [A, 4], "
                f"not {scores}, {deltas} and {anchors}"
            )
        rows = min(self.pre_nms_topN, self.post_nms_topN, math.prod(scores))
        return [(rows, 5), (rows,), (1,)]

    def compute(self, scores: Array, deltas: Array, anchors: Array) -> list[Array]:
        rows = self.output_shapes(scores.shape, deltas.shape, anchors.shape)[1][0]
        best = np.argsort(-scores.ravel(), kind="stable")[: self.pre_nms_topN]
        row, column, anchor = np.unravel_index(best, scores.shape[1:])
        shifts = np.stack([column, row, column, row], axis=1).astype(anchors.dtype) / self.spatial_scale
        transform = BoundingBoxTransformInfo(self.im_width, self.im_height, 1.0)
        (boxes,) = transform.compute(anchors[anchor] + shifts, deltas.reshape(-1, 4)[best])
        # A box includes its last pixel.
        extents = boxes + np.array([0, 0, 1, 1], boxes.dtype)
        is_large = (extents[:, 2:] - extents[:, :2]).min(axis=1) >= self.min_size * self.im_scale
        usable = np.flatnonzero(is_large & (scores.ravel()[best] > 0))
        ranked = scores.ravel()[best[usable]]
        chosen = suppress(extents[usable], ranked, rows, 0, self.nms_thres)
        unused = (0, rows - len(chosen))
        proposals = np.pad(boxes[usable[chosen]], (unused, (1, 0)))
        return [proposals, np.pad(ranked[chosen], unused), np.array([len(chosen)])]


class _AxisWeights(NamedTuple):
    """For each box: the weight in each cell of each pixel along one axis, and the pixels that may have any."""

    weights: Array
    first: Array
    spans: Array

    def window(self, boxes: Array, span: int) -> tuple[Array, Array]:
        """`span` pixels that cover each of these boxes, and their weights."""
        pixels = np.minimum(self.first[boxes], self.weights.shape[-1] - span)[:, None] + np.arange(span)
        return pixels, np.take_along_axis(self.weights[boxes], pixels[:, None], axis=2)


@dataclass(frozen=True)
class ROIPoolingLayerInfo:
    """Averages bilinear samples over the cells of each row (image, x1, y1, x2, y2) of `rois`.

    A sample between the last pixel and the edge reads that pixel, and one past the edge reads 0.
    """

    pooled_width: int
    pooled_height: int
    spatial_scale: float
    sampling_ratio: int = 0

    def output_shapes(self, images: Shape, rois: Shape) -> list[Shape]:
        _require_positive(self, "pooled_width", "pooled_height", "spatial_scale")
        if self.sampling_ratio < 0:
            raise ValueError(f"sampling_ratio must not be negative, but is {self.sampling_ratio}")
        if len(rois) != 2 or rois[1] != 5 or 0 in image_sizes(images)[1:3]:
            raise ValueError(f"needs images with pixels and rois of shape [R, 5], not {images} and {rois}")
        return [(rois[0], self.pooled_height, self.pooled_width, images[-1])]

    def _axis_weights(self, low: Array, high: Array, cells: int, size: int) -> _AxisWeights:
        """A cell's average is separable: each axis has its own weights."""
        bins = (np.maximum((high - low) * self.spatial_scale, 1) / cells)[:, None, None]
        edges = (low * self.spatial_scale)[:, None, None] + np.arange(cells + 1, dtype=low.dtype)[
            :, None
        ] * bins
        starts, ends = np.clip(edges[:, :-1], 0, size), np.clip(edges[:, 1:], 0, size)
        counts = np.full_like(bins, self.sampling_ratio) if self.sampling_ratio else np.ceil(bins)
        # Automatic samples are over half a pixel apart, so later ones are past the edge.
        samples = np.arange(self.sampling_ratio or min(counts.max(), 2 * size + 1), dtype=low.dtype)
        positions = starts + (samples + 0.5) * bins / counts
        shares = ((samples < counts) & (ends > starts) & (positions <= size)) / counts
        positions = np.minimum(positions, size - 1)
        lower = positions.astype(np.int64)
        places = np.arange(len(low) * cells).reshape(-1, cells, 1) * (size + 1) + lower
        upper_shares, total = shares * (positions - lower), len(low) * cells * (size + 1)
        weights = np.bincount(places.ravel(), (shares - upper_shares).ravel(), total)
        weights += np.bincount((places + 1).ravel(), upper_shares.ravel(), total)
        first = lower[:, 0, 0]
        last = np.where(shares > 0, lower + 1, first[:, None, None]).max(axis=(1, 2))
        # Rounding the spans up to powers of two lets many boxes share one matrix product.
        spans = np.minimum(2 ** np.ceil(np.log2(last - first + 1)).astype(np.int64), size)
        return _AxisWeights(weights.reshape(-1, cells, size + 1)[..., :size].astype(low.dtype), first, spans)

    def compute(self, images: Array, rois: Array) -> list[Array]:
        results = np.zeros(self.output_shapes(images.shape, rois.shape)[0], images.dtype)
        if not results.size:
            return [results]
        owners, left, top, right, bottom = rois.astype(images.dtype).T
        if not np.isfinite(rois).all() or owners.min() < 0 or owners.max() >= len(images):
            raise ValueError(f"each roi needs finite corners and an image index below {len(images)}")
        vertical = self._axis_weights(top, bottom, self.pooled_height, images.shape[1])
        horizontal = self._axis_weights(left, right, self.pooled_width, images.shape[2])
        for height, width in np.unique(np.stack([vertical.spans, horizontal.spans], axis=1), axis=0):
            alike = np.flatnonzero((vertical.spans == height) & (horizontal.spans == width))
            step = max(_GATHERED_ELEMENTS // (height * width * images.shape[-1]), 1)
            for boxes in np.split(alike, range(step, len(alike), step)):
                (rows, down), (columns, across) = (
                    vertical.window(boxes, height),
                    horizontal.window(boxes, width),
                )
                windows = images[
                    owners[boxes, None, None].astype(np.int64), rows[..., None], columns[:, None]
                ]
                strips = down @ windows.reshape(len(boxes), height, -1)
                results[boxes] = across[:, None] @ strips.reshape(len(boxes), self.pooled_height, width, -1)
        return [results]

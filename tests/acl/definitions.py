"""The layers' definitions, element by element on NCHW arrays, sharing no code with the library."""

import itertools
import math

import numpy as np


def filled(shape, element):
    return np.array([element(*index) for index in np.ndindex(*shape)], np.float64).reshape(shape)


def convolution(images, weights, bias, strides=(1, 1), pads=((0, 0), (0, 0)), dilations=(1, 1)):
    padded = np.pad(images.astype(np.float64), ((0, 0), (0, 0), *pads))
    outputs, depth, *size = weights.shape
    spans = [(taps - 1) * dilation + 1 for taps, dilation in zip(size, dilations)]
    counts = [(length - span) // stride + 1 for length, span, stride in zip(padded.shape[2:], spans, strides)]
    per_group = outputs // (images.shape[1] // depth)

    def element(image, channel, row, column):
        first, top, left = channel // per_group * depth, row * strides[0], column * strides[1]
        window = padded[image, first : first + depth, top : top + spans[0], left : left + spans[1]]
        return (window[:, :: dilations[0], :: dilations[1]] * weights[channel]).sum() + bias[channel]

    return filled((len(images), outputs, *counts), element)


def channel_shuffle(images, groups):
    size = images.shape[1] // groups
    result = np.empty_like(images)
    for group, member in np.ndindex(groups, size):
        result[:, member * groups + group] = images[:, group * size + member]
    return result


def depth_to_space(images, block):
    batch, channels, height, width = images.shape
    depth = channels // block**2
    return filled(
        (batch, depth, height * block, width * block),
        lambda n, c, y, x: images[n, (y % block * block + x % block) * depth + c, y // block, x // block],
    )


def reorg(images, stride):
    batch, channels, height, width = images.shape

    def element(n, c, y, x):
        place = c // channels
        return images[n, c % channels, y * stride + place // stride, x * stride + place % stride]

    return filled((batch, channels * stride**2, height // stride, width // stride), element)


def upsample(images, across, down):
    batch, channels, height, width = images.shape
    shape = (batch, channels, height * down, width * across)
    return filled(shape, lambda n, c, y, x: images[n, c, y // down, x // across])


def yolo(images, classes):
    def element(n, c, y, x):
        value = float(images[n, c, y, x])
        return value if c % (classes + 5) in (2, 3) else 1 / (1 + math.exp(-value))

    return filled(images.shape, element)


def bounding_box_transform(boxes, deltas, info):
    result = np.zeros(deltas.shape)
    for row, start, axis in itertools.product(range(len(boxes)), range(0, deltas.shape[1], 4), range(2)):
        low, high = boxes[row, axis] / info.scale, boxes[row, axis + 2] / info.scale
        size = high - low + 1
        centre = low + size / 2 + deltas[row, start + axis] / info.weights[axis] * size
        size *= math.exp(min(deltas[row, start + axis + 2] / info.weights[axis + 2], info.clip))
        edge = math.floor((info.img_width, info.img_height)[axis] / info.scale + 0.5) - 1
        ends = centre - size / 2, centre + size / 2 - info.correct_transform_coords
        for place, end in zip((axis, axis + 2), ends):
            result[row, start + place] = min(max(end, 0), edge) * (info.scale if info.apply_scale else 1)
    return result


def overlap(first, second, extra=0):
    shared = math.prod(
        max(min(first[axis + 2], second[axis + 2]) - max(first[axis], second[axis]) + extra, 0)
        for axis in (0, 1)
    )
    areas = [(box[2] - box[0] + extra) * (box[3] - box[1] + extra) for box in (first, second)]
    return shared / (sum(areas) - shared) if shared else 0


def greedy(candidates, threshold, extra=0, eta=1):
    """Candidates are (score, box, ...), best first."""
    kept = []
    for candidate in candidates:
        if all(overlap(candidate[1], other[1], extra) <= threshold for other in kept):
            kept.append(candidate)
            threshold *= eta if threshold > 0.5 else 1
    return kept


def best_first(candidates):
    return sorted(candidates, key=lambda candidate: -candidate[0])


def zero_filled(rows, shape):
    result = np.zeros(shape)
    if rows:
        result[: len(rows)] = rows
    return result


class _Transform:
    scale, apply_scale, weights, correct_transform_coords, clip = 1, False, (1,) * 4, False, math.log(62.5)

    def __init__(self, width, height):
        self.img_width, self.img_height = width, height


def generate_proposals(scores, deltas, anchors, info):
    candidates = []
    for y, x, index in np.ndindex(*scores.shape[2:], len(anchors)):
        anchor = anchors[index] + np.array([x, y, x, y]) / info.spatial_scale
        moves = deltas[:, 4 * index : 4 * index + 4, y, x]
        (box,) = bounding_box_transform(anchor[None], moves, _Transform(info.im_width, info.im_height))
        candidates.append((scores[0, index, y, x], box))
    usable = [
        (score, box)
        for score, box in best_first(candidates)[: info.pre_nms_topN]
        if score > 0 and min(box[2] - box[0], box[3] - box[1]) + 1 >= info.min_size * info.im_scale
    ]
    rows = min(info.pre_nms_topN, info.post_nms_topN, len(candidates))
    kept = greedy(usable, info.nms_thres, extra=1)[:rows]
    proposals = zero_filled([(0, *box) for _, box in kept], (rows, 5))
    return [proposals, zero_filled([score for score, _ in kept], rows), np.array([len(kept)])]


def prior_box(features, image, info):
    width, height = info.img_size if all(info.img_size) else image.shape[:1:-1]
    steps = info.steps if all(info.steps) else (width / features.shape[3], height / features.shape[2])
    ratios = []
    for ratio in info.aspect_ratios:
        if ratio != 1 and ratio not in ratios:
            ratios += [ratio, 1 / ratio][: 1 + info.flip]
    corners = []
    for row, column, index in np.ndindex(*features.shape[2:], len(info.min_sizes)):
        x, y, side = (column + info.offset) * steps[0], (row + info.offset) * steps[1], info.min_sizes[index]
        sizes = [(side, side)]
        if info.max_sizes:
            sizes.append((math.sqrt(side * info.max_sizes[index]),) * 2)
        for across, down in sizes + [(side * ratio**0.5, side / ratio**0.5) for ratio in ratios]:
            corners += [(x - across / 2) / width, (y - down / 2) / height]
            corners += [(x + across / 2) / width, (y + down / 2) / height]
    return np.array(
        [np.clip(corners, 0, 1) if info.clip else corners, np.resize(info.variances, len(corners))]
    )


def _bilinear(image, y, x):
    height, width = image.shape[1:]
    if y > height or x > width:
        return np.zeros(len(image))
    y, x = min(y, height - 1), min(x, width - 1)
    rows = (int(y), 1 - y % 1), (min(int(y) + 1, height - 1), y % 1)
    columns = (int(x), 1 - x % 1), (min(int(x) + 1, width - 1), x % 1)
    return sum(image[:, row, column] * down * across for row, down in rows for column, across in columns)


def roi_align(images, rois, info):
    def samples(low, high, cell, cells, size):
        step = max((high - low) * info.spatial_scale, 1) / cells
        start, end = (min(max(low * info.spatial_scale + edge * step, 0), size) for edge in (cell, cell + 1))
        count = info.sampling_ratio or math.ceil(step)
        return [start + (index + 0.5) * step / count for index in range(count)] if end > start else []

    result = np.zeros((len(rois), images.shape[1], info.pooled_height, info.pooled_width))
    for index, row, column in np.ndindex(len(rois), *result.shape[2:]):
        owner, left, top, right, bottom = map(float, rois[index])
        ys = samples(top, bottom, row, info.pooled_height, images.shape[2])
        xs = samples(left, right, column, info.pooled_width, images.shape[3])
        if ys and xs:
            result[index, :, row, column] = np.mean(
                [_bilinear(images[int(owner)], y, x) for y in ys for x in xs], 0
            )
    return result


def _decoded(prior, delta, code):
    size = np.array([prior[2] - prior[0], prior[3] - prior[1]])
    if code != "CENTER_SIZE":
        return prior + delta * (1 if code == "CORNER" else np.array([*size, *size]))
    centre, size = prior[:2] + size / 2 + delta[:2] * size, size * np.exp(delta[2:])
    return np.array([*(centre - size / 2), *(centre + size / 2)])


def detection_output(locations, confidences, priors, info):
    corners, variances = priors.reshape(2, -1, 4)
    rows = []
    for image in range(len(locations)):
        found = []
        for label in sorted(set(range(info.num_classes)) - {info.background_label_id}):
            candidates = []
            for index, prior in enumerate(corners):
                start = 4 * (index if info.share_location else index * info.num_classes + label)
                delta = locations[image, start : start + 4] * (
                    1 if info.variance_encoded_in_target else variances[index]
                )
                if (
                    score := confidences[image, index * info.num_classes + label]
                ) > info.confidence_threshold:
                    candidates.append((score, _decoded(prior, delta, info.code_type.name), label))
            candidates = best_first(candidates)[: info.top_k if info.top_k >= 0 else None]
            found += greedy(candidates, info.nms_threshold, eta=info.eta)
        kept = sorted(best_first(found)[: info.keep_top_k], key=lambda each: each[2])
        rows += [(image, label, score, *box) for score, box, label in kept]
    return zero_filled(rows, (len(locations) * info.keep_top_k, 7))


def detection_post_process(encodings, scores, anchors, info):
    moves = encodings[0] / np.array(info.scales_values)
    centres, sizes = moves[:, :2] * anchors[:, 2:] + anchors[:, :2], np.exp(moves[:, 2:]) * anchors[:, 2:]
    boxes, scores = np.hstack([centres - sizes / 2, centres + sizes / 2]), scores[0, :, 1:]

    def suppressed(labels):
        candidates = [(row[label], box, label) for row, box, label in zip(scores, boxes, labels)]
        passing = [each for each in best_first(candidates) if each[0] >= info.nms_score_threshold]
        return greedy(passing, info.iou_threshold)

    if info.use_regular_nms:
        by_class = [
            suppressed([label] * len(boxes))[: info.detection_per_class] for label in range(info.num_classes)
        ]
        kept = best_first(itertools.chain(*by_class))[: info.max_detections]
    else:
        kept = suppressed(scores.argmax(axis=1))[: info.max_detections]
    places = info.max_detections
    columns = [
        zero_filled([each[part] for each in kept], shape)[None]
        for part, shape in ((1, (places, 4)), (2, places), (0, places))
    ]
    return [*columns, np.array([len(kept)])]

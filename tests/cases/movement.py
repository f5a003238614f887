"""Operators that reshape, join, cut, pad and repeat."""

import math

import numpy as np

from tests.cases.table import CORE, EVERY, NUMERIC, REAL, recipe
from tests.oracle import Judge
from tests.oracle.builder import INT32, INT64, Kind, options


@recipe("RESHAPE", EVERY)
def reshape(draft):
    source = draft.input(draft.shape(2))
    shape = draft.pick(
        [-1], [source.shape[-1], -1], list(source.shape[::-1]), [1, math.prod(source.shape), 1]
    )
    if draft.seed == 1:
        draft.emit([source], None, options("Reshape", newShape=shape))
    else:
        draft.emit([source, draft.parameter(shape)], draft.kind() if draft.seed == 2 else None)


@recipe("SQUEEZE", EVERY, 2)
def squeeze(draft):
    axes = draft.pick([0], [-2, 0]) if draft.seed else []
    draft.emit([draft.input((1, 5, 1, draft.integer(1, 4)))], None, options("Squeeze", squeezeDims=axes))


@recipe("EXPAND_DIMS", EVERY, 2)
def expand(draft):
    source = draft.input(draft.shape(0, 3))
    draft.emit([source, draft.axis(len(source.shape) + 1)])


@recipe("TRANSPOSE", EVERY)
def transpose(draft):
    source = draft.input(draft.pick(draft.shape(2, 5), draft.sizes(3, 20)))
    draft.emit([source, draft.parameter(draft.rng.permutation(len(source.shape)))])


@recipe("CONCATENATION", EVERY, 6)
def concatenation(draft):
    shape, kind = draft.shape(), draft.kind()
    axis = draft.axis(len(shape))
    shapes = [
        np.where(np.arange(len(shape)) == axis % len(shape), draft.integer(1, 20), shape) for _ in range(3)
    ]
    # Only TFLite's uint8 kernel rescales.
    kinds = [draft.pick(kind, draft.kind()) if draft.type == "uint8" else kind for _ in shapes]
    parts = [draft.input(tuple(sizes.tolist()), own) for sizes, own in zip(shapes, kinds)]
    draft.emit(parts[: draft.integer(1, 3)], kind, options("Concatenation", axis=axis))


@recipe("PACK", NUMERIC, 3)
def pack(draft):
    shape, kind, count = draft.shape(0, 3), draft.kind(), draft.integer(1, 4)
    table = options("Pack", valuesCount=count, axis=draft.axis(len(shape) + 1))
    draft.emit([draft.input(shape, kind) for _ in range(count)], kind, table)


@recipe("UNPACK", f"{REAL} int32 bool", 3)
def unpack(draft):
    source = draft.input(draft.shape())
    axis = draft.axis(len(source.shape))
    draft.emit(
        [source], [source.kind] * source.shape[axis], options("Unpack", num=source.shape[axis], axis=axis)
    )


@recipe("SPLIT", f"{REAL} int32")
def split(draft):
    count = draft.integer(1, 3)
    source = draft.input(tuple(count * size for size in draft.shape(1, 3)))
    axis = draft.parameter(draft.axis(len(source.shape)))
    draft.emit([axis, source], [source.kind] * count, options("Split", numSplits=count))


@recipe("SPLIT_V", NUMERIC)
def split_unevenly(draft):
    sizes, axis = list(draft.sizes(3)), draft.axis(3)
    source = draft.input((sum(sizes),) * 3)
    if draft.flag():
        sizes[draft.integer(0, 2)] = -1
    draft.emit([source, draft.parameter(sizes), axis], [source.kind] * 3, options("SplitV", numSplits=3))


@recipe("PAD PADV2", NUMERIC)
def pad(draft):
    source = draft.input(draft.pick(draft.shape(1, 5), draft.sizes(4, 9)))
    pads = draft.parameter(draft.rng.integers(0, 3, (len(source.shape), 2)))
    fill = (
        [draft.pick(draft.input, draft.random_constant)((), source.kind)] if draft.operator == "PADV2" else []
    )
    draft.emit([source, pads, *fill])


@recipe("DILATE", "float32 int8 int32", judge=Judge.SUCCESSOR)
def dilate(draft):
    source = draft.input(draft.shape())
    steps = draft.parameter(draft.sizes(len(source.shape), 3))
    draft.emit([source, steps, draft.random_constant((), source.kind)])


@recipe("MIRROR_PAD", NUMERIC)
def mirror(draft):
    source = draft.input(draft.sizes(draft.integer(1, 4), least=3))
    pads = draft.parameter(draft.rng.integers(0, 3, (len(source.shape), 2)), draft.pick(INT32, INT64))
    draft.emit([source, pads], None, options("MirrorPad", mode=draft.seed % 2))


@recipe("SLICE", EVERY)
def plain_slice(draft):
    source = draft.input(draft.shape())
    begin = [draft.integer(0, size - 1) for size in source.shape]
    sizes = [draft.pick(-1, draft.integer(1, size - start)) for size, start in zip(source.shape, begin)]
    draft.emit([source, draft.parameter(begin), sizes])


@recipe("STRIDED_SLICE", "float32 int8", 24)
@recipe("STRIDED_SLICE", "uint8 int16 int32 int64 bool")
def strided(draft):
    source = draft.input(draft.sizes(draft.integer(1, 4), 8, least=4))
    count = draft.integer(1, len(source.shape))
    roles = [draft.pick("range", "range", "range", "shrink", "newAxis") for _ in range(count)]
    if roles.count("newAxis") + len(source.shape) > 5:
        roles = ["range"] * count
    if draft.flag():
        roles[draft.integer(0, count - 1)] = "ellipsis"
    strides = [draft.pick(1, 1, 2, -1, -3) if role == "range" else 1 for role in roles]
    bounds = [
        (draft.pick(0, 1, -4, -20), draft.pick(3, 4, -1, 20))[:: 1 if stride > 0 else -1]
        for stride in strides
    ]
    begin = [draft.integer(-4, 3) if role == "shrink" else pair[0] for role, pair in zip(roles, bounds)]

    def mask(role, chance=1):
        return sum((own == role and draft.rng.random() < chance) << entry for entry, own in enumerate(roles))

    masks = {
        "ellipsisMask": mask("ellipsis"),
        "newAxisMask": mask("newAxis"),
        "shrinkAxisMask": mask("shrink"),
    }
    table = options("StridedSlice", beginMask=mask("range", 0.3), endMask=mask("range", 0.3), **masks)
    draft.emit([source, draft.parameter(begin), [pair[1] for pair in bounds], strides], None, table)


@recipe("STRIDED_SLICE", "float32")
def ends_as_offsets(draft):
    begin, lengths = [draft.integer(0, 3), draft.integer(0, 3)], draft.sizes(2, 4)
    draft.emit(
        [draft.input((8, 8)), draft.parameter(begin), lengths, [1, 2]],
        None,
        options("StridedSlice", offset=True),
    )


@recipe("REVERSE_V2", EVERY, 2)
def reverse(draft):
    source = draft.input(draft.shape())
    draft.emit([source, [draft.integer(0, len(source.shape) - 1)]])


@recipe("TILE", f"{CORE} int32 int64 bool")
def tile(draft):
    source = draft.input(draft.shape(1, 3))
    draft.emit([source, draft.parameter(draft.sizes(len(source.shape), 3), draft.pick(INT32, INT64))])


@recipe("BROADCAST_TO", EVERY, 2)
def broadcast(draft):
    shape = draft.shape(2)
    draft.emit([draft.input(tuple(draft.pick(1, size) for size in shape[1:])), shape])


@recipe("FILL", "float32 int8 int16 int32 int64 bool")
def fill(draft):
    value = draft.input(())
    draft.emit([draft.parameter(draft.shape()), value], value.kind)


@recipe("ZEROS_LIKE", "float32 int32 int64", 1)
def zeros(draft):
    draft.emit([draft.input(draft.shape())])


@recipe("SHAPE RANK", EVERY, 1)
def measure(draft):
    draft.emit(
        [draft.input(draft.shape())],
        INT32,
        options("Shape", outType=2) if draft.operator == "SHAPE" else None,
    )


@recipe("SPACE_TO_DEPTH DEPTH_TO_SPACE", f"{CORE} int32 int64", 3)
def depth(draft):
    block, (batch, height, width, channels) = draft.integer(2, 3), draft.sizes(4, 3)
    to_depth = draft.operator == "SPACE_TO_DEPTH"
    shape = (
        (batch, height * block, width * block, channels)
        if to_depth
        else (batch, height, width, channels * block**2)
    )
    draft.emit([draft.input(shape)], None, options(draft.operator.title().replace("_", ""), blockSize=block))


@recipe("SPACE_TO_BATCH_ND", NUMERIC)
def to_batch(draft):
    block = draft.sizes(draft.pick(1, 2, 2), 3)
    pads = draft.rng.integers(0, 2, (len(block), 2))
    image = [side * draft.integer(3, 5) - int(pair.sum()) for side, pair in zip(block, pads)]
    draft.emit([draft.input((draft.integer(1, 2), *image, 3)), draft.parameter(block), pads])


@recipe("BATCH_TO_SPACE_ND", NUMERIC)
def from_batch(draft):
    block = draft.sizes(draft.pick(1, 2, 2), 3)
    source = draft.input((math.prod(block) * draft.integer(1, 2), *draft.sizes(len(block), least=3), 3))
    draft.emit([source, draft.parameter(block), draft.rng.integers(0, 2, (len(block), 2))])


@recipe("BITCAST", "int8 int16 int32 float32", 3)
def bitcast(draft):
    target = np.dtype(("uint8", "int16", "uint32")[draft.seed % 3])
    ratio = target.itemsize // np.dtype(draft.type).itemsize
    draft.emit([draft.input((3, ratio) if ratio > 1 else (3, 5), Kind(draft.type))], Kind(target.name))

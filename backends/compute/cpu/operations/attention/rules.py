"""Attention, its cache and the rotary embedding, in float32. Lengths reach the kernels as arguments alone."""

import numpy as np

from armnn_py.backends.compute.cpu.kernel import Argument, Fault, Launch, Scratch
from armnn_py.backends.compute.cpu.memory import constant
from armnn_py.backends.compute.cpu.operations.attention.cache_kernel import Append
from armnn_py.backends.compute.cpu.operations.attention.kernels import STRIDES, Attend
from armnn_py.backends.compute.cpu.operations.attention.products import keys_in_panel, row_bytes
from armnn_py.backends.compute.cpu.operations.attention.rotary_kernel import TABLE_STRIDES, Rotate
from armnn_py.backends.compute.cpu.operations.attention.rows import ROWS_IN_BLOCK
from armnn_py.backends.compute.cpu.operations.context import Context, Declined, Lowered, lacking_types
from armnn_py.backends.compute.cpu.operations.kinds import Task, bytes_of, element_bytes_of, elements_of
from armnn_py.backends.compute.cpu.operations.movement.strides import dense_strides
from armnn_py.backends.compute.cpu.operations.products import WORD_BYTES
from armnn_py.backends.compute.cpu.targets.portable import Target
from armnn_py.backends.compute.data_type import DataType
from armnn_py.backends.compute.function import Workload
from armnn_py.backends.compute.memory import round_up
from armnn_py.backends.compute.tensor_info import Tensor
from armnn_py.numerics.encoding import Shape
from armnn_py.numerics.shapes import ceil_div
from armnn_py.numerics.sizes import hint
from armnn_py.operators.attention import BAD_LENGTH, HEADS_FIRST, SWAP_HEADS, AppendToCache, Attention
from armnn_py.operators.rotary import RotaryEmbedding

# Further than any key lies from any query.
_FAR = 2**31 - 1
# The kernel's code grows with the depth of a head.
_DEEPEST = 4096
_ZERO, _ALL_KEYS = constant([0], np.int32), constant([_FAR], np.int32)
_SOFTMAX_CYCLES, _ROW_CYCLES, _COPIED_BYTES_PER_CYCLE = 8, 60, 16


def _are_float32(*tensors: Tensor | None) -> bool:
    return all(tensor is None or tensor.info.data_type is DataType.F32 for tensor in tensors)


def _present(workload: Workload) -> list[Tensor]:
    return [tensor for tensor in workload.inputs if tensor]


def _strides(tensor: Tensor, order: Shape = HEADS_FIRST) -> list[int]:
    """In bytes, for all axes but the last. An axis of size 1 broadcasts."""
    shape = tensor.info.shape
    strides = dense_strides(shape, element_bytes_of(tensor))
    return [0 if shape[axis] == 1 else strides[axis] for axis in order[:-1]]


def _strided(name: str, tensor: Tensor | None, order: Shape = HEADS_FIRST) -> dict[str, Argument]:
    strides = _strides(tensor, order) if tensor else [0] * len(STRIDES)
    return {name: tensor or _ZERO, **{f"{name}_{each}": stride for each, stride in zip(STRIDES, strides)}}


def _for_each_sample(name: str, tensor: Tensor | None, otherwise: Argument) -> dict[str, Argument]:
    return {name: tensor or otherwise, f"{name}_step": 1 if tensor and tensor.info.shape != (1,) else 0}


def _working_memory(kernel: Attend, keys: int, target: Target) -> dict[str, Argument]:
    key_bytes, value_bytes = row_bytes(kernel.depth, target), row_bytes(kernel.value_depth, target)
    room = round_up(keys, keys_in_panel(target))
    packed = 0 if kernel.has_one_query else room
    # One more vector keeps the rows of a tile from falling into the same sets of the cache.
    pitch = (room + target.lanes) * WORD_BYTES
    return {
        "scaled": Scratch(ROWS_IN_BLOCK * key_bytes),
        "scores": Scratch(ROWS_IN_BLOCK * pitch),
        "scores_pitch": pitch,
        "sums": Scratch(ROWS_IN_BLOCK * value_bytes),
        "packed_keys": Scratch(packed * key_bytes),
        "packed_values": Scratch(packed * value_bytes),
    }


def _attention_launch(operator: Attention, workload: Workload, target: Target) -> Launch:
    queries, keys = workload.input(0), workload.input(1)
    values, mask, lengths, starts = (*workload.inputs[2:], None, None, None, None)[:4]
    sizes = operator.sizes(queries.info.shape, keys.info.shape, values and values.info.shape)
    weights = workload.outputs[-1] if operator.gives_weights or not values else None
    kernel = Attend(
        depth=int(sizes.depth),
        value_depth=int(values.info.shape[-1]) if values else 0,
        group=int(sizes.heads // sizes.key_heads),
        has_one_query=bool(sizes.queries == 1),
        mask=mask and ("float32" if _are_float32(mask) else "bool"),
        caps_scores=bool(operator.softcap),
        guard=operator.guard,
        stores_weights=weights is not None,
    )
    has_window = operator.before is not None or operator.after is not None
    blocks = ceil_div(sizes.queries * kernel.group, ROWS_IN_BLOCK)
    arguments: dict[str, Argument] = {
        **_strided("queries", queries, operator.orders[0]),
        **_strided("keys", keys, operator.orders[1]),
        **_strided("values", values, operator.orders[2]),
        **_strided("mask", mask),
        **_strided("result", values and workload.output, SWAP_HEADS),
        **_strided("weights", weights),
        **_for_each_sample("lengths", lengths, _ALL_KEYS),
        **_for_each_sample("starts", starts, _ZERO),
        **_working_memory(kernel, sizes.keys, target),
        "before": _FAR if operator.before is None else min(operator.before, _FAR),
        "after": _FAR if operator.after is None else min(operator.after, _FAR),
        "scale": operator.scale / (operator.softcap or 1.0),
        "softcap": float(operator.softcap),
        "key_heads": sizes.key_heads,
        "query_count": sizes.queries,
        "key_count": sizes.keys,
        "blocks": blocks,
        "rows_differ": int(has_window or (mask is not None and mask.info.shape[1:3] != (1, 1))),
    }
    rows, depths = sizes.batch * sizes.heads * sizes.queries, kernel.depth + kernel.value_depth
    # With one query, a product waits for its load.
    vector_cycles = depths // (1 if kernel.has_one_query else 2) + _SOFTMAX_CYCLES
    cycles = hint(rows) * (_ROW_CYCLES + ceil_div(hint(sizes.keys), target.lanes) * vector_cycles)
    return Launch(
        kernel, arguments, sizes.batch * sizes.key_heads * blocks, cycles, rows * sizes.keys * depths
    )


def lower_attention(operator: Attention, workload: Workload, context: Context) -> Lowered:
    mask = workload.inputs[3] if len(workload.inputs) > 3 else None
    if not _are_float32(*workload.inputs[:3], None if mask and mask.info.is_boolean else mask):
        return lacking_types(workload)
    if any(tensor and tensor.info.shape[-1] > _DEEPEST for tensor in workload.inputs[:3]):
        return Declined(f"needs heads of at most {_DEEPEST} elements")

    def launches() -> list[Launch]:
        return [_attention_launch(operator, workload, context.target)]

    return [Task(workload.output, _present(workload), launches, workload.outputs[1:])]


def lower_append(operator: AppendToCache, workload: Workload, context: Context) -> Lowered:
    new, past, cache = workload.input(0), workload.inputs[1], workload.output
    if not _are_float32(new, past):
        return lacking_types(workload)

    def launches() -> list[Launch]:
        (batch, count, heads, depth), past_room = new.info.shape, past.info.shape[2] if past else 0
        arguments: dict[str, Argument] = {
            "new": new,
            "past": past or _ZERO,
            "lengths": workload.input(2),
            "destination": cache,
            "fault": Fault(BAD_LENGTH),
            "heads": heads,
            "depth": depth,
            "count": count,
            "past_room": past_room,
            "capacity": operator.capacity,
        }
        return [Launch(Append(), arguments, batch * heads, hint(bytes_of(cache)) / _COPIED_BYTES_PER_CYCLE)]

    return [Task(cache, _present(workload), launches)]


def lower_rotary(operator: RotaryEmbedding, workload: Workload, context: Context) -> Lowered:
    rows, cosines, sines = map(workload.input, range(3))
    if not _are_float32(rows, cosines, sines):
        return lacking_types(workload)

    def launches() -> list[Launch]:
        (samples, outer, inner, depth), pairs = rows.info.shape, int(operator.width) // 2
        kernel = Rotate(int(depth), pairs, operator.interleaved, int(cosines.info.shape[-1]) - pairs)
        arguments: dict[str, Argument] = {"source": rows, "destination": workload.output}
        arguments |= {"cosines": cosines, "sines": sines, "outer": outer, "inner": inner}
        arguments |= zip(TABLE_STRIDES, _strides(cosines))
        return [
            Launch(kernel, arguments, samples * outer, 3 * hint(elements_of(rows)) / context.target.lanes)
        ]

    return [Task(workload.output, _present(workload), launches)]

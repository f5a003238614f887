"""Seeded ways to damage a model file."""

import math
import struct

import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema

from armnn_py.frontends import is_tflite
from tests.oracle.builder import serialize

INTEGERS = [
    0,
    0,
    1,
    1,
    -1,
    -1,
    2,
    3,
    4,
    5,
    7,
    -2,
    -5,
    9,
    127,
    255,
    256,
    1000,
    65536,
    2**31 - 1,
    -(2**31),
    2**62,
]
REALS = [0.0, -0.0, -1.0, 0.5, 1e-45, 1e-30, 1e30, 3e38, math.inf, -math.inf, math.nan]


def _other_number(random, old):
    if isinstance(old, bool):
        return not old
    if isinstance(old, float):
        return random.choice(REALS)
    return random.choice([random.choice(INTEGERS), old + random.choice([-1, 1]), random.randrange(24)])


def _edit_list(random, items):
    """Drops, repeats or moves one item, or empties the list."""
    index = random.randrange(len(items))
    match random.randrange(5):
        case 0 | 1:
            del items[index]
        case 2:
            items.append(items[index])
        case 3:
            items.reverse()
        case _:
            del items[:]


def change_bytes(random, content):
    damaged = bytearray(content)
    for _ in range(random.choice([1, 1, 1, 2, 4, 16])):
        index = random.randrange(len(damaged))
        damaged[index] = random.choice(
            [random.randrange(256), damaged[index] ^ 1 << random.randrange(8), 0, 255]
        )
    return bytes(damaged)


def change_word(random, content):
    """Sets four aligned bytes, which is how sizes, offsets, indices and scales are stored."""
    start = random.randrange(len(content)) // 4 * 4
    word = random.choice(
        [np.int64(random.choice(INTEGERS)).tobytes(), np.float32(random.choice(REALS)).tobytes()]
    )
    return content[:start] + word[:4] + content[start + 4 :]


def truncate(random, content):
    return content[: random.randrange(len(content))]


def _flatbuffer_fields(table):
    for name, value in vars(table).items():
        if value is not None and name != "name":
            yield table, name, value
        for child in value if isinstance(value, list) else [value]:
            if hasattr(child, "Pack"):
                yield from _flatbuffer_fields(child)


def _edit_tflite(random, content):
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    fields = [field for field in _flatbuffer_fields(model) if field[0] is not model]
    # Most scalar fields are flags that hold their default, so vectors and options are chosen more often.
    weights = [
        1 if np.isscalar(value) and "Options" not in type(table).__name__ else 6 for table, _, value in fields
    ]
    table, name, value = random.choices(fields, weights)[0]
    if isinstance(value, int | float):
        value = _other_number(random, value)
    elif name == "data" and len(value):
        value = np.frombuffer(change_word(random, bytes(value)), np.uint8)
    elif isinstance(value, np.ndarray | list) and len(value):
        value = value.tolist() if isinstance(value, np.ndarray) else value
        index = random.randrange(len(value))
        if isinstance(value[index], int | float) and random.random() < 0.7:
            value[index] = _other_number(random, value[index])
        else:
            _edit_list(random, value)
    else:
        value = None
    setattr(table, name, value)
    return serialize(model)


def _protobuf_fields(message):
    for field, value in message.ListFields():
        yield message, field.name, value
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _protobuf_fields(child)


def _edit_onnx(random, content):
    model = onnx.load_model_from_string(content)
    fields = list(_protobuf_fields(model))
    words = [value for _, _, value in fields if isinstance(value, str)]
    message, name, value = random.choice(fields)

    def other(old):
        if isinstance(old, bytes):
            return random.choice([change_word, truncate])(random, old or b" ")
        return random.choice([*words, ""]) if isinstance(old, str) else _other_number(random, old)

    if name == "op_type" and random.random() < 0.8:
        message.op_type = random.choice(_OPERATOR_NAMES)
    elif isinstance(value, int | float | str | bytes):
        setattr(message, name, other(value))
    elif hasattr(value, "ListFields"):
        message.ClearField(name)
    elif hasattr(value[0], "ListFields") or random.random() < 0.3:
        _edit_list(random, value)
    else:
        index = random.randrange(len(value))
        value[index] = other(value[index])
    return model.SerializeToString()


_OPERATOR_NAMES = sorted({operator.name for operator in onnx.defs.get_all_schemas()})


def edit_structure(random, content):
    """Changes a few fields, and writes a well-formed file again."""
    edit = _edit_tflite if is_tflite(content) else _edit_onnx
    wanted = random.choice([1, 1, 2, 3])
    for _ in range(4 * wanted):
        try:
            content, wanted = edit(random, content), wanted - 1
        except (TypeError, ValueError, OverflowError, AttributeError, IndexError, struct.error):
            continue  # The format cannot hold that value in that field.
        if not wanted:
            break
    return content


def damaged(random, content):
    ways = [change_bytes, change_word, truncate, edit_structure]
    return random.choices(ways, [25, 15, 3, 57])[0](random, content)

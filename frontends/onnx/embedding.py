"""Moving a model's external data into the model, so that it can travel alone."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from onnx import ModelProto, TensorProto, numpy_helper

from armnn_py.frontends.onnx import decode
from armnn_py.frontends.onnx.tensors import read_tensor


def _tensors(message: Any) -> Iterator[TensorProto]:
    if isinstance(message, TensorProto):
        yield message
        return
    for field, value in message.ListFields():
        if field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                yield from _tensors(child)


def external_tensors(model: ModelProto) -> list[TensorProto]:
    return [tensor for tensor in _tensors(model) if tensor.data_location == TensorProto.EXTERNAL]


def with_embedded_data(content: bytes, folder: Path) -> bytes:
    model = decode(content)
    external = external_tensors(model)
    for tensor in external:
        tensor.CopyFrom(numpy_helper.from_array(read_tensor(tensor, folder), tensor.name))
    return bytes(model.SerializeToString()) if external else content

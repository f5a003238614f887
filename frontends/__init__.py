"""Model files to graphs. No detail of a file format leaves this package."""

from pathlib import Path

from armnn_py.errors import InputError, ModelError
from armnn_py.graph.graph import Graph

_TFLITE_IDENTIFIER = slice(4, 8), b"TFL3"


def parse(content: bytes, folder: Path | None = None, signature: str | None = None) -> Graph:
    """Tell the format from the content. `folder` is where the model's external data may lie."""
    if not content:
        raise ModelError("the model is empty")
    position, identifier = _TFLITE_IDENTIFIER
    if content[position] == identifier:
        from armnn_py.frontends.tflite import parse_tflite

        return parse_tflite(content, signature)
    if signature is not None:
        raise InputError(f"signature {signature!r} was asked for, but only TFLite models have signatures")
    from armnn_py.frontends.onnx import parse_onnx

    return parse_onnx(content, folder)

"""For programs written for tflite-runtime or LiteRT: their `Interpreter`, or a `Delegate` to give to it."""

from armnn_py.tflite.delegate import Delegate
from armnn_py.tflite.interpreter import Interpreter, OpResolverType, load_delegate

__all__ = ["Delegate", "Interpreter", "OpResolverType", "load_delegate"]

"""The options that several commands share: the model, and its inputs."""

import argparse
import math
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from armnn_py.errors import InputError, UnsupportedError, unknown_name
from armnn_py.graph.limits import Limits
from armnn_py.graph.tensor_shape import labelled, with_named_sizes
from armnn_py.runtime.loading import load
from armnn_py.runtime.model import Model
from armnn_py.runtime.options import DEFAULT_BACKENDS, Options
from armnn_py.runtime.program_cache import remembered
from armnn_py.runtime.source import Source

Shapes = dict[str, tuple[int | None, ...]]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number of at least 1, not {text!r}")
    return int(text)


def amount(text: str) -> float:
    if not 0 <= float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"expected a number of at least 0, not {text!r}")
    return float(text)


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def numbers(text: str) -> tuple[float, ...]:
    return tuple(map(float, text.split(",")))


def _device(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _shape(text: str) -> tuple[str | None, tuple[int, ...]]:
    name, _, sizes = text.rpartition("=")
    if not re.fullmatch(r"\d+([,x] ?\d+)*", sizes):
        raise argparse.ArgumentTypeError(f"expected sizes such as 1,224,224,3 or NAME=1,128, not {text!r}")
    return name or None, tuple(map(int, re.split("[,x]", sizes)))


def _size(text: str) -> tuple[str, int]:
    name, _, size = text.rpartition("=")
    if not name or not size.isdecimal():
        raise argparse.ArgumentTypeError(
            f"expected a name and a size, such as sequence_length=128, not {text!r}"
        )
    return name, int(size)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a TFLite or ONNX file")
    parser.add_argument("--json", action="store_true", help="print JSON in place of tables")
    add = parser.add_argument_group("the model").add_argument
    add(
        "-c",
        "--backends",
        type=names,
        default=DEFAULT_BACKENDS,
        metavar="A,B",
        help="of CpuAcc, GpuAcc and CpuRef; a layer goes to the first that takes it (default: CpuAcc,CpuRef)",
    )
    add("--threads", type=count, metavar="N", help="CpuAcc's threads (default: chosen for the model)")
    add("--fast-math", action="store_true", help="multiply floats in bfloat16 where the processor can")
    add("--device", type=_device, help="GpuAcc's OpenCL device: its number, or a part of its name")
    add_signature_and_shapes(add)


def add_signature_and_shapes(add: Callable[..., object]) -> None:
    add("--signature", metavar="KEY", help="the TFLite signature to use")
    add(
        "-s",
        "--shape",
        type=_shape,
        action="append",
        default=[],
        metavar="[NAME=]SIZES",
        help="an input's shape, such as 1,224,224,3; repeat it for several inputs",
    )
    add(
        "--size",
        type=_size,
        action="append",
        default=[],
        metavar="NAME=N",
        help="a free size by the file's name for it, such as sequence_length=128, in every input that has it",
    )


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="*",
        metavar="[NAME=]INPUT",
        help="a photo, .npy file or text file of numbers, in input order or by name (default: random data)",
    )
    add = parser.add_argument_group("the inputs").add_argument
    add("-q", "--quantize-input", action="store_true", help="tensor files hold real values, to be quantized")
    add(
        "--mean",
        type=numbers,
        metavar="M[,M,M]",
        help="the model sees (pixel - mean) / std, for pixels of 0 to 255",
    )
    add(
        "--std",
        type=numbers,
        metavar="S[,S,S]",
        help="see --mean; default: the pixels for 8-bit inputs, else the model's metadata or a guess",
    )
    add("--crop", action="store_true", help="take a photo's centre, where it would be stretched")
    add("--bgr", action="store_true", help="the model takes blue, green, red")


def _declared_shapes(options: argparse.Namespace) -> dict[str, list[int | str | None]]:
    """Each input's sizes. A free one is its name, if it has one. The disk cache spares parsing the file."""
    source = Source.of(options.model, options.signature, Limits())

    def parse() -> dict[str, list[int | str | None]]:
        graph = source.parse(Limits())
        return {
            name: labelled(tensor.info.shape, graph.dimension_names.get(name, ()))
            for name, tensor in graph.inputs.items()
        }

    return remembered(source, Options(), "declared-shapes", parse)


def _shapes_with_sizes(
    declared: Mapping[str, Sequence[int | str | None]], sizes: Mapping[str, int]
) -> Shapes:
    """The shape of each input that has one of the named sizes. Its other free sizes stay free."""
    known = dict.fromkeys(size for shape in declared.values() for size in shape if isinstance(size, str))
    for name in sizes:
        if name not in known:
            raise unknown_name("free size", name, known)
    return with_named_sizes(declared, sizes)


def named_shapes(options: argparse.Namespace) -> Shapes:
    """What `--shape` and `--size` say. Where both speak of an input, `--shape` holds."""
    shapes = {name: shape for name, shape in options.shape if name is not None}
    unnamed = [shape for name, shape in options.shape if name is None]
    if not unnamed and not options.size:
        return shapes
    declared = _declared_shapes(options)
    inputs = [name for name in declared if name not in shapes]
    if len(unnamed) > len(inputs):
        raise InputError(f"{options.model}: there are more shapes than inputs")
    return _shapes_with_sizes(declared, dict(options.size)) | shapes | dict(zip(inputs, unnamed))


def load_model(options: argparse.Namespace) -> Model:
    shapes = named_shapes(options)
    model = load(
        options.model,
        options.backends,
        options.threads,
        options.signature,
        shapes=shapes,
        device=options.device,
        fast_math=options.fast_math,
    )
    if nested := [name for name, info in (model.inputs | model.outputs).items() if info.containers]:
        raise UnsupportedError(f"{options.model}: {nested} are sequences or optional; run it from Python")
    return model

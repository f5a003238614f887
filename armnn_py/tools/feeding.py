"""Turning the files that a user names into the inputs of one call, or of several."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from armnn_py.errors import InputError, blame
from armnn_py.graph.graph import Tensor
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Shape, is_integer
from armnn_py.numerics.quantization import Rounding, encode
from armnn_py.runtime.edges import example_shapes
from armnn_py.runtime.model import Model
from armnn_py.tools.files import PathLike
from armnn_py.tools.photos import PhotoOptions, is_photo, photos_in, read_photo
from armnn_py.tools.tensor_files import read_tensor

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass
class Feed:
    """The inputs of one call. `notes` say where each came from, and `photo` is the first that is a photo."""

    arrays: dict[str, Array] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    photo: "Image | None" = None


def example_shape(model: Model, name: str) -> Shape:
    """Free dimensions take the size that the file suggests, or 1."""
    shapes = example_shapes(replace(model.graph, inputs={name: Tensor(name, model.inputs[name])}))
    if shapes is None:
        raise InputError(f"input {name!r} has no shape in the model; give it a file or a shape")
    return shapes[name]


def _random_array(info: TensorInfo, shape: Shape, random: "np.random.Generator") -> Array:
    if not (is_integer(info.dtype) or info.dtype == bool):
        return np.asarray(random.standard_normal(shape)).astype(info.dtype)
    # Wide plain integers are indices or masks, for which only small values are sure to be valid.
    is_data = info.is_quantized or (info.dtype.itemsize == 1 and info.dtype != bool)
    low, high = info.encoding.limits if is_data else (0, 1)
    return np.asarray(random.integers(low, high + 1, shape)).astype(info.dtype)


def random_inputs(model: Model) -> dict[str, Array]:
    """The same made-up data each time."""
    random = np.random.default_rng(0)
    return {
        name: _random_array(info, example_shape(model, name), random) for name, info in model.inputs.items()
    }


def split_name(argument: str, names: Sequence[str]) -> tuple[str | None, str]:
    """Parts NAME=VALUE, where both may hold "=" themselves."""
    for name in sorted(names, key=len, reverse=True):
        if argument.startswith(f"{name}="):
            return name, argument[len(name) + 1 :]
    return None, argument


def assign_files(model: Model, arguments: Sequence[PathLike]) -> list[dict[str, Path]]:
    """The file for each input, for each call.

    An argument is PATH, for the next input, or NAME=PATH. A folder of photos makes one call for each, and so
    do several files for a model with one input.
    """
    names = list(model.inputs)
    parts = [split_name(os.fspath(argument), names) for argument in arguments]
    taken = [name for name, _ in parts]
    open_names = iter(
        names * len(parts) if len(names) == 1 else [name for name in names if name not in taken]
    )
    files: dict[str, list[Path]] = {}
    for given, path in parts:
        if given is None and "=" in path and not os.path.exists(path):
            raise InputError(f"{path}: no such file, and no such input; the inputs are {names}")
        name = next(open_names, None) if given is None else given
        if name is None:
            raise InputError(f"{path} is one file too many: the inputs are {names}")
        files.setdefault(name, []).extend(photos_in(path) if os.path.isdir(path) else [Path(path)])
    varied = [name for name, paths in files.items() if len(paths) > 1]
    if len(varied) > 1:
        raise InputError(f"only one input can take several files, but {varied} do")
    first = {name: paths[0] for name, paths in files.items()}
    return [{**first, varied[0]: path} for path in files[varied[0]]] if varied else [first]


def read_inputs(
    model: Model, files: Mapping[str, PathLike], photo: PhotoOptions | None = None, real: bool = False
) -> Feed:
    """Inputs without a file are zeros, as a recurrent model's state starts; with no file at all, random."""
    if not files:
        return Feed(random_inputs(model), ["no input was given: using random data"])
    feed = Feed()
    for name, info in model.inputs.items():
        with blame(f"input {name!r}", InputError):
            if name not in files:
                zeros = np.zeros(example_shape(model, name), np.float32)
                feed.arrays[name] = encode(zeros, info.encoding, Rounding.TFLITE)
                feed.notes.append(f"input {name!r} was not given: using zeros")
            elif is_photo(files[name]):
                feed.arrays[name], image, steps = read_photo(files[name], info, photo)
                feed.photo = feed.photo or image
                feed.notes.append(f"{Path(files[name]).name}: {'; '.join(steps)}")
            else:
                feed.arrays[name] = read_tensor(files[name], info, real)
    return feed

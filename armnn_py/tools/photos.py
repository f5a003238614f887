"""From a photo to a model's input."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from armnn_py.errors import InputError, blame
from armnn_py.graph.data_type import DataLayout
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array
from armnn_py.numerics.quantization import Rounding, encode
from armnn_py.tools.files import PathLike, reporting

PHOTO_SUFFIXES = {".avif", ".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}

Channels = tuple[float, ...]

# Mean and deviation for inputs whose type says nothing about them: the habits of PyTorch and of TensorFlow.
_IMAGENET = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_MINUS_ONE_TO_ONE = (127.5,), (127.5,)


@dataclass(frozen=True)
class PhotoOptions:
    """The model sees (pixel - mean) / deviation, with pixels from 0 to 255, in its order of channels."""

    mean: Channels | None = None
    deviation: Channels | None = None
    crop: bool = False
    bgr: bool = False


class Photo(NamedTuple):
    """`array` is the model's input, `image` the part of the photo that it shows, `steps` what was done."""

    array: Array
    image: Image.Image
    steps: list[str]


def is_photo(path: PathLike) -> bool:
    return Path(path).suffix.lower() in PHOTO_SUFFIXES


def photos_in(folder: PathLike) -> list[Path]:
    """The photos in a folder and below it, without hidden files."""
    found = (
        path.relative_to(folder) for path in Path(folder).rglob("*") if is_photo(path) and path.is_file()
    )
    shown = sorted(Path(folder, path) for path in found if not any(part[0] == "." for part in path.parts))
    if not shown:
        raise InputError(f"{folder}: holds no photos ({', '.join(sorted(PHOTO_SUFFIXES))})")
    return shown


def _open_upright(path: PathLike, steps: list[str]) -> Image.Image:
    """As a viewer would show it, in RGB."""
    try:
        with reporting(path), Image.open(path) as stored:
            if stored.getexif().get(ExifTags.Base.Orientation, 1) != 1:
                steps.append("turned upright")
            image = ImageOps.exif_transpose(stored)
    except (Image.DecompressionBombError, SyntaxError, ValueError) as failure:
        raise InputError(f"{path}: {failure}") from None
    if image.mode.startswith("I"):
        # Pillow's own conversion clips 16-bit values at 255.
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
        steps.append("16 bits cut to 8")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        steps.append("laid on white")
    return image.convert("RGB")


def _geometry(info: TensorInfo) -> tuple[DataLayout, int | None, int | None, int]:
    """Layout, height, width and channels."""
    shape = tuple(info.shape)
    if len(shape) == 4 and shape[0] in (1, None):
        shape = shape[1:]
    elif len(shape) == 3 and shape[0] in (1, None) and shape[2] != 3:
        shape = (*shape[1:], 1)
    if len(shape) == 3 and shape[2] in (1, 3):
        return DataLayout.NHWC, *shape
    if len(shape) == 3 and shape[0] in (1, 3):
        return DataLayout.NCHW, shape[1], shape[2], shape[0]
    raise InputError(f"shape {info.shape} is not that of one image with 1 or 3 channels")


def _listed(values: Channels) -> str:
    return ",".join(f"{value:g}" for value in values)


def _encoded(pixels: Array, info: TensorInfo, layout: DataLayout, options: PhotoOptions) -> tuple[Array, str]:
    mean, deviation = options.mean, options.deviation
    advice = ""
    if mean is None and deviation is None:
        if info.dtype == np.uint8:
            return pixels, "pixels as they are, in uint8"
        if info.dtype == np.int8:
            return (pixels ^ 128).view(np.int8), "pixels - 128, in int8"
        is_pytorch = layout is DataLayout.NCHW and pixels.shape[2] == 3
        mean, deviation = _IMAGENET if is_pytorch else _MINUS_ONE_TO_ONE
        if info.dtype.kind in "iu" and not info.is_quantized:
            mean, deviation = None, None
        advice = " (a guess: set --mean and --std)"
    mean, deviation = mean or (0.0,), deviation or (1.0,)
    if not {len(mean), len(deviation)} <= {1, pixels.shape[2]}:
        raise InputError(
            f"the mean and deviation take one value, or one for each of {pixels.shape[2]} channels"
        )
    if 0 in deviation or not np.isfinite([*mean, *deviation]).all():
        raise InputError("the mean and deviation must be finite, and the deviation not 0")
    real = (pixels - np.array(mean, np.float32)) / np.array(deviation, np.float32)
    step = f"(pixel - {_listed(mean)}) / {_listed(deviation)}{advice}"
    if info.is_quantized:
        step += f", quantized with scale {info.scale:.6g} and offset {info.offset}"
    elif info.dtype.kind in "iu":
        real = np.clip(np.rint(real), *info.encoding.limits)
    return encode(real, info.encoding, Rounding.TFLITE), f"{step}, in {info.dtype}"


def read_photo(path: PathLike, info: TensorInfo, options: PhotoOptions | None = None) -> Photo:
    """Resize, lay out and quantize a photo for the input `info`. A free height or width stays the photo's."""
    options = options or PhotoOptions()
    steps: list[str] = []
    image = _open_upright(path, steps)
    with blame(path, InputError):
        layout, height, width, channels = _geometry(info)
        size = (width or image.width, height or image.height)
        if options.crop:
            image = ImageOps.fit(image, ImageOps.contain(Image.new("1", size), image.size).size)
            steps.append("cropped to the centre")
        if size != image.size:
            steps.append(f"resized from {image.width}x{image.height} to {size[0]}x{size[1]}")
        small = image.resize(size, Image.Resampling.BILINEAR).convert("RGB" if channels == 3 else "L")
        pixels = np.atleast_3d(np.asarray(small))[..., :: -1 if options.bgr else 1]
        array, step = _encoded(pixels, info, layout, options)
    steps += [f"{'grey' if channels == 1 else 'BGR' if options.bgr else 'RGB'} as {layout.name}", step]
    array = array.transpose(2, 0, 1) if layout is DataLayout.NCHW else array
    if len(info.shape) == 4:
        array = array[np.newaxis]
    elif not info.shape.admits(array.shape):
        array = array[np.newaxis, ..., 0]
    return Photo(np.ascontiguousarray(array), image, steps)

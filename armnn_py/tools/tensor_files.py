"""Tensors in .npy files, and as numbers written out in text."""

import io
import math
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from armnn_py.errors import InputError, blame
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.numerics.encoding import Array, Shape, integer_limits, is_integer
from armnn_py.numerics.quantization import Rounding, quantize
from armnn_py.tools.files import PathLike, read_text, reporting

_NUMBER = re.compile(r"[^\s,;\[\]\"\x1a]+")
# "1,5 2,5" and "1,5;2,5" are two numbers in much of the world, and four elsewhere.
_MIXED_SEPARATORS = re.compile(r"\d,\d+(?:[ \t]*;[ \t]*|[ \t]+)[-+\d]|\d(?:[ \t]*;[ \t]*|[ \t]+)[-+]?\d+,\d")
_MISSING_VALUE = re.compile(r"(?:^|[,;])[ \t]*[,;][ \t]*[-+.\d]", re.MULTILINE)
_COMMA_IN_A_CELL = re.compile(r'"[-+]?[\d.]+,[\d.,]+"')


def _located(text: str, match: re.Match[str]) -> str:
    line = text.count("\n", 0, match.start()) + 1
    return f"line {line}: {match[0][:40]!r}"


def _is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def _parse_numbers(text: str, whole: bool) -> Array:
    text = text.replace("\N{MINUS SIGN}", "-")
    if match := _MIXED_SEPARATORS.search(text) or _COMMA_IN_A_CELL.search(text):
        raise InputError(f"{_located(text, match)} may have a comma inside a number; write 1234.5")
    if match := _MISSING_VALUE.search(text):
        raise InputError(f"{_located(text, match)} lacks a value before a separator")
    words = _NUMBER.findall(text)
    # float64 cannot hold every 64-bit integer.
    for dtype in (np.int64, np.uint64, np.float64) if whole else (np.float64,):
        try:
            return np.array(words, dtype)
        except (ValueError, OverflowError):
            continue
    stray = next(match for match in _NUMBER.finditer(text) if not _is_number(match[0]))
    raise InputError(f"{_located(text, stray)} is not a number; expected only numbers, with no header")


def _shape_for(count: int, info: TensorInfo) -> Shape:
    free = info.shape.count(None)
    fixed = math.prod(size for size in info.shape if size is not None)
    if free > 1 or not info.shape.has_rank:
        raise InputError(f"text has no shape, and {info.shape} leaves it open; give one with --shape")
    if not free and count != fixed:
        raise InputError(f"has {count} numbers, but shape {info.shape} takes {fixed}")
    if free and (not count or not fixed or count % fixed):
        raise InputError(f"has {count} numbers, but shape {info.shape} takes a multiple of {fixed}")
    return tuple(count // fixed if size is None else size for size in info.shape)


def _stored(values: Array, info: TensorInfo) -> Array:
    """Numbers in the input's type, which must hold them as they are."""
    if is_integer(info.dtype) or info.dtype == bool:
        low, high = (0, 1) if info.dtype == bool else integer_limits(info.dtype)
        wrong = values[(values < low) | (values > high) | (values != np.round(values))]
        if wrong.size:
            advice = "; for real values, add --quantize-input" if info.is_quantized else ""
            raise InputError(f"{wrong[0]} does not fit {info.dtype}, whole from {low} to {high}{advice}")
    with np.errstate(over="ignore"):
        stored = values.astype(info.dtype)
    if (overflowed := values[np.isfinite(values) & ~np.isfinite(stored)]).size:
        raise InputError(f"{overflowed[0]} is too large for {info.dtype}")
    return stored


def _read_npy(path: PathLike) -> Array:
    with reporting(path), open(path, "rb") as file, blame(f"{path}: not a plain .npy file", InputError):
        return np.lib.format.read_array(file, allow_pickle=False)


def read_tensor(path: PathLike, info: TensorInfo, real: bool = False) -> Array:
    """A .npy file, or text with numbers apart by spaces, commas or lines. `real` values are quantized."""
    real = real and info.is_quantized
    content = _read_npy(path) if Path(path).suffix.lower() == ".npy" else read_text(path)
    with blame(path, InputError):
        if isinstance(content, str):
            numbers = _parse_numbers(content, whole=is_integer(info.dtype) and not real)
            content = numbers.reshape(_shape_for(numbers.size, info))
            content = content if real else _stored(content, info)
        if real and np.isnan(content).any():
            raise InputError("NaN cannot be quantized")
        array = quantize(content, info.encoding, Rounding.TFLITE) if real else content
        if array.dtype != info.dtype or not info.shape.admits(array.shape):
            advice = (
                "; for real values, add --quantize-input" if array.dtype.kind == "f" and info.scales else ""
            )
            raise InputError(f"holds {array.dtype}{array.shape}, expected {info.dtype}{info.shape}{advice}")
    return array


def tensor_file_content(array: Array, suffix: str) -> bytes:
    """A .npy file, or for any other suffix text with one line for each row of the last axis."""
    content = io.BytesIO()
    if suffix.lower() == ".npy":
        np.save(content, array)
    elif array.size:
        is_whole = is_integer(array.dtype) or array.dtype == bool
        # Enough digits to give the same float back.
        form = "%d" if is_whole else {"float64": "%.17g", "object": "%s"}.get(array.dtype.name, "%.9g")
        np.savetxt(content, array.reshape(-1, array.shape[-1] if array.ndim else 1), form)
    return content.getvalue()


def archive_content(arrays: Mapping[str, Array]) -> bytes:
    """A .npz file. `np.savez` would take the names "file" and "allow_pickle" for its own arguments."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, array in arrays.items():
            archive.writestr(f"{name}.npy", tensor_file_content(array, ".npy"))
    return content.getvalue()

"""Class names, from a label file or from the files packed in a model."""

import re
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from armnn_py.errors import InputError
from armnn_py.tools.files import PathLike, read_text, reporting

_NUMBERED = re.compile(r"(\d+)(?:\s*[:,;=)]\s*|\.\s+|\s+)(\S.*)")
_QUOTED = re.compile(r"""(["'])(.*)\1,?""")
_BACKGROUND = {"background", "_background_", "__background__", "dummy", "???"}


@dataclass(frozen=True)
class Labels:
    """Names by class number. `note` says where they are from, and how they were made to fit."""

    names: dict[int, str] = field(default_factory=dict)
    note: str = ""

    def __getitem__(self, number: int) -> str:
        return self.names.get(number) or f"class {number}"


# How a file is read depends on the number of classes, which only the model's results may tell.
LabelSource = Callable[[int | None], Labels]


def _unquoted(name: str) -> str:
    return match[2] if (match := _QUOTED.fullmatch(name)) else name


def _numbered(lines: list[str], classes: int | None) -> Labels | None:
    """None unless each line starts with a class number. In "30 km/h", the number is part of the name."""
    matches = [match for line in lines if (match := _NUMBERED.fullmatch(line))]
    names = {int(match[1]): _unquoted(match[2]) for match in matches}
    if len(matches) < len(lines):
        return None
    if len(names) < len(lines):
        if 0 in names and 1 in names:
            raise InputError("two lines have the same class number")
        return None
    if classes is None or max(names) < classes:
        return Labels(names)
    if (min(names), max(names)) == (1, classes):
        return Labels({number - 1: name for number, name in names.items()}, "numbered from 1")
    if sorted(names) == list(range(min(names), max(names) + 1)) and min(names) <= 1:
        return _listed([names[number] for number in sorted(names)], classes)
    return None


def _listed(lines: list[str], classes: int | None) -> Labels:
    """The number of classes tells whether a blank line stands for a class without a name."""
    names = [_unquoted(line) for line in lines if line]
    if classes in (None, len(names)):
        has_gaps = classes is None and "" in lines[lines.index(next(filter(None, lines))) :]
        return Labels(dict(enumerate(names)), "blank lines skipped" if has_gaps else "")
    if len(names) - 1 == classes and names[0].lower() in _BACKGROUND:
        return Labels(dict(enumerate(names[1:])), f"{names[0]!r} skipped, as the model has {classes} classes")
    if len(lines) == classes:
        return Labels(dict(enumerate(map(_unquoted, lines))), "blank lines are classes without a name")
    raise InputError(
        f"has {len(names)} labels, but the model has {classes} classes; expected one label a line"
    )


def parse_labels(text: str, classes: int | None = None) -> Labels:
    """One name on each line, with or without its number. `classes` is how many the model tells apart."""
    lines = [line.strip() for line in re.split(r"\r\n?|\n", text.removesuffix("\x1a").rstrip())]
    if not any(lines):
        raise InputError("has no labels; expected one label a line")
    return _numbered([line for line in lines if line], classes) or _listed(lines, classes)


def _described(source: str, text: str, classes: int | None) -> Labels:
    try:
        labels = parse_labels(text, classes)
    except InputError as failure:
        raise InputError(f"{source}: {failure}") from None
    return Labels(labels.names, f"{source} ({labels.note})" if labels.note else source)


def read_labels(path: PathLike, classes: int | None = None) -> Labels:
    return _described(str(path), read_text(path), classes)


def packed_labels(model_path: PathLike, classes: int | None = None) -> Labels:
    """The first label file in a model's metadata that fits it, or no names at all.

    TFLite's metadata tools append these files to the model as a ZIP archive.
    """
    problem = ""
    with suppress(zipfile.BadZipFile), reporting(model_path), zipfile.ZipFile(model_path) as archive:
        for name in (name for name in archive.namelist() if "label" in name.lower()):
            source = f"{name}, packed in the model"
            try:
                with reporting(source):
                    return _described(source, archive.read(name).decode("utf-8-sig"), classes)
            except InputError as failure:
                problem = problem or f"none ({failure})"
    return Labels(note=problem)


def label_source(path: PathLike | None, model_path: PathLike) -> LabelSource:
    """The file at `path`, or without one the model's own."""
    return partial(packed_labels, model_path) if path is None else partial(read_labels, path)

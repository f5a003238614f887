"""A model's linked programs in the disk cache, from which a new process runs without parsing, planning or packing.

An entry of `models/` is JSON: the model's outline and its programs. Their code and constants lie in entries of
`weights/`, which are mapped. A model's programs mostly have the same constants, and those are stored once.
"""

import json
import logging
import os
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np

from armnn_py.backends.compute.cpu import program as native
from armnn_py.backends.compute.cpu.execution.cores import usable_threads
from armnn_py.backends.compute.cpu.execution.loader import why_code_cannot_run
from armnn_py.backends.compute.cpu.memory import CACHE_LINE
from armnn_py.backends.compute.cpu.processor import host_target_names
from armnn_py.backends.compute.disk_cache import DiskCache, cache_folder, checksum, source_digest
from armnn_py.backends.compute.mapped_files import release_pages
from armnn_py.graph.graph import Metadata
from armnn_py.graph.tensor_info import TensorInfo
from armnn_py.locks import preparing
from armnn_py.numerics.encoding import Array, dtype_named
from armnn_py.runtime.options import Options
from armnn_py.runtime.outline import Outline
from armnn_py.runtime.ready import PlanKey
from armnn_py.runtime.records import frozen, info_record
from armnn_py.runtime.source import ModelFile, Source

_MOST_PROGRAMS = 8  # For each stage.
_ALL_WEIGHT_BYTES = 8 << 30


class Stored(NamedTuple):
    plan_key: PlanKey
    program: native.Program
    stage: int


class _Pieces:
    """Byte arrays, by number. Each lies at an offset within one entry of `weights/`."""

    def __init__(self) -> None:
        self._disk = DiskCache("weights", _ALL_WEIGHT_BYTES)
        self.places: list[tuple[str, int, int, str]] = []  # The entry, offset, size and checksum.
        self._entries: dict[str, memoryview] = {}
        self._pending: list[Array] = []
        self._numbers: dict[str, int] = {}

    def open(self, places: list[Any]) -> bool:
        entries = {key: self._disk.read(key, mapped=True) for key in {place[0] for place in places}}
        if None in entries.values():
            return False
        self.places, self._entries = places, entries  # type: ignore[assignment]
        self._numbers = {place[3]: number for number, place in enumerate(places)}
        return True

    def __getitem__(self, number: int) -> Array:
        if number >= len(self.places):
            return self._pending[number - len(self.places)]
        key, offset, size, _ = self.places[number]
        return np.frombuffer(self._entries[key], np.uint8, size, offset)

    def add(self, array: Array) -> int:
        content = array.reshape(-1).view(np.uint8)
        digest = checksum(content)
        # The bytes are compared too, since a crafted file could give two pieces the same checksum.
        if (number := self._numbers.get(digest)) is None or not _same_bytes(self[number], content):
            number = self._numbers[digest] = len(self.places) + len(self._pending)
            self._pending.append(content)
        return number

    def store(self, array: Array) -> tuple[int, str, tuple[int, ...]]:
        """The record of an array of any shape and type, for `fetch`."""
        return self.add(np.ascontiguousarray(array)), array.dtype.name, array.shape

    def fetch(self, record: Any) -> Array:
        number, dtype, shape = record
        return self[number].view(dtype_named(dtype)).reshape(shape)

    def save(self) -> bool:
        """Write those that were added as one new entry."""
        key = os.urandom(16).hex()
        places = list(self.places)
        padded = []
        offset = 0
        for content in self._pending:
            places.append((key, offset, content.nbytes, checksum(content)))
            gap = -content.nbytes % CACHE_LINE
            padded += [content, bytes(gap)]
            offset += content.nbytes + gap
        if offset > self._disk.size_limit // 2 or (padded and not self._disk.write(key, padded)):
            return False
        self._pending = []
        # Another process may have trimmed the entries that were open.
        return self.open(places)


def _same_bytes(stored: Array, content: Array) -> bool:
    step = 1 << 20
    chunks = range(0, len(stored), step)
    are_same = len(stored) == len(content) and all(
        (stored[at : at + step] == content[at : at + step]).all() for at in chunks
    )
    release_pages(stored)
    return are_same


def _outline_record(outline: Outline, pieces: _Pieces) -> dict[str, Any]:
    record: dict[str, Any] = outline._asdict() | {"metadata": asdict(outline.metadata)}
    for side in ("inputs", "outputs", "defaults"):
        record[side] = {name: info_record(info) for name, info in record[side].items()}
    record["variables"] = {name: pieces.store(value) for name, value in outline.variables.items()}
    if outline.route:
        from armnn_py.runtime.route_records import can_record, route_record

        record["route"] = route_record(outline.route, pieces.store) if can_record(outline.route) else None
    return record


def _outline(record: dict[str, Any], pieces: _Pieces) -> Outline:
    inputs, outputs, defaults = (
        {name: TensorInfo(**info) for name, info in record[side].items()}
        for side in ("inputs", "outputs", "defaults")
    )
    variables = {name: pieces.fetch(value) for name, value in record["variables"].items()}
    route = None
    if record["route"]:
        from armnn_py.runtime.route_records import recorded_route

        route = recorded_route(record["route"], pieces.fetch)
    first_shapes = None if record["first_shapes"] is None else list(frozen(record["first_shapes"]))
    names = {name: tuple(axes) for name, axes in record["dimension_names"].items()}
    signatures = tuple(record["signatures"])
    metadata = Metadata(**record["metadata"])
    return Outline(
        inputs,
        outputs,
        variables,
        first_shapes,
        signatures,
        defaults,
        names,
        metadata,
        frozen(record["deciding"]),
        route,
    )


def _program_record(stored: Stored, pieces: _Pieces) -> dict[str, Any]:
    program = stored.program
    return vars(program) | {
        "plan_key": stored.plan_key,
        "stage": stored.stage,
        "code": [(symbol, pieces.add(content), word) for symbol, content, word in program.code],
        "constants": [(pieces.add(content), word) for content, word in program.constants],
    }


def _program(record: dict[str, Any], pieces: _Pieces) -> Stored:
    values = {name: frozen(value) for name, value in record.items() if name not in ("code", "constants")}
    plan_key = PlanKey(*values.pop("plan_key"))
    stage = values.pop("stage")
    values |= {
        "code": tuple(native.Code(symbol, pieces[number], word) for symbol, number, word in record["code"]),
        "constants": tuple(native.Constant(pieces[number], word) for number, word in record["constants"]),
        "sections": native.Sections(*values["sections"]),
        "dispatchers": native.Dispatchers(*values["dispatchers"]),
        "faults": tuple(map(native.FaultReport._make, values["faults"])),
    }
    for side in ("inputs", "outputs", "states"):
        values[side] = tuple(map(native.Port._make, values[side]))
    return Stored(plan_key, native.Program(**values), stage)


def _key(source: Source, file: ModelFile, options: Options) -> str:
    """Covers all that a program depends on, apart from external data."""
    model = str(file.path), file.checksum, source.signature, source.fed, source.part, options
    processor = (
        host_target_names(options.fast_math),
        os.environ.get("ARMNN_PY_TARGET"),
        usable_threads(options.threads),
    )
    ours = source_digest("armnn_py", "armnn_py.backends", "armnn_py.frontends")
    software = ours, sys.version, sys.platform, np.__version__, sys.modules["llvmlite"].__version__
    return checksum(repr((model, processor, software)).encode())


class ProgramCache:
    """The place in the cache of one file with one set of options."""

    def __init__(self, source: Source, key: str) -> None:
        self._source, self._key = source, key
        self._disk = DiskCache("models")
        self._pieces = _Pieces()
        self._records: list[dict[str, Any]] = []
        self._data_checksums: dict[str, str] = {}

    @classmethod
    def of(cls, source: Source, options: Options) -> "ProgramCache | None":
        """A model that was given as bytes may be a secret, so only one from a file has its weights stored."""
        if not isinstance(source.content, ModelFile) or options.backends[0] != "CpuAcc":
            return None
        # A cache key cannot cover the user's Python functions.
        if source.custom_operators:
            return None
        # Only planning logs each function that it configures, and only planning finds that a GPU is missing.
        if logging.getLogger("armnn_py.compute").isEnabledFor(logging.INFO) or "GpuAcc" in options.backends:
            return None
        if cache_folder() is None or why_code_cannot_run():
            return None
        return cls(source, _key(source, source.content, options))

    def _data_checksum(self, location: str) -> str:
        assert self._source.files is not None
        if location not in self._data_checksums:
            self._data_checksums[location] = checksum(self._source.files.content(location))
        return self._data_checksums[location]

    def _read_record(self, key: str) -> dict[str, Any] | None:
        """None if there is none, or if the model's external data has changed since."""
        if (entry := self._disk.read(key)) is None:
            return None
        record: dict[str, Any] = json.loads(bytes(entry))
        try:
            is_current = all(self._data_checksum(name) == known for name, known in record["data"].items())
        except ValueError:
            return None  # Parsing will say what is wrong with the data file.
        return record if is_current else None

    def _data_record(self) -> dict[str, str]:
        files = self._source.files
        return {location: self._data_checksum(location) for location in (files.stamps if files else ())}

    def remembered(self, subject: str, work_out: Callable[[], Any]) -> Any:
        key = f"{self._key}-{subject}"
        if (record := self._read_record(key)) is None:
            record = {"finding": work_out(), "data": self._data_record()}
            self._disk.write(key, [json.dumps(record).encode()])
        return record["finding"]

    def read(self) -> tuple[Outline, list[Stored]] | None:
        record = self._read_record(self._key)
        if record is None or not self._pieces.open(record["pieces"]):
            return None
        self._records = record["programs"]
        programs = [_program(each, self._pieces) for each in self._records]
        return _outline(record["outline"], self._pieces), programs

    def add(self, outline: Outline, stored: Stored) -> None:
        if sum(record["stage"] == stored.stage for record in self._records) >= _MOST_PROGRAMS:
            return
        record = {
            "data": self._data_record(),
            "outline": _outline_record(outline, self._pieces),
            "programs": [*self._records, _program_record(stored, self._pieces)],
        }
        self._source.check_unchanged()
        if self._pieces.save():
            self._records = record["programs"]  # type: ignore[assignment]
            self._disk.write(self._key, [json.dumps(record | {"pieces": self._pieces.places}).encode()])
        else:
            self._pieces = _Pieces()
            self._records = []


def remembered(source: Source, options: Options, subject: str, work_out: Callable[[], Any]) -> Any:
    """A finding about a file that takes parsing to work out, from the cache if it is there. It must suit JSON."""
    with preparing():
        cache = ProgramCache.of(source, options)
        return cache.remembered(subject, work_out) if cache else work_out()

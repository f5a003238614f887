"""A model that comes from the disk cache is the same model, and the cache is never stale."""

import logging
import os
import pickle
import subprocess
import sys

import numpy as np
import onnx
import pytest

import armnn_py
from armnn_py.frontends import data_files
from armnn_py.runtime import source
from armnn_py.runtime.source import Source
from tests.cases import FAMILIES, assert_agree
from tests.onnx_frontend.test_external_data import VALUES, save_with_external_data
from tests.runtime.models import CLASSIFIER, only

IMAGE = np.random.default_rng(0).integers(-128, 128, (1, 32, 32, 3), np.int8)


@pytest.fixture
def saved(own_program_cache):
    """Lists the files in one section of the cache."""
    return lambda section="models": list((own_program_cache / section).glob("*"))


@pytest.fixture
def parses(monkeypatch):
    """Grows by one whenever a file is parsed."""
    parse, calls = Source.parse, []
    monkeypatch.setattr(Source, "parse", lambda *arguments: calls.append(1) or parse(*arguments))
    return calls


@pytest.fixture
def copied(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(CLASSIFIER.read_bytes())
    return path


def scores(image=IMAGE, path=CLASSIFIER, **options):
    return only(armnn_py.load(path, **options).run(image))


@pytest.mark.parametrize("part", range(4))
def test_the_common_case_table_runs_the_same_from_the_cache(part, parses, tmp_path, monkeypatch):
    load, restored = armnn_py.load, 0

    def load_from_a_file(content, *arguments, **options):
        (tmp_path / "case").write_bytes(content)
        return load(tmp_path / "case", *arguments, **options)

    monkeypatch.setattr(armnn_py, "load", load_from_a_file)
    for family in FAMILIES[part::12]:
        case = family.case(2)
        first = case.run()
        parses.clear()
        assert_agree(case.run(), first, case)
        restored += not parses
    assert restored > 15


def test_a_new_process_needs_neither_the_frontends_nor_the_kernel_emitters(tmp_path):
    script = f"""
import sys, numpy, armnn_py
model = armnn_py.load({str(CLASSIFIER)!r}, threads=2, batch=16)
images = numpy.random.default_rng(0).integers(-128, 128, (16, 32, 32, 3), numpy.int8)
print({{model.run(images)["scores"].tobytes().hex() for _ in range(50)}}, model.inputs, model.outputs)
parts = ("frontends.tflite", "passes", "backends.compute.cpu.ir")
print(sum(f"armnn_py.{{part}}" in sys.modules for part in parts))
"""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARMNN_PY_CACHE", str(tmp_path))
        first, second = (subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2))
    assert first.splitlines()[1] == "3"
    assert second.splitlines() == [first.splitlines()[0], "0"]


@pytest.mark.parametrize(
    "layers",
    [
        "y = Relu(x)",
        "y = If(flag)<then_branch=t () => (float[N] a) {a = Relu(x)}, else_branch=e () => (float[N] b) {b = Neg(x)}>",
    ],
    ids=["one stage", "a route"],
)
def test_a_new_process_knows_bfloat16_from_the_cache(tmp_path, monkeypatch, layers):
    text = f"""<ir_version: 10, opset_import: ["": 21]>
        g (float[N] x, bool flag) => (float[N] y, bfloat16[2] narrow) {{
            narrow = Constant<value=bfloat16[2] {{16256, 16384}}>()
            {layers}
        }}"""
    onnx.save(onnx.parser.parse_model(text), path := tmp_path / "narrow.onnx")
    script = f"""
import sys, numpy, armnn_py
results = armnn_py.load({str(path)!r}).run([numpy.float32([-1, 3]), numpy.array(True)])
print(results["y"].tolist(), results["narrow"].astype(float).tolist(), "onnx" in sys.modules)
"""
    monkeypatch.setenv("ARMNN_PY_CACHE", str(tmp_path / "cache"))
    for parses_the_file in (True, False):
        printed = subprocess.check_output([sys.executable, "-c", script], text=True)
        assert printed.strip() == f"[0.0, 3.0] [1.0, 2.0] {parses_the_file}"


def test_the_file_is_parsed_once_when_more_than_the_stored_program_is_wanted(parses):
    fresh = armnn_py.load(CLASSIFIER)
    expected = only(fresh.run(IMAGE))
    parses.clear()
    model = armnn_py.load(CLASSIFIER)
    assert (only(model.run(IMAGE)) == expected).all()
    described = (model.inputs, model.outputs, list(model.signatures), model.metadata)
    assert (*described, parses) == (fresh.inputs, fresh.outputs, list(fresh.signatures), fresh.metadata, [])
    assert (only(model.run(IMAGE.repeat(3, axis=0))) == expected).all()
    assert (only(model.run(IMAGE)) == expected).all()
    assert model.placement == fresh.placement
    assert len(model.graph.layers) == len(fresh.graph.layers)
    assert parses == [1]


def test_the_programs_of_one_model_store_their_weights_once(saved, parses):
    expected = scores()
    (first,) = saved("weights")
    assert (scores(IMAGE.repeat(3, axis=0)) == expected).all()
    (second,) = set(saved("weights")) - {first}
    calls = armnn_py.load(CLASSIFIER).plan().steps[0].executable.schedule.calls
    weights = max(
        (call.arguments["weights"].array.tobytes() for call in calls if "weights" in call.arguments), key=len
    )
    assert weights in first.read_bytes()
    assert weights not in second.read_bytes()
    parses.clear()
    assert (scores(IMAGE.repeat(3, axis=0)) == scores()).all()
    assert parses == []


def test_other_options_and_targets_have_entries_of_their_own(saved, monkeypatch):
    expected = scores()
    assert scores(IMAGE.astype(np.float32), real_valued=True).dtype == np.float32
    assert len(armnn_py.load(CLASSIFIER, keep=["conv1"]).run(IMAGE)) == 2
    with pytest.raises(armnn_py.LimitError):
        scores(limits=armnn_py.Limits(tensor_bytes=100))
    monkeypatch.setenv("ARMNN_PY_TARGET", "portable")
    assert (scores() == expected).all()
    assert len(saved()) == 4


def test_a_changed_file_is_not_served_stale_even_with_its_old_size_and_time(copied):
    assert list(armnn_py.load(copied).run(IMAGE)) == ["scores"]
    before = copied.stat()
    copied.write_bytes(copied.read_bytes().replace(b"scores", b"SCORES"))
    os.utime(copied, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert list(armnn_py.load(copied).run(IMAGE)) == ["SCORES"]


@pytest.mark.parametrize("smallest_mapped", [0, 1 << 20])
def test_external_data_is_cached_and_a_change_to_it_is_seen(tmp_path, parses, monkeypatch, smallest_mapped):
    monkeypatch.setattr(data_files, "SMALLEST_MAPPED_BYTES", smallest_mapped)
    path = save_with_external_data(tmp_path, length=24)
    assert (scores(VALUES, path) == 2 * VALUES).all()
    assert (scores(VALUES, path) == 2 * VALUES).all()
    assert parses == [1]
    (path.parent / "data" / "inside.bin").write_bytes(bytes(32))
    assert (scores(VALUES, path) == VALUES).all()
    (path.parent / "data" / "inside.bin").unlink()
    with pytest.raises(armnn_py.ModelError, match=r"inside\.bin"):
        armnn_py.load(path)


def test_a_large_file_may_be_replaced_but_not_overwritten_under_a_model_that_needs_it_again(
    copied, monkeypatch
):
    monkeypatch.setattr(source, "SMALLEST_MAPPED_BYTES", 0)
    expected = scores(path=copied)
    replaced = armnn_py.load(copied)
    copied.unlink()
    copied.write_bytes(CLASSIFIER.read_bytes())
    overwritten = armnn_py.load(copied)
    copied.write_bytes(b"short")
    assert (only(pickle.loads(pickle.dumps(replaced)).run(IMAGE)) == expected).all()
    assert (only(overwritten.run(IMAGE)) == expected).all()
    with pytest.raises(armnn_py.ModelError, match="overwritten after the model was loaded"):
        overwritten.run(IMAGE.repeat(2, axis=0))


@pytest.mark.parametrize("section", ["models", "weights"])
@pytest.mark.parametrize("damage", ["truncated", "emptied", "changed", "deleted", "exposed"])
def test_a_damaged_entry_is_made_again(saved, parses, section, damage):
    expected = scores()
    (path,) = saved(section)
    assert path.stat().st_mode & 0o077 == 0
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    match damage:
        case "deleted":
            path.unlink()
        case "exposed":
            path.chmod(0o666)
        case _:
            path.write_bytes(
                {"truncated": path.read_bytes()[:-1], "emptied": b"", "changed": content}[damage]
            )
    assert (scores() == expected).all()
    assert (scores() == expected).all()
    assert parses == [1, 1]


def test_a_folder_that_cannot_be_written_only_costs_time(own_program_cache, parses):
    own_program_cache.touch()
    assert (scores() == scores()).all()
    assert parses == [1, 1]


def test_a_model_given_as_bytes_leaves_no_weights(saved):
    assert (scores(path=CLASSIFIER.read_bytes()) == scores(backends=["CpuRef"])).all()
    assert saved() == saved("weights") == []


def test_the_cache_can_be_turned_off(saved, parses, monkeypatch, tmp_path):
    monkeypatch.setenv("ARMNN_PY_CACHE", "off")
    monkeypatch.chdir(tmp_path)
    assert (scores() == scores()).all()
    assert (parses, list(tmp_path.iterdir())) == ([1, 1], [])


def test_a_listener_still_hears_of_each_function(caplog):
    scores()
    with caplog.at_level(logging.INFO, "armnn_py"):
        scores()
    assert "Configured" in caplog.text

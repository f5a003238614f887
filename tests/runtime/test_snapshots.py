"""A model that comes from the disk cache is the same model, and the cache gives nothing away."""

import logging
import pickle
import subprocess
import sys

import numpy as np
import pytest

import armnn_py
from armnn_py.runtime import snapshots
from armnn_py.runtime.plan import Planner
from armnn_py.runtime.source import Source
from tests.cases import FAMILIES, assert_agree
from tests.onnx_frontend.test_refusals import VALUES, save_with_external_data
from tests.runtime.models import CLASSIFIER, only

IMAGE = np.random.default_rng(0).integers(-128, 128, (1, 32, 32, 3), np.int8)


@pytest.fixture(autouse=True)
def saved(_no_snapshots, monkeypatch, tmp_path):
    """Lists the files of an empty cache of models. Kernels stay in their usual one."""
    monkeypatch.undo()
    usual = snapshots.DiskCache

    def private(*arguments):
        cache = usual(*arguments)
        cache.folder = tmp_path / "models"
        return cache

    monkeypatch.setattr(snapshots, "DiskCache", private)
    return lambda: list((tmp_path / "models").glob("*"))


@pytest.fixture
def parses(saved, monkeypatch):
    """Grows by one whenever a file is parsed."""
    parse, calls = Source.parse, []
    monkeypatch.setattr(Source, "parse", lambda *arguments: calls.append(1) or parse(*arguments))
    return calls


def scores(image=IMAGE, **options):
    return only(armnn_py.load(CLASSIFIER, **options).run(image))


@pytest.mark.parametrize("part", range(4))
def test_the_common_case_table_runs_the_same_from_the_cache(part, parses):
    restored = 0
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
print(len({{"tflite", "armnn_py.passes", "armnn_py.backends.compute.cpu.ir"}} & set(sys.modules)))
"""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARMNN_PY_CACHE", str(tmp_path))
        first, second = (subprocess.check_output([sys.executable, "-c", script], text=True) for _ in range(2))
    assert first.splitlines()[1] == "3"
    assert second.splitlines() == [first.splitlines()[0], "0"]


def test_the_file_is_parsed_once_when_more_than_the_saved_program_is_wanted(parses):
    fresh = armnn_py.load(CLASSIFIER)
    expected = only(fresh.run(IMAGE))
    parses.clear()
    model = armnn_py.load(CLASSIFIER)
    model.prepare(IMAGE)
    assert (only(pickle.loads(pickle.dumps(model)).run(IMAGE)) == expected).all()
    assert (model.inputs, model.outputs, parses) == (fresh.inputs, fresh.outputs, [])
    assert (only(model.run(IMAGE.repeat(3, axis=0))) == expected).all()
    assert (only(model.run(IMAGE)) == expected).all()
    assert model.placement == fresh.placement
    assert len(model.graph.layers) == len(fresh.graph.layers)
    assert parses == [1]


def test_a_restored_model_plans_only_the_shapes_that_it_is_given(monkeypatch):
    scores()
    placed, planned = Planner._placed, []
    monkeypatch.setattr(
        Planner, "_placed", lambda self, shapes: planned.append(shapes) or placed(self, shapes)
    )
    model = armnn_py.load(CLASSIFIER)
    assert model.graph.layers
    model.run(IMAGE.repeat(3, axis=0))
    assert planned == [((3, 32, 32, 3),)]


def test_other_options_targets_and_bytes_have_snapshots_of_their_own(saved, monkeypatch):
    expected = scores()
    assert scores(IMAGE.astype(np.float32), real_valued=True).dtype == np.float32
    assert len(armnn_py.load(CLASSIFIER, keep=["conv1"]).run(IMAGE)) == 2
    with pytest.raises(armnn_py.LimitError):
        scores(limits=armnn_py.Limits(tensor_bytes=100))
    content = CLASSIFIER.read_bytes().replace(b"scores", b"SCORES")
    assert list(armnn_py.load(content).run(IMAGE)) == ["SCORES"]
    monkeypatch.setenv("ARMNN_PY_TARGET", "portable")
    assert (scores() == expected).all()
    assert len(saved()) == 5


def test_guessed_sizes_are_not_saved(saved):
    (name,) = armnn_py.load(CLASSIFIER).inputs
    scores(shapes={name: (1, None, None, 3)})
    assert saved() == []


def test_a_damaged_snapshot_is_made_again(saved, parses):
    expected = scores()
    (path,) = saved()
    assert path.stat().st_mode & 0o077 == 0
    path.write_bytes(path.read_bytes()[:-1])
    assert (scores() == expected).all()
    assert (scores() == expected).all()
    assert parses == [1, 1]


def test_a_folder_that_cannot_be_written_only_costs_time(tmp_path, parses):
    (tmp_path / "models").touch()
    assert (scores() == scores()).all()
    assert parses == [1, 1]


def test_a_snapshot_shows_no_weights_and_no_names(saved):
    model = armnn_py.load(CLASSIFIER)
    model.run(IMAGE)
    runner = model.plan().program.runner
    weights = max(runner.image.allocations, key=np.count_nonzero).tobytes().strip(b"\0")[:32]
    for secret in (weights, b"scores"):
        assert secret in pickle.dumps((runner, model.outputs))
        assert secret not in saved()[0].read_bytes()


def test_changed_external_data_is_read_again(tmp_path):
    path = save_with_external_data(tmp_path, length=24)
    assert (only(armnn_py.load(path).run(VALUES)) == 2 * VALUES).all()
    (path.parent / "data" / "inside.bin").write_bytes(bytes(32))
    assert (only(armnn_py.load(path).run(VALUES)) == VALUES).all()


def test_a_listener_still_hears_of_each_function(caplog):
    scores()
    with caplog.at_level(logging.INFO, "armnn_py"):
        scores()
    assert "Configured" in caplog.text

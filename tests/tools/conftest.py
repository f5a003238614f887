import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from armnn_py.cli import main
from tests.conftest import SHARED_MODELS
from tests.tools.recorded import Recorded

EXAMPLES = Path(__file__).parents[2] / "examples"


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """A working folder with a copy of the examples."""
    shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(workspace, capsys):
    """Runs `armnn-py` on the words of a line, then on further arguments."""

    def run(line, *arguments):
        try:
            status = main([*line.split(), *map(str, arguments)])
        except SystemExit as exit:
            status = exit.code
        return Finished(status, *capsys.readouterr())

    return run


def core_models(suffix=""):
    return [path for path in sorted(SHARED_MODELS.glob(f"core/*{suffix}")) if path.suffix != ".npz"]


@pytest.fixture(params=core_models(), ids=lambda path: path.stem)
def core_case(request):
    return Recorded(request.param)

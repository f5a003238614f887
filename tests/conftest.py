import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from armnn_py.runtime import snapshots

SHARED_MODELS = Path(__file__).parents[2] / "shared" / "models"


class _SkipWithoutPeers:
    """The other runtimes have no wheels for the newest Python. Tests that import one then skip, except in CI."""

    missing = tuple(name for name in ("ai_edge_litert", "onnxruntime") if not find_spec(name))

    def find_spec(self, name, *_):
        if name in self.missing:
            pytest.skip(f"{name} is not installed for this Python", allow_module_level=True)


if os.environ.get("CI") != "true":
    sys.meta_path.append(_SkipWithoutPeers())


@pytest.fixture(autouse=True)
def _no_snapshots(monkeypatch):
    """A model that came from the disk cache would skip the very code that most tests watch or replace."""
    monkeypatch.setattr(snapshots, "LARGEST_BYTES", 0)


@pytest.fixture(scope="session")
def shared_models():
    """The folder of real models beside the checkout. Tests that need it skip when it is absent."""
    if not SHARED_MODELS.is_dir():
        pytest.skip("the folder of real models is absent")
    return SHARED_MODELS

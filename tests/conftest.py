from pathlib import Path

import pytest

SHARED_MODELS = Path(__file__).parents[2] / "shared" / "models"


@pytest.fixture(scope="session")
def shared_models():
    """The folder of real models beside the checkout. Tests that need it skip when it is absent."""
    if not SHARED_MODELS.is_dir():
        pytest.skip("the folder of real models is absent")
    return SHARED_MODELS

"""Keeping Python's cycle collector out of the way of loading and planning."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# More objects than a load usually makes, yet few enough that a long compilation still clears its garbage.
_PATIENCE = 200_000


@contextmanager
def patient_collector() -> Iterator[None]:
    """Nearly all that a load makes stays alive, so the usual frequent collections would only take time."""
    usual, *older = gc.get_threshold()
    if not 0 < usual < _PATIENCE:
        yield
        return
    try:
        gc.set_threshold(_PATIENCE, *older)
        yield
    finally:
        gc.set_threshold(usual, *older)

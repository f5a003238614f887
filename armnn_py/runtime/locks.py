"""A lock that a forked child can use."""

import os
import threading
from weakref import WeakSet


class ForkSafeLock:
    """Use as `with lock.current:`. A child gets a new lock, as the thread that held the old one is gone."""

    def __init__(self) -> None:
        self.current = threading.Lock()
        _LOCKS.add(self)


_LOCKS: WeakSet[ForkSafeLock] = WeakSet()


def _renew_locks() -> None:
    for lock in _LOCKS:
        lock.current = threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_renew_locks)

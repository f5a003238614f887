"""Things that must be tried in a process of their own: python -m tests.runtime.scenarios NAME."""

import os
import signal
import sys
import threading
import time

import numpy as np

import armnn_py
from tests.runtime.models import accumulator, convolutions, only
from tests.sketch import random_array, random_inputs


def _checked_call():
    """A model on two threads, and a call of it that checks its result."""
    model = armnn_py.load(convolutions((None, 48, 48, 32)), threads=2)
    image = random_array(np.random.default_rng(0), (1, 48, 48, 32), np.int8)
    wanted = only(model.with_options(backends=["CpuRef"]).run(image))

    def call(batch=1):
        assert (only(model.run(image.repeat(batch, 0))) == wanted).all()

    call()
    return call


def _keep_calling(call):
    def loop():
        while True:
            call()

    threading.Thread(target=loop, daemon=True).start()


def fork():
    """Other threads are in the middle of calls, and hold locks, at the moment of the fork."""
    call, stateful = _checked_call(), armnn_py.load(accumulator(100_000))
    ones = random_inputs(stateful)
    _keep_calling(call)
    _keep_calling(lambda: stateful.run(ones))
    for _ in range(8):
        time.sleep(0.01)
        if (child := os.fork()) == 0:
            call()
            call(batch=2)
            stateful.reset()
            os._exit(0 if np.array_equal(only(stateful.run(ones)), ones[0]) else 1)
        assert os.waitpid(child, 0)[1] == 0
    call()


def interrupt():
    call = _checked_call()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for round_ in range(20):
        try:
            threading.Timer(0.001 * round_, os.kill, (os.getpid(), signal.SIGINT)).start()
            for batch in range(10**9):
                call(1 + batch % 40 * (round_ % 2))  # Every other round is spent mostly on new plans.
        except KeyboardInterrupt:
            call()


def exit_while_running():
    _keep_calling(_checked_call())
    time.sleep(0.05)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
    print("done")

"""A real model with its recorded calls. It needs only NumPy, so that any interpreter's environment can use it."""

from pathlib import Path

import numpy as np


class Recorded:
    def __init__(self, path):
        self.path = Path(path)
        self._record = dict(np.load(self.path.with_suffix(".npz")))
        self.calls = range(min(2, int(self._record["calls"])))

    def _arrays(self, prefix):
        return [array for key, array in sorted(self._record.items()) if key.startswith(prefix)]

    def inputs(self, call):
        return self._arrays(f"in_{call}_")

    def check(self, outputs, call):
        for got, wanted in zip(outputs, self._arrays(f"out_{call}_"), strict=True):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            if "min_snr_db" in self._record:
                noise = np.mean((got.astype(np.float64) - wanted) ** 2)
                assert wanted.var() >= noise * 10 ** (self._record["min_snr_db"] / 10)
            elif wanted.dtype.kind == "f":
                np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5)
            else:
                np.testing.assert_array_equal(got, wanted)

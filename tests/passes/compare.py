"""The meaning of a graph is what CpuRef computes with no pass applied."""

import numpy as np

import armnn_py
from tests.sketch import random_inputs


def kinds_after_passes(graph, steps=0):
    """The optimized graph's operators, once its results are seen to be within `steps` of the original's."""
    plain = armnn_py.load(graph, ["CpuRef"], optimize=False)
    model = armnn_py.load(graph, ["CpuRef"])
    inputs = random_inputs(model)
    for got, wanted in zip(model.run(inputs).values(), plain.run(inputs).values(), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        if wanted.dtype.kind == "f":
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4)
        else:
            assert np.abs(got.astype(int) - wanted).max(initial=0) <= steps
    return [placed.operator for placed in model.placement]

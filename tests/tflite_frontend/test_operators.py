"""Every operator, in every type, against the oracle; and CpuAcc against CpuRef."""

import numpy as np
import pytest

from armnn_py.frontends.tflite.importers import importer_tables
from tests.cases import FAMILIES, assert_agree, families
from tests.cases.table import CORE

# The oracle does not register these; test_beyond_the_oracle.py checks them.
WITHOUT_ORACLE = {"AveragePool3D", "Convolution2DTransposeBias", "MaxPool3D"}
CNN_OPERATORS = (
    "CONV_2D DEPTHWISE_CONV_2D FULLY_CONNECTED AVERAGE_POOL_2D MAX_POOL_2D MEAN ADD SOFTMAX QUANTIZE"
)
CNN_FAMILIES = families(*CNN_OPERATORS.split(), types=CORE)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_reference_backend_equals_the_oracle(family):
    for case in family.cases():
        assert_agree(case.run(backends=["CpuRef"]), case.expected(), case)


@pytest.mark.parametrize("family", FAMILIES, ids=str)
def test_default_backends_equal_the_reference_backend(family):
    # Each case compiles kernels, so only the layers of CNNs get more than one.
    for case in family.cases(4 if family in CNN_FAMILIES else 1):
        assert_agree(case.run(), case.run(backends=["CpuRef"], optimize=False), case)


def test_every_operator_has_cases():
    builtin, custom = (
        {name for table in importer_tables(kind) for name in table} for kind in ("BUILTIN", "CUSTOM")
    )
    assert len(builtin) >= 140
    assert (builtin | custom) - WITHOUT_ORACLE == {family.operator for family in FAMILIES}


@pytest.mark.parametrize(
    "family", families("CONV_2D", "FULLY_CONNECTED", "ADD", "MUL", "SVDF", "LSTM"), ids=str
)
def test_cases_do_not_hide_behind_saturation(family):
    outputs = [case.run(backends=["CpuRef"])[-1][0] for case in family.cases()]
    unclamped = [np.mean((output > output.min()) & (output < output.max())) for output in outputs]
    assert np.mean(unclamped) > 0.1

"""The common case table on GpuAcc: by default, the first case of each family that has a kernel."""

import pytest

import armnn_py
from tests.cases import FAMILIES, assert_agree
from tests.cases.table import CORE
from tests.gpu.layers import ALL_CASES

CASES_PER_FAMILY = None if ALL_CASES else 1
ON_OPENCL = {
    *("CONV_2D", "DEPTHWISE_CONV_2D", "TRANSPOSE_CONV", "FULLY_CONNECTED", "BATCH_MATMUL", "SOFTMAX"),
    *("AVERAGE_POOL_2D", "MAX_POOL_2D", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
    *("ADD", "SUB", "MUL", "LOGISTIC", "RELU", "HARD_SWISH", "QUANTIZE", "DEQUANTIZE"),
    *("CONCATENATION", "PAD", "TRANSPOSE", "RESHAPE"),
}
REFUSED_RECIPES = {"per_axis", "unscaled_product", "widening_softmax"}


def is_promised(family):
    is_core = family.operator in ON_OPENCL and family.type in CORE.split()
    return is_core and family.recipe.__name__ not in REFUSED_RECIPES


@pytest.mark.parametrize(
    "family", [each for each in FAMILIES if is_promised(each) or not CASES_PER_FAMILY], ids=str
)
def test_results_equal_the_reference(family):
    on_opencl = 0
    for case in family.cases(CASES_PER_FAMILY):
        model = armnn_py.load(case.model, ["GpuAcc", "CpuRef"])
        results = [list(model.run(arrays).values()) for arrays in case.calls]
        assert_agree(results, case.run(backends=["CpuRef"]), case)
        on_opencl += all(placed.backend == "GpuAcc" for placed in model.placement)
    assert on_opencl or not is_promised(family), [placed.refusals for placed in model.placement]

"""The case table of all backends, between guard pages and under the emulator."""

import pytest

from tests.cases import FAMILIES, assert_agree
from tests.cpu.harness import TARGETS, on_target


@pytest.mark.parametrize("target", TARGETS)
def test_the_common_case_table(target):
    """The targets take turns, so each family runs on one. `python -m tests.cpu.test_case_table` runs all on all."""
    with on_target(target):
        for family in FAMILIES[TARGETS.index(target) :: len(TARGETS)]:
            check_family(family, seed=1)


def check_family(family, seed):
    case = family.case(seed)
    assert_agree(case.run(), case.run(backends=["CpuRef"]), case)


if __name__ == "__main__":
    for number, name in enumerate(TARGETS):
        with on_target(name):
            for each in FAMILIES:
                check_family(each, seed=number)
        print(f"{name}: {len(FAMILIES)} families agree", flush=True)

import onnx
import pytest

from tests.operator_table import PAGE, TABLES, with_table


@pytest.mark.parametrize("name", TABLES)
def test_the_table_is_current(name):
    page = PAGE.read_text()
    if name == "onnx" and f"with onnx {onnx.__version__}." not in page:
        pytest.skip("the table was made from the node tests of another version of onnx")
    assert with_table(page, name).splitlines() == page.splitlines(), "run python -m tests.operator_table"

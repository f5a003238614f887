import re

import pytest

from tests.runtime.models import ROOT


@pytest.mark.parametrize("page", ["api", "limits"])
def test_the_examples_run(page, monkeypatch):
    monkeypatch.chdir(ROOT)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.DOTALL)
    assert blocks
    exec("\n".join(blocks), {})

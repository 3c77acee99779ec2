"""The examples in the manual."""

import re
import runpy
from pathlib import Path

import pytest


@pytest.mark.parametrize(("page", "last_name"), [("python.md", "best"), ("formulas.md", "sentence")])
def test_the_examples_run(tmp_path, page, last_name):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    (tmp_path / "examples.py").write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", text)))
    assert last_name in runpy.run_path(str(tmp_path / "examples.py"))

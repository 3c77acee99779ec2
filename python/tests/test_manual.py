"""The examples in the manual."""

import re
import runpy
from pathlib import Path


def test_the_examples_run(tmp_path):
    page = (Path(__file__).parents[2] / "docs/python.md").read_text()
    (tmp_path / "examples.py").write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", page)))
    assert "best" in runpy.run_path(str(tmp_path / "examples.py"))

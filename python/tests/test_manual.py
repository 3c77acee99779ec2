"""The examples in the manual."""

import re
import runpy
from pathlib import Path

import pytest


def run(tmp_path, page):
    text = (Path(__file__).parents[2] / "docs" / page).read_text()
    (tmp_path / "examples.py").write_text("\n".join(re.findall(r"(?s)```python\n(.*?)```", text)))
    return runpy.run_path(str(tmp_path / "examples.py"))


@pytest.mark.parametrize(
    ("page", "last_name"), [("python.md", "best"), ("formulas.md", "sentence"), ("gradients.md", "gradient")]
)
def test_the_examples_run(tmp_path, page, last_name):
    assert last_name in run(tmp_path, page)


def test_the_guide_s_networks_learn(tmp_path):
    for framework in ("torch", "jax"):
        pytest.importorskip(framework, reason="the guide to training needs PyTorch and JAX")
    assert {"torch_accuracy", "jax_accuracy"} <= set(run(tmp_path, "training.md"))

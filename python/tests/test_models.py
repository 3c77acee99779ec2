"""Whole networks as a user runs them: in a new process, with the package's entry point installed."""

import re
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def run(tmp_path, installed):
    """Runs a script that needs some packages."""

    def run(script, *packages):
        for package in packages:
            pytest.importorskip(package, reason=f"a whole model needs {package}")
        (tmp_path / "script.py").write_text(textwrap.dedent(script))
        command = [sys.executable, "-W", "error:rlinalg cannot compile", "script.py"]
        done = subprocess.run(
            command, cwd=tmp_path, env=installed, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


def test_an_exported_network_runs_by_both_routes(run):
    script = """
        import sys
        from pathlib import Path
        import torch
        from torch import nn

        class Network(nn.Module):
            def __init__(self):
                super().__init__()
                self.stem = nn.Sequential(nn.Conv2d(3, 8, 3, 2, 1), nn.BatchNorm2d(8), nn.ReLU6())
                self.grouped, self.gate = nn.Conv2d(8, 8, 3, padding=1, groups=4), nn.Conv2d(8, 8, 1)
                self.norm, self.mix, self.head = nn.LayerNorm(16), nn.Linear(16, 16), nn.Linear(16, 10)

            def forward(self, x):
                x = self.stem(x)
                y = self.grouped(x) * self.gate(x.mean((2, 3), keepdim=True)).sigmoid()
                tokens = self.norm(torch.cat([x, y], 1).flatten(2).transpose(1, 2))
                attention = (self.mix(tokens) @ tokens.transpose(1, 2) / 4).softmax(-1)
                return self.head((attention @ tokens).mean(1))

        torch.manual_seed(0)
        model, x = Network(), torch.randn(2, 3, 16, 16)
        torch.optim.swa_utils.update_bn([x], model)
        expected = model.eval().requires_grad_(False)(x)

        assert "rlinalg" not in sys.modules
        results = [torch.compile(model, backend="rlinalg", options={"freeze": it})(x) for it in (False, True)]

        import rlinalg
        torch.onnx.export(model, (x,), "model.onnx", verbose=False)
        results.append(torch.from_numpy(rlinalg.compile(Path("model.onnx")).main(x)))
        print(*(float((it - expected).abs().max() / expected.abs().max()) for it in results))
    """
    errors = list(map(float, run(script, "torch", "torch_mlir", "onnxscript").split()))
    assert len(errors) == 3
    assert all(error < 1e-4 for error in errors), errors


@pytest.mark.parametrize(
    ("use", "packages"),
    [
        ("import rlinalg, pathlib; rlinalg.compile(pathlib.Path('model.onnx'))", []),
        ("import torch; torch.compile(torch.sin, backend='rlinalg')(torch.ones(1))", ["torch"]),
    ],
)
def test_a_missing_extra_is_named(run, use, packages):
    script = f"""
        import sys
        sys.modules["torch_mlir"] = None
        try:
            {use}
        except Exception as error:
            print(error)
    """
    assert re.search(r"needs torch-mlir.*; run: pip install 'rlinalg\[models\]'", run(script, *packages))

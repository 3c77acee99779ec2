"""Every example in the manual does what its page shows. manual.py follows the pages."""

import shutil
import subprocess
import sys
from pathlib import Path

import manual
import pytest
from manual import ROOT

# The op reference is generated, and its blocks are formulas. test/lit/languages/dump.test keeps it current.
PAGES = {
    *ROOT.glob("*.md"),
    *ROOT.glob("docs/**/*.md"),
    *ROOT.glob("examples/**/*.md"),
    ROOT / "fuzz/README.md",
} - {ROOT / "docs/op-reference.md"}
PAGES_WITH_EXAMPLES = sorted(page for page in PAGES if manual.read_blocks(page.read_text()))


@pytest.fixture
def follow(tmp_path, installed):
    """Follows a page in a new process, in a folder that has a copy of examples/."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = installed | {"RLINALG_CACHE_DIR": str(tmp_path / "cache")}

    def follow(page):
        command = [sys.executable, "-W", "error:rlinalg cannot compile", manual.__file__, page]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return follow


@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_examples_are_true(follow, page):
    done = follow(page)
    if done.returncode == manual.UNFINISHED:
        pytest.skip(done.stderr.splitlines()[-1])
    assert done.returncode == 0, done.stderr


def test_the_guides_are_found():
    assert {"README.md", "writing-an-op.md", "python.md"} <= {page.name for page in PAGES_WITH_EXAMPLES}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("```mlir\n%0 = arith.constant 0 : i32\n```", "page.md:1: no test runs this block"),
        ("- Item\n\n  ~~~\n  text\n  ~~~", "page.md:3: no test runs this block"),
        ("```rust\nfn main() {}\n```", "no test runs this block"),
        ("<!-- Not run: -->\n```text\nword\n```", "page.md:2: no test runs this block"),
        ("```yaml\n# ops.yaml\n```", "no later example uses ops.yaml"),
        ("```python\nx = 1\n```\n```python\nassert x == 2\n```", 'page.py", line 5'),
        ("```sh\nfalse | cat\ntrue\n```", "ended with status 1"),
        ("```console\n$ echo one two\none\n```", "printed:\none two"),
        ("```console\n$ echo one two\n... two ... one\n```", "printed:\none two"),
        ("```console\n$ echo error: none\nerror: none\n```", "ended with status 0"),
        ("```console\necho one\n```", "must start with a command"),
        ("<!-- Part of examples/c/main.c -->\n```c\nint absent;\n```", "this is not in examples/c/main.c"),
    ],
)
def test_an_untrue_page_fails(follow, tmp_path, text, complaint):
    (tmp_path / "page.md").write_text(text)
    done = follow(Path("page.md"))
    assert done.returncode == 1
    assert complaint in done.stderr

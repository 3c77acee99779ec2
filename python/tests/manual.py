"""Follows one page of the manual in the current folder, as a reader would: `python manual.py PAGE`.

docs/testing.md says what is done with each kind of code block.
"""

import importlib.util
import re
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
FRAMEWORKS = {"torch", "torch_mlir", "jax", "onnx"}
# The commands that read a file without being given its name.
IMPLICIT_READERS = {"CMakeLists.txt": "cmake"}
# The status for a page that was followed only up to its first use of a framework, because one is missing.
UNFINISHED = 77

BLOCK = re.compile(
    r"^(?:<!-- (?P<mark>.*) -->\n)? *(?P<fence>```+|~~~+)(?P<language>.*)\n(?P<code>(?s:.*?))^ *(?P=fence)$",
    re.MULTILINE,
)


class Untrue(Exception):
    """An example does not do what the page shows, or nothing can run it."""


@dataclass
class Block:
    line: int
    mark: str
    language: str
    code: str

    @property
    def file(self) -> str | None:
        """The name in a comment that is its first line."""
        found = re.match(r"(?:#|//|/\*) ([\w-]+\.\w+)(?: \*/)?\n", self.code)
        return found and found[1]

    @property
    def is_script(self) -> bool:
        return self.language == "python" and not self.mark and not self.file

    @property
    def frameworks(self) -> set[str]:
        return FRAMEWORKS & set(re.findall(r"(?m)^(?:import|from) (\w+)", self.code))

    def at_its_line(self) -> str:
        return "\n" * self.line + self.code


def read_blocks(text: str) -> list[Block]:
    return [
        Block(
            text.count("\n", 0, it.start("code")),
            it["mark"] or "",
            it["language"],
            textwrap.dedent(it["code"]),
        )
        for it in BLOCK.finditer(text)
    ]


def shows(shown: str, text: str) -> bool:
    """Whether `shown` is `text`, where `...` stands for any characters."""
    first, *parts = (part.strip() for part in shown.split("..."))
    text = text.strip()
    if not parts:
        return text == first
    if not text.startswith(first):
        return False
    rest = text.removeprefix(first)
    for part in parts[:-1]:
        if part not in rest:
            return False
        rest = rest[rest.index(part) + len(part) :]
    return rest.endswith(parts[-1])


def shell(commands: str) -> tuple[int, str]:
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", commands],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode, done.stdout


def expect(commands: str, shown: str) -> None:
    status, printed = shell(commands)
    if status != ("error:" in shown) or not shows(shown, printed):
        raise Untrue(f"`{commands.strip()}` ended with status {status}, and printed:\n{printed}")


def run_session(session: str) -> None:
    before, *steps = re.split(r"(?m)^\$ ((?:.*\\\n)*.*)\n", session)
    if before or not steps:
        raise Untrue("a `console` block must start with a command, after `$ `")
    for command, shown in zip(steps[::2], steps[1::2]):
        expect(command, shown)


def find_excerpt(excerpt: str, path: str) -> None:
    if not shows(" ".join(["...", *excerpt.split(), "..."]), " ".join(Path(path).read_text().split())):
        raise Untrue(f"this is not in {path}")


class Page:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.blocks = read_blocks(path.read_text())
        self.names: dict[str, object] = {"__name__": "__main__"}
        # The decorator of ops reads its source from a file. In this one, each line is where the page has it.
        self.script = Path("page.py").resolve()
        script = ""
        for block in self.blocks:
            if block.is_script:
                script += "\n" * (block.line - script.count("\n")) + block.code
        self.script.write_text(script)

    def follow(self, block: Block) -> None:
        if re.fullmatch(r"Not run: \S.*", block.mark):
            pass
        elif block.mark.startswith("Part of "):
            find_excerpt(block.code, block.mark.removeprefix("Part of "))
        elif block.file:
            use = IMPLICIT_READERS.get(block.file, block.file)
            if not any(use in later.code for later in self.blocks_run_after(block)):
                raise Untrue(f"no later example uses {block.file}")
            Path(block.file).write_text(block.code)
        elif block.is_script:
            exec(compile(block.at_its_line(), self.script, "exec"), self.names)
        elif block.language == "sh":
            expect(block.code, "...")
        elif block.language == "console":
            run_session(block.code)
        elif block.language != "rust" or not self.is_a_doctest():
            raise Untrue("no test runs this block; see 'The manual' in docs/testing.md")

    def blocks_run_after(self, block: Block) -> list[Block]:
        return [it for it in self.blocks if it.line > block.line and not it.mark]

    def is_a_doctest(self) -> bool:
        api = ROOT / "src/api"
        included = re.findall(r'#\[doc = include_str!\("(.*)"\)\]', (api / "mod.rs").read_text())
        return any(self.path.samefile(api / path) for path in included)


def main(path: Path) -> int:
    page = Page(path)
    needed = set().union(*(block.frameworks for block in page.blocks))
    missing = sorted(name for name in needed if not importlib.util.find_spec(name))
    for block in page.blocks:
        if missing and block.frameworks:
            print(f"from line {block.line} on, {path.name} needs {', '.join(missing)}", file=sys.stderr)
            return UNFINISHED
        try:
            page.follow(block)
        except Untrue as fault:
            print(f"{path}:{block.line}: {fault}", file=sys.stderr)
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))

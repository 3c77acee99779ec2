"""What compiling costs a process: its time, its memory, and its patience."""

import os
import pty
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal

import rlinalg


def test_a_second_process_compiles_no_kernel_for_its_first_product(tmp_path):
    script = (
        "import numpy as np, rlinalg; a = np.ones((200, 200)); assert (rlinalg.ops.matmul(a, a) == 200).all()"
    )

    def run():
        environment = os.environ | {"RLINALG_CACHE_DIR": str(tmp_path)}
        subprocess.run([sys.executable, "-c", script], check=True, env=environment)
        return {path.name: (path.stat().st_ino, path.stat().st_size) for path in tmp_path.iterdir()}

    first = run()
    assert any(name.endswith(".kernel") for name in first)
    assert run() == first, "each kernel that is compiled becomes a new file, and makes the tally longer"


def product(weights, also_whole=False):
    """`x @ weights.T` for 32 rows. With `also_whole`, the weights are a second result."""
    rows, columns = weights.shape
    x, w, y = f"tensor<32x{columns}xf32>", f"tensor<{rows}x{columns}xf32>", f"tensor<32x{rows}xf32>"
    return f"""
      func.func @main(%x: {x}) -> ({y}{f", {w}" * also_whole}) {{
        %w = arith.constant dense<"0x{weights.tobytes().hex()}"> : {w}
        %zeros = arith.constant dense<0.0> : {y}
        %y = rlinalg.matmul_transpose_b ins(%x, %w : {x}, {w}) outs(%zeros : {y}) -> {y}
        return %y{", %w" * also_whole} : {y}{f", {w}" * also_whole}
      }}"""


def small_integers(*shape):
    return np.random.default_rng(0).integers(-4, 4, shape).astype(np.float32)


MEASURE = """
import pathlib, sys, numpy as np, rlinalg
def mebibytes(field):
    lines = pathlib.Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) >> 10 for line in lines if line.startswith(field))
rlinalg.compile(pathlib.Path(sys.argv[1])).main(np.ones((32, 256), "f"))
peak, held = mebibytes("VmHWM"), mebibytes("RssAnon")
main = rlinalg.compile(pathlib.Path(sys.argv[2])).main
print(mebibytes("VmHWM") - peak)
main(np.ones((32, 4096), "f"))
print(mebibytes("RssAnon") - held)
"""


def test_weights_are_in_memory_once(tmp_path):
    (tmp_path / "small.mlir").write_text(product(small_integers(256, 256)))
    (tmp_path / "large.mlir").write_text(product(small_integers(2048, 4096)))
    command = [sys.executable, "-c", MEASURE, tmp_path / "small.mlir", tmp_path / "large.mlir"]
    while_loading, after_a_call = map(int, subprocess.check_output(command).split())
    assert max(while_loading, after_a_call) < 48, "the weights take 32 MiB, and their text 64"


def test_a_module_stays_whole_when_its_weights_are_packed():
    weights, x = small_integers(256, 256), small_integers(32, 256)
    for strides_first in (False, True):
        main = rlinalg.compile(product(weights)).main
        plan = main.explain()
        assert "once for all calls" in plan
        layouts = [x, np.asfortranarray(x), x[::-1]]
        for argument in reversed(layouts) if strides_first else layouts:
            with ThreadPoolExecutor(4) as pool:
                for result in pool.map(main, [argument] * 16):
                    assert_array_equal(result, argument @ weights.T)
        assert main.explain() == plan


def test_weights_that_something_else_reads_are_kept():
    weights, x = small_integers(256, 256), small_integers(32, 256)
    main = rlinalg.compile(product(weights, also_whole=True)).main
    for _ in range(2):
        result, whole = main(x)
        assert_array_equal(result, x @ weights.T)
        assert_array_equal(whole, weights)


def test_weights_are_packed_even_if_the_first_call_takes_the_way_for_nan():
    weights, x = small_integers(64, 64), small_integers(64, 64)
    main = rlinalg.compile(f"""
      !t = tensor<64x64xf32>
      func.func @main(%x: !t) -> !t {{
        %w = arith.constant dense<"0x{weights.tobytes().hex()}"> : !t
        %infinity = arith.constant dense<0x7F800000> : !t
        %y = linalg.generic {{iterator_types = ["parallel", "parallel", "reduction"], indexing_maps = [
            affine_map<(i, j, k) -> (i, k)>, affine_map<(i, j, k) -> (j, k)>,
            affine_map<(i, j, k) -> (i, j)>]}}
            ins(%x, %w : !t, !t) outs(%infinity : !t) {{
        ^bb0(%a: f32, %b: f32, %least: f32):
          %sum = arith.addf %a, %b : f32
          %next = arith.minimumf %sum, %least : f32
          linalg.yield %next : f32
        }} -> !t
        return %y : !t
      }}""").main
    assert np.isnan(main(np.full_like(x, np.nan))).all()
    assert_array_equal(main(x), (x[:, None] + weights).min(axis=2))


INTERRUPTED = """
import pathlib, signal, sys, rlinalg
# A shell starts its background jobs with the signal ignored.
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    rlinalg.compile(pathlib.Path(sys.argv[1]))
except KeyboardInterrupt:
    print("interrupted", len(list(pathlib.Path(sys.argv[2]).glob("*.kernel"))), rlinalg.ops.dot([2], [3]))
"""


def test_a_long_compilation_is_shown_on_a_terminal_and_ctrl_c_ends_it(tmp_path: Path):
    count = 2000
    types = [f"tensor<{64 * size}xf32>" for size in range(1, count + 1)]
    tanh = "func.func @f{0}(%x: {1}) -> {1} {{ %y = math.tanh %x : {1} return %y : {1} }}"
    (tmp_path / "long.mlir").write_text("\n".join(tanh.format(*pair) for pair in enumerate(types)))
    screen, terminal = pty.openpty()
    command = [sys.executable, "-c", INTERRUPTED, tmp_path / "long.mlir", tmp_path / "cache"]
    environment = os.environ | {"RLINALG_CACHE_DIR": str(tmp_path / "cache"), "TERM": "xterm"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=environment) as process:
        os.close(terminal)
        shown = b""
        while b"compiling" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        word, compiled, product = process.communicate()[0].split()
    os.close(screen)
    assert (word, product) == (b"interrupted", b"6")
    assert int(compiled) < count

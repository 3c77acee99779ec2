"""Prints uses of `wrapped` in the dialect that it is given, with the errors that trying every point finds."""

import itertools
import random
import sys

dialect, chance = sys.argv[1], random.Random(0)
for _ in range(350):
    outputs, taps, a, b, period, r = (chance.randint(1, most) for most in (20, 6, 7, 7, 12, 3))
    q = chance.randint(1, 5)
    steps = [a, b, period, q, r]
    points = itertools.product(range(outputs), range(taps))
    indices = [(i * a + k * b) % period + i // q - k % r for i, k in points]
    least, greatest = min(indices), max(indices)
    for size in (greatest, greatest + 1, greatest + 3):
        x, w, out = (f"memref<{n}xf32>" for n in (size, taps, outputs))
        print(f"func.func @f(%x: {x}, %w: {w}, %out: {out}) {{")
        if least < 0 or greatest >= size:
            is_bare_loop = period == q == r == 1
            ours = "sizes disagree" if is_bare_loop else f"ranges over {least}..{greatest},"
            generated = f"reaches index {least if least < 0 else greatest},"
            print("  // expected-error @+1 {{" + (ours if dialect == "rlinalg" else generated) + "}}")
        print(f"  {dialect}.wrapped {{steps = dense<{steps}> : tensor<5xi64>}}", end=" ")
        print(f"ins(%x, %w : {x}, {w}) outs(%out : {out})\n  return\n}}\n// -----")

"""Prints uses of ops in the dialect that it is given, each with an attribute of a slightly wrong name."""

import random
import sys

# Each op with its use, and with a value for each of its attributes that the use leaves out.
OPS = {
    "pool": (
        "{{{}}} ins(%v, %v : !v, !v) outs(%v : !v)",
        {"strides": "dense<2> : tensor<1xi64>", "fold": "#linalg.binary_fn<add>"},
    ),
    "apply": (
        "{{cast = #linalg.type_fn<cast_signed>, {}}} ins(%v : !v) outs(%v : !v)",
        {"fun": "#linalg.unary_fn<abs>"},
    ),
    "pick": (
        "{{table = dense<1> : tensor<2x2xi32>, row = 0 : i32, offsets = [0, 0], scale = 1.0 : f32, {}}}"
        " ins(%m : memref<?x?xf32>) outs(%v : !v)",
        {"weights": "dense<1.0> : tensor<2xf32>", "marks": "[1.0 : f32]"},
    ),
}
OTHER_VALUES = ["128", "[]", "[1]", "dense<2> : tensor<2xi64>", "#linalg.type_fn<cast_signed>", '"text"']


def edited(name: str) -> str:
    at, letter = chance.randrange(len(name)), chance.choice("as_.")
    start, rest = name[:at], name[at:]
    swapped = start + rest[:2][::-1] + rest[2:]
    edits = [start + rest[1:], start + letter + rest, start + letter + rest[1:], swapped, name.swapcase()]
    return chance.choice(edits) or name


dialect, chance = sys.argv[1], random.Random(0)
for _ in range(200):
    op, (use, absent) = chance.choice(list(OPS.items()))
    declared, value = chance.choice(list(absent.items()))
    name = declared
    while name == declared:
        for _ in range(chance.randint(1, 3)):
            name = edited(name)
    if chance.random() < 0.3:
        value = chance.choice(OTHER_VALUES)
    attribute = f'"{name}" = {value}'
    print("!v = memref<?xf32>\nfunc.func @f(%v: !v, %m: memref<?x?xf32>) {")
    print(f"  {dialect}.{op} {use.format(attribute)}\n  return\n}}\n// -----")

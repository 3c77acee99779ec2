"""Derives the constants of the vector forms of exp, log, tanh and erf. Needs mpmath.

python scripts/fit_math.py | rustfmt > src/plan/body/math/tables.rs
"""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import mpmath as mp

Real = Any
Polynomial = list[Real]  # The constant term comes first.

mp.mp.prec = 600
GRID_POINTS = 400
HALF_LN2 = mp.ln(2) / 2
# The far form of erf raises its polynomial to this power.
ERF_POWER = 4


@dataclass(frozen=True)
class Width:
    """A float type, and the lowest degrees that are accurate enough for it."""

    name: str
    precision: int
    max_exponent: int
    exp_degrees: tuple[int, int]
    log_degree: int
    tanh_degree: int
    erf_degrees: tuple[int, int]
    erf_split: float
    erf_limit: float

    def round(self, value: Real) -> Real:
        with mp.workprec(self.precision):
            return +value


WIDTHS = [
    Width("F32", 24, 128, (2, 3), 2, 1, (5, 7), erf_split=1.0, erf_limit=4.0),
    Width("F64", 53, 1024, (6, 5), 6, 4, (11, 20), erf_split=1.0, erf_limit=6.0),
]


@dataclass(frozen=True)
class Sample:
    x: Real
    y: Real
    weight: Real

    def error(self, polynomial: Polynomial) -> Real:
        return (evaluate(polynomial, self.x) - self.y) * self.weight

    def without_constant(self, constant: Real) -> "Sample":
        """What the higher terms have to fit, once the constant term is settled."""
        return Sample(self.x, (self.y - constant) / self.x, self.weight * abs(self.x))


def evaluate(polynomial: Polynomial, x: Real) -> Real:
    return mp.polyval(polynomial[::-1], x)


def sample(low: Real, high: Real, point: Callable[[Real], Sample]) -> list[Sample]:
    """Samples at Chebyshev nodes, which avoid both ends and the middle."""
    nodes = (mp.cospi((index + mp.mpf(0.5)) / GRID_POINTS) for index in range(GRID_POINTS))
    return [point((low + high - (high - low) * node) / 2) for node in nodes]


def minimax(samples: list[Sample], degree: int) -> Polynomial:
    """Remez's exchange algorithm."""
    count = degree + 2
    chosen = [samples[index * (len(samples) - 1) // (count - 1)] for index in range(count)]
    while True:
        rows = [
            [each.x**power for power in range(degree + 1)] + [(-1) ** index / each.weight]
            for index, each in enumerate(chosen)
        ]
        *polynomial, level = mp.lu_solve(rows, [each.y for each in chosen])
        errors = [(each.error(polynomial), each) for each in samples]
        large = [pair for pair in errors if abs(pair[0]) > abs(level) * 0.999999]
        runs = groupby(large, key=lambda pair: pair[0] > 0)
        peaks = [max(run, key=lambda pair: abs(pair[0])) for _, run in runs]
        if max(abs(error) for error, _ in peaks) < abs(level) * 1.001:
            return list(polynomial)
        while len(peaks) > count:
            peaks.pop(0 if abs(peaks[0][0]) < abs(peaks[-1][0]) else -1)
        chosen = [each for _, each in peaks]


def rounded_minimax(samples: list[Sample], degree: int, width: Width) -> Polynomial:
    """Rounds one coefficient at a time, and lets the later ones make up for it."""
    constant = width.round(minimax(samples, degree)[0])
    if degree == 0:
        return [constant]
    rest = [each.without_constant(constant) for each in samples]
    return [constant, *rounded_minimax(rest, degree - 1, width)]


def fit(name: str, samples: list[Sample], degree: int, width: Width) -> Polynomial:
    polynomial = rounded_minimax(samples, degree, width)
    worst = max(abs(each.error(polynomial)) for each in samples) * 2**width.precision
    print(f"{width.name} {name}: the fit is within {float(worst):.2f} ulp", file=sys.stderr)
    return polynomial


def monic_factor(polynomial: Polynomial, degree: int) -> Polynomial:
    """The factor with the roots farthest from the real axis, which varies least along it."""
    roots = sorted(mp.polyroots(polynomial[::-1], maxsteps=500, extraprec=400), key=lambda z: -abs(z.imag))
    factor = [mp.mpf(1)]
    for root in roots[:degree]:
        factor = [lower - root * same for lower, same in zip([0, *factor], [*factor, 0])]
    return [coefficient.real for coefficient in factor]


def with_exact_inverse(value: Real, width: Width) -> Real:
    """The neighbour of `value` whose product with its rounded inverse is closest to 1."""
    ulp = mp.ldexp(1, mp.frexp(value)[1] - width.precision)
    neighbours = (value + step * ulp for step in range(-16, 17))
    return min(neighbours, key=lambda each: abs(each * width.round(1 / each) - 1))


def exp_table(width: Width) -> dict[str, Any]:
    def points(factor: Polynomial, constant: Real) -> list[Sample]:
        def point(r: Real) -> Sample:
            # An ulp is twice as large above 1 as below it.
            scale = evaluate(factor, r)
            return Sample(r, mp.exp(r) / scale, scale / (2 if r > 0 else 1)).without_constant(constant)

        return sample(-HALF_LN2, HALF_LN2, point)

    whole = [1, *minimax(points([1], 1), sum(width.exp_degrees) - 1)]
    flat = [width.round(each) for each in monic_factor(whole, width.exp_degrees[0])]
    flat[0] = with_exact_inverse(flat[0], width)
    constant = width.round(1 / flat[0])
    steep = [constant, *fit("exp", points(flat, constant), width.exp_degrees[1] - 1, width)]

    excess = width.round(mp.ln(2)) - mp.ln(2)
    unit = mp.ldexp(1, int(mp.nint(mp.log(abs(excess), 2))))
    is_negligible = abs(excess - unit) * width.max_exponent < mp.ldexp(1, -width.precision - 3)
    return {
        "lowest": mp.floor((2 - width.max_exponent - width.precision) * mp.ln(2)),
        "highest": mp.ceil(width.max_exponent * mp.ln(2)),
        "unit": unit,
        "ln_2_excess": 1 if is_negligible else width.round(excess / unit),
        "flat": flat,
        "steep": steep,
    }


def log_table(width: Width) -> dict[str, Any]:
    def point(z: Real) -> Sample:
        s = mp.sqrt(z)
        return Sample(z, (2 * mp.atanh(s) / s - 2) / z, z / 2)

    return {"series": fit("log", sample(0, mp.tanh(HALF_LN2 / 2) ** 2, point), width.log_degree, width)}


def tanh_table(width: Width) -> dict[str, Any]:
    def point(z: Real) -> Sample:
        r = mp.sqrt(z)
        return Sample(z, (r * mp.coth(r) - 1) / z, z)

    return {
        "limit": mp.ceil((width.precision + 3) * HALF_LN2),
        "series": fit("tanh", sample(0, (HALF_LN2 / 2) ** 2, point), width.tanh_degree, width),
    }


def erf_table(width: Width) -> dict[str, Any]:
    split, limit = mp.mpf(width.erf_split), mp.mpf(width.erf_limit)

    def near(z: Real) -> Sample:
        ratio = mp.erf(mp.sqrt(z)) / mp.sqrt(z)
        return Sample(z, ratio - 1, 1 / ratio)

    def far(offset: Real) -> Sample:
        root = mp.root(mp.erfc(split + offset), ERF_POWER)
        # Where erfc is far below an ulp, the root need only stay small.
        floor = mp.root(mp.ldexp(1, -width.precision), ERF_POWER)
        return Sample(offset, root, ERF_POWER * max(root, floor) ** (ERF_POWER - 1))

    return {
        "split": split,
        "limit": limit,
        "near": fit("erf, near", sample(0, split**2, near), width.erf_degrees[0], width),
        "far": fit("erf, far", sample(0, limit - split, far), width.erf_degrees[1], width),
    }


def rust(value: Any) -> str:
    return f"&[{', '.join(map(rust, value))}]" if isinstance(value, list) else repr(float(value))


def main() -> None:
    print("//! Written by `scripts/fit_math.py`.\n")
    print("use super::constants::{Erf, Exp, Log, Tables, Tanh};")
    for width in WIDTHS:
        print(f"\npub const {width.name}: Tables = Tables {{")
        print(f"mantissa_bits: {width.precision - 1}, exponent_bias: {width.max_exponent - 1},")
        for name, table in [("exp", exp_table), ("log", log_table), ("tanh", tanh_table), ("erf", erf_table)]:
            fields = ", ".join(f"{field}: {rust(value)}" for field, value in table(width).items())
            print(f"{name}: {name.title()} {{ {fields} }},")
        print("};")


if __name__ == "__main__":
    main()

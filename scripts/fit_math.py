"""Derives the constants of the vector forms of the transcendental functions. Needs mpmath.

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
MOST_EXCHANGES = 50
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
    expm1_degree: int
    cosh_degree: int
    sinh_degree: int
    erfc_degree: int
    erfc_centre: float
    angle_limit: float
    sin_degree: int
    cot_degree: int
    atan_degree: int
    asin_degree: int

    def round(self, value: Real) -> Real:
        with mp.workprec(self.precision):
            return +value


WIDTHS = [
    Width(
        "F32",
        24,
        128,
        exp_degrees=(2, 3),
        log_degree=2,
        tanh_degree=1,
        erf_degrees=(5, 7),
        erf_split=1.0,
        erf_limit=4.0,
        expm1_degree=4,
        cosh_degree=2,
        sinh_degree=1,
        erfc_degree=8,
        erfc_centre=2.0,
        angle_limit=2.0**19,
        sin_degree=3,
        cot_degree=3,
        atan_degree=7,
        asin_degree=4,
    ),
    Width(
        "F64",
        53,
        1024,
        exp_degrees=(6, 5),
        log_degree=6,
        tanh_degree=4,
        erf_degrees=(11, 20),
        erf_split=1.0,
        erf_limit=6.0,
        expm1_degree=9,
        cosh_degree=4,
        sinh_degree=4,
        erfc_degree=22,
        erfc_centre=4.0,
        angle_limit=2.0**45,
        sin_degree=7,
        cot_degree=8,
        atan_degree=19,
        asin_degree=11,
    ),
]


class Table:
    """A struct of `constants.rs`."""

    def __init__(self, name: str, **fields: Any) -> None:
        self.name, self.fields = name, fields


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
    for _ in range(MOST_EXCHANGES):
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
    raise ArithmeticError(f"the fit of degree {degree} does not settle")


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


def power_table(name: str, log_of_base: Real, width: Width) -> Table:
    def points(factor: Polynomial, constant: Real) -> list[Sample]:
        def point(r: Real) -> Sample:
            # An ulp is twice as large above 1 as below it.
            scale = evaluate(factor, r)
            power = mp.exp(r * log_of_base)
            return Sample(r, power / scale, scale / (2 if r > 0 else 1)).without_constant(constant)

        return sample(-HALF_LN2 / log_of_base, HALF_LN2 / log_of_base, point)

    whole = [1, *minimax(points([1], 1), sum(width.exp_degrees) - 1)]
    flat = [width.round(each) for each in monic_factor(whole, width.exp_degrees[0])]
    flat[0] = with_exact_inverse(flat[0], width)
    constant = width.round(1 / flat[0])
    steep = [constant, *fit(name, points(flat, constant), width.exp_degrees[1] - 1, width)]
    return Table(
        "Power",
        lowest=mp.floor((2 - width.max_exponent - width.precision) * mp.ln(2) / log_of_base - 0.01),
        highest=mp.ceil(width.max_exponent * mp.ln(2) / log_of_base),
        flat=flat,
        steep=steep,
    )


def ln_2_table(width: Width) -> Table:
    excess = width.round(mp.ln(2)) - mp.ln(2)
    unit = mp.ldexp(1, int(mp.nint(mp.log(abs(excess), 2))))
    is_negligible = abs(excess - unit) * width.max_exponent < mp.ldexp(1, -width.precision - 3)
    return Table("Ln2", unit=unit, excess=1 if is_negligible else width.round(excess / unit))


def odd_series(
    name: str, function: Callable[[Real], Real], end: Real, degree: int, width: Width
) -> Polynomial:
    """`function(r) = r + r³ series(r²)`, for `|r| <= end`."""

    def point(z: Real) -> Sample:
        ratio = function(mp.sqrt(z)) / mp.sqrt(z)
        return Sample(z, (ratio - 1) / z, z / ratio)

    return fit(name, sample(0, end**2, point), degree, width)


def even_series(
    name: str, function: Callable[[Real], Real], end: Real, degree: int, width: Width
) -> Polynomial:
    """`function(r) = 1 + r² series(r²)`, for `|r| <= end`."""

    def point(z: Real) -> Sample:
        return Sample(z, (function(mp.sqrt(z)) - 1) / z, z)

    return fit(name, sample(0, end**2, point), degree, width)


def expm1_series(width: Width) -> Polynomial:
    def point(r: Real) -> Sample:
        return Sample(r, (mp.expm1(r) - r) / r**2, abs(r**2 / mp.expm1(r)))

    return fit("expm1", sample(-HALF_LN2, HALF_LN2, point), width.expm1_degree, width)


def hyperbolic_table(width: Width) -> Table:
    return Table(
        "Hyperbolic",
        limit=mp.floor((width.max_exponent - 3) * mp.ln(2)),
        cosh=even_series("cosh", mp.cosh, HALF_LN2, width.cosh_degree, width),
        sinh=odd_series("sinh", mp.sinh, HALF_LN2, width.sinh_degree, width),
    )


def log_table(width: Width) -> Table:
    def point(z: Real) -> Sample:
        s = mp.sqrt(z)
        return Sample(z, (2 * mp.atanh(s) / s - 2) / z, z / 2)

    series = fit("log", sample(0, mp.tanh(HALF_LN2 / 2) ** 2, point), width.log_degree, width)
    return Table("Log", series=series, log10_2=parts(mp.log10(2), 2, width))


def tanh_table(width: Width) -> Table:
    series = even_series("tanh", lambda r: r * mp.coth(r), HALF_LN2 / 2, width.tanh_degree, width)
    return Table("Tanh", limit=mp.ceil((width.precision + 3) * HALF_LN2), series=series)


def erf_table(width: Width) -> Table:
    split, limit = mp.mpf(width.erf_split), mp.mpf(width.erf_limit)

    def near(z: Real) -> Sample:
        ratio = mp.erf(mp.sqrt(z)) / mp.sqrt(z)
        return Sample(z, ratio - 1, 1 / ratio)

    def far(offset: Real) -> Sample:
        root = mp.root(mp.erfc(split + offset), ERF_POWER)
        # Where erfc is far below an ulp, the root need only stay small.
        floor = mp.root(mp.ldexp(1, -width.precision), ERF_POWER)
        return Sample(offset, root, ERF_POWER * max(root, floor) ** (ERF_POWER - 1))

    return Table(
        "Erf",
        split=split,
        limit=limit,
        near=fit("erf, near", sample(0, split**2, near), width.erf_degrees[0], width),
        far=fit("erf, far", sample(0, limit - split, far), width.erf_degrees[1], width),
    )


def erfc_table(width: Width) -> Table:
    limit = mp.sqrt((width.max_exponent + width.precision) * mp.ln(2))
    end = mp.ceil(4 * limit) / 4

    def point(u: Real) -> Sample:
        a = width.erfc_centre * u / (1 - u)
        scaled = mp.erfc(a) * mp.exp(a**2) * (a + 0.5)
        return Sample(u - 0.5, (scaled - 0.5) / u, u / scaled)

    series = fit("erfc", sample(0, end / (end + width.erfc_centre), point), width.erfc_degree, width)
    return Table("Erfc", centre=width.erfc_centre, limit=width.round(limit), series=series)


def parts(value: Real, count: int, width: Width) -> list[Real]:
    """Positive floats that add up to `value`."""
    if count == 1:
        return [width.round(value)]
    first = mp.fadd(value, 0, prec=width.precision, rounding="d")
    return [first, *parts(value - first, count - 1, width)]


def rounded_sine(series: Polynomial, r: Real, width: Width) -> Real:
    """With each rounding that a kernel makes."""
    z, total = width.round(r * r), mp.mpf(0)
    for coefficient in series[::-1]:
        total = width.round(total * z + coefficient)
    return width.round(width.round(r * z) * total + r)


def sin_series(end: Real, width: Width) -> Polynomial:
    """Sinks the peak, so that roundings near it do not pass 1, but only as far as it still gives 1."""
    ulp = mp.ldexp(1, -width.precision)
    for step in range(7, -1, -1):
        dip = step * ulp / 20

        def sunken(r: Real, dip: Real = dip) -> Real:
            return mp.sin(r) * (1 - dip * (2 * r / mp.pi) ** 2)

        series = odd_series("sin", sunken, end, width.sin_degree, width)
        if rounded_sine(series, width.round(mp.pi / 2), width) == 1:
            return series
    raise ArithmeticError("no sine of this degree peaks at 1")


def circular_table(width: Width) -> Table:
    # The rounding of 1 / pi lets a remainder pass its half period by this much.
    overshoot = width.angle_limit * abs(width.round(1 / mp.pi) * mp.pi - 1)
    return Table(
        "Circular",
        limit=width.angle_limit,
        pi=parts(mp.pi, 3, width),
        sin=sin_series(mp.pi / 2 + overshoot, width),
        cot=even_series("cot", lambda r: r * mp.cot(r), mp.pi / 4 + overshoot, width.cot_degree, width),
    )


def tables(width: Width) -> Table:
    return Table(
        "Tables",
        mantissa_bits=str(width.precision - 1),
        exponent_bias=str(width.max_exponent - 1),
        ln_2=ln_2_table(width),
        exp=power_table("exp", 1, width),
        exp2=power_table("exp2", mp.ln(2), width),
        expm1=expm1_series(width),
        hyperbolic=hyperbolic_table(width),
        tanh=tanh_table(width),
        log=log_table(width),
        erf=erf_table(width),
        erfc=erfc_table(width),
        circular=circular_table(width),
        atan=odd_series("atan", mp.atan, 1, width.atan_degree, width),
        asin=odd_series("asin", mp.asin, 0.5, width.asin_degree, width),
    )


def rust(value: Any) -> str:
    if isinstance(value, Table):
        fields = ", ".join(f"{field}: {rust(each)}" for field, each in value.fields.items())
        return f"{value.name} {{ {fields} }}"
    if isinstance(value, list):
        return f"&[{', '.join(map(rust, value))}]"
    return value if isinstance(value, str) else repr(float(value))


def main() -> None:
    print("//! Written by `scripts/fit_math.py`.\n")
    print("#![allow(clippy::approx_constant)]\n")
    print("use super::constants::{Circular, Erf, Erfc, Hyperbolic, Ln2, Log, Power, Tables, Tanh};")
    for width in WIDTHS:
        print(f"\npub const {width.name}: Tables = {rust(tables(width))};")


if __name__ == "__main__":
    main()

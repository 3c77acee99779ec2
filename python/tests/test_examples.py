"""The programs in examples/programs: what each prints, and its functions against plain NumPy."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

PROGRAMS = Path(__file__).parents[2] / "examples/programs"


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.fixture
def run(capsys):
    """Runs a program as a script. Gives its names, and its `lines` of output."""

    def run(name):
        names = runpy.run_path(str(PROGRAMS / f"{name}.py"), run_name="__main__")
        return SimpleNamespace(**names, lines=capsys.readouterr().out.splitlines())

    return run


def numbers(lines):
    return np.array([re.findall(r"-?\d+(?:\.\d+)?", line) for line in lines], float)


def squared_distances(x, y):
    return ((x[:, None] - y[None]) ** 2).sum(axis=2)


def test_each_program_is_tested_and_listed():
    names = {path.stem for path in PROGRAMS.glob("*.py")}
    listed = re.findall(r"\(programs/(\w+)\.py\)", (PROGRAMS.parent / "README.md").read_text())
    assert names == set(listed)
    assert {f"test_{name}" for name in names} <= set(globals())


def test_kmeans(run, rng):
    program = run("kmeans")
    found = numbers(program.lines[1:])
    assert_allclose(found[:, :2], program.sources, atol=0.1)
    assert found[:, 2].sum() == len(program.points)

    # The last centre is too far away to get a point, and must stay where it is.
    points = rng.normal(size=(501, 7))
    start = np.vstack([points[:5], np.full(7, 100)])
    expected = start.copy()
    for _ in range(100):
        nearest = squared_distances(points, expected).argmin(axis=1)
        expected[:5] = [points[nearest == group].mean(axis=0) for group in range(5)]
    centres, labels = program.kmeans(points, start)
    assert_array_equal(labels, nearest)
    assert_allclose(centres, expected)
    assert_allclose(program.nearest(points, start)[1], squared_distances(points, start).min(axis=1))


def test_sinkhorn(run, rng):
    program = run("sinkhorn")
    _, costs, radii = numbers(program.lines[1:]).T
    assert (np.diff(costs) < 0).all()
    assert radii[-1] == pytest.approx(1, abs=0.02)

    # The textbook's form scales the rows and columns of a matrix, and takes no logarithms.
    x, y, epsilon = rng.random((37, 3)), rng.random((53, 3)), 0.1
    plan = np.exp(-squared_distances(x, y) / epsilon)
    for _ in range(1000):
        plan /= plan.sum(axis=0) * len(y)
        plan /= plan.sum(axis=1, keepdims=True) * len(x)
    f, g = program.sinkhorn(x, y, epsilon, tolerance=1e-10)
    assert_allclose(np.exp((f[:, None] + g - squared_distances(x, y)) / epsilon) / plan.size, plan)
    assert_allclose(program.destinations(x, y, f, g, epsilon), len(x) * plan @ y)


def test_nbody(run, rng):
    program = run("nbody")
    _, radii, _, _, totals = numbers(program.lines[1:]).T
    assert radii.min() < radii[0] / 2
    assert_allclose(totals, totals[0], rtol=0.005)

    def distances(x):
        return np.sqrt(squared_distances(x, x) + program.SOFTENING**2)

    x, v, m, dt = rng.normal(size=(45, 3)), rng.normal(size=(45, 3)), rng.random(45), 0.1
    halfway = x + v * dt / 2
    pull = np.einsum("j,ij,ijc->ic", m, distances(halfway) ** -3, halfway[None] - halfway[:, None])
    assert_allclose(program.step(x, v, m, dt), (x + v * dt + pull * dt**2 / 2, v + pull * dt))
    kinetic, potential = m @ (v**2).sum(axis=1) / 2, -np.triu(np.outer(m, m) / distances(x), 1).sum()
    assert_allclose(program.energy(x, v, m), (kinetic, potential))


def test_life(run, rng):
    program = run("life")
    assert "".join(program.lines[1:]).count("#") == 5 * 5
    assert_array_equal(program.history[4], np.roll(program.board, (1, 1), (0, 1)))
    assert_array_equal(program.history[32], program.board)

    board = rng.integers(0, 2, (37, 71), np.uint8)
    block = np.lib.stride_tricks.sliding_window_view(np.pad(board, 1, "wrap"), (3, 3)).sum(axis=(2, 3))
    assert_array_equal(program.life(board), np.where(block == 4, board, block == 3))
    assert_array_equal(program.life(board != 0), program.life(board) != 0, strict=True)


def test_warp(run, rng):
    program = run("warp")
    assert [line[:40] for line in program.lines] == program.draw(program.image)
    assert [line[-40:] for line in program.lines] != program.draw(program.image)

    # A turn is a product of complex numbers, and interpolation a sum of all pixels under tents.
    image, angle, radius = rng.random((21, 34, 3)), 2.0, 15.0
    rows, columns, middle = np.arange(21), np.arange(34), 16.5 + 10j
    place = columns + 1j * rows[:, None] - middle
    source = middle + place * np.exp(-1j * angle * np.exp(-((abs(place) / radius) ** 2)))
    assert source.imag.min() < -1, "some reads must be outside the image"

    def tents(at, pixels):
        return np.maximum(1 - abs(at.clip(0, pixels[-1])[..., None] - pixels), 0)

    expected = np.einsum("yxh,yxw,hwc->yxc", tents(source.imag, rows), tents(source.real, columns), image)
    assert_allclose(program.swirl(image, angle, radius), expected)
    pixels = rng.integers(0, 256, (300, 300, 1), np.uint8)
    assert_allclose(program.swirl(pixels, 2, 300), program.swirl(pixels.astype(float), 2, 300))

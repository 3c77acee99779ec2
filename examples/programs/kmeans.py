"""Clusters the rows of a float array with k-means. The matrix of distances is never stored."""

import numpy as np

from rlinalg.dsl import *


@linalg_structured_op
def nearest(
    X=TensorDef(T, S.N, S.K),
    C=TensorDef(T, S.G, S.K),
    label=TensorDef(I64, S.N, output=True),
    cost=TensorDef(T, S.N, output=True),
):
    """The centre that is nearest to each point, and the square of its distance."""
    d = ReduceFn.add[D.k]((X[D.n, D.k] - C[D.g, D.k]) ** 2)
    label[D.n] = ReduceFn.argmin[D.g](d)
    cost[D.n] = ReduceFn.min[D.g](d)


@linalg_structured_op
def totals(
    X=TensorDef(T, S.N, S.K),
    label=TensorDef(I64, S.N),
    total=TensorDef(T, S.G, S.K, output=True),
    count=TensorDef(I64, S.G, output=True),
):
    """The sum of the points that have each label, and their number."""
    total[label[D.n], D.k] += X[D.n, D.k]
    count[label[D.n]] += 1


def first_centres(points, groups, rng):
    """The k-means++ start: a point that is far from the centres so far is likely to be the next."""
    centres = points[rng.integers(len(points), size=1)]
    while len(centres) < groups:
        _, cost = nearest(points, centres, dynamic=True)
        centres = np.vstack([centres, rng.choice(points, p=cost / cost.sum())])
    return centres


def kmeans(points, centres, steps=100):
    """Moves each centre to the mean of its points until none moves. Gives the centres and the labels."""
    for _ in range(steps):
        labels, _ = nearest(points, centres)
        total, count = totals(points, labels, shape=centres.shape)
        moved = centres.copy()
        np.divide(total, count[:, None], out=moved, where=count[:, None] > 0)
        if np.array_equal(moved, centres):
            break
        centres = moved
    return centres, labels


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    sources = np.array([[-6, 0], [-2, 5], [0, -4], [3, 1], [7, 6]])
    points = np.float32(rng.choice(sources, 20_000) + rng.normal(size=(20_000, 2)))
    centres, labels = kmeans(points, first_centres(points, len(sources), rng))
    print("20,000 points around", *sources)
    for (x, y), size in sorted(zip(centres.tolist(), np.bincount(labels))):
        print(f"centre ({x:5.2f}, {y:5.2f}) has {size} points")

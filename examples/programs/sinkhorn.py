"""Optimal transport between two clouds of points, by Sinkhorn's iteration on logarithms.

Each cloud has a mass of 1, shared equally among its N or M points. The mass that moves from x[i] to y[j] is

    plan[i, j] = exp((f[i] + g[j] - cost[i, j]) / epsilon) / (N * M)

where the cost is the squared distance, and epsilon blurs the plan. Only the vectors f and g are stored.
"""

import numpy as np

from rlinalg.dsl import *


def cost(X, Y):
    return ReduceFn.add[D.k]((X[D.i, D.k] - Y[D.j, D.k]) ** 2)


@linalg_structured_op
def balance(
    X=TensorDef(T, S.N, S.K),
    Y=TensorDef(T, S.M, S.K),
    g=TensorDef(T, S.M),
    epsilon=ScalarDef(T),
    f=TensorDef(T, S.N, output=True),
):
    """The f with which each point of X sends out exactly its mass."""
    f[D.i] = -epsilon * (ReduceFn.logsumexp[D.j]((g[D.j] - cost(X, Y)) / epsilon) - UnaryFn.log(S.M))


@linalg_structured_op
def destinations(
    X=TensorDef(T, S.N, S.K),
    Y=TensorDef(T, S.M, S.K),
    f=TensorDef(T, S.N),
    g=TensorDef(T, S.M),
    epsilon=ScalarDef(T),
    O=TensorDef(T, S.N, S.K, output=True),
):
    """The mean of the places to which the plan moves each point of X."""
    O[D.i, D.c] += UnaryFn.exp((f[D.i] + g[D.j] - cost(X, Y)) / epsilon) / S.M * Y[D.j, D.c]


def sinkhorn(x, y, epsilon, tolerance=1e-3, steps=1000):
    """Balances each side in turn, until each point's mass is right within the tolerance. Gives f and g."""
    f = np.zeros(len(x), x.dtype)
    for _ in range(steps):
        g = balance(y, x, f, epsilon)
        f, before = balance(x, y, g, epsilon), f
        if np.abs(f - before).max() < tolerance * epsilon:
            return f, g
    raise RuntimeError(f"no balance after {steps} steps; try a larger epsilon")


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 1200)
    ring = np.float32(np.column_stack([np.cos(angles), np.sin(angles)]))
    cloud = np.float32(rng.normal(0, 0.3, (1000, 2)))

    print(f"From a cloud of mean radius {np.linalg.norm(cloud, axis=1).mean():.2f} to a ring of radius 1.")
    for epsilon in [1, 0.3, 0.1, 0.03, 0.01]:
        f, g = sinkhorn(cloud, ring, epsilon)
        radius = np.linalg.norm(destinations(cloud, ring, f, g, epsilon), axis=1).mean()
        total = f.mean() + g.mean()
        print(f"epsilon {epsilon:4.2f}: regularized cost {total:.3f}, the cloud lands at radius {radius:.2f}")

"""A cluster of stars collapses under its own gravity. Each step sums over all pairs, and stores none."""

import numpy as np

from rlinalg.dsl import *

# Keeps the force between two close bodies finite. The gravitational constant is 1.
SOFTENING = 0.05


def inverse_distance(X):
    return UnaryFn.rsqrt(ReduceFn.add[D.k]((X[D.j, D.k] - X[D.i, D.k]) ** 2) + SOFTENING**2)


@linalg_structured_op
def acceleration(X=TensorDef(T, S.N, 3), m=TensorDef(T, S.N), A=TensorDef(T, S.N, 3, output=True)):
    """The pull of all the bodies on each."""
    A[D.i, D.c] += m[D.j] * inverse_distance(X) ** 3 * (X[D.j, D.c] - X[D.i, D.c])


@linalg_structured_op
def energy(
    X=TensorDef(T, S.N, 3),
    velocity=TensorDef(T, S.N, 3),
    m=TensorDef(T, S.N),
    kinetic=TensorDef(T, output=True),
    potential=TensorDef(T, output=True),
):
    """The two parts of the energy. Each pair of bodies counts once."""
    kinetic[None] += m[D.i] * ReduceFn.add[D.k](velocity[D.i, D.k] ** 2) / 2
    potential[None] -= TernaryFn.select(D.i < D.j, m[D.i] * m[D.j] * inverse_distance(X), 0)


def step(position, velocity, mass, dt):
    """One leapfrog step: half a drift, a kick, and half a drift. Gives the new positions and velocities."""
    halfway = position + dt / 2 * velocity
    velocity = velocity + dt * acceleration(halfway, mass)
    return halfway + dt / 2 * velocity, velocity


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    bodies, dt, steps = 1000, 0.02, 40
    position, velocity = rng.normal(0, 1, (bodies, 3)), rng.normal(0, 0.1, (bodies, 3))
    mass = np.full(bodies, 1 / bodies)

    print("time  median radius  kinetic  potential    total")
    for row in range(6):
        kinetic, potential = energy(position, velocity, mass)
        time, radius = row * steps * dt, np.median(np.linalg.norm(position, axis=1))
        print(f"{time:4.1f} {radius:14.2f} {kinetic:8.4f} {potential:10.4f} {kinetic + potential:8.4f}")
        for _ in range(steps):
            position, velocity = step(position, velocity, mass, dt)

"""Reductions over the distances between two sets of points."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

from ..base import Array, Namespace, Value
from .base import Choice, Data, Forms, Job, blocks, softmax_product

SOFTENING = 0.01
Scorer = Callable[[Namespace, Value], Callable[[Value], Value]]
"""Takes the sources, then some targets. A pair's score is minus its squared distance."""


def by_coordinates(xp: Namespace, y: Value) -> Callable[[Value], Value]:
    # Adding zero makes each column contiguous.
    columns = [y[:, k] + 0 for k in range(y.shape[1])]
    return lambda x: -reduce(add, ((x[:, k, None] - column) ** 2 for k, column in enumerate(columns)))


def by_broadcast(xp: Namespace, y: Value) -> Callable[[Value], Value]:
    return lambda x: -((x[:, None] - y) ** 2).sum(axis=2)


def by_product(xp: Namespace, y: Value) -> Callable[[Value], Value]:
    """One matrix product gives `2 x.y - x.x - y.y`, with two more columns on each side."""

    def squares(points: Value) -> Value:
        return (points * points).sum(axis=1, keepdims=True)

    right = xp.concatenate([2 * y.T, -xp.ones_like(y.T[:1]), -squares(y).T])
    return lambda x: xp.concatenate([x, squares(x), xp.ones_like(x[:, :1])], axis=1) @ right


@dataclass(frozen=True)
class Points(Job):
    targets: int
    sources: int
    width: int

    @abstractmethod
    def reduce(self, xp: Namespace, scores: Value, x: Value, y: Value, *others: Value) -> Value:
        """The result for the targets `x`."""

    def join(self, xp: Namespace, parts: list[Value]) -> Value:
        return xp.concatenate(parts)

    def sides(self, *inputs: Value) -> tuple[Value, ...]:
        """The targets, the sources, and the other inputs."""
        return inputs

    def draw(self, data: Data) -> list[Array]:
        return [data.normals(self.targets, self.width), data.normals(self.sources, self.width)]

    def scored(self, xp: Namespace, scorer: Scorer, pairs: int | None, *inputs: Value) -> Value:
        """Takes about this many pairs at a time, or all."""
        x, y, *others = self.sides(*inputs)
        scores, rows = scorer(xp, y), max(1, pairs // self.sources) if pairs else self.targets
        return self.join(xp, blocks(lambda part: self.reduce(xp, scores(part), part, y, *others), x, rows))

    def compute(self, xp: Namespace, *inputs: Value) -> Value:
        return self.scored(xp, by_coordinates, 2**15, *inputs)

    def forms(self, xp: Namespace) -> Forms:
        """For compilers. A library that runs one op at a time does better with `in_blocks`."""
        scorers = {"coordinates": by_coordinates, "broadcast": by_broadcast, "product": by_product}
        return {label: partial(self.scored, xp, scorer, None) for label, scorer in scorers.items()}

    def in_blocks(self, xp: Namespace) -> Forms:
        return {f"products of 2^{n}": partial(self.scored, xp, by_product, 2**n) for n in (16, 18, 20)}


class GaussSum(Points):
    def draw(self, data: Data) -> list[Array]:
        return [*super().draw(data), data.fractions(self.sources)]

    def reduce(self, xp: Namespace, scores: Value, x: Value, y: Value, *others: Value) -> Value:
        return xp.exp(scores) @ others[0]

    def by_differences(self, xp: Namespace, x: Value, y: Value, weights: Value) -> Value:
        """Has no matrix product, so a compiler need not store the Gaussians."""
        return (xp.exp(by_coordinates(xp, y)(x)) * weights).sum(axis=1)

    def forms(self, xp: Namespace) -> Forms:
        return super().forms(xp) | {"coordinates": partial(self.by_differences, xp)}


class Sinkhorn(Points):
    def draw(self, data: Data) -> list[Array]:
        return [*super().draw(data), data.normals(self.sources)]

    def reduce(self, xp: Namespace, scores: Value, x: Value, y: Value, *others: Value) -> Value:
        scores = scores + others[0]
        peak = xp.amax(scores, axis=1)
        return xp.log(xp.exp(scores - peak[:, None]).sum(axis=1)) + peak


class Nearest(Points, Choice):
    def reduce(self, xp: Namespace, scores: Value, x: Value, y: Value, *others: Value) -> Value:
        return scores.argmax(axis=1)

    def costs(self, places: Array, *inputs: Array) -> Array:
        x, y = inputs
        squares: Array = ((x - y[places]) ** 2).sum(axis=1)
        return squares

    def without_norms(self, xp: Namespace, rows: int, x: Value, y: Value) -> Value:
        """A target's own norm does not change which source is nearest."""
        halves = (y * y).sum(axis=1) / 2
        return xp.concatenate(blocks(lambda part: (part @ y.T - halves).argmax(axis=1), x, rows))

    def forms(self, xp: Namespace) -> Forms:
        return super().forms(xp) | {"product": partial(self.without_norms, xp, self.targets)}

    def in_blocks(self, xp: Namespace) -> Forms:
        rows = {n: max(1, 2**n // self.sources) for n in (16, 18, 20)}
        return {f"products of 2^{n}": partial(self.without_norms, xp, rows[n]) for n in rows}


class Gravity(Points):
    """The bodies are both the targets and the sources."""

    def draw(self, data: Data) -> list[Array]:
        return [data.normals(self.targets, self.width), data.fractions(self.sources)]

    def sides(self, *inputs: Value) -> tuple[Value, ...]:
        return inputs[0], *inputs

    def reduce(self, xp: Namespace, scores: Value, x: Value, y: Value, *others: Value) -> Value:
        squares = SOFTENING - scores
        pulls = others[0] / (squares * xp.sqrt(squares))
        return pulls @ y - x * pulls.sum(axis=1, keepdims=True)

    def by_differences(self, xp: Namespace, x: Value, masses: Value) -> Value:
        """Has no matrix product, so a compiler need not store the pulls."""
        steps = [x[:, k] - x[:, k, None] for k in range(self.width)]
        squares = reduce(add, (step * step for step in steps)) + SOFTENING
        pulls = masses / (squares * xp.sqrt(squares))
        return xp.stack([(pulls * step).sum(axis=1) for step in steps], axis=1)

    def forms(self, xp: Namespace) -> Forms:
        return super().forms(xp) | {"coordinates": partial(self.by_differences, xp)}


class Hausdorff(Points):
    """How far the farthest target is from its nearest source."""

    def reduce(self, xp: Namespace, scores: Value, x: Value, y: Value, *others: Value) -> Value:
        return xp.amax(scores, axis=1)

    def join(self, xp: Namespace, parts: list[Value]) -> Value:
        return xp.sqrt(-xp.concatenate(parts).min())


@dataclass(frozen=True)
class Interpolation(Points):
    """Each source carries a vector."""

    channels: int

    def draw(self, data: Data) -> list[Array]:
        return [*super().draw(data), data.normals(self.sources, self.channels)]


class CauchySum(Interpolation):
    def reduce(self, xp: Namespace, scores: Value, x: Value, y: Value, *others: Value) -> Value:
        return 1 / (1 - scores) @ others[0]


class Regression(Interpolation):
    """The mean of the vectors, weighted by the softmax of the scores."""

    def reduce(self, xp: Namespace, scores: Value, x: Value, y: Value, *others: Value) -> Value:
        return softmax_product(xp, scores, others[0])

"""Lowering several losses at once (lessons 11, 12 and 22)."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from course_lib.arguments import name_of, precision
from course_lib.core import Matrix, Method, Problem, Step, Vector
from course_lib.methods.min_norm import min_norm_weights
from course_lib.methods.numerics.guards import as_losses, require_representation
from course_lib.schedules import Rate, rates
from course_lib.sets import length

Solver = Callable[[Matrix], Vector]


def dominates(a: ArrayLike, b: ArrayLike) -> bool:
    """Whether the losses a are no worse than b on any task, and better on at least one."""
    if np.shape(a) != np.shape(b) or np.ndim(a) != 1:
        raise ValueError(f"a and b need one loss a task, not shapes {np.shape(a)}, {np.shape(b)}.")
    a, b = as_losses([a, b])
    return bool((a <= b).all() and (a < b).any())


def non_dominated(losses: ArrayLike) -> Vector:
    """A mask of the rows of `losses` that no other row dominates."""
    table = as_losses(losses)
    kept = np.zeros(len(table), dtype=bool)
    if not table.size:
        return ~kept
    order = np.lexsort(table.T[::-1])  # now a row can be dominated only by an earlier one
    columns = np.ascontiguousarray(table[order].T)
    if len(columns) == 2:  # a row survives by setting a record in the second loss, or by a tie
        record = np.append(True, columns[1, 1:] < np.minimum.accumulate(columns[1])[:-1])
        new = np.append(True, (columns[:, 1:] != columns[:, :-1]).any(axis=0))
        kept[order] = record[new][new.cumsum() - 1]
        return kept
    while order.size:
        kept[order[(columns == columns[:, :1]).all(axis=0)]] = True
        rest = (columns < columns[:, :1]).any(axis=0)
        order, columns = order[rest], columns.compress(rest, axis=1)
    return kept


def mgda(
    problem: Problem,
    x: Vector,
    *,
    lr: Rate = 0.1,
    normalize: bool = False,
    solver: Solver = min_norm_weights,
) -> Iterator[Step]:
    """Step against the shortest convex combination of the tasks' gradients.

        c = argmin ‖Σ cₜ gₜ‖ on the simplex        x ← x − α Σ cₜ gₜ

    Désidéri (2012). The heads of a MultiTaskProblem follow their own, unweighted gradients.
    `normalize` first scales each gₜ to length 1.
    """
    for rate in rates(lr):
        G, heads = task_gradients(problem, x)
        if normalize:
            G = unit_rows(G)
        c = task_weights(G, solver)
        d = np.concatenate([c @ G, heads])
        yield Step(x, residual=length(d), weights=c, direction=d)
        x = x - rate * d


def mgda_ub(
    problem: Any,
    x: Vector,
    *,
    lr: Rate = 0.1,
    normalize: bool = False,
    solver: Solver = min_norm_weights,
) -> Iterator[Step]:
    """MGDA with the weights chosen at the representation Z, so that one backward pass serves all.

        c = argmin ‖Σ cₜ rₜ‖ with rₜ = ∂ℓₜ/∂Z        θˢʰ ← θˢʰ − α (∂Z/∂θˢʰ)ᵀ Σ cₜ rₜ

    Sener and Koltun (2018). Unlike MGDA's, this step can raise a loss however small α is.
    """
    require_representation(problem)
    for rate in rates(lr):
        R, heads, backward = problem.head_gradients(x, problem.batch)
        if normalize:
            R = unit_rows(R)
        c = task_weights(R, solver)
        d = np.concatenate([backward(c @ R), *heads])
        yield Step(x, residual=length(d), weights=c, direction=d)
        x = x - rate * d


def descent_along(direction: Callable[[Matrix], Vector]) -> Method:
    """The method x ← x − α direction(G), where G has a row for each task's gradient.

    As in `mgda`, heads follow their own gradients, and the residual is the length of the shortest
    combination: a direction of one's own may vanish where x is not Pareto stationary.
    """

    def method(problem: Problem, x: Vector, *, lr: Rate = 0.1) -> Iterator[Step]:
        for rate in rates(lr):
            G, heads = task_gradients(problem, x)
            shortest = task_weights(G, min_norm_weights) @ G
            shared = direction(G) if np.isfinite(shortest).all() else shortest
            d = np.concatenate([shared, heads], dtype=x.dtype)
            yield Step(x, residual=math.hypot(length(shortest), length(heads)), direction=d)
            x = x - rate * d

    method.__name__ = name_of(direction).removesuffix("_direction")
    return method


def descent_weighted_by(rule: Callable[..., tuple[Vector, Any]]) -> Method:
    """The method x ← x − α Σ cₜ gₜ, where `c, memory = rule(G, losses, memory)`.

    The memory starts as None in each run. Heads and the residual are as in `descent_along`. On
    mini-batches the losses come from the problem's `batch_losses`, or else from the full f.
    """

    def method(
        problem: Problem, x: Vector, *, lr: Rate = 0.1, memory: Any = None
    ) -> Iterator[Step]:
        batch_losses = getattr(problem, "batch_losses", None)
        for rate in rates(lr):
            G, heads = task_gradients(problem, x)
            losses = batch_losses(x, problem.batch) if batch_losses else problem.f(x)
            c, memory = rule(G, np.atleast_1d(losses), memory)
            d = np.concatenate([c @ G, heads], dtype=x.dtype)
            residual = math.hypot(length(task_weights(G, min_norm_weights) @ G), length(heads))
            yield Step(x, residual=residual, weights=c, direction=d, memory=memory)
            x = x - rate * d

    method.__name__ = name_of(rule).removesuffix("_weights")
    return method


def steer(optimizer: Method, *, by: Method) -> Method:
    """The optimizer, with the `direction` that the method `by` reports in place of a gradient.

    So `steer(adam, by=mgda)` is a method for `run`, named "adam+mgda", and takes Adam's options.
    The optimizer must never ask for f, as those of lessons 03 to 05 do not. If `by` reports a
    `memory`, it gets that back as an option at the next point.
    """

    def steered(problem: Problem, x: Vector, **options: Any) -> Iterator[Step]:
        latest: dict[bytes, Step] = {}  # the last report, by its point
        carried: dict[str, Any] = {}

        def report_at(point: Vector) -> Step:
            if (key := point.tobytes()) not in latest:
                latest.clear()
                latest[key] = next(by(problem, point, **carried))
                if "memory" in latest[key].info:
                    carried["memory"] = latest[key].info["memory"]
            return latest[key]

        directed = Problem(_no_single_loss, lambda point: report_at(point).info["direction"])
        for yielded in optimizer(directed, x, **options):
            step = yielded if isinstance(yielded, Step) else Step(yielded)
            if problem.batch is None or step.x.tobytes() in latest:
                report = report_at(step.x)
                step = Step(step.x, residual=report.residual, **step.info | report.info)
            yield step
            if problem.batch is not None:
                latest.clear()  # the next batch has another direction, even at the same point

    steered.__name__ = f"{name_of(optimizer)}+{name_of(by)}"
    vars(steered)["__wrapped__"] = optimizer  # so that `run` can list its options
    return steered


def task_gradients(problem: Problem, x: Vector) -> tuple[Matrix, Vector]:
    """G, with each task's gradient in the shared parameters as a row, and the heads' gradients."""
    G = np.atleast_2d(problem.grad(x))
    n_shared = getattr(problem, "n_shared", G.shape[1])
    return G[:, :n_shared], G[:, n_shared:].sum(axis=0)  # each head is in one row only


def task_weights(G: Matrix, solver: Solver) -> Vector:
    """`solver(G)` in G's precision. NaN if G is not finite, which tells `run` of the divergence."""
    c = solver(G) if np.isfinite(G).all() else np.full(len(G), np.nan)
    return np.asarray(c, dtype=precision(G))


def unit_rows(G: Matrix) -> Matrix:
    """Each row scaled to length 1. A zero row stays zero."""
    return np.array([g / (length(g) or 1.0) for g in G])


def _no_single_loss(x: Vector) -> float:
    raise ValueError("A steered optimizer has no single f to search on: use momentum or adam.")

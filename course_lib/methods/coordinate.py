"""Coordinate descent, on any smooth problem and on the lasso (lesson 13)."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.random import Generator

from course_lib.arguments import require_count
from course_lib.core import Problem, Step, Vector, max_abs
from course_lib.methods.lasso_problem import LassoProblem, require_lasso, soft_threshold
from course_lib.methods.numerics.axis_search import axis_minimum, require_open_axis
from course_lib.methods.numerics.guards import require_order

Order = Callable[[Problem, Vector, Generator], Iterable[int]]


def cyclic_order(problem: Problem, x: Vector, rng: Generator) -> Iterable[int]:
    """Each axis in turn."""
    return range(x.size)


def random_order(problem: Problem, x: Vector, rng: Generator) -> Iterable[int]:
    """n axes, drawn independently: some come twice and some not at all."""
    return rng.integers(x.size, size=x.size)


def greedy_order(problem: Problem, x: Vector, rng: Generator) -> Iterable[int]:
    """n times, the axis that is steepest at that moment (the Gauss-Southwell rule)."""
    return (int(np.abs(problem.grad(x)).argmax()) for _ in range(x.size))


def coordinate_descent(
    problem: Problem, x: Vector, *, order: Order = cyclic_order, seed: int = 0
) -> Iterator[Step]:
    """Minimize along one axis at a time. One step is a sweep of n such moves.

        xᵢ ← argmin over t of f(x₁, …, t, …, xₙ)

    Wright (2015).
    """
    require_order(order)
    require_count("seed", seed, minimum=0)
    rng = np.random.default_rng(seed)
    while True:
        yield Step(x, residual=max_abs(problem.grad(x)))
        before, x = x, x.copy()
        for i in order(problem, x, rng):
            x[i] = axis_minimum(problem, x, i)
        require_open_axis(problem, before, x)


def lasso_descent(problem: LassoProblem, w: Vector) -> Iterator[Step]:
    """Cyclic coordinate descent on the lasso, with the errors r = y − Xw kept up to date.

        wᵢ ← S(Xᵢᵀr + ‖Xᵢ‖² wᵢ, λ) / ‖Xᵢ‖²

    Friedman, Hastie, Höfling and Tibshirani (2007). The residual is the shortest subgradient's.
    """
    require_lasso(problem, w)
    X, lam, curvatures = problem.X, problem.lam, (problem.X**2).sum(axis=0)
    while True:
        yield Step(w, residual=max_abs(problem.grad(w)))
        w, r = w.copy(), problem.y - X @ w
        for i, column in enumerate(X.T):
            c = column @ r + curvatures[i] * w[i]  # the correlation with the errors, without wᵢ
            best = soft_threshold(c, lam) / curvatures[i] if abs(c) > lam else 0.0
            if best != w[i]:
                r -= (best - w[i]) * column
                w[i] = best

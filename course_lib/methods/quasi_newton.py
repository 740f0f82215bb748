"""Quasi-Newton methods, which learn the curvature from gradients alone (lesson 07).

Throughout, s is the last step, y the change in the gradient over it, and ρ = 1 / yᵀs.
M estimates the inverse of the Hessian.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from course_lib.arguments import require_count, require_fraction, require_positive
from course_lib.core import Matrix, Problem, Step, Vector, max_abs
from course_lib.methods.line_search import strong_wolfe
from course_lib.methods.numerics.inverse_hessian import LimitedMemory, first_trial, least_diagonal

Update = Callable[[Matrix, Vector, Vector], Matrix]


def dfp_update(M: Matrix, s: Vector, y: Vector) -> Matrix:
    """M + ssᵀ / yᵀs − (My)(My)ᵀ / yᵀMy."""
    My = M @ y
    return M + np.outer(s, s / (y @ s)) - np.outer(My, My / (y @ My))


def bfgs_update(M: Matrix, s: Vector, y: Vector) -> Matrix:
    """(I − ρsyᵀ) M (I − ρysᵀ) + ρssᵀ, multiplied out to M + usᵀ + suᵀ, which costs O(n²)."""
    rho, My = 1 / (y @ s), M @ y
    u = rho * ((1 + rho * (y @ My)) / 2 * s - My)
    return M + np.array([u, s]).T @ np.array([s, u])


def variable_metric(
    problem: Problem, x: Vector, *, update: Update = bfgs_update, c2: float = 0.9
) -> Iterator[Step]:
    """Step like Newton, with an estimate M of the inverse Hessian that each step improves.

        d = −M g        x ← x + α d        M ← update(M, s, y)

    Davidon (1959). `c2` is the Wolfe search's. Each step reports the rate that led to it.
    """
    require_positive("c2", c2)
    require_fraction("c2", c2)
    M = np.eye(x.size, dtype=x.dtype)
    f, g, rate = problem.f(x), problem.grad(x), 0.0
    decrease = np.linalg.norm(g) / 2  # so that the first trial step is at most about 1 long
    while True:
        yield Step(x, f=f, residual=max_abs(g), lr=rate)
        d = -(M @ g)
        if not g @ d < 0:  # rounding has spoiled M, so start afresh
            M, d = np.eye(x.size, dtype=x.dtype), -g
        rate = first_trial(f, decrease, g @ d)
        rate, x_new, f_new, g_new = strong_wolfe(problem, x, d, f, g, rate, c2=c2)
        s, y, decrease = x_new - x, g_new - g, f - f_new
        if y @ s > 0:  # true whenever the search met its second condition
            M = update(M, s, y)
            np.fill_diagonal(M, np.maximum(M.diagonal(), least_diagonal(x_new, s, y)))
        x, f, g = x_new, f_new, g_new


def dfp(problem: Problem, x: Vector, *, c2: float = 0.1) -> Iterator[Step]:
    """The first quasi-Newton method. It needs an accurate search, hence the small `c2`.

    Davidon (1959); Fletcher and Powell (1963).
    """
    yield from variable_metric(problem, x, update=dfp_update, c2=c2)


def bfgs(problem: Problem, x: Vector, *, c2: float = 0.9) -> Iterator[Step]:
    """The standard quasi-Newton method. A loose search is enough, and mostly takes one trial.

    Broyden, Fletcher, Goldfarb and Shanno, each separately (1970).
    """
    yield from variable_metric(problem, x, update=bfgs_update, c2=c2)


def two_loop(
    g: Vector, pairs: Sequence[tuple[Vector, Vector, float]], gamma: float | Vector
) -> Vector:
    """M g without M, where M is γI after a BFGS update for each (s, y, ρ), oldest first."""
    q, weights = g, []
    for s, y, rho in reversed(pairs):
        weights.append(rho * (s @ q))
        q = q - weights[-1] * y
    r = gamma * q
    for s, y, rho in pairs:
        r = r + (weights.pop() - rho * (y @ r)) * s
    return r


def lbfgs(problem: Problem, x: Vector, *, memory: int = 10) -> Iterator[Step]:
    """BFGS that keeps its last `memory` pairs (s, y) in place of a matrix.

        d = −two_loop(g)        x ← x + α d        γ = yᵀs / yᵀy

    Liu and Nocedal (1989). Each step reports the rate that led to it.
    """
    require_count("memory", memory)
    f, g, rate = problem.f(x), problem.grad(x), 0.0
    M = LimitedMemory(g, int(memory))  # a quicker form of `two_loop`, with its pairs and γ
    while True:
        yield Step(x, f=f, residual=max_abs(g), lr=rate)
        rate, x_new, f, g_new = strong_wolfe(problem, x, M.direction(g), f, g)
        M.update(x_new, x_new - x, g_new - g)
        x, g = x_new, g_new

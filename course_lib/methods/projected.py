"""Three ways to stay inside a convex set (lesson 08). A start outside it is projected first."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from course_lib.arguments import require_fraction
from course_lib.core import Problem, Step, Vector, max_abs
from course_lib.methods.line_search import newton_search
from course_lib.methods.numerics.guards import require_bounded, require_set
from course_lib.methods.numerics.quadratic_model import minimize_model
from course_lib.schedules import Rate, rates
from course_lib.sets import Box, ConvexSet


def projected_gradient(
    problem: Problem, x: Vector, *, constraint: ConvexSet, lr: Rate = 0.01
) -> Iterator[Step]:
    """Step against the gradient, then return to the nearest feasible point.

        x ← P(x − α g)

    Goldstein (1964); Levitin and Polyak (1966).
    """
    require_set(constraint)
    x = constraint.project(x)
    for rate in rates(lr):
        g = problem.grad(x)
        yield Step(x, residual=projected_slope(constraint, x, g), lr=rate)
        x = constraint.project(x - rate * g)


def projected_newton(problem: Problem, x: Vector, *, constraint: ConvexSet) -> Iterator[Step]:
    """Minimize the quadratic model over the set, and search along the way there.

        z = argmin over the set of  gᵀ(z − x) + ½ (z − x)ᵀH(z − x)        x ← x + α (z − x)

    z is the Newton point x − H⁻¹g, projected in the norm of H. Levitin and Polyak (1966).
    On a box, the method of Bertsekas (1982) finds it.
    """
    require_set(constraint)
    x = constraint.project(x)
    f, residual = problem.f(x), partial(projected_slope, constraint)
    while True:
        g = problem.grad(x)
        yield Step(x, f=f, residual=residual(x, g))
        z = minimize_model(constraint, x, g, problem.hess(x))
        rate, nearer, f = newton_search(problem, x, z - x, f, g, residual)
        x = z if rate == 1 else nearer  # x + (z − x) can round to just outside the set


def frank_wolfe(
    problem: Problem, x: Vector, *, constraint: ConvexSet, lr: Rate = lambda k: 2 / (k + 2)
) -> Iterator[Step]:
    """Move part of the way to the feasible point that minimizes the linear model.

        s = argmin over the set of  gᵀs        x ← (1 − α) x + α s

    Frank and Wolfe (1956). For a convex f, the residual gᵀ(x − s) is at least f(x) − f*.
    """
    require_bounded(constraint)
    x = constraint.project(x)
    for rate in rates(lr):
        require_fraction("lr", rate, or_one=True)  # a longer step would leave the set
        g = problem.grad(x)
        yield Step(x, residual=duality_gap(constraint, x, g), lr=rate)
        x = (1 - rate) * x + rate * constraint.linear_minimizer(g)


def projected_slope(constraint: ConvexSet, x: Vector, g: Vector) -> float:
    """The largest entry of (x − P(x − αg)) / α for a small α: the part of g that the set allows.

    It is zero just where x is stationary. The step is short beside the set, whatever the units,
    since a long one would reach the far side and make any slope look small.
    """
    steepest = max_abs(g)
    if not 0 < steepest < np.inf:
        return 0.0 if steepest == 0 else np.nan
    if isinstance(constraint, Box):  # the limit itself
        lower, upper = constraint.bounds_like(x)
        return max_abs(g * np.where(g > 0, x > lower, x < upper))
    size = max_abs(x) or 1.0
    if getattr(constraint, "bounded", False) and hasattr(constraint, "linear_minimizer"):
        size = max_abs(constraint.linear_minimizer(g) - constraint.linear_minimizer(-g)) or size
    reach = size / 20
    return max_abs(x - constraint.project(x - g / steepest * reach)) / reach * steepest


def duality_gap(constraint: ConvexSet, x: Vector, g: Vector) -> float:
    """gᵀ(x − s): the most that the linear model at x can decrease inside the set."""
    return float(g @ (x - constraint.linear_minimizer(g))) if np.isfinite(g).all() else np.nan

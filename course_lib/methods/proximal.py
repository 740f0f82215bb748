"""Minimizing f + h, by the gradient of f and the proximal operator of h (lesson 19).

`prox(v, t)` minimizes t h(x) + ½‖x − v‖². These methods use only the problem's gradient, which
is that of f. Its value serves for the record alone, so it may be f or the whole of f + h.
"""

from collections.abc import Iterator

import numpy as np

from course_lib.core import Problem, Step, Vector, max_abs
from course_lib.methods.lasso_problem import LassoProblem
from course_lib.methods.numerics.guards import Prox, checked_prox
from course_lib.schedules import Rate, rates


def proximal_gradient(problem: Problem, x: Vector, *, prox: Prox, lr: Rate) -> Iterator[Step]:
    """Step against the gradient of f, then apply the proximal operator of h.

        x ← prox(x − α g, α)

    Beck and Teboulle (2009), as ISTA. The residual is the largest entry of a subgradient of f + h.
    """
    require_smooth_part(problem)
    prox, s = checked_prox("prox", prox), np.full_like(x, np.inf)
    for rate in rates(lr):
        g = problem.grad(x)
        yield Step(x, residual=max_abs(g + s), residual_kind="composite", lr=rate)
        v = x - rate * g
        before, x = x, prox(v, rate)
        s = subgradient_of_h(prox, before, v, x, rate)


def fista(
    problem: Problem, x: Vector, *, prox: Prox, lr: Rate, restart: bool = False
) -> Iterator[Step]:
    """The proximal gradient step, taken from an extrapolated point z. It yields x, never z.

        x⁺ = prox(z − α ∇f(z), α)     t⁺ = (1 + √(1 + 4t²)) / 2     z = x⁺ + (t − 1)(x⁺ − x) / t⁺

    Beck and Teboulle (2009). `restart` drops the momentum whenever it leads uphill: O'Donoghue and
    Candès (2015). The residual is the largest entry of the gradient mapping (z − x⁺) / α. An α far
    above 1/L can make it smaller than a given `tol` at a wrong point.
    """
    require_smooth_part(problem)
    prox = checked_prox("prox", prox)
    z, t, residual = x, 1.0, np.inf
    for rate in rates(lr):
        yield Step(x, residual=residual, residual_kind="composite", lr=rate, t=t)
        g = problem.grad(z)
        v = z - rate * g
        before, x = x, prox(v, rate)
        s = subgradient_of_h(prox, z, v, x, rate)
        # Both are (z − x) / α. Rounding can erase the first if α g is tiny, the second if huge.
        residual = max(max_abs(z - x) / rate, max_abs(g + s)) if rate else np.inf
        if restart and (z - x) @ (x - before) > 0:
            t = 1.0
        t, t_before = (1 + (1 + 4 * t**2) ** 0.5) / 2, t
        z = x + (t_before - 1) / t * (x - before)


def subgradient_of_h(prox: Prox, z: Vector, v: Vector, x: Vector, rate: float) -> Vector:
    """(v − x) / α, for a step from z through v to x = prox(v, α). It is infinite if α = 0."""
    if not rate:
        return np.full_like(x, np.inf)
    if rate < 1 and (v == z).all() and (x == z).all():
        return v - prox(v, 1.0)  # h may be flat here, or its subgradient may be lost in rounding
    return (v - x) / rate


def require_smooth_part(problem: Problem) -> None:
    """Refuse a problem whose gradient holds the penalty already, which would then count twice."""
    if isinstance(problem, LassoProblem):
        raise TypeError(
            "A LassoProblem's gradient includes the penalty, and so does prox. Give the gradient "
            "of the smooth part alone: Problem(lasso.f, lambda w: X.T @ (X @ w - y))."
        )

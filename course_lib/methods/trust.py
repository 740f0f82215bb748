"""Newton's model, used only within a radius (lesson 18)."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from numpy.linalg import norm

from course_lib.arguments import require_positive
from course_lib.core import Problem, Step, Vector, max_abs
from course_lib.methods.conjugate import Product, cg_moves, forcing_term, hessian_product
from course_lib.methods.line_search import newton_search


def trust_region(problem: Problem, x: Vector, *, radius: float = 1.0) -> Iterator[Step]:
    """Lower the second-order model within ‖d‖ ≤ radius, and adapt the radius to its accuracy.

    Nocedal and Wright (2006), sections 4.1 and 7.1. Only accepted steps are yielded.
    """
    require_positive("radius", radius)
    f, g = problem.f(x), problem.grad(x)
    first = g
    while True:
        yield Step(x, f=f, residual=max_abs(g), radius=radius)
        times_H, ratio = hessian_product(problem, x), 0.0
        while ratio <= 0.1:
            d, r = steihaug(times_H, g, radius, forcing_term(g, first))
            d, r = avoid_saddle(times_H, g, radius, d, r)
            ratio, trial, f_trial = ratio_test(problem, x, d, f, g, -(g + r) @ d / 2)
            if ratio < 0.25:
                radius = norm(d) / 4
            elif ratio > 0.75:
                radius = max(radius, 2 * norm(d))
        x, f, g = trial, f_trial, problem.grad(trial)


def steihaug(times_H: Product, g: Vector, radius: float, eta: float) -> tuple[Vector, Vector]:
    """Follow conjugate gradients to the edge, or until ‖r‖ ≤ η‖g‖. Return d, and r = g + Hd."""
    d, r = np.zeros_like(g), g
    for alpha, p, Hp in islice(cg_moves(times_H, g), 10 * g.size):  # rounding may need more than n
        t = min(alpha, rate_to_edge(d, p, radius))
        d, r = d + t * p, r + t * Hp
        if t < alpha or norm(r) <= eta * norm(g):
            break
    return d, r


def rate_to_edge(d: Vector, p: Vector, radius: float) -> float:
    """The t ≥ 0 with ‖d + tp‖ = radius, for a d inside the ball."""
    length = float(norm(p))
    along, room = float(d @ p) / length, max(radius * radius - float(d @ d), 0)
    return float(np.sqrt(along * along + room) - along) / length


def avoid_saddle(
    times_H: Product, g: Vector, radius: float, d: Vector, r: Vector
) -> tuple[Vector, Vector]:
    """If d leads to a saddle of the model, go half of the way, and then downhill to the edge.

    Conjugate gradients from g cannot see a direction that g has no part in. From a random vector
    they can. Twenty products find a negative curvature unless it is slight beside the largest.
    """
    if not norm(r) <= 0.01 * norm(g):
        return d, r
    z, steepest = np.random.default_rng(0).normal(size=g.size).astype(g.dtype), 0.0
    for alpha, p, Hp in islice(cg_moves(times_H, z), min(g.size, 20)):
        curvature = p @ Hp / (p @ p)
        if curvature < -1e-6 * steepest:  # so it is no rounding error
            d, r = d / 2, (g + r) / 2
            sign = -1 if r @ p > 0 else 1
            t = sign * rate_to_edge(d, sign * p, radius)
            return d + t * p, r + t * Hp
        if alpha == np.inf:
            break
        steepest = max(steepest, curvature)
    return d, r


def ratio_test(
    problem: Problem, x: Vector, d: Vector, f: float, g: Vector, forecast: float
) -> tuple[float, Vector, float]:
    """Return ρ = (the decrease in f) / (the predicted decrease), the trial point, and f there.

    `forecast` is the predicted decrease. If it is tiny, a small ρ may be only a rounding error.
    Then `newton_search` decides, or stalls.
    """
    trial = x + d
    f_trial = problem.f(trial)
    ratio = float((f - f_trial) / forecast) if forecast > 0 and np.isfinite(f_trial) else 0.0
    is_visible = np.sqrt(np.finfo(x.dtype).eps) * abs(f) < forecast < np.inf
    if ratio >= 0.25 or (is_visible and not np.array_equal(trial, x)):
        return ratio, trial, f_trial
    rate, trial, f_trial = newton_search(problem, x, d, f, g)
    return max(rate, 0.2), trial, f_trial  # accepted, and a shortened step reduces the radius

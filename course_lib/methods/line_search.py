"""Choosing how far to go along a direction d."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from course_lib.core import Problem, SearchFailed, Stalled, Vector

NO_DECREASE = "no step lowers f, so either the gradient is wrong or tol is below rounding"
ROUNDING = 1e-13  # the relative error to expect in a computed f


def backtracking(
    problem: Problem, x: Vector, d: Vector, f: float, g: Vector, rate: float = 1.0, c: float = 1e-4
) -> tuple[float, Vector, float]:
    """Halve α until f(x + αd) < f + c α gᵀd. Return α, the new point, and f there."""
    slope = g @ d
    while -np.inf < slope < 0 and not np.array_equal(trial := x + rate * d, x):
        f_trial = problem.f(trial)
        if f_trial < f + c * rate * slope:  # NaN fails this test, so the search backs off
            return rate, trial, f_trial
        rate /= 2
    raise SearchFailed(NO_DECREASE)


def newton_search(
    problem: Problem,
    x: Vector,
    d: Vector,
    f: float,
    g: Vector,
    residual: Callable[[Vector, Vector], float] | None = None,
) -> tuple[float, Vector, float]:
    """`backtracking` from α = 1, for a step d that is nearly exact close to a solution.

    There rounding hides the decrease in f, while the gradient still shows progress. So the full
    step is also taken if it leaves f level and halves `residual(x, g)`, by default Σ|gᵢdᵢ|.
    """
    eps = np.finfo(x.dtype).eps
    visible = -g @ d > 100 * eps * abs(f)
    if visible:
        with suppress(Stalled):
            return backtracking(problem, x, d, f, g)
    error = residual or (lambda _, gradient: float(abs(gradient) @ abs(d)))
    f_full = problem.f(x + d)
    # An f near zero may be the difference of large terms, so a step that is tiny beside x passes.
    tiny = abs(g) @ abs(d) <= np.cbrt(eps) * (abs(g) @ abs(x)) and np.isfinite(f_full)
    level = tiny or f_full <= f + np.sqrt(eps) * abs(f)
    if level and error(x + d, problem.grad(x + d)) < error(x, g) / 2:
        return 1.0, x + d, f_full
    if visible:
        raise SearchFailed(NO_DECREASE)
    return backtracking(problem, x, d, f, g)


def require_visible_step(x: Vector, f: float, g: Vector, rate: float) -> None:
    """Stall, and name the rate, if even the first trial of a descent step is lost in rounding."""
    if rate * g @ g <= np.finfo(x.dtype).eps * abs(f) or np.array_equal(x - rate * g, x):
        raise Stalled(
            f"at the learning rate {rate:.2g}, rounding hides the step: raise lr or keep its "
            "schedule above zero, or raise tol if x is close enough"
        )


class Trial(NamedTuple):
    """The point x + αd, with f, the gradient, and the slope gᵀd there."""

    rate: float
    x: Vector
    f: float
    g: Vector
    slope: Any  # a NumPy float, which overflows without raising


def strong_wolfe(
    problem: Problem,
    x: Vector,
    d: Vector,
    f: float,
    g: Vector,
    rate: float = 1.0,
    c1: float = 1e-4,
    c2: float = 0.9,
) -> tuple[float, Vector, float, Vector]:
    """Find α where f is lower and flatter. Return α, the new point, and f and g there.

        f(x + αd) ≤ f + c₁ α gᵀd        |∇f(x + αd)ᵀd| ≤ c₂ |gᵀd|

    If no trial meets both, return the lowest. Nocedal and Wright (2006), section 3.5.
    """
    slope = g.dot(d)
    require_downhill(slope)
    best, other = Trial(0.0, x, f, g, slope), None  # once both exist, a good α lies between them
    for _ in range(60):
        trial = try_rate(problem, x, d, rate)
        if not trial.f <= min(f + c1 * rate * slope, best.f) + ROUNDING * abs(f):  # too far
            other = trial
        elif abs(trial.slope) <= c2 * -slope:
            return rate, trial.x, trial.f, trial.g
        elif trial.slope * (rate - best.rate) > 0:  # lower, but past the bottom
            best, other = trial, best
        else:  # lower, and still decreasing steeply
            best = trial
        if other is not None and (best.x == other.x).all():
            break
        rate = 4 * rate if other is None else cubic_minimum(best, other)
    return lowest_trial(f, best, other)


def require_downhill(slope: Any) -> None:
    """Stall unless f decreases along the direction."""
    if not -np.inf < slope < 0:
        raise SearchFailed(NO_DECREASE)


def lowest_trial(f: float, best: Trial, other: Trial | None) -> tuple[float, Vector, float, Vector]:
    """What a search settles for when no trial met both conditions. It stalls if that is no gain."""
    if not best.f < f - ROUNDING * abs(f):
        raise SearchFailed(NO_DECREASE)
    if other is None:
        raise Stalled("f keeps decreasing however long the step, so it may have no minimum")
    return best.rate, best.x, best.f, best.g


def try_rate(problem: Problem, x: Vector, d: Vector, rate: float) -> Trial:
    """Evaluate one trial. Its f is NaN unless both f and the slope are finite there."""
    x = x + (d if rate == 1 else float(rate) * d)
    f = problem.f(x)
    g = problem.grad(x) if math.isfinite(f) else np.full_like(x, np.nan)
    slope = g.dot(d)
    return Trial(rate, x, f if math.isfinite(slope) else np.nan, g, slope)


def cubic_minimum(a: Trial, b: Trial) -> float:
    """The rate at the bottom of the cubic that has both trials' values and slopes."""
    width = b.rate - a.rate
    # From a at t = 0 to b at t = 1, the cubic is a.f + p t + q t² + r t³.
    p = a.slope * width
    r = p + b.slope * width - 2 * (b.f - a.f)
    q = b.f - a.f - p - r
    with np.errstate(all="ignore"):
        t = -p / (q + np.sqrt(q * q - 3 * r * p))
    # Keeping away from the ends makes the bracket shrink, however poorly the cubic fits. After a
    # trial that went much too far, the bottom really is close to a.
    return a.rate + width * (min(max(t, 0.01), 0.9) if math.isfinite(t) else 0.5)

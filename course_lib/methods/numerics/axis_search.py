"""Minimizing a smooth function along one axis, with no formula to help."""

from functools import cache

import numpy as np
from scipy.optimize import brentq

from course_lib.core import Problem, SearchFailed, Stalled, Vector, max_abs

EPS = np.finfo(float).eps
MOST_STRIDES = 200
MOST_REFINEMENTS = 40  # a flat minimum, such as x⁴'s, is left for the next sweep to finish


def axis_minimum(problem: Problem, x: Vector, i: int) -> float:
    """A value of xᵢ, no higher than the present one, at which the slope along axis i turns.

    Walk downhill in doubling strides until the slope changes sign, then find its zero.
    """

    def point(t: float) -> Vector:
        moved = x.copy()
        moved[i] = t
        return moved

    height = cache(lambda t: float(problem.f(point(t))))
    slope = cache(lambda t: float(problem.grad(point(t))[i]))

    near, turned = float(x[i]), False
    stride = -np.sign(slope(near)) * 0.1 * (max_abs(x) or 1.0)
    if stride == 0:
        return near
    for _ in range(MOST_STRIDES):
        far = near + stride
        if far == near or not np.isfinite(far):
            break
        if not (np.isfinite(height(far)) and np.isfinite(slope(far))):  # outside f's domain
            stride /= 2
        elif np.sign(slope(far)) != np.sign(slope(near)):
            xtol = max(EPS * abs(near), np.finfo(float).tiny)
            zero = brentq(
                lambda t: np.nan_to_num(slope(t)),  # at a cusp, such as √|x| has, the slope is NaN
                near,
                far,
                xtol=xtol,
                maxiter=MOST_REFINEMENTS,
                disp=False,
            )
            if abs(zero) < 1e-6 * abs(stride) and slope(0.0) == 0:  # such as the kink of |x|
                zero = 0.0
            if height(zero) <= height(near) + 1e-14 * abs(height(near)):
                return zero
            if abs(zero - near) <= 1e-7 * abs(near):  # so close that rounding hides the change in f
                return zero
            stride, turned = (zero - near) / 2, True  # a hill lies in between
        elif height(far) <= height(near):
            near, stride = far, 2 * stride
        else:
            stride /= 2
    if turned:
        return near
    raise SearchFailed(
        f"found no minimum along x[{i}], so either f has none or the gradient is wrong"
    )


def require_open_axis(problem: Problem, before: Vector, x: Vector) -> None:
    """Stall if a sweep from `before` went nowhere, and no other order of the axes would help."""
    # Central differences blur a kink, so that x moves slowly along it, by their step.
    nowhere = 1e-9 * abs(x) if problem.has_grad else 3e-5 * np.maximum(abs(x), 1)
    if (abs(x - before) > nowhere).any() or not _is_pinned(problem, x, nowhere):
        return
    if all(abs(axis_minimum(problem, x, i) - x[i]) <= nowhere[i] for i in range(x.size)):
        raise Stalled(
            "no move along one axis lowers f, so either x is stuck on a kink, where a move along "
            "several axes might, or tol is below rounding"
        )


def _is_pinned(problem: Problem, x: Vector, nowhere: Vector) -> bool:
    """Whether the steepest axis has a corner at its bottom, and is not just part of a valley."""
    g, moved = problem.grad(x), x.copy()
    i = int(abs(g).argmax())
    moved[i] = axis_minimum(problem, x, i)
    if problem.has_grad:
        return bool(abs(problem.grad(moved)[i]) >= 1e-3 * abs(g[i]))
    h, f = 3 * nowhere * (np.arange(x.size) == i), problem.f(moved)
    near, far = (problem.f(moved + d) + problem.f(moved - d) - 2 * f for d in (h, 4 * h))
    # At four times the distance a V is 4 times as high, and a parabola 16 times.
    return bool(3 * near < far < 6 * near and abs(g[i]) * h[i] > 1e-3 * near)

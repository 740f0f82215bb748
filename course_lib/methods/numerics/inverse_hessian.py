"""What keeps a quasi-Newton estimate M quick to apply, and of the right scale."""

import numpy as np

from course_lib.core import Vector
from course_lib.methods.line_search import ROUNDING
from course_lib.sets import length

FIRST_CAPACITY = 16  # a longer memory is allocated only as it fills


class LimitedMemory:
    """The last pairs (s, y), as the rows of S and Y. A new pair overwrites the oldest.

    Each loop of `two_loop` solves a system with the triangular matrix R of the products sᵢᵀyⱼ, for
    i no later than j. With R⁻¹ kept up to date, a loop is three products with a matrix.
    Byrd, Nocedal and Schnabel (1994).
    """

    def __init__(self, g: Vector, memory: int) -> None:
        self._memory, self._count, rows = memory, 0, min(memory, FIRST_CAPACITY)
        self._store = np.zeros((2, rows, g.size), g.dtype)
        self._S = self._Y = self._store[0, :0]
        self._inverse, self._curvatures = np.zeros((0, 0), g.dtype), np.zeros(0, g.dtype)
        self._gamma: float | Vector = 1 / (length(g) or 1)  # the first trial step has length 1

    def update(self, x: Vector, s: Vector, y: Vector) -> None:
        """Remember the step s that led to x, if it met a positive curvature."""
        if not (curvature := y.dot(s)) > 0:
            return
        if (k := self._count % self._memory) == self._count:
            self._add_row(k)
        self._count += 1
        self._S[k], self._Y[k], self._curvatures[k] = s, y, curvature
        inverse = self._inverse
        inverse[k] = inverse[:, k] = 0  # what is left is the inverse without the oldest pair
        inverse[:, k] = inverse.dot(self._S.dot(y)) / -curvature
        inverse[k, k] = 1 / curvature
        least = least_diagonal(x, s, y)
        self._gamma = np.maximum(curvature / y.dot(y), least, out=least)

    def direction(self, g: Vector) -> Vector:
        """−M g, the same as `-two_loop(g, pairs, gamma)`."""
        weights = self._inverse.dot(self._S.dot(g))
        d = weights.dot(self._Y)
        d -= g
        d *= self._gamma
        d -= (self._curvatures * weights + self._Y.dot(d)).dot(self._inverse).dot(self._S)
        return d

    def _add_row(self, k: int) -> None:
        if k == self._store.shape[1]:
            self._store = np.pad(self._store, ((0, 0), (0, min(k, self._memory - k)), (0, 0)))
        self._S, self._Y = self._store[0, : k + 1], self._store[1, : k + 1]
        dtype = self._store.dtype
        inverse, curvatures = np.zeros((k + 1, k + 1), dtype), np.zeros(k + 1, dtype)
        inverse[:k, :k], curvatures[:k] = self._inverse, self._curvatures
        self._inverse, self._curvatures = inverse, curvatures


def least_diagonal(x: Vector, s: Vector, y: Vector) -> Vector:
    """A lower bound on M's diagonal, so that no variable is frozen by the choice of its units.

    With each variable measured by its own size, the last step suggests M = γI, with γ = yᵀs / yᵀy.
    The bound is far below that, and acts only when the variables or f are badly scaled.
    """
    scaled = x * y
    curvature = scaled.dot(scaled) / y.dot(s)
    return 1e-4 / curvature * np.square(x) if curvature > 0 else np.zeros_like(x)


def first_trial(f: float, fall: float, slope: float) -> float:
    """The rate 1, unless that predicts a much larger decrease in f than the last step gave.

    `fall` is that decrease. A parabola with this slope repeats it at the rate 2 fall / |slope|.
    One per cent more lets the rate reach 1 in the end (Nocedal and Wright, section 3.5).
    """
    if not (ROUNDING * abs(f) < fall and slope < 0):
        return 1.0
    rate = 2.02 * fall / -slope
    return rate if rate < 1 or rate > 1e16 else 1.0  # so far above 1, M has the wrong units

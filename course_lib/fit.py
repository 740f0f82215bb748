"""A least-squares fit, linearized at one point, and its test of optimality."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.linalg.lapack import dgeqrf

from course_lib.core import Matrix, SearchFailed, Stalled, Vector, max_abs
from course_lib.sets import Box

ADVICE = "try another start, or centre and scale the data"


class Fit:
    """The residuals r at x and, once it is linearized, J = QR. Each is computed once.

    With c = Qᵀr, ‖r + Jd‖² is ‖c + Rd‖² plus a constant, so every step is an n × n problem.
    """

    def __init__(self, problem: Any, x: Vector, box: Box | None = None) -> None:
        if not hasattr(problem, "residuals"):
            raise TypeError(
                "This needs each residual, and not only f: build the problem with "
                "course_lib.problems.from_residuals."
            )
        if box is not None and not isinstance(box, Box):
            raise TypeError(f"A fit's constraint must be a Box(lower, upper), not {box!r}.")
        self.problem, self.box, self.x = problem, box, box.project(x) if box else x
        self.r = problem.residuals(self.x).astype(float, copy=False)
        self.f = self.r @ self.r / 2
        self.size = math.sqrt(2 * self.f)
        self._is_stuck = False

    def at(self, x: Vector) -> Self:
        return type(self)(self.problem, x, self.box)

    def linearized(self, free: Vector | None = None) -> Self:
        """Factorize J. The free variables are those that no bound holds back."""
        x, J, n = self.x, self.problem.jacobian(self.x), self.x.size
        if len(J) != self.r.size:
            raise ValueError(f"There are {self.r.size} residuals, but jacobian has {len(J)} rows.")
        both = np.zeros((max(len(J), n), n + 1), order="F")
        both[: len(J), :n], both[: len(J), n] = J, self.r
        self.g = self.r @ both[: len(J), :n]
        top = np.triu(dgeqrf(both, overwrite_a=True)[0][:n])
        self.R, self.c, self.lengths = top[:, :n], top[:, n], column_lengths(top[:, :n])
        self.is_finite = math.isfinite(self.f + self.lengths.sum())
        if free is None and self.box:
            lower, upper = self.box.bounds_like(x)
            free = ~self.box.is_blocked(x, self.g) & (lower < upper)
        self.free = np.ones(n, dtype=bool) if free is None else free
        self.slope = max_abs(self.g * self.free)
        # How much of ‖r‖, and of f, may be rounding.
        self._rounding = 4 * np.finfo(x.dtype).eps * (self.lengths @ abs(x))
        self._noise = self.size * self._rounding / math.sqrt(len(J)) + 1e-15 * self.f
        # The SVD of the free columns at length 1 gives the rank, and the undamped step d.
        self._units = np.where(self.lengths > 0, self.lengths, 1)
        unit = self.R / self._units * self.free if self.is_finite else np.zeros((n, n))
        U, values, self._axes = np.linalg.svd(unit)
        self._values = values[values > 1e-14 * math.sqrt(len(J))]
        self.rank = self._values.size
        parts = self.c @ U[:, : self.rank]
        d = -(parts / self._values) @ self._axes[: self.rank] / self._units
        self.undamped_step = (d * self.free).astype(x.dtype)
        self.offset = math.hypot(*parts)  # ‖Jd‖: the part of r that x can still explain
        return self

    @property
    def is_optimal(self) -> bool:
        """Whether r is zero, or at right angles to the columns of J, with none of them lost."""
        if self.is_finite and self.size <= 1000 * self._rounding:
            # Large terms that cancel have a large rounding error, which is no sign of a fit.
            data = max(math.hypot(*self.R @ self.x), origin := self.at(0 * self.x).size)
            if self.size <= self._rounding <= 1e-6 * data or origin == 0:
                return True
        return self._is_stationary() and not self._has_lost_rank

    def require_way_on(self) -> None:
        """Stall where the gradient vanishes only because J has lost rank, or no step is left."""
        if self._is_stationary() and not self.is_optimal:
            raise Stalled(self.lost_rank)
        if self._is_stuck:
            raise SearchFailed(f"no step lowers f, and a parameter may be diverging: {ADVICE}")

    @property
    def lost_rank(self) -> str:
        """A diagnosis, if J has lost rank."""
        if not self._has_lost_rank:
            return ""
        if (dead := self.free & (self.lengths == 0)).any():
            return f"the residuals no longer depend on x[{dead.argmax()}]: try another start"
        return f"the data cannot tell the parameters apart here: {ADVICE}"

    def inverse_diagonal(self) -> Vector:
        """The diagonal of (JᵀJ)⁻¹, with inf for a variable that dependent columns leave open."""
        known = ((self._axes[: self.rank].T / self._values) ** 2).sum(axis=1) / self._units**2
        return np.where((abs(self._axes[self.rank :]) > 1e-8).any(axis=0), np.inf, known)

    def _is_stationary(self) -> bool:
        """‖Jd‖ ≤ 10⁻⁵‖r‖, and then as many digits of x as are useful, or as can be had."""
        rounding = self._rounding * (100 if self._is_stuck else 1)
        if not (self.is_finite and self.offset <= max(1e-5 * self.size, rounding)):
            return False
        d, x = abs(self.undamped_step), abs(self.x)
        if self.offset <= rounding and self.lengths @ d <= 1e-3 * (self.lengths @ x):
            return True  # in an almost exact fit, r is too small for its angle to be known
        fraction = 1e-5 if self._is_stuck or (d <= 1e-7 * x).all() else 1e-9
        return self.offset <= fraction * self.size

    @cached_property
    def _has_lost_rank(self) -> bool:
        """Whether J hides a direction at x. Redundant parameters hide the same number anywhere."""
        least = self._values.min(initial=1)
        if self.rank == self.free.sum():
            return bool(least < 1e-11)  # the columns differ by little more than rounding
        if not self.rank or least < 1e-5:
            return True
        spread = np.linspace(0.6, 1.7, self.x.size)
        near = spread * np.where(self.x != 0, self.x, 1)
        # A parameter may have grown by many powers of ten.
        points = [near, spread, *(near * 1000.0**k for k in range(-12, 2) if k)]
        others = (np.where(self.free, x, self.x) for x in points)
        ranks = [self.at(x.astype(self.x.dtype)).linearized(self.free).rank for x in others]
        return ranks[0] != self.rank or max(ranks) > self.rank


def column_lengths(J: Matrix) -> Vector:
    """How strongly each variable moves the residuals."""
    return np.sqrt(np.einsum("ij,ij->j", J, J))  # several times as fast as norm on a tall J

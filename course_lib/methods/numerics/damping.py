"""The damped steps of Levenberg-Marquardt, kept clear of rounding errors and inside a box."""

import math
from typing import Self

import numpy as np

from course_lib.core import Matrix, Vector
from course_lib.fit import Fit, column_lengths
from course_lib.methods.numerics.quadratic_model import minimize_model


class DampedFit(Fit):
    """A linearized fit that can also take a damped step, and measure its gain."""

    _last_step = (math.nan, np.zeros(0))  # a damping, and its step

    def visible_damping(self, D: Vector, damping: float) -> float:
        """λ, lowered until the step gains enough to show in f. A narrow valley needs a tiny λ."""
        wanted = min(1e-8 * self.f + 100 * self._noise, self.offset * self.offset / 4)
        while damping > 1e-300 and self._predicted_decrease(self._step(D, damping)) < wanted:
            damping /= 100
        return damping

    def after_step(self, D: Vector, damping: float) -> Self:
        """The fit after the damped step. If that is lost in rounding, this one, marked as stuck."""
        z = self.x + self._step(D, damping).astype(self.x.dtype)
        if self.box and (self.box.project(z) != z).any():
            H = self.R.T @ self.R + np.diag((damping + 1e-14) * np.where(D > 0, D, 1) ** 2)
            z = minimize_model(self.box, self.x, self.g, H)
        self._is_stuck = bool((z == self.x).all())
        return self if self._is_stuck else self.at(z)

    def gain_ratio(self, trial: Self) -> float:
        """The decrease in f over the predicted one. A trial with a positive ratio is linearized."""
        if trial is self:
            return 0.5  # so that the method reports x once more, with all that can be had
        decrease, predicted = self.f - trial.f, self._predicted_decrease(trial.x - self.x)
        if decrease > self._noise and predicted > 0:
            return decrease / predicted if trial.linearized().is_finite else 0.0
        # Where rounding hides the decrease, the offset still shows progress.
        is_level = max(abs(decrease), predicted) <= 1e-12 * self.f + 10 * self._noise
        return float(
            is_level and trial.linearized().is_finite and trial.offset < 0.99 * self.offset
        )

    def _step(self, D: Vector, damping: float) -> Vector:
        if self._last_step[0] != damping:
            d = damped_step(self.R * self.free, self.c, D, damping)
            self._last_step = damping, d * self.free
        return self._last_step[1]

    def _predicted_decrease(self, d: Vector) -> float:
        Rd = self.R @ d
        return -(self.c + Rd / 2) @ Rd


def damped_step(J: Matrix, r: Vector, D: Vector, damping: float) -> Vector:
    """The d that minimizes ‖r + Jd‖² + λ‖Dd‖². Forming JᵀJ would square the condition number."""
    stacked = np.concatenate([J, np.diag(damping**0.5 * D)])
    lengths = column_lengths(stacked)
    if not math.isfinite(lengths.sum()):
        return np.zeros_like(D)  # no step, so the search stalls
    lengths[lengths == 0] = 1
    d = np.linalg.lstsq(stacked / lengths, np.concatenate([-r, 0 * D]))[0]
    return (d / lengths).astype(D.dtype)


def is_plateau(J_new: Matrix, J: Matrix) -> bool:
    """Whether a step makes a column of J shrink a thousandfold. From there no slope leads back."""
    new, old = column_lengths(J_new), column_lengths(J)
    return bool(((new > 0) & (new < 1e-3 * old)).any())  # an exact zero is a term switched off

"""Nonlinear least squares: f = ½‖r(x)‖², with JᵀJ in place of the Hessian (lesson 18)."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from course_lib.arguments import as_vector, require_positive
from course_lib.core import Step, Vector
from course_lib.fit import Fit, column_lengths
from course_lib.methods.line_search import newton_search
from course_lib.methods.numerics.damping import DampedFit, damped_step, is_plateau
from course_lib.sets import Box

__all__ = ["column_lengths", "damped_step", "is_plateau"]  # release 0.2.0 had these here


def gauss_newton(problem: Any, x: Vector) -> Iterator[Step]:
    """Fit the linearized residuals, and search along that step.

        JᵀJ d = −Jᵀr        x ← x + α d

    Nocedal and Wright (2006), section 10.3.
    """
    fit = Fit(problem, x).linearized()
    while True:
        yield Step(x, f=fit.f, residual=fit.slope, optimal=fit.is_optimal)
        fit.require_way_on()
        _, x, _ = newton_search(problem, x, fit.undamped_step, fit.f, fit.g)
        fit = fit.at(x).linearized()


def levenberg_marquardt(
    problem: Any, x: Vector, *, damping: float = 1e-3, constraint: Box | None = None
) -> Iterator[Step]:
    """Gauss-Newton with a penalty on long steps. For a problem from `from_residuals`.

        (JᵀJ + λD²) d = −Jᵀr        x ← x + d

    D holds each column's largest length so far (Moré, 1978), and λ follows the ratio test by
    Nielsen's rule (1999). Only accepted steps are yielded. With a Box, every trial is inside it.
    """
    require_positive("damping", damping)
    fit, D = DampedFit(problem, x, constraint).linearized(), np.zeros(x.size)
    while True:
        yield Step(fit.x, f=fit.f, residual=fit.slope, optimal=fit.is_optimal, damping=damping)
        fit.require_way_on()
        D = np.maximum(D, fit.lengths)
        damping = fit.visible_damping(D, damping)
        for refusals in count(1):
            trial = fit.after_step(D, damping)
            ratio = fit.gain_ratio(trial)
            if ratio > 0 and not is_plateau(trial.R, fit.R):
                damping *= max(1 / 3, 1 - (2 * min(ratio, 1) - 1) ** 3)
                fit = trial
                break
            damping *= 2**refusals


def standard_errors(problem: Any, x: ArrayLike) -> Vector:
    """The standard error of each parameter of a fit at its solution x, as from `curve_fit`.

        cov = σ² (JᵀJ)⁻¹        σ² = ‖r‖² / (m − n)

    It is infinite for a parameter that the data do not determine.
    """
    fit = Fit(problem, as_vector("x", x).astype(float)).linearized()
    m, n = fit.r.size, fit.x.size
    if m <= n:
        raise ValueError(f"Standard errors need more residuals than parameters, not {m} for {n}.")
    if not fit.is_finite:
        raise ValueError(f"The residuals or their Jacobian are not finite at x = {fit.x}.")
    variances = fit.inverse_diagonal()
    return np.sqrt(np.where(variances < np.inf, 2 * fit.f / (m - n), 1) * variances)

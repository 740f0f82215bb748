"""ADMM: minimizing a sum of two terms, each through its own proximal operator (lesson 14)."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from course_lib.arguments import as_samples, require_count, require_positive
from course_lib.core import Problem, Step, Vector, max_abs
from course_lib.methods.lasso_problem import LassoProblem, soft_threshold
from course_lib.methods.numerics.admm_parts import (
    balanced,
    iterative_prox,
    quick_prox,
    require_visible_penalty,
)
from course_lib.methods.numerics.guards import Prox, checked_prox
from course_lib.methods.numerics.lasso_solver import ActiveSet, unsolved


def admm(
    problem: Problem,
    x: Vector,
    *,
    prox_f: Prox,
    prox_g: Prox,
    rho: float = 1.0,
    u: Vector | None = None,
) -> Iterator[Step]:
    """Minimize f(x) + g(z) subject to x = z, by turns. It yields z, and reports x as `x_f`.

        x ← prox_f(z − u, 1/ρ)        z ← prox_g(x + u, 1/ρ)        u ← u + x − z

    Boyd, Parikh, Chu, Peleato and Eckstein (2011). `prox(v, t)` minimizes t h(x) + ½‖x − v‖² for
    its term h. The problem, f + g, serves only for the record. `u` continues an earlier run.
    """
    require_positive("rho", rho)
    prox_f, prox_g = checked_prox("prox_f", prox_f), checked_prox("prox_g", prox_g)
    z, u = x, np.zeros_like(x) if u is None else u
    primal = dual = np.inf
    while True:
        yield Step(z, residual=max(primal, dual), primal=primal, dual=dual, x_f=x, u=u)
        x = prox_f(z - u, 1 / rho)
        z, before = prox_g(x + u, 1 / rho), z
        u = u + x - z
        primal = max_abs(x - z)
        dual = rho * max_abs(abs(z - before) + abs(np.spacing(z)))  # rounding can hide a move


def least_squares_prox(X: Any, y: ArrayLike) -> Prox:
    """The proximal operator of ½‖y − Xw‖², which solves (I + t XᵀX) w = v + t Xᵀy.

    X = U diag(s) Vᵀ is factorized once, and serves every v and every t, for X tall or wide. The
    factors of a sparse X would be dense, so there conjugate gradients solve each system.
    """
    X, y = as_samples(X, y, keep_sparse=True)
    if issparse(X):
        return iterative_prox(X, y)
    U, s, Vt = np.linalg.svd(X, full_matrices=False)
    targets = U.T @ y

    def prox(v: Vector, t: float) -> Vector:
        return v + Vt.T @ (t * s / (1 + t * s**2) * (targets - s * (Vt @ v)))

    return prox


def lasso_admm(X: Any, y: ArrayLike, lam: float, *, max_iter: int = 100_000) -> Vector:
    """The weights that minimize ½‖y − Xw‖² + λ‖w‖₁, by ADMM. No intercept is fitted.

    It works on columns of length 1, so that the units of X do not matter, and now and then changes
    ρ to balance the two residuals: Boyd et al. (2011), section 3.4.1. It stalls where the columns
    are dependent and λ is so small that rounding hides it.
    """
    require_count("max_iter", max_iter)
    problem = LassoProblem(X, y, lam)
    data = ActiveSet(problem.X, problem.y)  # only for its unit columns and its test of optimality
    penalties = problem.lam / data.scales
    require_visible_penalty(data, penalties)
    fit = quick_prox(data) or least_squares_prox(data.X / data.scales, data.y)
    z, multiplier, done = np.zeros_like(penalties), np.zeros_like(penalties), 0
    rho = float(np.clip(np.median(penalties) / (max_abs(data.correlations) or 1.0), 1e-6, 1.0))
    while done < max_iter:
        steps = admm(
            problem,
            z,
            prox_f=fit,
            prox_g=lambda v, t: soft_threshold(v, t * penalties),
            rho=rho,
            u=multiplier / rho,
        )
        count = min(10 + done // 10, max_iter - done)
        last = next(islice(steps, count, None))
        z, multiplier, done = last.x, rho * last.info["u"], done + count
        if data.is_solved(z, problem.lam):
            return z / data.scales
        rho = balanced(rho, last)
    raise unsolved(problem.lam, max_iter)

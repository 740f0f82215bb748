"""What ADMM needs on the lasso: quick proximal operators of the squared error, and a good ρ."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from scipy.sparse.linalg import LinearOperator, cg

from course_lib.core import Stalled, Step, Vector, max_abs
from course_lib.methods.numerics.guards import Prox
from course_lib.methods.numerics.lasso_solver import ActiveSet


def quick_prox(data: ActiveSet) -> Prox | None:
    """`least_squares_prox` of the unit columns, unless X is dense and wide: its SVD is best."""
    if issparse(data.X) and not data.gram.is_complete:  # the error decays as ADMM settles
        return iterative_prox((data.X / data.scales).tocsr(), data.y, rtol=0.03)
    if not issparse(data.X) and data.y.size <= data.scales.size:
        return None
    data.gram.complete()
    curvatures, V = np.linalg.eigh(data.gram.products)
    return lambda v, t: V @ ((v + t * data.correlations) @ V / (1 + t * curvatures))


def iterative_prox(X: Any, y: Vector, rtol: float = 1e-14) -> Prox:
    """`least_squares_prox` by conjugate gradients, to `rtol` of their last solution's error."""
    XT, correlations, w = X.T, y @ X, np.zeros(X.shape[1])

    def prox(v: Vector, t: float) -> Vector:
        nonlocal w
        system = LinearOperator((w.size, w.size), lambda p: p + t * (XT @ (X @ p)), dtype=float)
        w = w + cg(system, v + t * correlations - system @ w, rtol=rtol)[0]
        return w.copy()

    return prox


def balanced(rho: float, step: Step) -> float:
    """A ρ that brings the two residuals nearer to each other, each relative to its variable."""
    primal = step.info["primal"] * rho * max_abs(step.info["u"])
    dual = step.info["dual"] * max(max_abs(step.x), max_abs(step.info["x_f"]))
    factor = np.clip(np.sqrt(primal / dual), 1 / 3, 3) if dual else 3
    return float(np.clip(rho * factor, 1e-9, 1e3))


def require_visible_penalty(data: ActiveSet, penalties: Vector) -> None:
    """Where many weights fit equally well, only the penalty picks the lasso's among them."""
    if 0 < penalties.min() < 1000 * data.rounding(0 * penalties) and (
        issparse(data.X) or np.linalg.matrix_rank(data.X / data.scales) < data.X.any(axis=0).sum()
    ):
        raise Stalled("lam is so small that rounding hides it from ADMM: raise it, or use `lasso`.")

"""The shortest convex combination of several gradients (lesson 11).

Each solver returns weights c ≥ 0 with Σ cₜ = 1. Sener and Koltun (2018) call them α.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import nnls

from course_lib.arguments import as_gradients, require_count
from course_lib.core import Matrix, Vector

LONGEST_PLAIN_ROW = 1000


def two_task_weight(m11: float, m12: float, m22: float) -> float:
    """The γ in [0, 1] for which γ g₁ + (1 − γ) g₂ is shortest, from the products mₛₜ = gₛᵀgₜ.

    Sener and Koltun (2018), Algorithm 1.
    """
    if m12 >= m11:
        return 1.0
    if m12 >= m22:
        return 0.0
    return (m22 - m12) / ((m11 - m12) + (m22 - m12))


def frank_wolfe_weights(G: ArrayLike, *, steps: int = 250) -> Vector:
    """Approach the min-norm weights of the rows of G by Frank-Wolfe with exact line search.

    The solver in Algorithm 2 of Sener and Koltun (2018).
    """
    require_count("steps", steps, minimum=0)
    M = gram_matrix(G)
    c = np.full(len(M), 1 / len(M))
    for _ in range(steps):
        slopes = M @ c
        t = slopes.argmin()  # the task that the present combination serves worst
        gamma = two_task_weight(M[t, t], slopes[t], c @ slopes)
        if gamma < 1e-15:
            break
        c = (1 - gamma) * c
        c[t] += gamma
    return c


def min_norm_weights(G: ArrayLike) -> Vector:
    """The weights c on the simplex for which c @ G is shortest, exact up to rounding.

    If u ≥ 0 minimizes ‖Gᵀu‖² + (Σu − 1)², then c = u / Σu. That is a non-negative least-squares
    problem, which the method of Lawson and Hanson (1974) solves in finitely many steps.
    Two tasks need no search: they have `two_task_weight`.
    """
    rows, sizes = _scaled_rows(G)
    if not sizes.all():  # a zero gradient is its own answer
        return (sizes == 0) / np.count_nonzero(sizes == 0)
    if len(rows) == 2:
        (m11, m12), (_, m22) = _gram_of_scaled(rows, sizes).tolist()
        # Each weight from its own formula, since 1 − γ would round a tiny one to zero.
        u = np.array([two_task_weight(m11, m12, m22), two_task_weight(m22, m12, m11)])
        return u / u.sum()
    # Solve for uₜ · sizeₜ, so that a small gradient is not lost in a large one's rounding.
    ratios = sizes.min() / sizes
    A = np.vstack([_shortened(rows).T, ratios])
    u = ratios * nnls(A, np.r_[np.zeros(len(A) - 1), 1.0], maxiter=50 * len(rows))[0]
    return u / u.sum()


def gram_matrix(G: ArrayLike) -> Matrix:
    """G Gᵀ, the products gₛᵀgₜ, up to a factor that keeps them from overflowing."""
    return _gram_of_scaled(*_scaled_rows(G))


def _scaled_rows(G: ArrayLike) -> tuple[Matrix, Vector]:
    """Each row divided by its largest entry in size, and those sizes."""
    rows = as_gradients(G)
    sizes = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    rows /= np.where(sizes > 0, sizes, 1.0)[:, None]
    return rows, sizes


def _gram_of_scaled(rows: Matrix, sizes: Vector) -> Matrix:
    ratios = sizes / (sizes.max() or 1.0)
    return rows @ rows.T * ratios * ratios[:, None]


def _shortened(rows: Matrix) -> Matrix:
    """Only the rows' inner products matter, so long rows give way to a root of the Gram matrix."""
    if rows.shape[1] <= LONGEST_PLAIN_ROW:
        return rows
    eigenvalues, eigenvectors = np.linalg.eigh(rows @ rows.T)
    return eigenvectors * np.sqrt(eigenvalues.clip(min=0))

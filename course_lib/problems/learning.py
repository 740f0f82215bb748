"""Linear models as problems. Each loss is a mean over the samples, so mini-batches estimate it.

X may be a SciPy sparse matrix. Then so is the Hessian, and `hvp` multiplies without forming it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit

from course_lib.arguments import as_real, as_samples, precision, require_finite, require_positive
from course_lib.core import Matrix, Problem, Vector


def least_squares(X: ArrayLike, y: ArrayLike) -> Problem:
    """f(w) = ‖Xw − y‖² / 2N over N samples. For an intercept, give X a column of ones."""
    A, b = as_samples(X, y, keep_sparse=True)
    predictions = _remembered_product(A)

    def f(w: Vector) -> float:
        errors = predictions(w) - b
        return errors @ errors / (2 * len(b))

    def grad(w: Vector, batch: Vector | None = None) -> Vector:
        if batch is None:
            return A.T @ (predictions(w) - b) / len(b)
        rows, targets = A[batch], b[batch]
        return rows.T @ (rows @ w - targets) / len(targets)

    hvp = (lambda w, v: A.T @ (A @ v) / len(b)) if sparse.issparse(A) else None
    return Problem(f, grad, lambda w: A.T @ A / len(b), len(b), hvp)


def logistic_regression(X: ArrayLike, y: ArrayLike, l2: float | None = None) -> Problem:
    """The mean of log(1 + exp(∓(aᵀw + b))) over the rows a of X, plus (l2/2)‖w‖².

    The labels are 0 and 1. The last variable is the intercept b, which is not penalized. `l2` is
    1/N by default, as with scikit-learn's C = 1.
    """
    features, labels = as_samples(X, y, keep_sparse=True)
    if not np.isin(labels, (0, 1)).all():
        raise ValueError(f"The labels must be 0 and 1, but they include {np.unique(labels)[:5]}.")
    N, is_sparse = len(labels), sparse.issparse(features)
    l2 = 1 / N if l2 is None else l2
    require_positive("l2", l2, or_zero=True)
    A: Any = _BesideOnes(features) if is_sparse else with_intercept(features)
    signs = 2 * labels - 1
    scores, penalty = _remembered_product(A), np.r_[np.full(features.shape[1], l2), 0.0]

    def f(w: Vector) -> float:
        margins = signs * scores(w)
        safe = np.maximum(margins, -40)  # below this the loss is linear; `logaddexp` is far slower
        return (np.log1p(np.exp(-safe)) + (safe - margins)).mean() + (penalty * w) @ w / 2

    def grad(w: Vector, batch: Vector | None = None) -> Vector:
        rows, s = (A, signs) if batch is None else (A[batch], signs[batch])
        margins = s * (scores(w) if batch is None else rows @ w)
        return -(s * expit(-margins) @ rows) / len(s) + penalty * w

    def curvatures(w: Vector) -> Vector:
        return expit(scores(w)) * expit(-scores(w))

    def hess(w: Vector) -> Matrix:
        B = with_intercept(features) if is_sparse else A
        return B.T * curvatures(w) @ B / N + (sparse.diags_array if is_sparse else np.diag)(penalty)

    def hvp(w: Vector, v: Vector) -> Vector:
        return (curvatures(w) * (A @ v)) @ A / N + penalty * v

    return Problem(f, grad, hess, N, hvp if is_sparse else None)


class _BesideOnes:
    """Multiplies as `with_intercept(X)` does. Copying a large sparse X costs twenty products."""

    __array_ufunc__ = None  # so that `v @ self` comes here

    def __init__(self, X: Any) -> None:
        self._X, self.size = X, X.size

    def __matmul__(self, w: Vector) -> Vector:
        return self._X @ w[:-1] + w[-1]

    def __rmatmul__(self, v: Vector) -> Vector:
        return np.append(v @ self._X, v.sum())

    def __getitem__(self, rows: Vector) -> "_BesideOnes":
        return _BesideOnes(self._X[rows])


def _remembered_product(A: Any) -> Callable[[Vector], Vector]:
    """w ↦ Aw. Methods ask for f and its gradient at one point, and both need this product."""
    last: Any = None, None

    def product(w: Vector) -> Vector:
        nonlocal last
        # A small product costs less than the comparison, and autodiff must see each one.
        if A.size < 50_000 or type(w) is not np.ndarray:
            return A @ w
        point, result = last
        if point is None or not np.array_equal(w, point):
            point, result = last = w.copy(), A @ w
        return result

    return product


def standardize(X: ArrayLike) -> Matrix:
    """Give each column mean 0 and standard deviation 1. A constant column becomes zero."""
    if sparse.issparse(X):
        raise TypeError("Centring would fill a sparse X. Scale its columns, or use X.toarray().")
    eps = np.finfo(precision(X)).eps
    X = as_real("X", X)
    require_finite("X", X)
    X = np.ldexp(X, -np.frexp(abs(X).max(axis=0))[1])  # exactly to sizes near 1, to square safely
    varies = np.ptp(X, axis=0) > 4 * eps  # by more than rounding
    X = X - X[0]  # which keeps the digits of a column that lies far from 0
    return (X - X.mean(axis=0)) / np.where(varies, X.std(axis=0), np.inf)


def with_intercept(X: Any) -> Any:
    """Append a column of ones."""
    if sparse.issparse(X):
        ones = sparse.csr_array(np.ones((X.shape[0], 1)))
        return sparse.hstack([sparse.csr_array(X), ones], format="csr")
    X = as_real("X", X)
    return np.column_stack([X, np.ones(len(X))])

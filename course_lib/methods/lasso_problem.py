"""The lasso as a Problem, and the proximal operator of its penalty."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from course_lib.arguments import as_real, as_samples, precision, require_positive
from course_lib.core import Matrix, Problem, Vector
from course_lib.fit import column_lengths


def soft_threshold(v: ArrayLike, t: ArrayLike) -> Vector:
    """Move each entry of v towards zero by t, and stop there: the minimizer of t|x| + ½(x − v)²."""
    if not np.greater_equal(t, 0).all():
        raise ValueError(f"The threshold t must be zero or more, not {np.asarray(t)}.")
    v = as_real("v", v, precision(v))
    return np.maximum(v - t, 0.0) + np.minimum(v + t, 0.0)


class LassoProblem(Problem):
    """f(w) = ½‖y − Xw‖² + λ‖w‖₁, with no intercept. scikit-learn's alpha is λ/N.

    f has a kink wherever a weight is zero. There `grad` gives the shortest subgradient, so it
    vanishes at the solutions and nowhere else.
    """

    def __init__(self, X: ArrayLike, y: ArrayLike, lam: float) -> None:
        A, self.y = as_samples(X, y, keep_sparse=True)
        self.X = A.tocsc() if issparse(A) else np.asfortranarray(A)  # it is read column by column
        require_positive("lam", lam, or_zero=True)
        self.lam = float(lam)
        self.scales = column_scales(self.X)
        super().__init__(self._value, self._shortest_subgradient)

    def _value(self, w: Vector) -> float:
        errors = self.y - self.X @ w
        return errors @ errors / 2 + self.lam * np.abs(w).sum()

    def _shortest_subgradient(self, w: Vector) -> Vector:
        g = self.X.T @ (self.X @ w - self.y)
        return np.where(np.equal(w, 0), soft_threshold(g, self.lam), g + self.lam * np.sign(w))


def column_scales(X: Matrix) -> Vector:
    """Each column's length, or 1 for a zero column, so that X / scales has unit or zero columns."""
    lengths = np.sqrt((X * X).sum(axis=0)) if issparse(X) else column_lengths(X)
    unsafe = ~((lengths > 1e-150) & (lengths < 1e150))
    if abs(X[:, unsafe]).sum():
        raise ValueError("A column of X is too large or too small to square: rescale it.")
    return np.where(unsafe, 1.0, lengths)


def require_lasso(problem: Problem, w: Vector) -> None:
    """Refuse any other kind of problem, and a start of the wrong length."""
    if not isinstance(problem, LassoProblem):
        raise TypeError("This method needs a LassoProblem(X, y, lam).")
    if w.shape != problem.scales.shape:
        raise ValueError(
            f"X has {problem.scales.size} columns, but the start has {w.size} entries."
        )

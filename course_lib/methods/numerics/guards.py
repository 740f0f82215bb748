"""Checks of what users pass to the methods. Each error names the cause."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from course_lib.arguments import (
    as_real,
    precision,
    require_fraction,
    require_positive,
    require_returned,
)
from course_lib.core import Matrix, Problem, Vector
from course_lib.sets import ConvexSet, Simplex

Evaluate = Callable[[Matrix, Vector], tuple[Vector, Matrix, Vector]]
Prox = Callable[[Vector, float], Vector]


def require_adam_options(beta1: float, beta2: float, eps: float, weight_decay: float = 0) -> None:
    """Refuse bad options of Adam, or of a method built on it."""
    require_fraction("beta1", beta1)
    require_fraction("beta2", beta2)
    require_positive("eps", eps, or_zero=True)
    require_positive("weight_decay", weight_decay, or_zero=True)


def require_set(constraint: Any) -> None:
    """Refuse anything that cannot project."""
    if isinstance(constraint, type) or not hasattr(constraint, "project"):
        raise TypeError(
            "constraint must be a set from course_lib.sets, such as Box(0, 1) or Simplex(), "
            f"not {constraint!r}."
        )


def require_bounded(constraint: ConvexSet) -> None:
    """Refuse a set on which a linear model may have no minimum."""
    require_set(constraint)
    if not getattr(constraint, "bounded", False):
        raise ValueError(
            "frank_wolfe needs a bounded set, since a linear model has no minimum on an unbounded "
            "one. Give finite bounds, or use projected_gradient."
        )


def require_inside_simplex(x: Vector, constraint: ConvexSet) -> None:
    """Refuse any other set, and a start with a zero."""
    if not isinstance(constraint, Simplex):
        raise ValueError(
            f"The entropy geometry works on the Simplex, not on a {type(constraint).__name__}. "
            "Pass geometry=Euclidean() or geometry=Quadratic(H)."
        )
    if not (x > 0).all():
        raise ValueError(
            f"The entropy geometry needs a start whose entries are all positive, not {x}: its step "
            "multiplies, so a zero stays zero for ever. Start from the uniform point."
        )


def ask_judge(judge: Evaluate, X: Matrix, y: Vector) -> tuple[Vector, Matrix, Vector]:
    """Call `judge`, and check its result. A fault in it must not look like a robust model."""
    answer = judge(X, y)
    shapes = [np.shape(part) for part in answer] if isinstance(answer, tuple) else np.shape(answer)
    if shapes != (wanted := [(len(X),), X.shape, (len(X),)]):
        raise ValueError(
            f"judge must return (losses, gradients, fooled) of shapes {wanted}, not {shapes}."
        )
    losses, g = np.asarray(answer[0], float), np.asarray(answer[1])
    if np.isnan(losses).any() or np.isnan(g).any():
        raise ValueError("judge returned NaN in a loss or a gradient, so no attack can proceed.")
    # Only the sign is used, and a cast to X's precision could round a small entry to zero.
    g = g if g.dtype == X.dtype else np.sign(g).astype(X.dtype)
    return losses, g, np.asarray(answer[2], bool)


def as_images(X: ArrayLike, y: ArrayLike) -> tuple[Matrix, Vector]:
    """X as floats in [0, 1], with a row for each label."""
    X, y = as_real("X", X, precision(X)), np.asarray(y)
    if X.ndim != 2 or not X.size or y.shape[:1] != X.shape[:1]:
        raise ValueError(f"X needs one row for each label in y, but they are {X.shape}, {y.shape}.")
    if not (X.min() >= 0 and X.max() <= 1):
        raise ValueError(f"Pixels must lie in [0, 1], but these run from {X.min()} to {X.max()}.")
    return X, y


def as_losses(losses: Any) -> Matrix:
    """A table of losses that can be compared."""
    table = as_real("losses", losses)
    if table.ndim != 2:
        raise ValueError(f"losses needs a row a point and a column a task, not {table.shape}.")
    if np.isnan(table).any():
        raise ValueError("A loss is NaN, which is neither better nor worse than any other.")
    return table


def require_representation(problem: Problem) -> None:
    """Refuse a problem that does not expose its shared representation."""
    if not hasattr(problem, "head_gradients"):
        raise TypeError(
            "mgda_ub needs a MultiTaskProblem, which exposes the shared representation. "
            "For a plain Problem with several objectives, use mgda."
        )


def require_order(order: Any) -> None:
    """Refuse an order given by name."""
    if not callable(order):
        raise TypeError(
            f"order must be a function, such as random_order or greedy_order, not {order!r}."
        )


def checked_prox(name: str, prox: Prox) -> Prox:
    """The same operator, but its result is a fresh array that cannot be broadcast by mistake."""
    if not callable(prox):
        raise TypeError(f"{name} must be a function of (v, t), not {type(prox).__name__}.")

    def checked(v: Vector, t: float) -> Vector:
        require_returned(name, raw := prox(v, t))
        point = np.atleast_1d(as_real(name, raw, precision(v)))
        if point.shape != v.shape:
            raise ValueError(f"{name} returned shape {point.shape}, but x has shape {v.shape}.")
        return point

    return checked


def require_matrix(name: str, value: Matrix) -> None:
    """Refuse anything but a real 2-D array."""
    if not isinstance(value, np.ndarray) or value.ndim != 2 or value.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a 2-D NumPy array of real numbers, not {value!r}.")


def require_positions(matrices: Sequence[Matrix], n: int) -> None:
    """Refuse anything but 2-D arrays of positions in a vector of n entries, none used twice."""
    if not isinstance(matrices, list | tuple) or not all(
        isinstance(part, np.ndarray) and part.ndim == 2 and part.dtype.kind in "iu" and part.size
        for part in matrices
    ):
        raise TypeError(
            "matrices must be a list of 2-D arrays of positions in x, "
            "such as [np.arange(6).reshape(2, 3)]."
        )
    used = np.concatenate([np.empty(0, int), *(part.ravel().astype(int) for part in matrices)])
    if ((used < 0) | (used >= n)).any() or (np.bincount(used) > 1).any():
        raise ValueError(f"matrices must hold positions from 0 to {n - 1}, each at most once.")


def require_losses(losses: Vector, memory: Vector | None) -> None:
    """Refuse losses that a rule cannot divide by."""
    lowest = np.min(losses)
    if lowest < 0 or (lowest == 0 and memory is None):
        raise ValueError(
            f"This rule divides by the losses, so they must start above 0 and never fall below it, "
            f"but they are {losses}. Add a constant to a loss that can be negative."
        )

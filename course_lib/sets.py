"""Closed convex sets to optimize over (lesson 08).

A set answers two questions: `project(x)` is its point nearest to x, and `linear_minimizer(g)` is
a point s of it with the smallest gᵀs. Both return a new array, and float32 stays float32.
"""

import math
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.linalg import norm

from course_lib.arguments import as_real, as_vector, precision, require_positive
from course_lib.core import Vector

__all__ = ["Affine", "Ball", "Box", "ConvexSet", "HalfSpace", "L1Ball", "Simplex"]


class ConvexSet(Protocol):
    """What the constrained methods ask of a set."""

    bounded: bool

    def project(self, x: ArrayLike) -> Vector: ...

    def linear_minimizer(self, g: ArrayLike) -> Vector: ...


class Box:
    """lower ≤ x ≤ upper, entry by entry. The bounds may be infinite, and broadcast against x."""

    def __init__(self, lower: ArrayLike, upper: ArrayLike) -> None:
        self.lower, self.upper = _floats("lower", lower).copy(), _floats("upper", upper).copy()
        if not np.all((self.lower <= self.upper) & (self.lower < np.inf) & (self.upper > -np.inf)):
            raise ValueError(
                "The box is empty: each lower bound must be at most its upper bound, with a finite "
                f"number between them, but lower is {self.lower} and upper is {self.upper}."
            )
        self.bounded = bool(np.isfinite(self.lower).all() and np.isfinite(self.upper).all())

    def project(self, x: ArrayLike) -> Vector:
        """Clip each entry to its own interval."""
        x = _floats("x", x)
        return x.clip(*self.bounds_like(x))

    def linear_minimizer(self, g: ArrayLike) -> Vector:
        """The corner that lies against the gradient."""
        g = as_vector("g", g)
        lower, upper = self.bounds_like(g)
        corner = np.where(g > 0, lower, np.where(g < 0, upper, g.clip(lower, upper)))
        if not np.isfinite(corner).all():
            raise ValueError("The box is unbounded along −g, so gᵀs has no minimum on it.")
        return corner

    def bounds_like(self, x: NDArray[Any]) -> tuple[Vector, Vector]:
        """The two bounds, in the shape and precision of x."""
        return _like(x, "lower", self.lower), _like(x, "upper", self.upper)

    def is_blocked(self, x: Vector, g: Vector) -> Vector:
        """A mask of the variables that lie on a bound which a step along −g would cross."""
        lower, upper = self.bounds_like(x)
        return np.where(g > 0, x == lower, (x == upper) & (g < 0))


class Ball:
    """‖x − center‖₂ ≤ radius. A single number as the center stands for every coordinate."""

    bounded = True

    def __init__(self, center: ArrayLike, radius: float) -> None:
        require_positive("radius", radius, or_zero=True)
        self.center = as_vector("center", center).reshape(np.shape(center))
        self.radius = float(radius)

    def project(self, x: ArrayLike) -> Vector:
        """Move straight towards the center until the ball is reached."""
        x = as_vector("x", x)
        center = _like(x, "center", self.center)
        offset = x - center
        if (distance := length(offset)) <= self.radius:
            return x
        offset /= distance
        offset *= self.radius
        offset += center
        return offset

    def linear_minimizer(self, g: ArrayLike) -> Vector:
        """One radius from the center, against the gradient."""
        g = as_vector("g", g)
        return _like(g, "center", self.center) - g / (length(g) or 1) * self.radius


class Simplex:
    """x ≥ 0 and Σxᵢ = 1: the probability vectors."""

    bounded = True

    def project(self, x: ArrayLike) -> Vector:
        """Lower every entry by one threshold, and cut off at zero."""
        return _shrink_to_sum(as_vector("x", x), 1.0)

    def linear_minimizer(self, g: ArrayLike) -> Vector:
        """All the weight on the smallest entry of the gradient."""
        g = as_vector("g", g)
        vertex = np.zeros_like(g)
        vertex[g.argmin()] = 1
        return vertex


class L1Ball:
    """Σ|xᵢ| ≤ radius."""

    bounded = True

    def __init__(self, radius: float) -> None:
        require_positive("radius", radius, or_zero=True)
        self.radius = float(radius)

    def project(self, x: ArrayLike) -> Vector:
        """Shrink every entry towards zero by one threshold."""
        x = as_vector("x", x)
        sizes = np.abs(x)
        if sizes.max() <= self.radius and sizes.sum() <= self.radius:
            return x
        return np.sign(x) * _shrink_to_sum(sizes, self.radius) + 0.0  # adding 0 turns −0 into 0

    def linear_minimizer(self, g: ArrayLike) -> Vector:
        """The whole radius on the gradient's largest entry in size, with the opposite sign."""
        g = as_vector("g", g)
        vertex, i = np.zeros_like(g), np.abs(g).argmax()
        vertex[i] = -self.radius if g[i] > 0 else self.radius
        return vertex


class Affine:
    """A x = b, with a row of A for each equation. Equations may repeat, but not contradict."""

    bounded = False

    def __init__(self, A: ArrayLike, b: ArrayLike) -> None:
        A, b = np.atleast_2d(_floats("A", A)).astype(float), as_vector("b", b)
        if A.ndim != 2 or b.shape != A.shape[:1] or not A.size or not np.isfinite(A).all():
            raise ValueError(
                f"A needs one finite row for each entry of b, but they are {A.shape} and {b.shape}."
            )
        sizes = np.array([length(row) or 1.0 for row in A])  # so that all equations count alike
        U, s, Vt = np.linalg.svd(A / sizes[:, None], full_matrices=False)
        kept, b = s > max(A.shape) * np.finfo(float).eps * s[0], b / sizes
        if length(b - U[:, kept] @ (b @ U[:, kept])) > 1e-9 * length(b):
            raise ValueError("The set is empty: the equations A x = b contradict each other.")
        # The same set, as normals @ x = levels with orthonormal rows.
        self.normals, self.levels = Vt[kept], b @ U[:, kept] / s[kept]

    def project(self, x: ArrayLike) -> Vector:
        """Remove the error along each normal: x − Aᵀ(AAᵀ)⁻¹(Ax − b)."""
        x = _as_point(x, self.normals.shape[1])
        return (x - (self.normals @ x - self.levels) @ self.normals).astype(x.dtype, copy=False)

    def linear_minimizer(self, g: ArrayLike) -> Vector:
        raise ValueError("An affine set is unbounded, so gᵀs has no minimum on it in general.")


class HalfSpace:
    """aᵀx ≤ b."""

    bounded = False

    def __init__(self, a: ArrayLike, b: float) -> None:
        a, level = as_vector("a", a).astype(float), as_vector("b", b)
        if not a.any() or level.size != 1:
            raise ValueError(f"A half-space needs a nonzero a and one number b, not {a} and {b}.")
        self.normal, self.level = a / length(a), float(level[0]) / length(a)

    def project(self, x: ArrayLike) -> Vector:
        """Move along the normal by the excess, if there is any."""
        x = _as_point(x, self.normal.size)
        x -= max(self.normal @ x - self.level, 0) * self.normal
        return x

    def linear_minimizer(self, g: ArrayLike) -> Vector:
        raise ValueError("A half-space is unbounded, so gᵀs has no minimum on it in general.")


def length(v: Vector) -> float:
    """‖v‖₂, even where the squares of the entries would overflow or underflow."""
    squared = float(np.vdot(v, v))
    return math.sqrt(squared) if 1e-25 < squared < math.inf else float(norm(v, check_finite=False))


def _shrink_to_sum(y: Vector, total: float) -> Vector:
    """max(y − τ, 0), with the threshold τ that makes it sum to `total`. Held et al. (1974)."""
    with np.errstate(over="ignore"):  # an entry that falls to −∞ ends as 0 all the same
        shifted = np.subtract(y, y.max(), dtype=float)  # or huge entries would hide `total`
        largest_first = np.sort(shifted[shifted >= -total])[::-1]  # the rest end as 0
        threshold = np.max(
            (np.cumsum(largest_first) - total) / np.arange(1, largest_first.size + 1)
        )
    shifted -= threshold
    return shifted.clip(min=0, out=shifted).astype(y.dtype, copy=False)


def _as_point(x: ArrayLike, size: int) -> Vector:
    x = as_vector("x", x)
    if x.size != size:
        raise ValueError(f"The set has {size} variables, but the point has {x.size}.")
    return x


def _floats(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must hold real numbers (np.inf for no bound), not {values!r}.")
    dtype = precision(array)
    return array if array is values and array.dtype == dtype else as_real(name, values, dtype)


def _like(x: NDArray[Any], name: str, values: NDArray[Any]) -> NDArray[Any]:
    values = values.astype(x.dtype, copy=False)
    try:
        return values if values.shape == x.shape else np.broadcast_to(values, x.shape)
    except ValueError:
        raise ValueError(
            f"The set's {name} has shape {values.shape}, but the point has shape {x.shape}."
        ) from None

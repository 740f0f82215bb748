"""Mirror descent, and the geometries that it can measure distance in (lesson 09)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from course_lib.arguments import as_real
from course_lib.core import Problem, Step, Vector, max_abs
from course_lib.methods.numerics.curvature import is_positive_definite
from course_lib.methods.numerics.guards import require_inside_simplex, require_set
from course_lib.methods.numerics.quadratic_model import minimize_model
from course_lib.methods.projected import duality_gap, projected_slope
from course_lib.schedules import Rate, rates
from course_lib.sets import ConvexSet, Simplex


class Geometry:
    """A convex function h, known by the mirror step that it leads to.

    Between steps a geometry holds the point in a form of its own choice, its `state`.
    """

    def start(self, x: Vector, constraint: ConvexSet) -> Vector:
        """The state of the first point, made feasible."""
        return constraint.project(x)

    def point(self, state: Vector) -> Vector:
        """The point that a state stands for."""
        return state

    def step(self, state: Vector, g: Vector, rate: float, constraint: ConvexSet) -> Vector:
        """The state of the z in the set with the least α gᵀz + D(z, x)."""
        raise NotImplementedError


class Euclidean(Geometry):
    """h = ½‖x‖², on any set. The step is projected gradient's."""

    def step(self, x: Vector, g: Vector, rate: float, constraint: ConvexSet) -> Vector:
        return constraint.project(x - rate * g)


class Quadratic(Geometry):
    """h = ½ xᵀHx. With the Hessian as H and α = 1, the step is projected Newton's."""

    def __init__(self, H: ArrayLike) -> None:
        H = as_real("H", H)
        if H.ndim != 2 or H.shape[0] != H.shape[1] or not H.size:
            raise ValueError(f"H must be a square matrix, but its shape is {H.shape}.")
        self.H = (H + H.T) / 2
        symmetric = np.isfinite(H).all() and max_abs(H - self.H) <= 1e-6 * max_abs(H)
        if not (symmetric and is_positive_definite(self.H)):
            raise ValueError("H must be symmetric and positive definite to measure a distance.")

    def start(self, x: Vector, constraint: ConvexSet) -> Vector:
        if len(self.H) != x.size:
            raise ValueError(f"H has shape {self.H.shape}, but x0 has {x.size} entries.")
        return constraint.project(x)

    def step(self, x: Vector, g: Vector, rate: float, constraint: ConvexSet) -> Vector:
        return minimize_model(constraint, x, rate * g, self.H)


class Entropy(Geometry):
    """h = Σ xᵢ log xᵢ, on the simplex. The step is x ← x · exp(−α g), divided by its sum.

    The state is log x plus a constant, so a weight too small for a float can still come back.
    """

    def start(self, x: Vector, constraint: ConvexSet) -> Vector:
        require_inside_simplex(x, constraint)
        return np.log(x)

    def point(self, logs: Vector) -> Vector:
        weights = np.exp(logs - logs.max())  # at most 1, so nothing overflows
        return weights / weights.sum()

    def step(self, logs: Vector, g: Vector, rate: float, constraint: ConvexSet) -> Vector:
        return logs - logs.max() - rate * (g - g.min())


ENTROPY, SIMPLEX = Entropy(), Simplex()


def mirror_descent(
    problem: Problem,
    x: Vector,
    *,
    lr: Rate = 0.1,
    geometry: Geometry = ENTROPY,
    constraint: ConvexSet = SIMPLEX,
) -> Iterator[Step]:
    """Follow the linear model, held back by the geometry's Bregman divergence D.

        x ← argmin over the set of  α gᵀz + D(z, x)

    Nemirovski and Yudin (1983), in the form of Beck and Teboulle (2003).
    """
    require_geometry(geometry)
    require_set(constraint)
    state = geometry.start(x, constraint)
    residual = duality_gap if getattr(constraint, "bounded", False) else projected_slope
    for rate in rates(lr):
        x = geometry.point(state)
        g = problem.grad(x)
        yield Step(x, residual=residual(constraint, x, g), lr=rate)
        state = geometry.step(state, g, rate, constraint)


def require_geometry(geometry: Geometry) -> None:
    """Refuse anything but a Geometry."""
    if not isinstance(geometry, Geometry):
        raise TypeError(
            "geometry must be Entropy(), Euclidean() or Quadratic(H) from course_lib.methods, "
            f"not {geometry!r}."
        )

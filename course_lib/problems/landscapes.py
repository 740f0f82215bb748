"""The small functions that the course returns to. Each isolates one difficulty."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from course_lib.arguments import as_real, require_count, require_positive
from course_lib.core import Matrix, Problem, Vector

Window = tuple[float, float, float, float]


class Landscape(Problem):
    """A problem with a known global minimum, a usual start, and a window to draw it in."""

    vectorized = True

    def __init__(
        self,
        f: Callable[[Vector], Any],
        grad: Callable[[Vector], Vector],
        hess: Callable[[Vector], Matrix],
        *,
        start: ArrayLike,
        minimizer: ArrayLike,
        window: Window,
    ) -> None:
        self.start = np.array(start, dtype=float)
        self.minimizer = np.array(minimizer, dtype=float)
        self.minimum = float(f(self.minimizer))
        self.window = window  # left, right, bottom, top
        super().__init__(self._on_arrays(f), self._on_arrays(grad), self._on_arrays(hess))

    def _on_arrays(self, function: Callable[[Vector], Any]) -> Callable[[ArrayLike], Any]:
        def checked(x: ArrayLike) -> Any:
            x = as_real("x", x)
            if x.shape[:1] != self.start.shape:
                raise ValueError(
                    f"This landscape has {self.start.size} variables, but x has shape {x.shape}."
                )
            return function(x)

        return checked


def quadratic(condition: float = 10.0, *, angle: float = 0.0, n: int = 2) -> Landscape:
    """The quadratic ½ xᵀAx, whose curvatures run from 1 to `condition` in equal ratios.

    In two variables it is ½(x₁² + κx₂²). `angle`, in degrees, turns the first two axes, and the
    start with them.
    """
    require_positive("condition", condition)
    require_count("n", n, minimum=2)
    if condition < 1:
        raise ValueError(f"A condition number is at least 1, not {condition}.")
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    turn = np.eye(n)
    turn[:2, :2] = [[cos, -sin], [sin, cos]]
    A = turn * np.geomspace(1, condition, n) @ turn.T
    return Landscape(
        lambda x: 0.5 * np.einsum("i...,ij,j...->...", x, A, x),
        lambda x: A @ x,
        lambda x: A.copy(),
        start=turn @ np.r_[-4.0, np.full(n - 1, 1.5)],
        minimizer=np.zeros(n),
        window=(-5, 5, -5, 5) if angle else (-5, 2, -2.5, 2.5),
    )


def rosenbrock(n: int = 2) -> Landscape:
    """The curved valley Σ 100(xᵢ₊₁ − xᵢ²)² + (1 − xᵢ)², chained when n is above 2."""
    require_count("n", n, minimum=2)

    def f(x: Vector) -> Any:
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum(axis=0)

    def grad(x: Vector) -> Vector:
        across = 200 * (x[1:] - x[:-1] ** 2)
        g = np.zeros_like(x)
        g[:-1] = -2 * (x[:-1] * across + 1 - x[:-1])
        g[1:] += across
        return g

    def hess(x: Vector) -> Matrix:
        diagonal = np.r_[1200 * x[:-1] ** 2 - 400 * x[1:] + 2, 0] + np.r_[0, np.full(n - 1, 200)]
        return np.diag(diagonal) + np.diag(-400 * x[:-1], 1) + np.diag(-400 * x[:-1], -1)

    start = np.resize([-1.2, 1.0], n)
    return Landscape(f, grad, hess, start=start, minimizer=np.ones(n), window=(-2, 2, -1, 2.5))


def saddle() -> Landscape:
    """x₁² + x₂⁴/4 − x₂²/2: a saddle at the origin, between minima at (0, ±1)."""
    return Landscape(
        lambda x: x[0] ** 2 + x[1] ** 4 / 4 - x[1] ** 2 / 2,
        lambda x: np.array([2 * x[0], x[1] ** 3 - x[1]]),
        lambda x: np.diag([2.0, 3 * x[1] ** 2 - 1]),
        start=[1.0, 0.1],
        minimizer=[0.0, 1.0],
        window=(-1.3, 1.3, -1.6, 1.6),
    )


def plateau() -> Landscape:
    """1 − exp(−‖x‖²/2): one well in a plain that is almost flat."""

    def depth(x: Vector) -> Any:
        return np.exp(-(x**2).sum(axis=0) / 2)

    return Landscape(
        lambda x: 1 - depth(x),
        lambda x: depth(x) * x,
        lambda x: depth(x) * (np.eye(2) - np.outer(x, x)),
        start=[-3.0, 2.0],
        minimizer=[0.0, 0.0],
        window=(-4, 4, -3, 3),
    )


def many_minima(n: int = 2) -> Landscape:
    """Σ xᵢ² + 10(1 − cos 2πxᵢ), Rastrigin's function: a local minimum near each integer point."""
    require_count("n", n)
    tau = 2 * np.pi
    return Landscape(
        lambda x: (x**2 + 10 * (1 - np.cos(tau * x))).sum(axis=0),
        lambda x: 2 * x + 10 * tau * np.sin(tau * x),
        lambda x: np.diag(2 + 10 * tau**2 * np.cos(tau * x)),
        start=np.resize([-2.7, 2.3], n),
        minimizer=np.zeros(n),
        window=(-3.5, 3.5, -3.5, 3.5),
    )

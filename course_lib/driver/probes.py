"""Looks at f around a point, for signs that a small residual is not to be believed."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import numpy as np

from course_lib.core import Vector, max_abs
from course_lib.driver.meter import Meter
from course_lib.driver.points import Point
from course_lib.driver.shape import MOST_INSPECTED_VARIABLES, RESCALE, Shape


def _harmless(probe: Callable[[Any, Point], str]) -> Callable[[Any, Point], str]:
    """A probe goes where the method did not. If the problem fails there, the run is not lost."""

    @wraps(probe)
    def guarded(self: Any, point: Point) -> str:
        with suppress(Exception):
            return probe(self, point)
        return ""

    return guarded


class Probes:
    """Each probe returns a diagnosis, or nothing. Its calls are not counted."""

    def __init__(self, meter: Meter, project: Callable[[Vector], Vector]) -> None:
        self._meter, self._f, self._project = meter, meter.value, project
        self._farthest = np.zeros_like(meter.start)
        self._known = (-1, meter.start)  # a step's number, and its gradient
        self._shapes: dict[int, Shape] = {}

    def visit(self, x: Vector) -> None:
        self._farthest = np.maximum(self._farthest, abs(x - self._meter.start))

    def scales(self, x: Vector) -> Vector:
        """For each coordinate, its size or how far it has been from the start, if that is more."""
        return np.maximum(np.maximum(abs(x), abs(x - self._meter.start)), self._farthest)

    def gradient(self, point: Point) -> Vector:
        if self._known[0] != point.k:
            self._known = point.k, self._meter.gradient(point.x)
        return self._known[1]

    def is_free(self, point: Point) -> bool:
        """Whether the residual speaks for the whole gradient. On a boundary or a kink it cannot."""
        if point.kind != "gradient" or not self._meter.used_gradient:
            return False
        g = self.gradient(point)
        return g.ndim == 1 and max_abs(g) <= 10 * point.residual

    @_harmless
    def wrong_gradient(self, point: Point) -> str:
        """f has a slope that the given gradient does not show, or it has no slope anywhere near."""
        f, x, g, d = self._f, point.x, self.gradient(point), self._perturbation(point.x, 1e-4)
        d = (self._project(x + d) - self._project(x - d)) / 2
        here, ahead, behind = f(x), f(x + d), f(x - d)
        if not g.any() and self.is_free(point) and f(x + 1000 * d) == behind == here != 0:
            return "f is flat all around x, so no slope leads anywhere: try another start"
        missed, bend = (ahead - behind) / 2 - g @ d, ahead + behind - 2 * here
        if not abs(missed) > abs(bend) + 0.01 * abs(g) @ abs(d) + 1e-13 * abs(here):
            return ""
        # A true slope is the same over a shorter distance. Noise and higher powers are not.
        if not abs(2 * (f(x + d / 4) - f(x - d / 4)) - g @ d - missed) < 0.01 * abs(missed):
            return ""
        if self._meter.saw_integers:
            return "grad returns integers, which drop the fractions: use dtype=float"
        return "the gradient does not match the slope of f there. Test it with check_gradient"

    @_harmless
    def hidden_slope(self, point: Point) -> str:
        """Central differences miss a slope, because their step does not suit f."""
        x, here, scales = point.x, self._f(point.x), self.scales(point.x)
        for i in range(min(x.size, MOST_INSPECTED_VARIABLES)):
            for length in 1e-3 * (scales[i] or 1.0) * 4.0 ** np.arange(16):
                d = length * (np.arange(x.size) == i)
                low, high = sorted([self._f(x + d), self._f(x - d)])
                if low == here == high:
                    continue
                is_level_nearby = length > 1e-3 * max(1.0, scales[i]) and here != 0
                if is_level_nearby or low < here - 4 * np.spacing(abs(here)) < high:
                    return (
                        f"central differences miss the slope of f along x[{i}]: rounding hides it, "
                        "or their step does not suit it. Give grad, start where f is less flat, or "
                        "rescale so that f and x are near 1, in float64 and with no large constant"
                    )
                break
        return ""

    @_harmless
    def kink(self, point: Point) -> str:
        """The gradient of the smooth part jumps at x, or at 0, where every norm has its kink."""
        grad, d = self._meter.gradient, self._perturbation(point.x, 1e-9)
        if not self._meter.original.has_grad:  # central differences blur a kink over their step
            d = 1e-4 * np.sign(d) * np.maximum(abs(point.x), 1)
        for x in (point.x, 0 * point.x):
            near, far = ((grad(x + t * d) - grad(x - t * d)) @ d for t in (1, 8))
            if near > 1e-4 * abs(grad(x + d)) @ abs(d) and 0.9 * near < far < 2 * near:
                return (
                    "the gradient has a jump, so it seems to include the penalty, which prox then "
                    "counts a second time. Build the problem from the smooth part alone"
                )
        return ""

    @_harmless
    def not_a_minimum(self, point: Point) -> str:
        """x lies on a plateau or in a valley that leads down, though the gradient is small."""
        return self._shape(point).diagnosis if self.is_free(point) else ""

    @_harmless
    def poor_scaling(self, point: Point) -> str:
        """So many digits cancel in f that x may never settle."""
        is_poor = self.is_free(point) and self._shape(point).cancelled_digits > 3
        return f"large terms cancel in f. {RESCALE}" if is_poor else ""

    @_harmless
    def saddle(self, point: Point) -> str:
        """The stationary point is a saddle or a maximum."""
        return self._shape(point).saddle if self.is_free(point) else ""

    def _shape(self, point: Point) -> Shape:
        if point.k not in self._shapes:
            g, scales = self.gradient(point), self.scales(point.x)
            self._shapes = {point.k: Shape(self._meter, self._project, point.x, g, scales)}
        return self._shapes[point.k]

    def _perturbation(self, x: Vector, fraction: float) -> Vector:
        """A move of every coordinate by about this fraction of its scale, with random signs."""
        scales, rng = self.scales(x), np.random.default_rng(0)
        lengths = fraction * np.where(scales > 0, scales, 1) * rng.uniform(0.5, 1, x.size)
        return lengths * rng.choice([-1, 1], x.size)

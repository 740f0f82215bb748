"""When a run has converged."""

import math
from collections import deque
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from course_lib.core import Vector, max_abs
from course_lib.driver.meter import Meter
from course_lib.driver.points import Point
from course_lib.driver.probes import Probes

SMALL = 1e-6
EXACT = 1e-13  # a residual that has fallen this far is mostly rounding
QUIET_STEPS = 3


class Rule:
    """A given `tol` decides; or else the method's own test; or else the default rule.

    That rule asks for a residual of at most 1e-6 times the smaller of 1 and its first value, and
    for three steps in which no coordinate moves by more than 1e-6 of its scale. The three steps
    are not asked of a method that can go no further, or that has hit the solution exactly.
    """

    def __init__(self, meter: Meter, probes: Probes, tol: float | None) -> None:
        self.tol, self.first, self._meter, self._probes = tol, math.nan, meter, probes
        self._recent: deque[Vector] = deque(maxlen=QUIET_STEPS + 1)
        self._next_look, self._wait = 0, 1.0

    def is_met(self, point: Point) -> bool:
        """Whether to stop here. Every point is shown to it, in order."""
        k, x, residual = point.k, point.x, point.residual
        if self.tol is None and point.optimal is not None:
            return point.optimal
        if residual is None or residual == math.inf:
            return False
        if math.isnan(self.first):
            self.first = residual
        if self.tol is not None or residual == 0:
            return residual <= (self.tol or 0)
        self._recent.append(x)
        if k & (k - 1) == 0:  # steps 1, 2, 4, 8, ... show well enough how far x has moved
            self._probes.visit(x)
        if residual > SMALL * max(1, self.first) or k < self._next_look:
            return False
        if self._is_exact(point) or (self._has_settled(x) and self._is_small(point, 1e-12)):
            if not self._probes.not_a_minimum(point):
                return True
            self._wait += min(k, 5 * x.size)  # that probe costs a few gradients a variable
        self._wait += 0.1  # so that a long, slow approach spends little of its time on looking
        self._next_look = k + int(self._wait)
        return False

    def accepts_end(self, point: Point) -> bool:
        """Whether the residual is small enough, for a method that can go no further."""
        if self.tol is not None or point.optimal is not None or point.residual is None:
            return False
        # A search sees only f, which pins x down to half of its digits.
        rounding = 7 * math.sqrt(np.finfo(point.x.dtype).eps)
        has_fallen = point.residual <= max(SMALL, rounding) * max(1, self.first)
        return has_fallen and self._is_small(point, rounding)

    def _is_exact(self, point: Point) -> bool:
        is_tiny = point.residual <= min(SMALL, EXACT * self.first)
        return is_tiny and self._probes.is_free(point) and self._is_within(point, 100 * EXACT)

    def _has_settled(self, x: Vector) -> bool:
        allowed = self._fraction_of_scales(x, SMALL)
        moves = [abs(b - a) for a, b in pairwise(self._recent)]
        return len(moves) == QUIET_STEPS and all((move <= allowed).all() for move in moves)

    def _is_small(self, point: Point, rounding: float) -> bool:
        """Whether the residual is small, with a second opinion from the gradient near x.

        One steep coordinate can make the residual fall a millionfold while a flat one is still far
        off. And rounding can keep it from falling that far: after a start at the solution, or with
        f in huge units.
        """
        if point.residual <= SMALL * min(1, self.first):
            return not self._probes.is_free(point) or self._is_within(point, 100 * SMALL)
        return self._is_within(point, max(SMALL, rounding) if point.residual <= SMALL else rounding)

    def _is_within(self, point: Point, fraction: float) -> bool:
        """Whether moving x by this fraction of its scales changes the gradient by what is left."""
        if not self._meter.used_gradient:
            return point.residual <= min(SMALL, 1e-12 * max_abs(point.x))
        g = self._probes.gradient(point)
        changes = self._changes(point.x, g, fraction)
        if not self._probes.is_free(point):
            return any(point.residual <= change.max() for change in changes)
        left = np.ones(g.size, dtype=bool)
        return any(not (left := left & (change < abs(g))).any() for change in changes)

    def _changes(self, x: Vector, g: Vector, fraction: float) -> Iterator[Vector]:
        """How far the gradient moves under a few perturbations. In one, two effects may cancel."""
        lengths, rng = self._fraction_of_scales(x, fraction), np.random.default_rng(0)
        for _ in range(4):
            d = (lengths * rng.uniform(-2, 2, x.size)).astype(x.dtype)
            try:
                yield abs(self._meter.gradient(x + d) - g)
            except (ArithmeticError, ValueError):  # x is at the edge of the domain
                yield np.full_like(g, np.nan)

    def _fraction_of_scales(self, x: Vector, fraction: float) -> Vector:
        scales = self._probes.scales(x)
        # A coordinate that starts at zero may hold nothing but the others' rounding errors.
        largest = np.where(self._meter.start == 0, scales.max(), scales)
        return fraction * scales + 10 * np.finfo(x.dtype).eps * largest

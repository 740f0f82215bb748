"""From whatever a method yields to numbered points, by the rule in core.py."""

import inspect
import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from course_lib.arguments import as_point, as_real, name_of, steps_of
from course_lib.core import Method, Stalled, Step, Vector, max_abs
from course_lib.driver.meter import Meter


@dataclass(slots=True)
class Point:
    """One step of a run, with its own copy of x, and the work done so far."""

    k: int
    x: Vector
    f: Any
    residual: Any  # a float, or None
    info: dict[str, Any]
    evaluations: float = 0.0
    calls: float = 0.0
    kind: str = "gradient"
    optimal: bool | None = None
    remark: str = ""


class Points:
    """The steps 0, 1, 2, ... of `method(problem, x0, **options)`."""

    def __init__(self, method: Method, meter: Meter, options: dict[str, Any]) -> None:
        self.name, self._method, self._meter = name_of(method), method, meter
        self._options = options

    def __iter__(self) -> Iterator[Point]:
        """Every step, with the start put in front if the method does not yield it."""
        meter, x0, k = self._meter, self._meter.start, 0
        self._yields = steps_of(self._method, meter.problem, x0.copy(), self._options)
        for yielded in self._yields:
            meter.n_yields += 1
            is_bare = not isinstance(yielded, Step)
            step = Step(yielded) if is_bare else yielded
            x = as_point(self.name, step.x, x0)
            if k == 0 and not self._is_start(x, is_bare):
                yield Point(0, x0, None, self._slope(x0) if is_bare else None, {})
                k = 1
            residual = self._slope(x) if is_bare else self._size(step.residual)
            point = Point(k, x, step.f, residual, step.info, meter.evaluations, meter.calls)
            point.kind, point.optimal, point.remark = step.residual_kind, step.optimal, step.remark
            yield point
            meter.after_yield()
            k += 1
        if k == 0:
            raise ValueError(f"{self.name} ended without yielding: put `yield x` inside its loop.")

    def project(self, x: Vector) -> Vector:
        """The nearest point of the method's set, or x itself if it has none."""
        return x if self.constraint is None else self.constraint.project(x)

    @cached_property
    def constraint(self) -> Any:
        """The option that can project, whether given, bound by `partial`, or a default."""
        defaults = {name: option.default for name, option in self._parameters.items()}
        return next((v for v in (defaults | self._options).values() if hasattr(v, "project")), None)

    def misuse(self) -> str:
        """What to use instead, if an option or the problem does not suit the method."""
        known = self._parameters
        unknown = [name for name in self._options if name not in known]
        if unknown and all(option.kind != option.VAR_KEYWORD for option in known.values()):
            hint = f"It has no option {unknown[0]!r}. Its options: {', '.join(known) or 'none'}."
            if unknown[0] in ("constraint", "constraints", "bounds") and "constraint" not in known:
                hint += " For a constraint, use projected_gradient."
            return hint
        if self._meter.saw_several_gradients:
            return (
                "The problem has several objectives. If the method is for one, use mgda or "
                "steer(method, by=mgda), or add the objectives with weighted_sum."
            )
        return ""

    @cached_property
    def _parameters(self) -> dict[str, inspect.Parameter]:
        return dict([*inspect.signature(self._method).parameters.items()][2:])

    def has_ended(self) -> bool:
        """Whether the method has nothing more to yield. Asking uses up a step."""
        with suppress(Stalled, ArithmeticError, np.linalg.LinAlgError):
            return next(self._yields, None) is None
        return False

    def _is_start(self, x: Vector, is_bare: bool) -> bool:
        x0, rounding = self._meter.start, max(1e-13, 4 * float(np.finfo(x.dtype).eps))
        is_there = bool((abs(x - x0) <= rounding * abs(x0)).all())
        if is_there or self.constraint is None:
            return is_there
        nearest = self.project(x0.copy())
        rounding *= max_abs(nearest)
        # A Step may enter the set in a way of its own, as mirror descent's does.
        enters = not is_bare and max_abs(x0 - nearest) > rounding
        return enters or max_abs(x - nearest) <= rounding

    def _slope(self, x: Vector) -> float:
        return max_abs(self._meter.gradient(x)) if is_finite(x) else math.nan

    def _size(self, residual: Any) -> float | None:
        if residual is None:
            return None
        if not isinstance(residual, float):
            if np.size(residual) != 1:
                raise ValueError(f"{self.name}'s residual must be one number, not {residual}.")
            residual = as_real("The residual", residual).item()
        return abs(residual)  # a bare derivative with a minus sign must not pass for a small one


def is_finite(x: Vector) -> bool:
    return math.isfinite(x.dot(x)) or bool(np.isfinite(x).all())  # the first test is the quickest

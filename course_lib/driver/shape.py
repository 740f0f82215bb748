"""The shape of f where its gradient is small: a minimum, a saddle, a valley or a plateau."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product

import numpy as np

from course_lib.core import Matrix, Vector, max_abs
from course_lib.driver.meter import Meter
from course_lib.fit import Fit

MOST_DIFFERENCED_VARIABLES = 12  # up to here, a Hessian by differences costs less than the run
MOST_INSPECTED_VARIABLES = 200
MOST_SEARCHED_VARIABLES = 1000
INCREMENT = 1e-6  # the fraction of a variable's size over which differences are taken
FLAT = 1e-4  # a curvature below this fraction of the others is flat
PASSES = 4  # each can measure curvatures that are a million times smaller
RESCALE = "Centre and scale the columns of the data, as standardize does, or rescale the variables"
VALLEY = f"f is lower far along a narrow valley. {RESCALE}"
HIDDEN = f"large terms cancel in f, and rounding hides its minimum. {RESCALE}"


class Shape:
    """Slopes and curvatures suggest where to look, and the values of f there decide.

    Each variable is measured in its own size, so that its units do not matter.
    """

    def __init__(
        self,
        meter: Meter,
        project: Callable[[Vector], Vector],
        x: Vector,
        g: Vector,
        scales: Vector,
    ) -> None:
        self._meter, self._project, self._f = meter, project, meter.value
        self.x = x.astype(float)
        self.g = g if x.dtype == float else self._gradient(self.x)
        # A variable that starts at 0 may hold nothing but the others' rounding errors.
        self._scales = scales + INCREMENT * scales.max() * (meter.start == 0)
        # A variable near 0 has no size of its own, so its distance from the start gives it one.
        self._sizes = abs(self.x) + np.where(scales > 0, 1e-4 * self._scales, 1)
        self._increments = INCREMENT * self._sizes
        # A change of this fraction of f is no rounding error.
        self._clear = max(1e-9, 1000 * float(np.finfo(x.dtype).eps))
        has_hess = meter.original.has_hess
        most = MOST_INSPECTED_VARIABLES if has_hess else MOST_DIFFERENCED_VARIABLES
        self._is_inspected = x.size <= most

    @cached_property
    def f(self) -> float:
        return self._f(self.x)

    @cached_property
    def diagnosis(self) -> str:
        """Why x is no minimum. A saddle gets only a remark, since it is a stationary point."""
        if self.x.size > MOST_SEARCHED_VARIABLES:
            return ""
        if self._is_minimum():
            return self._plateau() if self._is_inspected else ""
        if self.cancelled_digits > 10:  # then f is mostly rounding
            return HIDDEN
        if (cause := self._plateau() or self._poor_fit()) or self.saddle:
            return cause
        return self._straight_valley() or self._curved_valley()

    @cached_property
    def saddle(self) -> str:
        """A remark, if f curves downwards in a direction that the method's set leaves open."""
        if not self._is_inspected:
            return ""
        (curvatures, axes), level = _principal_axes(self._hessian), FLAT / 100
        if not (downward := np.flatnonzero(curvatures < -level)).size:
            return ""
        least = self._clear * self._terms + 1e-13 * abs(self.f)
        for i, fraction in product(downward, 10.0 ** np.arange(-3, 8)):
            length = fraction / INCREMENT / max_abs(axes[i])
            d, predicted = length * axes[i] * self._increments, -curvatures[i] * length**2 / 2
            ends = sorted(self._f(self._project(z)) for z in (self.x + d, self.x - d))
            if ends[1] <= self.f and self.f - ends[0] > predicted / 4 > least:
                kind = "a maximum" if curvatures[-1] < 0 else "a saddle"
                kind = "a saddle or a maximum" if abs(curvatures[-1]) <= level else kind
                return f"to {kind}: try another start"
        return ""

    @property
    def cancelled_digits(self) -> float:
        """How many digits are lost between f's terms and f, as with uncentred columns."""
        if self.x.size > MOST_SEARCHED_VARIABLES or not self._f_at_origin:
            return 0
        return np.log10(self._weights @ self.x**2 / max(abs(self.f), abs(self._f_at_origin))) / 2

    def _is_minimum(self) -> bool:
        """Whether f curves upwards in every direction, and Newton's step is short."""
        if not self._is_inspected:  # a few random directions show if the curvatures differ widely
            steps = np.random.default_rng(0).normal(size=(4, self.x.size))
            steps *= INCREMENT * np.maximum(abs(self.x), 1)
            H = self._differences(self.x, self.g, steps) @ steps.T
            least, most = np.linalg.eigvalsh(H + H.T)[[0, -1]]
            return least > FLAT * most
        curvatures, axes = _principal_axes(self._hessian)
        error = max_abs(axes @ (self._hessian - self._hessian.T) @ axes.T)  # of the differences
        if not curvatures[0] > FLAT + error:
            return False
        slopes = axes @ (self._increments * self.g)
        step = (slopes / curvatures) @ axes * self._increments
        return not self._matters(step, decrease=slopes**2 @ (1 / curvatures) / 2)

    def _plateau(self) -> str:
        """A variable that has an effect on f elsewhere has none here."""
        if self.f == 0 or not self._is_flat.any():  # many losses are 0 on a whole region
            return ""
        others = self._meter.start, self.x / 10, np.ones_like(self.x)
        has_effect = np.any([abs(self._gradient(z)) > 0 for z in others], axis=0)
        for i in np.flatnonzero((has_effect | (self.x != self._meter.start)) & self._is_flat):
            axis, size = np.arange(self.x.size) == i, self._sizes[i]
            lengths = np.geomspace(size / 10, 1000 * max(size, 1), 12)
            for side in lengths, -lengths:  # on one side, a plateau lasts for as long as f exists
                values = (self._f(self._project(self.x + t * axis)) for t in side)
                if not any(abs(value - self.f) > self._clear * abs(self.f) for value in values):
                    return f"f no longer depends on x[{i}] there: try another start"
        return ""

    def _straight_valley(self) -> str:
        """Newton's steps find a clearly lower f."""
        x, f, g, H, basis = self.x, self.f, self.g, self._hessian, np.diag(self._increments)
        for k in range(PASSES):
            curvatures, axes = _principal_axes(H, f)
            basis = (axes / np.sqrt(np.maximum(abs(curvatures), 1e-6))[:, None]) @ basis
            slopes = basis @ g
            # Rounding may spoil one direction, so the steepest are also tried alone.
            alone = [slopes[i] * basis[i] for i in np.argsort(-abs(slopes))[:4]]
            for value, z in [p for d in [slopes @ basis, *alone] for p in self._slide(x, f, -d)]:
                if not self._matters(z - self.x, decrease=self.f - value):
                    x, f = (z, value) if value < f else (x, f)
                elif self._is_real(z, value):
                    return VALLEY
            if curvatures[0] > FLAT and not self._is_flat.any():
                return ""
            if k == PASSES - 1:
                break
            # Each pass lengthens the flat directions, to measure them better.
            basis *= np.sqrt(size := max(FLAT * abs(f), INCREMENT**2 * self._terms))
            flat = max(MOST_DIFFERENCED_VARIABLES, np.sum(curvatures <= FLAT))
            H, g = size * np.eye(x.size), self._gradient(x)
            H[:flat] = self._differences(x, g, basis[:flat]) @ basis.T
            H[flat:, :flat] = H[:flat, flat:].T
        # A direction stayed flat. Where digits cancel, that may be rounding and not a level valley.
        return HIDDEN if curvatures[0] <= FLAT and self.cancelled_digits > 3 else ""

    def _curved_valley(self) -> str:
        """A step along a flat direction leaves a curved valley. Newton's steps lead back to it."""
        curvatures, axes = _principal_axes(self._hessian)
        if (is_steep := curvatures > FLAT).all():
            return ""
        steep, flat = axes[is_steep] * self._increments, axes[~is_steep][:2] * self._increments

        def in_valley(z: Vector) -> tuple[float, Vector]:
            for _ in range(6):
                z = self._project(z - (steep @ self._gradient(z) / curvatures[is_steep]) @ steep)
            return self._f(z), z

        here = min(self.f, in_valley(self.x)[0])
        for d, fraction in product(flat, [0.02, -0.02]):
            f, z = in_valley(self.x + fraction * d / max_abs(d / self._sizes))
            if self._matters(z - self.x, decrease=here - f) and self._is_real(z, f):
                return VALLEY
        return ""

    def _poor_fit(self) -> str:
        """A fit's Jacobian shows the flat directions far more sharply than f can."""
        is_exact = not self.f > 1e-8 * self._f_at_origin > 0  # r is 0, at x or at the origin
        if is_exact or not hasattr(self._meter.original, "residuals"):
            return ""
        fit = Fit(self._meter.original, self.x).linearized()
        step, offset = fit.undamped_step, fit.offset
        can_decrease = offset > 1e-3 * fit.size and self._matters(step, offset**2)
        return fit.lost_rank or (VALLEY if can_decrease else "")

    def _matters(self, step: Vector, decrease: float) -> bool:
        """Whether a step that lowers f by this much shows that x is not the answer.

        Close to a minimum of 0, any decrease is a large fraction of f. So the step must also be
        long, or the decrease must count beside f at the origin.
        """
        if not decrease > self._clear * abs(self.f):
            return False
        if self._weights @ step**2 > max(1e-6, self._clear) * (self._weights @ self._scales**2):
            return decrease > 1e-24 * self._terms
        return decrease > self._clear * abs(self._f_at_origin or min(self.f, 0)) > 0

    def _is_real(self, z: Vector, f: float) -> bool:
        """Whether a decrease to f is more than rounding, which grows with the largest term in z."""
        length, decrease = np.sqrt(self._weights @ z**2), self.f - f
        jitter = 1e-14 * length / np.sqrt(np.where(self._weights > 0, self._weights, np.inf))
        close = z + jitter * np.random.default_rng(0).normal(size=(30, z.size))
        is_steady = all(abs(self._f(self._project(other)) - f) < decrease / 4 for other in close)
        return is_steady and decrease > 1e-15 * length * np.sqrt(abs(self.f))

    def _slide(self, x: Vector, f: float, d: Vector) -> Iterator[tuple[float, Vector]]:
        """Each new lowest value, and its point, among steps along d that grow until f rises."""
        for length in 10.0 ** np.arange(-2, 7):
            value = self._f(z := self._project(x + length * d))
            if value < f:
                yield (f := value), z
            elif length >= 1 and not value <= f + 1e-13 * abs(f):
                return

    @cached_property
    def _hessian(self) -> Matrix:
        """The Hessian at x, with each variable measured in its increment."""
        meter, is_few = self._meter, self.x.size <= MOST_DIFFERENCED_VARIABLES
        is_slow = meter.original.compiles_hess and not meter.counts["hess"]
        if is_few or is_slow or not self._is_inspected:
            return self._differences(self.x, self.g, np.diag(self._increments)) * self._increments
        return meter.hessian(self.x) * np.outer(self._increments, self._increments)

    @cached_property
    def _weights(self) -> Vector:
        """The size of the curvature along each variable."""
        return abs(self._hessian.diagonal()) / self._increments**2

    @property
    def _is_flat(self) -> Vector:
        """For each variable, whether its curvature is negligible beside f itself."""
        return self._weights * self._scales**2 <= 1e-6 * abs(self.f)

    @property
    def _terms(self) -> float:
        """The size of f's terms before they cancel."""
        return self._weights @ self._sizes**2

    @cached_property
    def _f_at_origin(self) -> float:
        """For a fit, this is the size of the data. Exactly at 0, many models are 0 / 0."""
        f = self._f(np.linspace(1e-100, 2e-100, self.x.size))
        return f if abs(f) > 1e-80 else 0.0

    def _gradient(self, x: Vector) -> Vector:
        return np.array(self._meter.original.grad(x), dtype=float).ravel()

    def _differences(self, x: Vector, g: Vector, steps: Matrix) -> Matrix:
        """How the gradient changes over each step. A change that is not finite counts as none."""
        changes = np.array([self._gradient(x + step) - g for step in steps])
        return np.where(np.isfinite(changes), changes, 0)


def _principal_axes(H: Matrix, f: float = 0.0) -> tuple[Vector, Matrix]:
    """H's curvatures, and their directions as rows, in units that give H a diagonal of ±1."""
    default = INCREMENT**2 * abs(f) or max_abs(H) or 1
    units = np.sqrt(np.where(H.diagonal() != 0, abs(H.diagonal()), default))
    curvatures, axes = np.linalg.eigh((H + H.T) / 2 / np.outer(units, units))
    return curvatures, axes.T / units

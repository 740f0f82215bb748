"""Is a hand-written gradient right? Compare it with central differences."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from course_lib.arguments import as_vector, require_positive
from course_lib.core import Problem, Vector, max_abs
from course_lib.driver.meter import Meter

# Steps to try, as fractions of max(1, |x|). The first suits most functions.
STEPS = 6e-6 * 10.0 ** np.array([0, 3, 2, 1, -1, -2, -3, -4, -5, -6, -7, -8])
MOST_COMPARED = 1000  # variables. With more, a search picks the entries to compare.


@dataclass(frozen=True, repr=False, eq=False)
class GradientReport:
    """True when the gradient is seen to be right. Shown, it says where and how it is wrong."""

    ok: bool
    message: str
    given: Vector
    estimated: Vector

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return self.message


def check_gradient(problem: Problem, x: ArrayLike, *, rtol: float = 1e-5) -> GradientReport:
    """Compare `problem.grad(x)` with central differences of `problem.f`, entry by entry.

    Above 1,000 variables it searches along four random directions. It compares the entries that
    they lead to and a few others, and `estimated` is NaN in the rest. With `n_samples` it also
    checks that the gradients on mini-batches average to the whole one. The report is false, and
    says why, also where rounding hides the slope of f.
    """
    if not isinstance(problem, Problem) or not problem.has_grad:
        raise TypeError("Call check_gradient(Problem(f, grad), x), with the gradient to check.")
    require_positive("rtol", rtol, or_zero=True)
    x = as_vector("x", x).astype(float)
    meter = Meter(problem, x, None)
    with np.errstate(all="ignore"):
        given, differences = meter.gradient(x.copy()), _Differences(meter, x)
        entries = np.arange(x.size) if x.size <= MOST_COMPARED else differences.suspects(given)
        columns = [differences.best(i, given[..., i], rtol) for i in entries.tolist()]
    slopes, error, variation = np.stack(columns, axis=-1).reshape(3, *given.shape[:-1], -1)
    if not np.isfinite(error).all():
        raise ValueError(f"f is not finite around x = {x}: check at a point inside its domain.")
    estimated = np.full_like(given, np.nan)
    estimated[..., entries] = slopes
    wrong = ~(abs(given[..., entries] - slopes) <= rtol * abs(slopes) + error)
    if wrong.any():
        fault = _diagnosis(given[..., entries], slopes, wrong, entries)
    elif (error > 1e-2 * np.maximum(max_abs(slopes), variation.max())).any():
        fault = (
            "Central differences cannot tell whether the gradient is right: rounding hides the "
            "slope of f here. Drop any large constant from f, or try another point."
        )
    else:
        fault = _batch_fault(meter, x, given, rtol)
    message = "The gradient agrees with central differences at this point."
    if (abs(slopes) <= error).all():
        message += " But it is zero here, which hides most mistakes: try another point too."
    return GradientReport(not fault, fault or message, given, estimated)


def _batch_fault(meter: Meter, x: Vector, whole: Vector, rtol: float) -> str:
    """What is wrong with grad(x, batch), if anything. It is tried on batches of unequal sizes."""
    if not (n := meter.original.n_samples):
        return ""
    rows = np.random.default_rng(0).permutation(n)
    batches = [batch for batch in np.split(rows, [1, 1 + n // 3]) if batch.size]
    parts = np.array([meter.gradient(x.copy(), batch) for batch in batches])
    mean, size = np.tensordot([len(b) / n for b in batches], np.stack([parts, abs(parts)], 1), 1)
    # The last term allows for a gradient that is computed in float32.
    if not (abs(mean - whole) <= rtol * size + 1e-6 * size.max()).all():
        return (
            "grad(x) is right, but grad(x, batch) is wrong: over batches that cover the rows, it "
            "does not average to grad(x). Take the mean over the rows in batch, and add any "
            "penalty in full."
        )
    if n > 1 and whole.any() and (parts == whole).all():
        return "grad(x) is right, but grad(x, batch) is the same for every batch: use its rows."
    return ""


class _Differences:
    """Central differences at x that know their own error, and choose their step by it."""

    def __init__(self, meter: Meter, x: Vector) -> None:
        self._meter, self._x, self._here = meter, x, meter.value(x.copy())
        kind = np.asarray(meter.original.f(x.copy())).dtype
        self._precision = 4 * np.finfo(kind if kind.kind == "f" else float).eps

    def suspects(self, given: Vector) -> Vector:
        """The entries that a search along random directions finds, the largest, and a few more."""
        rng, x = np.random.default_rng(0), self._x
        found = [abs(given).argmax() % x.size, *rng.integers(x.size, size=5)]
        # Steps in proportion to x stay in f's domain, and short ones cross fewer kinks.
        for sizes, step in product([np.maximum(1, abs(x)), abs(x)], [STEPS[0], STEPS[0] / 100]):
            direction = step * sizes * rng.uniform(0.5, 1, x.size) * rng.choice([-1, 1], x.size)
            entries = np.arange(x.size)
            while entries.size > 1:
                halves = np.array_split(entries, 2)
                entries = halves[np.argmax([self._mismatch(given, direction, h) for h in halves])]
            found.append(entries[0])
        return np.unique(found)

    def _mismatch(self, given: Vector, direction: Vector, entries: Vector) -> float:
        """The error of the first-order approximation of f, when only these entries move."""
        ahead, behind = self._x.copy(), self._x.copy()
        ahead[entries] += direction[entries]
        behind[entries] -= direction[entries]
        return max_abs(self._value(ahead) - self._value(behind) - given @ (ahead - behind))

    def best(self, i: int, given: Vector, rtol: float) -> Vector:
        """The slope along axis i, a bound on its error, and how fast f changes further out."""
        tries = []
        for step in STEPS * max(1.0, abs(self._x[i])):
            tries.append(self._estimate(i, step))
            slope, error, variation = tries[-1]
            is_unused = (given == 0) & (slope == 0) & (variation == 0)
            agrees = abs(given - slope) + error < rtol * abs(slope)
            if len(tries) == 1 and (agrees | is_unused).all():
                return tries[0]
        if 0 < abs(self._x[i]) < 1e-6:  # then f may change on the scale of x itself
            tries += [self._estimate(i, step * abs(self._x[i])) for step in STEPS[:4]]
        table = np.array(tries)
        slopes, errors = table[:, 0], np.nan_to_num(table[:, 1], nan=np.inf, posinf=np.inf)
        # The estimate with most digits. If none has three, the slope is near 0: take the closest.
        ratios = np.nan_to_num(errors / abs(slopes), nan=np.inf)
        chosen = np.where(ratios.min(axis=0) < 1e-3, ratios.argmin(axis=0), errors.argmin(axis=0))
        return table[chosen, :, np.arange(chosen.size)].T

    def _estimate(self, i: int, step: float) -> Vector:
        slope, rounding, variation = self._difference(i, step)
        # A longer step shows the truncation error. An uneven ratio keeps a period from fooling it.
        truncation = 2 * abs(self._difference(i, 1.7 * step)[0] - slope)
        return np.array([slope, truncation + rounding, variation]).reshape(3, -1)

    def _difference(self, i: int, step: float) -> tuple[Vector, Vector, Vector]:
        ahead, behind = self._x.copy(), self._x.copy()
        ahead[i] += step
        behind[i] -= step
        width = ahead[i] - behind[i]
        high, low = self._value(ahead), self._value(behind)
        variation = abs(high + low - 2 * self._here) / width
        # Both f and x are rounded.
        rounding = self._precision * (abs(high) + abs(low)) + 1e-15 * abs(self._x[i]) * variation
        return (high - low) / width, rounding / width, variation

    def _value(self, x: Vector) -> Vector:
        try:
            return self._meter.value(x)
        except (ArithmeticError, ValueError):  # a long step has left the domain
            return np.nan * self._here


def _diagnosis(given: Vector, estimated: Vector, wrong: Vector, entries: Vector) -> str:
    first = tuple(np.argwhere(wrong)[0])
    message = (
        f"The gradient is wrong in {wrong.sum()} of {wrong.size} entries compared. "
        f"Entry {', '.join(map(str, [*first[:-1], entries[first[-1]]]))} is {given[first]:.6g}, "
        f"but central differences give {estimated[first]:.6g}."
    )
    factor = given[first] / estimated[first] if estimated[first] else 0.0
    slack = 1e-8 * max_abs(given)
    if factor and np.isfinite(slack) and np.allclose(given, factor * estimated, 1e-4, slack):
        if np.isclose(factor, -1):
            return message + " The sign is flipped: the gradient points uphill."
        return message + f" It is {factor:.4g} times the true one: is a constant factor off?"
    return message

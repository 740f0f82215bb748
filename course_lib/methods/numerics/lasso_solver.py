"""The lasso, solved to rounding: coordinate descent lets weights in, and Newton sizes them.

With its signs known the lasso is a linear system, so its last digits cost no more sweeps. Inside,
every column has length 1, which makes each test free of the data's units.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import diags_array, issparse

from course_lib.arguments import as_samples, as_vector, require_count, require_positive
from course_lib.core import Matrix, Problem, Stalled, Vector, max_abs
from course_lib.methods.lasso_problem import soft_threshold
from course_lib.methods.numerics.gram import Gram
from course_lib.methods.proximal import fista
from course_lib.sets import length

ROUNDING = 1e-13
MANY_WEIGHTS = 30
MOST_SPARSE_GRAM = 1000  # columns of a sparse X. With more, XᵀX is never formed
LONGEST_STRIDE = 4.0  # in λ. A longer one lets in weights that are slow to leave


def lasso(X: ArrayLike, y: ArrayLike, lam: float, *, max_iter: int = 100_000) -> Vector:
    """The weights that minimize ½‖y − Xw‖² + λ‖w‖₁. No intercept is fitted.

    If columns are dependent to six digits and λ is tiny, rounding may decide among their weights.
    """
    require_positive("lam", lam, or_zero=True)
    return lasso_path(X, y, [lam], max_iter=max_iter)[0]


def lasso_path(X: ArrayLike, y: ArrayLike, lams: ArrayLike, *, max_iter: int = 100_000) -> Matrix:
    """The lasso's solution for each λ in `lams`, one a row.

    It works from the largest λ down, and starts each solve from the one before: a warm start.
    Friedman, Hastie and Tibshirani (2010).
    """
    lams = as_vector("lams", lams).astype(float)
    require_positive("lam", lams.min(), or_zero=True)
    require_count("max_iter", max_iter)
    solver = ActiveSet(*as_samples(X, y, keep_sparse=True))
    tall = solver.X.shape[0] > solver.X.shape[1]
    is_dense = not issparse(solver.X)
    if is_dense and tall and solver.X.shape[1] <= 20 * lams.size:  # cheaper than passes over X
        solver.gram.complete()
    elif is_dense and lams.size == 1 and solver.X.shape[0] >= solver.X.shape[1]:
        entering = np.count_nonzero(abs(solver.correlations) * solver.scales > lams[0])
        many = entering > max(5 * MANY_WEIGHTS, 0.45 * solver.correlations.size)
        visible = lams[0] > 1e-8 * solver.y_length * solver.scales.max()  # or only a path finds it
        if many and visible and (solution := solver.without_gram(lams[0])) is not None:
            return solution[None] / solver.scales
    v, path = np.zeros_like(solver.scales), np.empty((lams.size, solver.scales.size))
    reached = max_abs(solver.correlations * solver.scales)  # from this λ up, every weight is zero
    smallest = ROUNDING * solver.y_length * solver.scales.min()
    for row in np.argsort(-lams):
        while lams[row] and (reached := reached / LONGEST_STRIDE) > max(lams[row], smallest):
            solver.improve(v, reached, rounds=1 if tall else min(max_iter, 4))
        if not solver.improve(v, reached := lams[row], max_iter):
            raise unsolved(reached, max_iter)
        path[row] = v / solver.scales
    return path


def unsolved(lam: float, max_iter: int) -> Stalled:
    """The error for a lasso that has not met its optimality condition."""
    return Stalled(
        f"The lasso with lam = {lam:g} is not solved within {max_iter:,} steps. "
        "Raise max_iter or lam, or drop columns that nearly repeat others."
    )


class ActiveSet:
    """The lasso on one data set, for any λ. Its weights are v = w · scales."""

    def __init__(self, X: Any, y: Vector) -> None:
        X = X.tocsc() if issparse(X) else X
        self.X, self.y, self.gram = X, y, Gram(X)
        if issparse(X) and X.shape[1] <= MOST_SPARSE_GRAM:
            self.gram.complete()
        self.scales, self.y_length = self.gram.scales, length(y)
        self.correlations = y @ X / self.scales  # at v = 0

    def rounding(self, v: Vector) -> float:
        """The error to expect in a computed slope at v."""
        return ROUNDING * (self.y_length + abs(v).sum())

    def improve(self, v: Vector, lam: float, rounds: int) -> bool:
        """Move v in place, and say whether it now meets the optimality condition to rounding."""
        penalties, idle = lam / self.scales, 0
        if issparse(self.X) and not self.gram.is_complete:
            return self._improve_by_fista(v, penalties, max(rounds, 30))
        for _ in range(rounds):
            self._settle(v, penalties)
            correlations, used = self._correlations_at(v), np.flatnonzero(v)
            excess = _excess(v, correlations, penalties)
            if excess.max() <= (rounding := self.rounding(v)):
                return True
            excess[used] = 0
            entering = np.flatnonzero(excess > rounding)
            if (idle := idle + (not entering.size)) > 100:  # rounding defeats the linear solve
                break
            # More weights than rows would make the system singular, and must leave one by one.
            room = max(8, min(max(32, 6 * used.size), (self.y.size - used.size) // 2))
            entering = entering[np.argsort(-excess[entering])[:room]]
            K = self.gram.block(entering, entering)
            v[entering] = _sweep_from_zero(K, correlations[entering], penalties[entering])
            if np.count_nonzero(v[entering]) > MANY_WEIGHTS:
                self._rough_in(v, penalties)
        return False

    def without_gram(self, lam: float) -> Vector | None:
        """The solution by products with X alone, or None as soon as that proves slow.

        With many weights in use and columns nearly perpendicular, this costs less than XᵀX does.
        """
        penalties, correlations = lam / self.scales, self.correlations
        if length(self.X @ (correlations / self.scales)) > 2.5 * length(correlations):
            return None  # the columns are alike
        v, columns = np.zeros_like(correlations), np.arange(correlations.size)
        for limit in (7, 200, 200, 200):  # a few steps on all the columns show which matter
            X = self.X if columns.size > 0.7 * v.size else self.X.take(columns, axis=1)
            columns = np.arange(v.size) if X is self.X else columns
            times = partial(_through_columns, X, self.scales[columns])
            steps = _proximal_steps(times, v[columns], -correlations[columns], penalties[columns])
            excesses = []
            for k, (u, slope) in enumerate(islice(steps, limit + 1)):
                excesses.append(_excess(u, -slope, penalties[columns]).max())
                if excesses[-1] <= self.rounding(u) / 2:
                    break
                if min(excesses) > 3 * excesses[0] * 0.8**k:
                    return None
            v[columns] = u
            correlations = (self.y - X @ (u / self.scales[columns])) @ self.X / self.scales
            if _excess(v, correlations, penalties).max() <= self.rounding(v):
                return v
            columns = np.flatnonzero((v != 0) | (abs(correlations) > 0.85 * penalties))
        return None

    def _improve_by_fista(self, v: Vector, penalties: Vector, steps: int) -> bool:
        """Each round works on the columns that matter so far, until it has gained three digits."""
        while True:
            correlations = self._correlations_at(v)
            worst, rounding = _excess(v, correlations, penalties).max(), self.rounding(v)
            if worst <= rounding or steps <= 0:
                return worst <= rounding
            used = np.flatnonzero((v != 0) | (abs(correlations) > penalties))
            X = self.X[:, used] @ diags_array(1 / self.scales[used])
            for step in _fista_steps(X, self.y, v[used], penalties[used]):
                if (steps := steps - 1) <= 0 or step.residual <= max(worst / 1e3, rounding / 4):
                    break
            v[used] = step.x

    def is_solved(self, v: Vector, lam: float) -> bool:
        """Whether v meets the optimality condition to rounding."""
        return _excess(v, self._correlations_at(v), lam / self.scales).max() <= self.rounding(v)

    def _rough_in(self, v: Vector, penalties: Vector) -> None:
        """Cheap steps that sort out the signs, and so spare factorizations. The lowest is kept."""
        known, K = self.gram.known, self.gram.products
        b, penalties, lowest = self.correlations[known], penalties[known], np.inf
        for u, slope in islice(_proximal_steps(K.dot, v[known], K @ v[known] - b, penalties), 20):
            if (value := u @ (slope - b) / 2 + penalties @ abs(u)) < lowest:
                lowest, v[known] = value, u

    def _correlations_at(self, v: Vector) -> Vector:
        """Xᵀ(y − Xv), by the cheaper way."""
        if not v.any():
            return self.correlations
        if self.gram.is_complete:
            return self.correlations - self.gram.products @ v
        fit = self.gram.combination(v) if self.gram.known.size else self.X @ (v / self.scales)
        return (self.y - fit) @ self.X / self.scales

    def _settle(self, v: Vector, penalties: Vector) -> None:
        """Newton steps in the weights that are not zero. One that reaches zero stays there."""
        while (used := self.gram.factorize(v)).size:
            u = v[used]
            slope = self.gram.times(used, u) - self.correlations[used]
            slope += penalties[used] * np.sign(u)
            d = self.gram.solve(-slope)
            first = (-d / u).argmax()
            if not penalties[0] or not -d[first] / u[first] >= 1:
                v[used] = u + d
                return
            # Go to the first zero, or further, holding weights at zero, if that is lower still.
            shortest = -u[first] / d[first]
            rates = np.array([shortest, *(rate for rate in (1, 0.5, 0.1) if rate > shortest)])
            trials = u + rates[:, None] * d
            trials[trials * np.sign(u) < 0] = trials[0, first] = 0.0
            moves = trials - u
            rises = ((slope + self.gram.times(used, moves) / 2) * moves).sum(axis=1)
            v[used] = trials[rises.argmin()]


def _excess(v: Vector, correlations: Vector, penalties: Vector) -> Vector:
    """By how much each weight breaks the optimality condition."""
    return np.where(v, abs(correlations - penalties * np.sign(v)), abs(correlations) - penalties)


def _through_columns(X: Matrix, scales: Vector, u: Vector) -> Vector:
    """XᵀXu, by blocks of rows that stay in the cache between their two products."""
    w, rows = u / scales, max(50_000 // u.size, 1)
    blocks = (X[first : first + rows] for first in range(0, len(X), rows))
    return sum(block @ w @ block for block in blocks) / scales


def _proximal_steps(
    times: Callable[[Vector], Vector], u: Vector, slope: Vector, penalties: Vector
) -> Iterator[tuple[Vector, Vector]]:
    """Proximal gradient at the rates of Barzilai and Borwein (1988). `times` multiplies by XᵀX."""
    rate = 1.0
    while True:
        yield u, slope
        ahead = u - rate * slope
        new = ahead - ahead.clip(-rate * penalties, rate * penalties)
        s = new - u
        if not (change := times(s)) @ s > 0:
            return
        u, slope, rate = new, slope + change, (s @ s) / (s @ change)


def _sweep_from_zero(K: Matrix, correlations: Vector, penalties: Vector) -> Vector:
    """One sweep of coordinate descent over weights that are all zero."""
    u = np.zeros_like(correlations)
    for i, penalty in enumerate(penalties):
        if abs(correlation := correlations[i]) > penalty:
            u[i] = correlation - penalty if correlation > 0 else correlation + penalty
            correlations = correlations - u[i] * K[i]
    return u


def _fista_steps(X: Any, y: Vector, u: Vector, penalties: Vector) -> Iterator[Any]:
    """Restarted FISTA, at a rate that the power method finds."""
    XT, w = X.T, np.random.default_rng(0).normal(size=u.size)
    for _ in range(15):
        w = XT @ (X @ (w / length(w)))
    smooth = Problem(lambda u: 0.0, lambda u: XT @ (X @ u - y))
    return fista(
        smooth,
        u,
        prox=lambda v, t: soft_threshold(v, t * penalties),
        lr=0.9 / length(w),
        restart=True,
    )

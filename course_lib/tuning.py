"""Fair comparisons: tuning over a grid, and differences that are paired over seeds."""

import itertools
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from course_lib.arguments import as_vector
from course_lib.driver.trace import Trace
from course_lib.progress import progress


@dataclass(frozen=True, repr=False)
class Tuning:
    """What `tune` found."""

    best: dict[str, Any]  # the winning value from each grid
    result: Any  # what the experiment returned for those
    scores: np.ndarray  # an axis for each grid; inf where a run diverged
    at_edge: tuple[str, ...]  # the grids whose best value is their smallest or largest

    def __repr__(self) -> str:
        chosen = (f"{k} = {v:.3g}" if _is_number(v) else f"{k} = {v}" for k, v in self.best.items())
        edge = f" (at the edge of the grid: {', '.join(self.at_edge)})" if self.at_edge else ""
        return f"Best of {self.scores.size}: {', '.join(chosen)}{edge}"


def tune(
    experiment: Callable[..., Any],
    *,
    score: Callable[[Any], float] | None = None,
    **grids: Iterable[Any],
) -> Tuning:
    """Call `experiment` with every combination of the grids' values, and keep the best.

        tune(lambda lr: run(adam, problem, x0, lr=lr), lr=[0.001, 0.01, 0.1, 1])

    The experiment returns a trace, a number, or a list of those with one for each seed. The lowest
    mean of `score` wins: by default the number itself, or the trace's last f. Of runs that converge
    to the same f, the default takes the one with the fewest calls. A warning says when the best
    value is at an end of its grid, unless that end is 0.
    """
    axes = _as_axes(experiment, grids)
    settings = [dict(zip(axes, row, strict=True)) for row in itertools.product(*axes.values())]
    results = [experiment(**setting) for setting in progress(settings, "tuning")]
    scores = np.array([_mean_score(result, score or _last_value) for result in results])
    if not (scores < np.inf).any():
        raise ValueError(f"No setting of {', '.join(axes)} had a finite score: try other values.")
    ranks = scores if score else _quickest_to_the_lowest(results, scores)

    def edges(i: int) -> tuple[str, ...]:
        return tuple(name for name in axes if _is_edge(settings[i][name], axes[name]))

    winner = min(range(len(settings)), key=lambda i: (ranks[i], len(edges(i))))
    for name in edges(winner):
        warnings.warn(
            f"The best {name}, {settings[winner][name]:.3g}, is at the edge of its grid. "
            "A better one may lie beyond it: widen the grid.",
            stacklevel=2,
        )
    shape = [len(values) for values in axes.values()]
    return Tuning(settings[winner], results[winner], scores.reshape(shape), edges(winner))


class Difference(NamedTuple):
    """A mean difference, and the ends of its 95% confidence interval."""

    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        mean, low, high = (format(number, spec or "+.2g") for number in self)
        return f"{mean} ({low} to {high})"

    def __str__(self) -> str:
        return format(self)


def paired_difference(a: ArrayLike, b: ArrayLike) -> Difference:
    """The mean of a − b with Student's t interval. Entry i of both must come from the same seed."""
    from scipy.special import stdtrit

    a, b = as_vector("a", a), as_vector("b", b)
    if a.size != b.size or a.size < 2:
        raise ValueError(f"Give two or more pairs: a has {a.size} results and b has {b.size}.")
    mean, error = float(np.mean(a - b)), float(np.std(a - b, ddof=1) / np.sqrt(a.size))
    margin = float(stdtrit(a.size - 1, 0.975)) * error
    return Difference(mean, mean - margin, mean + margin)


def _as_axes(experiment: Any, grids: dict[str, Iterable[Any]]) -> dict[str, list[Any]]:
    if not callable(experiment) or not grids:
        raise TypeError("Give a function and a grid, as in tune(lambda lr: run(...), lr=[0.1, 1]).")
    axes = {}
    for name, values in grids.items():
        axes[name] = list(values) if np.iterable(values) and not isinstance(values, str) else []
        if not axes[name]:
            raise TypeError(f"{name} must be a list of values to try, not {values!r}.")
    return axes


def _each_seed(result: Any) -> list[Any]:
    return result if isinstance(result, list) else [result]


def _last_value(outcome: Any) -> float:
    value = outcome.f[-1] if isinstance(outcome, Trace) else outcome
    if not _is_number(value):
        raise TypeError(
            "The experiment must return a number, or a trace with one objective, "
            f"not {type(value).__name__}. For anything else, give `score`."
        )
    return value


def _mean_score(result: Any, score: Callable[[Any], float]) -> float:
    outcomes = _each_seed(result)
    if any(isinstance(outcome, Trace) and outcome.status == "diverged" for outcome in outcomes):
        return np.inf
    mean = float(np.mean([score(outcome) for outcome in outcomes]))
    return np.inf if np.isnan(mean) else mean


def _quickest_to_the_lowest(results: list[Any], scores: np.ndarray) -> np.ndarray:
    """Runs that converge to one minimum differ in f by chance alone, so their work decides."""
    work = np.full(len(results), np.inf)
    for i, traces in enumerate(map(_each_seed, results)):
        if all(isinstance(trace, Trace) and trace.status == "converged" for trace in traces):
            decrease = np.mean([trace.f[0] for trace in traces]) - scores.min()
            if scores[i] - scores.min() <= 1e-9 * decrease:
                work[i] = np.mean([trace.calls[-1] for trace in traces])
    return work if np.isfinite(work).any() else scores


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_edge(value: Any, values: list[Any]) -> bool:
    ordered = len(values) > 1 and all(map(_is_number, values))
    return ordered and value != 0 and value in (min(values), max(values))

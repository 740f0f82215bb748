"""`run`: everything that is not the algorithm. It stops, records, and says what happened."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from course_lib.arguments import as_vector, require_count, require_positive
from course_lib.core import Method, Problem, Stalled
from course_lib.driver.history import History
from course_lib.driver.meter import Meter, mini_batches
from course_lib.driver.points import Point, Points
from course_lib.driver.probes import Probes
from course_lib.driver.stopping import Rule
from course_lib.driver.trace import Status, Trace
from course_lib.driver.verdict import Ending, Review
from course_lib.progress import progress
from course_lib.schedules import steps_per_epoch


def _follow(points: Iterator[Point], history: History, rule: Rule, max_iter: int) -> Ending:
    """Record points until there is a reason to stop, and give that reason."""
    try:
        for point in points:
            if not history.add(point):
                return "overflowed"
            if rule.is_met(point):
                return "met"
            if point.k == max_iter:
                return "spent"
    except (Stalled, ArithmeticError, np.linalg.LinAlgError, KeyboardInterrupt) as error:
        return error
    return "ended"


def run(
    method: Method,
    problem: Problem,
    x0: ArrayLike,
    *,
    max_iter: int = 1000,
    tol: float | None = None,
    batch_size: int | None = None,
    batch_seed: int = 0,
    record_every: int | None = None,
    keep_x: bool | None = None,
    **options: Any,
) -> Trace:
    """Run `method(problem, x0, **options)` until it converges, or for `max_iter` steps.

    With a number as `tol`, it has converged once the residual is at most that. By default the
    method's own test decides, or else the rule in stopping.py.

    With `batch_size`, each step's gradient comes from the next mini-batch, the run takes all its
    steps, and the full loss is recorded once an epoch. `record_every` sets another interval, in
    steps. Iterates and other arrays of over 1,000 entries are recorded only with `keep_x=True`.
    """
    if not callable(method) or not isinstance(problem, Problem):
        raise TypeError(
            "Call run(method, problem, x0) with the method itself, not called, and a Problem; "
            f"got {type(method).__name__} and {type(problem).__name__}."
        )
    start = as_vector("x0", x0)
    require_count("max_iter", max_iter, minimum=0)
    if tol is not None:
        require_positive("tol", tol, or_zero=True)
    batches, epoch = None, 1
    if batch_size is not None:
        if problem.n_samples is None:
            raise ValueError("batch_size needs a Problem with n_samples and grad(x, batch).")
        require_count("batch_seed", batch_seed, minimum=0)
        if tol:
            warnings.warn("tol has no effect with batch_size: set max_iter instead.", stacklevel=2)
        epoch, tol = steps_per_epoch(problem.n_samples, batch_size), -math.inf
        batches = mini_batches(problem.n_samples, batch_size, batch_seed)
    record_every = epoch if record_every is None else record_every
    require_count("record_every", record_every)

    meter = Meter(problem, start, batches)
    points, history = Points(method, meter, options), History(meter, record_every, keep_x)
    probes = Probes(meter, points.project)
    rule = Rule(meter, probes, tol)
    # Overflow on the way to divergence is reported by the status, not by warnings.
    with np.errstate(all="ignore"):
        try:
            ending = _follow(progress(points, points.name, max_iter + 1), history, rule, max_iter)
        except (TypeError, ValueError, IndexError) as error:
            if meter.n_yields <= 2 and (hint := points.misuse()):
                error.args = (f"{str(error).rstrip('.')}. {hint}",)
            raise
        history.close()
        status, message = Review(points, meter, history, probes, rule).verdict(ending)
    trace = _as_trace(points.name, status, message, meter, history)
    if isinstance(ending, KeyboardInterrupt):
        # Raised again, so that the interrupt also ends a loop over many runs.
        vars(ending)["trace"] = trace
        ending.add_note("The run so far is kept: import sys; trace = sys.last_value.trace")
        raise ending
    return trace


def _as_trace(name: str, status: Status, message: str, meter: Meter, history: History) -> Trace:
    f, residual, k, evaluations, calls = map(np.array, zip(*history.rows, strict=True))
    x = history.last.x
    return Trace(
        method=name,
        status=status,
        message=message,
        x=x,
        xs=np.frombuffer(history.xs, x.dtype).reshape(-1, x.size),
        f=f,
        residual=residual,
        k=k,
        evaluations=evaluations,
        calls=calls,
        info=history.info,
        counts=meter.counts,
        numerical_gradient=not meter.original.has_grad and meter.used_gradient,
    )

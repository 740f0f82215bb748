"""Convergence curves, of single runs or with their spread over seeds."""

from collections.abc import Mapping, Sequence
from typing import Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from course_lib.core import Matrix, Vector
from course_lib.display.plots import Traces, named_traces
from course_lib.driver.trace import Trace

CLOCKS = {"step": "k", "evaluations": "evaluations", "calls": "calls"}


def plot_convergence(
    traces: Traces | Mapping[str, Trace | Sequence[Trace]],
    *,
    minimum: float | None = None,
    by: Literal["step", "evaluations", "calls"] = "step",
    of: Literal["f", "residual"] = "f",
    title: str = "",
    ax: Axes | None = None,
) -> Axes:
    """f, the gap f − `minimum`, or the residual, against steps, evaluations or calls.

    A name may hold a list of traces, one for each seed. Their median is drawn, in a band from the
    lowest to the highest. The scale is logarithmic, unless f itself is drawn and is not positive.
    """
    if by not in CLOCKS or of not in ("f", "residual"):
        raise ValueError("`by` is 'step', 'evaluations' or 'calls', and `of` is 'f' or 'residual'.")
    groups = _groups(traces)
    ax = ax or plt.subplots()[1]

    def curve(trace: Trace) -> Vector:
        values = trace.residual if of == "residual" else trace.f - (minimum or 0.0)
        return np.where(np.isfinite(values), values, np.nan)  # fista's first residual is inf

    curves = [curve(trace) for _, runs, _ in groups for trace in runs]
    plain_f = of == "f" and minimum is None
    logarithmic = not plain_f or all((values >= 0).all() and values.any() for values in curves)
    limit = 1e6 * max(map(_first_size, curves)) or np.inf
    for label, runs, color in groups:
        clock, heights = getattr(runs[0], CLOCKS[by]), curve(runs[0])
        if len(runs) > 1:
            clock, rows = _on_one_clock(runs, CLOCKS[by], [curve(trace) for trace in runs])
            heights = np.median(rows, axis=0)
            band = np.clip([rows.min(axis=0), rows.max(axis=0)], -limit, limit)
            ax.fill_between(clock, *band, color=color, alpha=0.2, linewidth=0)
        if logarithmic:
            heights = np.where(heights > 0, heights, np.nan)
        if lost := sum(trace.status == "diverged" for trace in runs):
            # Drawn to its end, one blow-up would flatten every other curve.
            heights = heights.clip(-limit, limit)
            heights[1:][np.abs(heights[:-1]) >= limit] = np.nan
            label += f" ({lost} of {len(runs)} diverged)" if len(runs) > 1 else " (diverged)"
        ax.plot(clock, heights, color=color, label=label)
    ylabel = "residual" if of == "residual" else "$f(x_k)$" if plain_f else r"$f(x_k) - f^\star$"
    ax.set(xlabel="step $k$" if by == "step" else by, ylabel=ylabel, title=title)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if logarithmic:
        ax.set_yscale("log")
    ax.legend()
    return ax


def _first_size(values: Vector) -> float:
    """The size of the first row that is finite and not zero, or 0 if there is none."""
    sizes = np.abs(np.nan_to_num(values)).reshape(len(values), -1).max(axis=1)
    return sizes[(sizes > 0).argmax()]


def _groups(
    traces: Traces | Mapping[str, Trace | Sequence[Trace]],
) -> list[tuple[str, list[Trace], str]]:
    """Each curve's label, runs and colour."""
    if isinstance(traces, Mapping):
        seeds = {k: list(v) if isinstance(v, Sequence) else [v] for k, v in traces.items()}
        for name, runs in seeds.items():
            if not named_traces(runs):
                raise ValueError(f"There is no trace to plot for {name!r}.")
        firsts = named_traces({name: runs[0] for name, runs in seeds.items()})
        groups = [(f[0], runs, f[2]) for f, runs in zip(firsts, seeds.values(), strict=True)]
    else:
        groups = [(label, [trace], color) for label, trace, color in named_traces(traces)]
    if not groups:
        raise ValueError("There is no trace to plot.")
    return groups


def _on_one_clock(runs: list[Trace], clock: str, curves: list[Vector]) -> tuple[Vector, Matrix]:
    """A row for each run. One that ends early keeps its last value, or inf if it blew up."""
    if any(values.ndim > 1 for values in curves):
        raise ValueError("The spread over seeds is drawn for one objective at a time.")
    ticks = np.unique(np.concatenate([getattr(trace, clock) for trace in runs]))
    rows = [
        np.interp(ticks, getattr(t, clock), c, right=np.inf if t.status == "diverged" else None)
        for t, c in zip(runs, curves, strict=True)
    ]
    return ticks, np.array(rows)

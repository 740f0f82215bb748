"""Reading a CSV file beside `np.loadtxt`, and sparse logistic regression beside scikit-learn."""

import tempfile
import timeit
import tracemalloc
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from course_lib import run
from course_lib.methods import lbfgs
from course_lib.problems import logistic_regression, read_csv

RNG = np.random.default_rng(0)


def row(name: str, *calls: Callable[[], object]) -> None:
    """Our CPU time and peak memory, each beside the peer's. The two take turns."""
    turns = [[timeit.timeit(c, timer=process_time, number=1) for c in calls] for _ in range(5)]
    (ours, theirs), peaks = 1000 * np.min(turns, axis=0), []
    for call in calls:
        tracemalloc.start()
        call()
        peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()
    print(f"| {name} | {ours:.0f} | {ours / theirs:.2f}", end=" ")
    print(f"| {peaks[0]:.0f} | {peaks[0] / peaks[1]:.2f} |")


def reading(folder: Path) -> None:
    plain, other = folder / "plain.csv", folder / "other.csv"
    table = RNG.normal(size=(100_000, 10))
    np.savetxt(plain, table, "%.6f", ",", header="a,b,c,d,e,f,g,h,i,y", comments="")
    text = plain.read_text(encoding="utf-8")
    for name, saved in {
        "100,000 × 10": text,
        "with decimal commas": text.replace(",", ";").replace(".", ","),
        "with a typeset minus": text.replace("-", "−"),
    }.items():
        other.write_text(saved, encoding="utf-8")
        peer = partial(np.loadtxt, plain, delimiter=",", skiprows=1)
        np.testing.assert_array_equal(read_csv(other, "y").y, peer()[:, -1])
        row(f"`read_csv`, {name}", partial(read_csv, other, "y"), peer)


def both_solvers(X: Any, memory: int) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """Ours takes as many steps as it needs to reach the loss at which scikit-learn stops."""
    rng = np.random.default_rng(1)
    y = X @ rng.normal(size=X.shape[1]) + rng.logistic(size=X.shape[0]) > 0
    peer = partial(LogisticRegression(tol=1e-6, max_iter=1000).fit, X, y)

    def ours(steps: int) -> Any:
        start = np.zeros(X.shape[1] + 1)
        return run(lbfgs, logistic_regression(X, y), start, max_iter=steps, memory=memory)

    model, trace = peer(), ours(200)
    goal = logistic_regression(X, y).f(np.append(model.coef_, model.intercept_))
    return partial(ours, int(trace.k[trace.f <= goal][0])), peer


def classifying(n_rows: int, in_a_row: int, memory: int) -> None:
    """Both sides' steps vary threefold with the data, so a row adds up five data sets."""
    draw = partial(sparse.random_array, (n_rows, 50_000), density=in_a_row / 50_000, format="csr")
    sides = zip(*(both_solvers(draw(rng=seed), memory) for seed in range(5)), strict=True)
    name = f"`lbfgs(memory={memory})`, logistic, {n_rows:,} rows of {in_a_row} non-zeros"
    row(name, *(partial(call_each, side) for side in sides))


def call_each(calls: Iterable[Callable[[], Any]]) -> None:
    for call in calls:
        call()


def main() -> None:
    print("| task | ms | ÷ peer | MB | ÷ peer |\n| --- " + "| ---: " * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        reading(Path(folder))
    for case in [(5_000, 50, 10), (20_000, 50, 10), (50_000, 100, 10), (50_000, 100, 30)]:
        classifying(*case)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

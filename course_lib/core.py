"""The contract between problems, methods and the driver.

A method is a generator: `method(problem, x, **options)`. It yields a `Step` once it has the
gradient at x, then updates x, and repeats without end. `run` decides when to stop.

Step 0 is the start: x0, or x0 moved into the method's `constraint`. A method that has left the
start by its first yield updates before it yields, and that yield is step 1.

The mini-batch changes at each yield, except that the first batch waits until it has been used.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from course_lib.arguments import as_real, require_count

Vector = NDArray[Any]
Matrix = NDArray[Any]


class Problem:
    """A function to minimize, with whichever derivatives are known.

    Without `grad`, central differences are used. With `n_samples`, f is an average over that many
    samples, and `grad(x, batch)` averages over the row numbers in `batch` alone. With several
    objectives, `f` gives a vector and `grad` one row for each. `hvp(x, v)` is the Hessian times v;
    by default it is `hess(x) @ v`.
    """

    vectorized = False  # whether f takes a whole grid of points, of shape (n, ...), at once
    batch: Vector | None = None  # the rows of the current mini-batch, kept up to date by `run`
    compiles_hess = False  # whether the first call to hess is slow, so that `run` avoids it
    # The names of a subclass's other functions of x that `run` counts as a call to f, or to grad.
    other_values: tuple[str, ...] = ()
    other_gradients: tuple[str, ...] = ()

    def __init__(
        self,
        f: Callable[..., Any],
        grad: Callable[..., Any] | None = None,
        hess: Callable[..., Any] | None = None,
        n_samples: int | None = None,
        hvp: Callable[..., Any] | None = None,
    ) -> None:
        for name, function in (("f", f), ("grad", grad), ("hess", hess), ("hvp", hvp)):
            if not callable(function) and (function is not None or name == "f"):
                raise TypeError(
                    f"{name} must be a function of x, not {type(function).__name__}. "
                    "For a SymPy formula, use course_lib.problems.from_sympy."
                )
        if n_samples is not None:
            require_count("n_samples", n_samples)
            if grad is None:
                raise ValueError("A problem with n_samples needs grad(x, batch=None).")
        self.f = f
        self.grad: Callable[..., Any] = grad or partial(central_differences, f)
        self.hess: Callable[..., Any] = hess or _no_hessian
        self.hvp: Callable[..., Any] = hvp or (lambda x, v: self.hess(x) @ v)
        self.has_grad = grad is not None
        self.has_hess = hess is not None
        self.has_hvp = hvp is not None
        self.n_samples = n_samples


class Step:
    """What a method reports at one iterate.

    `residual` measures how far x is from optimal, and is never just the length of a step. Without
    one the run takes `max_iter` steps. `residual_kind` says whether it is the size of the gradient,
    of a subgradient of f + h ("composite"), or of the error in a program's KKT conditions.

    A method with a test that is free of units gives its outcome as `optimal`, in place of `run`'s
    default rule. A `remark` qualifies a success. Other keywords go to `trace.info`.
    """

    __slots__ = ("f", "info", "optimal", "remark", "residual", "residual_kind", "x")

    def __init__(
        self,
        x: Vector,
        *,
        f: Any = None,
        residual: float | None = None,
        residual_kind: Literal["gradient", "composite", "kkt"] = "gradient",
        optimal: bool | None = None,
        remark: str = "",
        **info: Any,
    ) -> None:
        self.x, self.f, self.residual, self.info = x, f, residual, info
        self.residual_kind, self.optimal, self.remark = residual_kind, optimal, remark


class Stalled(Exception):
    """Raised by a method that cannot go on. `run` returns the trace so far, with this reason."""


class SearchFailed(Stalled):
    """No step lowers f. A search cannot tell why, so `run` looks for the cause."""


Method = Callable[..., Iterator[Any]]


def max_abs(v: Vector) -> float:
    """The largest entry in size: the residual of every smooth method, taken of the gradient."""
    sizes = np.abs(v)
    return float(sizes.flat[sizes.argmax()])  # on a short v, argmax is several times as fast as max


def central_differences(f: Callable[..., Any], x: ArrayLike, scale: float = 1.0) -> Vector:
    """Estimate the derivative of f at x from 2n values. The last axis runs over the variables."""
    x = np.atleast_1d(as_real("x", x))
    columns = []
    for i in range(x.size):
        # The cube root of the machine precision balances truncation against rounding.
        h = scale * np.finfo(float).eps ** (1 / 3) * max(1.0, abs(x[i]))
        ahead, behind = x.copy(), x.copy()
        ahead[i] += h
        behind[i] -= h
        rise = as_real("f(x)", f(ahead)) - as_real("f(x)", f(behind))
        columns.append(np.squeeze(rise) / (ahead[i] - behind[i]))
    return np.stack(columns, axis=-1)


def _no_hessian(x: Vector) -> Matrix:
    raise ValueError(
        "This method needs the Hessian: pass hess to Problem, or build the problem with from_sympy."
    )

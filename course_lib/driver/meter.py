"""The problem as a method sees it during a run: counted, shape-checked and fed mini-batches."""

import copy
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from course_lib.arguments import as_real, require_returned
from course_lib.core import Matrix, Problem, Vector

MOST_DENSE_VARIABLES = 200  # up to here a dense Hessian is the quicker


def mini_batches(n_samples: int, batch_size: int, seed: int) -> Iterator[Vector]:
    """Yield the rows in batches, shuffled anew each epoch. An epoch's last may be smaller."""
    rng = np.random.default_rng(seed)
    while True:
        yield from np.split(rng.permutation(n_samples), range(batch_size, n_samples, batch_size))


class Meter:
    """Stands between a method and its problem. The method is given `self.problem`."""

    def __init__(self, problem: Problem, start: Vector, batches: Iterator[Vector] | None) -> None:
        self.original, self.start, self.batches = problem, start, batches
        self.counts = {"f": 0, "grad": 0, "hess": 0} | ({"hvp": 0} if problem.has_hvp else {})
        self.evaluations = self.calls = 0.0
        self.used_gradient = self.saw_several_gradients = self.saw_integers = False
        self.n_yields, self.saw_one_gradient = 0, False
        # A sample of entries tells one long x from another. A short x is quicker to copy whole.
        self._stride = 1 if start.size < 5000 else start.size // 1000
        self._unpaired: tuple[str, bytes, float] = ("", b"", 0.0)
        self._first_rows: set[int] = set()  # those that gradients used before the first yield
        # Far more calls than an inner loop, a sweep of the axes or a few epochs make in one step.
        self._patience = 200_000 + 100 * start.size + 20 * (problem.n_samples or 0)
        # A shallow copy keeps whatever a subclass of Problem adds.
        self.problem = seen = copy.copy(problem)
        seen.f = partial(self._counted_value, self.value)
        seen.grad, seen.hess, seen.hvp = self._grad, self._hess, self._hvp
        for name in problem.other_values:
            setattr(seen, name, partial(self._counted_value, getattr(problem, name)))
        for name in problem.other_gradients:
            setattr(seen, name, partial(self._other_gradient, getattr(problem, name)))
        if batches is not None:
            seen.batch = next(batches)

    def after_yield(self) -> None:
        """Move to the next batch, by the rule in core.py."""
        batch = self.problem.batch
        if self.batches and batch is not None:
            # A pass over all the data, in one call or row by row, is no use of the first batch.
            is_used = self.n_yields > 1 or self._first_rows == set(batch.tolist())
            self.problem.batch = next(self.batches) if is_used else batch

    def value(self, x: Vector) -> Any:
        """f(x), uncounted: a NumPy float, or a vector with several objectives."""
        return as_value(self.original.f(x))

    def gradient(self, x: Vector, batch: Vector | None = None) -> Vector:
        """The gradient at x on the current batch, uncounted."""
        self.used_gradient = True
        batch = self.problem.batch if batch is None else batch
        raw = self.original.grad(x) if batch is None else self.original.grad(x, batch)
        if type(raw) is np.ndarray and raw.dtype is self.start.dtype:
            g = raw.copy()
        else:
            g = self._fresh_array("grad(x)", raw)
            self.saw_integers = np.asarray(raw).dtype.kind in "iub"
        n = self.start.size
        if g.shape == (n,):
            self.saw_one_gradient = n > 1
            return g
        if g.size == n == 1:
            return g.reshape(1)
        if g.ndim == 2 and g.shape == (*self._objectives, n):
            self.saw_several_gradients = True
            return g
        raise ValueError(
            f"grad returned shape {g.shape}, but x has shape {self.start.shape}. "
            "Return one entry for each variable (and one such row for each of several objectives)."
        )

    def hessian(self, x: Vector) -> Matrix:
        """The Hessian at x, uncounted. A sparse one stays sparse unless it is small."""
        raw, n = self.original.hess(x), self.start.size
        if issparse(raw):
            H = csr_array(raw, copy=True)
            H.data = self._fresh_array("hess(x)", H.data)
            H = H if n > MOST_DENSE_VARIABLES else H.toarray()
        else:
            H = self._fresh_array("hess(x)", raw)
        if H.shape != (n, n) and not H.size == n == 1:
            raise ValueError(f"hess returned shape {H.shape}, but {n} variables need {(n, n)}.")
        return H.reshape(n, n)

    @cached_property
    def _objectives(self) -> tuple[int, ...]:
        return np.shape(self.original.f(self.start))

    def _fresh_array(self, name: str, raw: Any) -> Vector:
        require_returned(name, raw)
        # A copy, since the function may hand back x itself or reuse one buffer.
        return as_real(name, raw, self.start.dtype)

    def _grad(self, x: Vector, batch: Vector | None = None) -> Vector:
        self._count_gradient(x, batch)
        return self.gradient(x, batch)

    def _hess(self, x: Vector) -> Matrix:
        self._count("hess")
        return self.hessian(x)

    def _hvp(self, x: Vector, v: Vector) -> Vector:
        if not self.original.has_hvp:
            return self._hess(x) @ v
        self._count("hvp")
        product = self._fresh_array("hvp(x, v)", self.original.hvp(x, v))
        if product.shape != self.start.shape and not product.size == self.start.size == 1:
            raise ValueError(f"hvp returned shape {product.shape}, not {self.start.shape}.")
        return product.reshape(-1)

    def _counted_value(self, function: Callable[..., Any], x: Vector, *args: Any) -> Any:
        self._count_at(x, "f", 1.0)
        return function(x, *args)

    def _other_gradient(self, function: Callable[..., Any], x: Vector, batch: Any = ...) -> Any:
        self.used_gradient = True
        rows = self.problem.batch if batch is None or batch is ... else batch
        self._count_gradient(x, rows)
        return function(x) if batch is ... and rows is None else function(x, rows)

    def _count_gradient(self, x: Vector, batch: Vector | None) -> None:
        rows, n_samples = self.problem.batch if batch is None else batch, self.original.n_samples
        if not self.original.has_grad:
            self._count("f", 2 * self.start.size)
        elif rows is None or not n_samples:
            self._count_at(x, "grad", 1.0)
        else:
            self._count_at(x, "grad", len(rows) / n_samples)
            if not self.n_yields and (len(rows) < n_samples or rows is self.problem.batch):
                self._first_rows.update(np.ravel(rows).tolist())

    def _count_at(self, x: Vector, name: str, fraction: float) -> None:
        """Count f or grad. The one straight after the other, at the same point, is one call."""
        point = np.asarray(x if self._stride == 1 else x[:: self._stride]).tobytes()
        last_name, last_point, last_fraction = self._unpaired
        self._count(name, 1, fraction)
        if point == last_point and name != last_name:
            self.calls -= min(fraction, last_fraction)
        else:
            self._unpaired = (name, point, fraction)

    def _count(self, name: str, times: int = 1, fraction: float = 1.0) -> None:
        self.counts[name] += times
        self.evaluations += times * fraction
        self.calls += times * fraction
        self._unpaired = ("", b"", 0.0)
        if not self.n_yields and self.counts[name] > times * self._patience:
            raise ValueError(
                f"The method evaluated the problem {sum(self.counts.values()):,} times and does "
                "not come to a `yield`. Put `yield x` inside its loop."
            )


def as_value(raw: Any) -> Any:
    """Turn what f returned into a NumPy float, or into a vector for several objectives."""
    if isinstance(raw, float):
        return raw if type(raw) is np.float64 else np.float64(raw)
    require_returned("f", raw)
    value = as_real("f(x)", raw)
    if value.size == 1:
        return value.flat[0]
    if value.ndim != 1:
        raise ValueError(f"f must return a number or a flat vector, not shape {value.shape}.")
    return value

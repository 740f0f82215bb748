"""Checks of arguments, kept here so that the algorithms stay bare."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


def as_real(name: str, values: Any, dtype: DTypeLike = float) -> NDArray[Any]:
    """Copy into a float array. NumPy alone would drop an imaginary part or a mask."""
    if type(values) is not np.ndarray:
        parts = values if isinstance(values, list | tuple) else [values]
        if any(hasattr(part, "mask") and np.ma.is_masked(part) for part in parts):
            raise ValueError(f"{name} has masked entries: drop or fill them first.")
        if hasattr(values, "tocsr"):
            raise TypeError(f"{name} must be dense here, not a sparse matrix: use .toarray().")
        values = np.asarray(values)
    if values.dtype.kind == "c":
        raise TypeError(
            f"{name} must hold real numbers, not complex ones. "
            "Take the real part or the absolute value, whichever you mean."
        )
    return values.astype(dtype)


def precision(values: Any) -> type[np.floating]:
    """The type to compute in: float32 stays float32, and all else becomes float64."""
    return np.float32 if np.asarray(values).dtype == np.float32 else np.float64


def as_vector(name: str, values: Any) -> NDArray[Any]:
    """Copy a number or a sequence into a finite float vector. float32 stays float32."""
    array = np.array(values, ndmin=1)
    if array.dtype.kind not in "iufcO":
        raise TypeError(f"{name} must hold real numbers, not {values!r}.")
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} must be a flat vector, but its shape is {array.shape}.")
    array = as_real(name, values, precision(array)).reshape(-1)
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, but it is {array}.")
    return array


def as_samples(X: Any, y: ArrayLike, *, keep_sparse: bool = False) -> tuple[Any, NDArray[Any]]:
    """Copy X and y as floats. X must have one finite row for each finite target.

    With `keep_sparse`, a SciPy sparse X becomes a CSR array, which may share its memory.
    """
    if keep_sparse and hasattr(X, "tocsr"):
        from scipy.sparse import csr_array  # here, so that importing the library stays quick

        X = csr_array(X)
        X.data = entries = X.data if X.dtype == float else as_real("X", X.data)
    else:
        X = entries = as_real("X", X)
    y = as_real("y", y)
    if X.ndim != 2 or y.shape != X.shape[:1] or 0 in X.shape:
        raise ValueError(f"X must have shape (N, n) and y shape (N,), not {X.shape} and {y.shape}.")
    require_finite("X", entries)
    require_finite("y", y)
    return X, y


def as_gradients(G: ArrayLike) -> NDArray[Any]:
    """Copy G as floats. It must have one finite gradient in each row."""
    rows = as_real("G", G)
    if rows.ndim != 2 or not rows.size:
        raise ValueError(f"G must have one gradient in each row, but its shape is {rows.shape}.")
    if not np.isfinite(rows).all():
        row = np.isfinite(rows).all(axis=1).argmin()
        raise ValueError(f"The gradients must be finite, but row {row} of G holds NaN or inf.")
    return rows


def require_positive(name: str, value: Any, *, or_zero: bool = False) -> None:
    """Refuse anything but a finite number above zero."""
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not 0 <= float(value) < np.inf or (value == 0 and not or_zero):
        bound = "zero or more" if or_zero else "positive"
        raise ValueError(f"{name} must be finite and {bound}, not {value}.")


def require_fraction(name: str, value: Any, *, or_one: bool = False) -> None:
    """Refuse anything but a number in [0, 1)."""
    require_positive(name, value, or_zero=True)
    if value > 1 or (value == 1 and not or_one):
        bound = "at most 1" if or_one else "below 1"
        raise ValueError(f"{name} must be at least 0 and {bound}, not {value}.")


def require_count(name: str, value: Any, minimum: int = 1) -> None:
    """Refuse anything but a whole number from `minimum` up."""
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < minimum:
        raise ValueError(f"{name} must be at least {minimum}, not {value}.")


def require_finite(name: str, data: NDArray[Any]) -> None:
    """Refuse data with a NaN or an infinite entry."""
    if not np.isfinite(data).all():
        raise ValueError(f"{name} must be finite: drop or fill the missing values first.")


def require_returned(name: str, result: Any) -> None:
    """Refuse the result of a user's function that has no `return`."""
    if result is None:
        raise TypeError(f"{name} returned None: is its `return` missing?")


def name_of(function: Any) -> str:
    """What to call a user's function. A functools.partial has no name of its own."""
    function = getattr(function, "func", function)
    return getattr(function, "__name__", type(function).__name__)


def steps_of(
    method: Callable[..., Any], problem: Any, x: NDArray[Any], options: dict[str, Any]
) -> Iterator[Any]:
    """Start a user's method, which must be a generator."""
    if not isinstance(steps := method(problem, x, **options), Iterator):
        raise TypeError(
            f"{name_of(method)} returned instead of yielding. A method is a generator: "
            "put `yield x` inside its loop."
        )
    return steps


def as_point(name: str, given: Any, like: NDArray[Any]) -> NDArray[Any]:
    """Copy what a method has yielded, which must be a point of the start's shape."""
    if type(given) is np.ndarray and given.shape == like.shape and given.dtype is like.dtype:
        return given.copy()
    with suppress(TypeError, ValueError):
        point = np.atleast_1d(as_real("x", given, like.dtype))
        if given is not None and point.shape == like.shape:
            return point
    raise TypeError(
        f"{name} must yield x or Step(x, ...), with real entries and the shape {like.shape} of x0, "
        f"not {given!r}."
    )

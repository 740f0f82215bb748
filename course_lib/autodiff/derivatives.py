"""Gradients, Jacobians and Hessian-vector products: one recording of f, then sweeps over it."""

import traceback
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from course_lib.arguments import precision, require_returned
from course_lib.autodiff.layout import Layout, is_one_array
from course_lib.autodiff.rules import add_parts
from course_lib.autodiff.tape import Function, Node, Tape, plain_value
from course_lib.autodiff.traced import CHANGED_IN_PLACE, NotDifferentiable, Traced, lift

USE_STACK = "If its argument comes from np.array or np.asarray, use np.stack, or x itself."


def value_and_grad(f: Function) -> Function:
    """The function (x, *args) ↦ (f, ∇f), from one run of f. The gradient is laid out like x."""

    def value_and_gradient(x: Any, *args: Any, **options: Any) -> tuple[Any, Any]:
        x, _, unpack = _as_point(x)
        y, g = _resolved(_gradient, lambda x: f(unpack(x), *args, **options), x)
        return y, unpack(g)

    return value_and_gradient


def grad(f: Function) -> Function:
    """The function (x, *args) ↦ ∇f, in x alone, which is an array, or a list or dict of them."""
    both = value_and_grad(f)
    return lambda x, *args, **options: both(x, *args, **options)[1]


def hvp(f: Function) -> Function:
    """The function (x, v, *args) ↦ ∇²f(x) v. It is the gradient of ∇f(x)ᵀv: no matrix is formed."""

    def product(x: Any, v: Any, *args: Any, **options: Any) -> Any:
        x, pack, unpack = _as_point(x)
        v = pack(v)
        if v.shape != x.shape:
            raise ValueError(f"v must have the shape of x, {x.shape}, not {v.shape}.")
        gradient = grad(lambda x: f(unpack(x), *args, **options))
        return unpack(_resolved(partial(_gradient, seed=v.astype(x.dtype)), gradient, x)[1])

    return product


def jacobian(f: Function) -> Function:
    """The function (x, *args) ↦ J, of shape f(x).shape + x.shape for each array in x.

    It takes one sweep for each row or for each column, whichever are fewer.
    """

    def matrix(x: Any, *args: Any, **options: Any) -> Any:
        x, _, unpack = _as_point(x)
        return unpack(_resolved(_jacobian, lambda x: f(unpack(x), *args, **options), x)[1])

    return matrix


def _gradient(f: Function, x: Any, dropped: list[int] | None, seed: Any = None) -> tuple[Any, Any]:
    with Tape(dropped) as tape:
        y, pull_back = _record(tape, f, x)
        if seed is None and y.size != 1:
            raise ValueError(
                f"grad needs f to return one number, not shape {y.shape}. "
                "Sum the entries, or use jacobian."
            )
        return y, pull_back(np.ones(y.shape, y.dtype)[()] if seed is None else seed)


def _jacobian(f: Function, x: Any, dropped: list[int] | None) -> tuple[Any, Any]:
    with Tape(dropped) as tape, Tape(dropped) as second:
        y, pull_back = _record(tape, f, x)
        if not x.size * y.size:
            return y, np.zeros(y.shape + x.shape, x.dtype)
        if y.size <= x.size:
            return y, _on_unit_vectors(pull_back, y).reshape(y.shape + x.shape)
        # The sweep u ↦ Jᵀu is linear, so a sweep over that sweep is v ↦ Jv: forward mode.
        _, push_forward = _record(second, pull_back, np.ones(y.shape, y.dtype))
        return y, _on_unit_vectors(push_forward, x).T.reshape(y.shape + x.shape).astype(x.dtype)


def _resolved(derivative: Function, f: Function, x: Any) -> tuple[Any, Any]:
    """f and its derivative at x, with 0 · ∞ taken as 0 where nearby points show that to be right.

    It is right if the same terms are dropped beside x, since they then belong to entries that are
    unused or constant, as in √(0 · x). It is also right if the derivatives beside x approach the
    result, as for x²√x at 0. For (√x)² at 0 neither holds, and the NaN stays.
    """
    y, plain = derivative(f, x, None)
    if not np.isnan(plain).any() or not np.isfinite(y).all():
        return y, plain

    def dropping(point: Any) -> tuple[Any, list[int]]:
        dropped: list[int] = []
        with np.errstate(all="ignore"):
            value, result = derivative(f, point, dropped)
        if not np.isfinite(value).all():
            raise FloatingPointError
        return result, dropped

    here = plain_value(x)
    sizes = np.random.default_rng(0).uniform(0.5, 1, here.shape) * (abs(here) + (here == 0))
    eps = np.finfo(here.dtype).eps
    for direction in (sizes.astype(here.dtype), -sizes.astype(here.dtype)):
        with suppress(ArithmeticError, ValueError):  # f may be defined on one side only
            result, dropped = dropping(x)
            far, dropped_there = dropping(here + eps**0.5 * direction)
            if dropped == dropped_there:
                return y, np.where(np.isnan(plain), result, plain)[()]
            near, _ = dropping(here + eps**0.75 * direction)
            # The root of a rounding error, as in distances by a Gram matrix, has few digits.
            rounding = (1e-7 + 100 * eps) * abs(result)
            is_limit = abs(near - result) <= abs(far - result) / 2 + rounding
            return y, np.where(np.isnan(plain) & is_limit, result, plain)[()]
    return y, plain


def _on_unit_vectors(linear_map: Function, like: Any) -> Any:
    units = np.eye(like.size, dtype=like.dtype).reshape(like.size, *like.shape)
    return np.stack([linear_map(unit) for unit in units]).reshape(like.size, -1)


def _as_point(x: Any) -> tuple[Any, Function, Function]:
    """x as one array, and the functions that pack and unpack whatever is laid out like it."""
    if is_one_array(x):
        return _as_floats(x), _as_floats, lambda x: x
    layout = Layout(x)
    return layout.pack(x, "x"), partial(layout.pack, name="v"), layout.unpack


def _as_floats(x: Any) -> Any:
    x = lift(x)
    return x.copy() if isinstance(x, Traced) else np.asarray(x, precision(x))[()]


def _record(tape: Tape, f: Function, x: Any) -> tuple[Any, Function]:
    """Run f on the tape. Return f(x), and the function u ↦ Jᵀu."""
    try:
        result = f(Traced(x, tape, 0))
        require_returned("f", result)
        result = lift(result)
    except (TypeError, ValueError, AttributeError) as error:
        if explained := _explain(error):
            raise explained from error
        raise
    finally:
        tape.recording = False
    if not (isinstance(result, Node) and result.tape is tape):  # f ignored x on this branch
        constant = result if isinstance(result, Node) else np.asarray(result, x.dtype)[()]
        return constant, lambda u: np.zeros(x.shape, x.dtype)[()]

    def pull_back(u: Any) -> Any:
        # A term that overflows is large, not singular, so it must never be dropped.
        with np.errstate(all="ignore", over=None if tape.dropped is None else "raise"):
            adjoint = tape.sweep(result.place, u, add_parts, x)
        # astype copies, so the caller never gets a view of a constant or of x.
        return adjoint.astype(plain_value(x).dtype)[()]

    return result.value, pull_back


def _explain(error: Exception) -> Exception | None:
    """Say what went wrong, where NumPy's or SciPy's own message would not."""
    cause = error.__cause__ if isinstance(error.__cause__, NotDifferentiable) else error
    if "read-only" in str(error):
        return NotDifferentiable(CHANGED_IN_PLACE)
    signs = ("Traced", "object", "dtype('O')", "ufunc", "data type")  # of an object array
    if not isinstance(cause, NotDifferentiable) and not any(sign in str(error) for sign in signs):
        return None
    for frame, _ in traceback.walk_tb(error.__traceback__):
        package = frame.f_globals.get("__name__", "").partition(".")[0]
        if package in ("numpy", "scipy", "sklearn"):
            return NotDifferentiable(
                f"autodiff cannot follow {frame.f_globals['__name__']}.{frame.f_code.co_name}. "
                f"{USE_STACK} If not, write it with NumPy's basic operations."
            )
    if "ufunc" in str(error):
        return NotDifferentiable(f"{error}. {USE_STACK}")
    return None if cause is error else NotDifferentiable(*cause.args)

"""The basic operations, each with one rule for each operand: `rule(g, z, *operands)`."""

import copy
import operator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from scipy import sparse, special

from course_lib.autodiff.tape import Entrywise, Function, Linear, Node, Part, plain_value, record
from course_lib.autodiff.traced import OPERATIONS, Traced, lift


def implements(*functions: Any) -> Function:
    """Make the decorated function replace these, whenever an argument depends on x."""

    def register(implementation: Function) -> Function:
        OPERATIONS.update(dict.fromkeys(functions, implementation))
        return implementation

    return register


def define(function: Any, *rules: Function, forward: Any = None, kind: type = Entrywise) -> None:
    """Give a function its rules. `forward` is a quicker way to compute it."""
    forward, rules = forward or function, kind(rules)
    OPERATIONS[function] = lambda *operands: record(forward, rules, *map(lift, operands))


# Entry by entry. The sweep undoes any broadcasting.

define(np.add, lambda g, z, x, y: g, lambda g, z, x, y: g, forward=operator.add, kind=Linear)
define(np.multiply, lambda g, z, x, y: g * y, lambda g, z, x, y: g * x, forward=operator.mul)
define(np.divide, lambda g, z, x, y: g / y, lambda g, z, x, y: g * z / -y, forward=operator.truediv)
define(np.negative, lambda g, z, x: -g)
define(np.sqrt, lambda g, z, x: g / (2 * z))
define(np.cbrt, lambda g, z, x: g / (3 * z * z))
define(np.exp, lambda g, z, x: g * z)
define(np.expm1, lambda g, z, x: g * np.exp(x))
define(np.log, lambda g, z, x: g / x)
define(np.log1p, lambda g, z, x: g / (1 + x))
define(np.sin, lambda g, z, x: g * np.cos(x))
define(np.cos, lambda g, z, x: -g * np.sin(x))
define(np.tan, lambda g, z, x: g * (1 + z * z))
define(np.sinh, lambda g, z, x: g * np.cosh(x))
define(np.cosh, lambda g, z, x: g * np.sinh(x))
define(np.tanh, lambda g, z, x: g * (1 - z * z))
define(np.arcsin, lambda g, z, x: g / np.cos(z))
define(np.arccos, lambda g, z, x: -g / np.sin(z))
define(np.arctan, lambda g, z, x: g / (1 + x * x))
define(np.arcsinh, lambda g, z, x: g / np.cosh(z))
define(np.arccosh, lambda g, z, x: g / np.sinh(z))
define(np.arctanh, lambda g, z, x: g / (1 - x * x))
define(np.mod, lambda g, z, x, y: g, lambda g, z, x, y: -g * np.floor_divide(x, y))
define(special.expit, lambda g, z, x: g * z * special.expit(-x))
define(special.log_expit, lambda g, z, x: g * special.expit(-x))
define(special.erf, lambda g, z, x: g * np.exp(-x * x) * (2 / np.pi**0.5))
define(special.gammaln, lambda g, z, x: g * special.digamma(x))
define(
    np.arctan2,
    lambda g, z, y, x: g * x / (x * x + y * y),
    lambda g, z, y, x: -g * y / (x * x + y * y),
)
define(
    np.logaddexp,
    lambda g, z, x, y: g * special.expit(x - y),
    lambda g, z, x, y: g * special.expit(y - x),
)
define(np.hypot, lambda g, z, x, y: g * x / z, lambda g, z, x, y: g * y / z)

SUBTRACT_RULES = Linear([lambda g, z, x, y: g, lambda g, z, x, y: -g])
# Adding (y == 0) and (x == 0) keeps 0 · ∞ out of the derivatives of x⁰ and 0ʸ.
POWER_RULES = (
    lambda g, z, x, y: g * y * x ** (y - 1 + ((x == 0) & (y == 0) if np.any(y == 0) else 0)),
    lambda g, z, x, y: g * z * np.log(x + (x == 0)).astype(z.dtype),
)
# At a kink these take the subgradient 0. A length is the root of a sum of squares.
ABS_RULES = Entrywise([lambda g, z, x: g * np.sign(x)])
LENGTH_RULES = Entrywise([lambda g, z, squares: g * (z != 0) / (2 * z + (z == 0))])


@implements(np.subtract)
def subtract(x: Any, y: Any) -> Any:
    x, y = lift(x), lift(y)
    if type(x) is np.ndarray or type(y) is np.ndarray:
        flat, column = (x, y) if np.ndim(plain_value(x)) == 1 else (y, x)
        if getattr(flat, "ndim", 0) == 1 and getattr(column, "shape", 0) == (len(flat), 1):
            is_meant = isinstance(column, Node) and not plain_value(column).strides[1]  # x[:, None]
            if len(flat) > 1 and not is_meant:
                raise ValueError(
                    f"Subtracting shapes {x.shape} and {y.shape} compares every prediction with "
                    "every target. Flatten the column with .ravel(). If you do mean all pairs, "
                    "make the flat one a row with [None, :]."
                )
    return record(operator.sub, SUBTRACT_RULES, x, y)


@implements(np.absolute, np.fabs)
def absolute(x: Any) -> Any:
    return record(np.absolute, ABS_RULES, lift(x))


def length(squares: Any) -> Any:
    return record(length, LENGTH_RULES, squares) if isinstance(squares, Node) else np.sqrt(squares)


@implements(np.power, np.float_power)
def power(x: Any, y: Any) -> Any:
    if isinstance(y, int | float) and y == 2:
        return square(x)
    return record(operator.pow, Entrywise(POWER_RULES), lift(x), lift(y))


@implements(np.square)
def square(x: Any) -> Any:
    # |x|² and ‖x‖² are smooth at 0. Going through the kink would lose their curvature there.
    if x.place:
        rules, _, operands, parents = x.tape.entries[x.place]
        if rules is LENGTH_RULES:
            return Traced(operands[0], x.tape, parents[0][1])
        if rules is ABS_RULES:
            x = Traced(operands[0], x.tape, parents[0][1])
    return record(np.square, Entrywise([lambda g, z, x: 2 * x * g]), x)


def _if_larger(g: Any, x: Any, y: Any) -> Any:
    """g where x wins, and half of it in a tie, so that the derivative of max(x, x) is 1."""
    ties = np.equal(x, y)
    return g * (x > y) + g * ties / 2 if np.count_nonzero(ties) else g * (x > y)


define(np.maximum, lambda g, z, x, y: _if_larger(g, x, y), lambda g, z, x, y: _if_larger(g, y, x))
define(np.minimum, lambda g, z, x, y: _if_larger(g, y, x), lambda g, z, x, y: _if_larger(g, x, y))


@implements(np.where)
def where(condition: Any, *choices: Any) -> Any:
    mask = np.array(plain_value(lift(condition)), dtype=bool)
    rules = (lambda g, *_: np.where(mask, g, 0), lambda g, *_: np.where(mask, 0, g))
    return record(lambda *values: np.where(mask, *values), rules, *map(lift, choices))


@implements(np.astype)
def astype(x: Any, dtype: Any, copy: bool = True) -> Any:
    if np.dtype(dtype).kind in "biu":
        return plain_value(x).astype(dtype)
    if np.dtype(dtype).kind != "f":
        raise TypeError(f"autodiff has no rule for astype({np.dtype(dtype)}).")
    if x.dtype == dtype:
        return x.copy() if copy else x
    return record(lambda x: x.astype(dtype), (lambda g, z, x: g.astype(x.dtype),), x)


# Reductions


def _spread(g: Any, x: Any, axis: Any) -> Any:
    """Give the result of a reduction back the axes that it lost, with length 1."""
    if axis is None or g.ndim == x.ndim:
        return g
    axes = normalize_axis_tuple(axis, x.ndim)
    return g.reshape([1 if k in axes else n for k, n in enumerate(x.shape)])


@implements(np.sum)
def sum(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    rules = Linear([lambda g, z, x: np.broadcast_to(_spread(g, x, axis), x.shape)])
    a = a if dtype is None else a.astype(dtype)
    return record(lambda x: x.sum(axis, keepdims=keepdims), rules, a)


def _extreme(name: str) -> Function:
    def extreme(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        def rule(g: Any, z: Any, x: Any) -> Any:
            winners = (x == _spread(plain_value(z), x, axis)).astype(x.dtype)
            return _spread(g, x, axis) / winners.sum(axis, keepdims=True) * winners

        return record(lambda x: getattr(x, name)(axis, keepdims=keepdims), (rule,), a)

    extreme.__qualname__ = name
    return extreme


implements(np.max, np.amax)(_extreme("max"))
implements(np.min, np.amin)(_extreme("min"))


@implements(np.cumsum)
def cumsum(a: Any, axis: int | None = None) -> Any:
    a, axis = (a.ravel(), 0) if axis is None else (a, axis)
    rules = (lambda g, z, x: np.flip(np.flip(g, axis).cumsum(axis), axis),)
    return record(lambda x: x.cumsum(axis), rules, a)


# Moving entries: the rule moves them back.


def _view(view: Function, rule: Function, a: Any) -> Any:
    result = record(view, Linear([rule]), a)
    values = plain_value(result)
    shared = values.ndim and np.may_share_memory(values, plain_value(a))
    return a.with_view(result, view) if shared else result


@implements(np.reshape)
def reshape(a: Any, shape: Any, order: str = "C") -> Any:
    if order not in ("C", "F"):
        raise TypeError(f"autodiff has no rule for reshape or ravel with order={order!r}.")
    return _view(
        lambda x: x.reshape(shape, order=order), lambda g, z, x: g.reshape(x.shape, order=order), a
    )


@implements(np.transpose)
def transpose(a: Any, axes: Any = None) -> Any:
    order = tuple(range(a.ndim))[::-1] if axes is None else normalize_axis_tuple(axes, a.ndim)
    back = sorted(range(a.ndim), key=order.__getitem__)
    return _view(lambda x: x.transpose(order), lambda g, z, x: g.transpose(back), a)


@implements(np.broadcast_to)
def broadcast_to(array: Any, shape: Any) -> Any:
    return _view(lambda x: np.broadcast_to(x, shape), lambda g, z, x: g, array)


_BASIC = (slice, int, np.integer, type(None), type(...))


def _is_basic(index: Any) -> bool:
    """Whether an index has only numbers and slices, and so names no entry twice."""
    if type(index) is tuple:
        return all(map(_is_basic, index))
    return isinstance(index, _BASIC)


def _frozen(index: Any) -> Any:
    """The index as it is now, even if f goes on to change it."""
    if type(index) is tuple:
        return tuple(map(_frozen, index))
    if type(index) is np.ndarray:
        return index.copy()
    return index if isinstance(index, _BASIC) else copy.deepcopy(index)


@implements(operator.getitem)
def getitem(a: Any, index: Any) -> Any:
    index = _frozen(index)
    return _view(lambda x: x[index], lambda g, z, x: Part(index, g), a)


def add_parts(g: Any, parts: list[Part], like: Any) -> Any:
    """g, which may be None, plus all the parts. An entry that was read twice gets both terms."""
    if g is not None and not parts:
        return g
    indices = [part.where for part in parts]

    def scatter(*vjps: Any) -> Any:
        if any(isinstance(vjp, Node) for vjp in vjps):
            return record(scatter, lambda g: [g[index] for index in indices], *vjps)
        out = np.zeros(like.shape, like.dtype)
        for index, vjp in zip(indices, vjps, strict=True):
            if _is_basic(index):
                out[index] += vjp
            elif 20 * vjp.size < out.size:
                np.add.at(out, index, vjp)
            else:  # add.at is far quicker on flat arrays
                cells = np.arange(out.size).reshape(out.shape)[index]
                np.add.at(out.reshape(-1), cells.ravel(), vjp.ravel())
        return out

    scattered = scatter(*(part.g for part in parts))
    return scattered if g is None else g + scattered


@implements(operator.setitem)
def with_entries(a: Any, index: Any, new: Any) -> Any:
    """A copy of a, after a[index] = new."""
    new = lift(new)
    if not (isinstance(a, Node) or isinstance(new, Node)):
        changed = np.array(a, order="K")
        changed[index] = new
        return changed
    index = _frozen(index)

    def share_of_new(g: Any, z: Any, a: Any, new: Any) -> Any:
        vjp = g[index]
        if not _is_basic(index):  # of two writes to one entry, only the last counts
            writes = np.arange(vjp.size).reshape(vjp.shape)
            vjp = vjp * (with_entries(np.zeros(g.shape, int), index, writes)[index] == writes)
        return vjp.reshape((1,) * (new.ndim - vjp.ndim) + vjp.shape)

    rules = Linear([lambda g, z, a, new: with_entries(g, index, 0), share_of_new])
    return record(lambda a, new: with_entries(a, index, new), rules, a, new)


@implements(np.concatenate)
def concatenate(arrays: Any, axis: int | None = 0) -> Any:
    arrays = [lift(array) for array in arrays]
    if axis is None:
        arrays, axis = [np.ravel(array) for array in arrays], 0

    def rule(g: Any) -> list[Any]:
        before = (slice(None),) * normalize_axis_index(axis, g.ndim)
        edges = accumulate((shape[axis] for shape in shapes), initial=0)
        return [g[(*before, slice(*ends))] for ends in pairwise(edges)]

    shapes = [np.shape(array) for array in arrays]
    return record(lambda *values: np.concatenate(values, axis), rule, *arrays)


@implements(np.stack)
def stack(arrays: Any, axis: int = 0) -> Any:
    def forward(*values: Any) -> Any:
        numbers = axis == 0 and all(isinstance(value, float) for value in values)
        return np.array(values) if numbers else np.stack(values, axis)

    return record(forward, lambda g: list(np.moveaxis(g, axis, 0)), *map(lift, arrays))


# Linear algebra


def _product(A: Any, B: Any) -> Any:
    if getattr(B, "ndim", 0) == 2 < getattr(A, "ndim", 0):  # quicker than a stack of products
        return (_rows(A) @ B).reshape(*A.shape[:-1], B.shape[1])
    return A @ B


def _rows(A: Any) -> Any:
    return A.reshape(-1, A.shape[-1])


def _left_vjp(g: Any, z: Any, A: Any, B: Any) -> Any:
    if B.ndim == 1:
        return g * B if A.ndim == 1 else g[..., None] * B
    return (B @ g[..., None])[..., 0] if A.ndim == 1 else _product(g, B.mT)


def _right_vjp(g: Any, z: Any, A: Any, B: Any) -> Any:
    if A.ndim == 1:
        return g * A if B.ndim == 1 else A[:, None] * g[..., None, :]
    if B.ndim == 1:
        return g @ A if A.ndim == 2 else g.reshape(-1) @ _rows(A)
    return _rows(A).T @ _rows(g) if B.ndim == 2 < A.ndim else A.mT @ g


def _solve_vjp(g: Any, z: Any, A: Any, b: Any) -> Any:
    """With z = A⁻¹b, b's VJP is A⁻ᵀg."""
    if b.ndim == 1:
        return np.linalg.solve(A.mT, g[..., None])[..., 0]
    return np.linalg.solve(A.mT, g)


def _solve_matrix_vjp(g: Any, z: Any, A: Any, b: Any) -> Any:
    u = _solve_vjp(g, z, A, b)
    return -u[..., None] * z[..., None, :] if b.ndim == 1 else -u @ z.mT


def _cholesky_vjp(g: Any, L: Any, A: Any) -> Any:
    lower = np.tri(A.shape[-1], dtype=A.dtype) - np.eye(A.shape[-1], dtype=A.dtype) / 2
    inverse = np.linalg.inv(L)
    S = inverse.mT @ (lower * (L.mT @ g)) @ inverse
    return lower * (S + S.mT)  # NumPy reads only the lower triangle of A


define(np.linalg.solve, _solve_matrix_vjp, _solve_vjp, kind=tuple)
define(np.linalg.inv, lambda g, z, A: -z.mT @ g @ z.mT, kind=tuple)
define(np.linalg.det, lambda g, z, A: (g * z)[..., None, None] * np.linalg.inv(A).mT, kind=tuple)
define(np.linalg.cholesky, _cholesky_vjp, kind=tuple)


@implements(np.matmul)
def matmul(A: Any, B: Any) -> Any:
    if any(sparse.issparse(factor) and factor.ndim == 2 for factor in (A, B)):
        rules = (lambda g, z, A, B: _product(g, B.T), lambda g, z, A, B: A.T @ g)
        return record(_product, rules, A, B)
    return record(_product, (_left_vjp, _right_vjp), lift(A), lift(B))


@implements(np.linalg.slogdet)
def slogdet(A: Any) -> Any:
    plain = np.linalg.slogdet(plain_value(A))
    rules = (lambda g, z, A: g[..., None, None] * np.linalg.inv(A).mT,)
    return plain._replace(logabsdet=record(lambda A: np.linalg.slogdet(A)[1], rules, A))

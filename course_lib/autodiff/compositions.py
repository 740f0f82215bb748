"""More of NumPy, written with the operations of `rules.py`. These need no rules of their own."""

import math
from functools import reduce
from string import ascii_letters
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from scipy import special

from course_lib.autodiff.rules import implements, length
from course_lib.autodiff.tape import Function, plain_value, record
from course_lib.autodiff.traced import OPERATIONS, NotDifferentiable, lift


def _array(a: Any) -> Any:
    return np.asarray(a) if isinstance(a, int | float) else lift(a)


def _filled(fill: Any) -> Function:
    def filled_like(a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
        """Recorded although it is constant, so that f can assign into it."""
        plain = np.full_like(plain_value(a), fill, dtype, shape=shape)
        return _recorded_like(a, plain) if plain.dtype.kind == "f" else plain

    return filled_like


def _recorded_like(a: Any, plain: Any) -> Any:
    a.tape.entries.append(((), plain, (), ()))
    return type(a)(plain, a.tape, len(a.tape.entries) - 1)


def _reshaping(function: Function) -> Function:
    return lambda a, *args, **options: a.reshape(function(plain_value(a), *args, **options).shape)


def _transposing(function: Function) -> Function:
    # In an array of shape (0, 1, 2, ...), each axis is labelled by its length.
    return lambda a, *args, **options: a.transpose(
        function(np.empty(range(a.ndim)), *args, **options).shape
    )


def _rearranging(function: Function) -> Function:
    """For a function that copies entries and fills in zeros: see where it sends their numbers."""

    def rearranged(a: Any, *args: Any, **options: Any) -> Any:
        numbers = np.arange(1, a.size + 1).reshape(a.shape)
        cells = function(numbers, *args, **options)
        result = np.concatenate([np.zeros(1, a.dtype), a.ravel()])[cells]
        if cells.ndim and np.may_share_memory(cells, numbers):
            return a.with_view(result, lambda x: function(x, *args, **options))
        return result

    return rearranged


def _splitting(function: Function) -> Function:
    def split(a: Any, sections: Any, axis: int = 0) -> list[Any]:
        before = (slice(None),) * (axis % a.ndim)
        pieces = function(np.arange(a.shape[axis]), sections)
        return [a[(*before, slice(p[0], p[-1] + 1) if len(p) else slice(0))] for p in pieces]

    return split


def _reducing(function: Function) -> Function:
    return lambda a, axis=0, **options: function(a, axis, **options)


def _outer_of(ufunc: Any) -> Function:
    return lambda a, b: ufunc(_column(a), _column(b).T).reshape(np.shape(a) + np.shape(b))


def _column(a: Any) -> Any:
    return _array(a).reshape(-1, 1)


def _last_axis(a: Any, axis: Any) -> Any:
    """Gather the axes of a reduction into one, at the end."""
    axes = range(a.ndim) if axis is None else normalize_axis_tuple(axis, a.ndim)
    others = [k for k in range(a.ndim) if k not in axes]
    return a.transpose([*others, *axes]).reshape([*(a.shape[k] for k in others), _count(a, axis)])


def _count(a: Any, axis: Any) -> int:
    if axis is None:
        return a.size
    return math.prod(a.shape[k] for k in normalize_axis_tuple(axis, a.ndim))


def _reduced(result: Any, a: Any, axis: Any, keepdims: bool) -> Any:
    return result.reshape(plain_value(a).sum(axis, keepdims=True).shape) if keepdims else result


@implements(np.mean)
def mean(a: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    return a.sum(axis, dtype, keepdims=keepdims) / _count(a, axis)


@implements(np.average)
def average(a: Any, axis: Any = None, weights: Any = None) -> Any:
    if weights is None:
        return mean(a, axis)
    a, weights = lift(a), lift(weights)
    if weights.shape != a.shape:
        return np.moveaxis(a, axis, -1) @ weights / weights.sum()
    return (a * weights).sum(axis) / weights.sum(axis)


@implements(np.var)
def var(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    squares = (a - mean(a, axis, keepdims=True)) ** 2
    return squares.sum(axis, keepdims=keepdims) / (_count(a, axis) - ddof)


@implements(np.std)
def std(a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    return length(var(a, axis, ddof=ddof, keepdims=keepdims))


@implements(np.prod)
def prod(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    # In pairs, since the usual rule, product / entry, fails where an entry is 0.
    factors = _last_axis(a, axis)
    while (n := factors.shape[-1]) > 1:
        pairs = factors[..., : n // 2] * factors[..., n // 2 : n // 2 * 2]
        factors = np.concatenate([pairs, factors[..., n // 2 * 2 :]], axis=-1)
    return _reduced(factors.sum(-1) + (n == 0), a, axis, keepdims)


@implements(np.cumprod)
def cumprod(a: Any, axis: int | None = None) -> Any:
    rows, reach = np.moveaxis(a.ravel() if axis is None else a, axis or 0, 0).copy(), 1
    while reach < len(rows):
        rows, reach = np.concatenate([rows[:reach], rows[reach:] * rows[:-reach]]), 2 * reach
    return np.moveaxis(rows, 0, axis or 0)


@implements((np.logaddexp, "reduce"))
def logsumexp(a: Any, axis: Any = 0, *, keepdims: bool = False) -> Any:
    top = plain_value(a).max(axis, keepdims=True)
    result = np.log(np.exp(a - top).sum(axis, keepdims=True)) + top
    return result if keepdims else result.squeeze(axis)


@implements(np.sort)
def sort(a: Any, axis: int | None = -1) -> Any:
    return np.take_along_axis(a, np.argsort(a, axis), axis)


@implements(np.median)
def median(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    ordered, n = sort(_last_axis(a, axis)), _count(a, axis)
    return _reduced((ordered[..., (n - 1) // 2] + ordered[..., n // 2]) / 2, a, axis, keepdims)


@implements(np.diff)
def diff(a: Any, n: int = 1, axis: int = -1) -> Any:
    rows = np.moveaxis(a, axis, 0)
    for _ in range(n):
        rows = rows[1:] - rows[:-1]
    return np.moveaxis(rows, 0, axis)


@implements(np.clip)
def clip(a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    a = a if low is None else np.maximum(a, low)
    return a if high is None else np.minimum(a, high)


@implements(np.pad)
def pad(array: Any, pad_width: Any, mode: str = "constant") -> Any:
    if mode not in ("constant", "edge", "reflect", "symmetric", "wrap"):
        raise NotDifferentiable(f"autodiff has no rule for np.pad with mode={mode!r}.")
    return _rearranging(np.pad)(array, pad_width, mode)


@implements(np.hstack)
def hstack(tup: Any) -> Any:
    arrays = [np.atleast_1d(lift(a)) for a in tup]
    return np.concatenate(arrays, axis=int(arrays[0].ndim > 1))


@implements(np.column_stack)
def column_stack(tup: Any) -> Any:
    return np.concatenate([a if a.ndim > 1 else a.reshape(-1, 1) for a in map(_array, tup)], axis=1)


@implements(np.linalg.norm)
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    of_vectors = x.ndim == 1 if axis is None else np.size(axis) == 1
    if ord is None or ord == (2 if of_vectors else "fro"):
        return length((x * x).sum(axis, keepdims=keepdims))
    if not of_vectors or ord == 0:
        raise NotDifferentiable(f"autodiff has no rule for this np.linalg.norm with ord={ord!r}.")
    if abs(ord) == np.inf:
        return (np.max if ord > 0 else np.min)(abs(x), axis, keepdims=keepdims)
    return (abs(x) ** ord).sum(axis, keepdims=keepdims) ** (1 / ord)


@implements(np.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = _array(a), _array(b)
    of_a, of_b = (range(-axes, 0), range(axes)) if isinstance(axes, int) else axes
    left, right = _last_axis(a, of_a), _last_axis(b, of_b)
    product = left @ right.reshape(-1, right.shape[-1]).T
    return product.reshape(left.shape[:-1] + right.shape[:-1])


@implements(np.dot)
def dot(a: Any, b: Any) -> Any:
    a, b = lift(a), lift(b)
    if not (np.ndim(a) and np.ndim(b)):
        return a * b
    return a @ b if b.ndim <= 2 else tensordot(a, b, (-1, -2))


@implements(np.convolve)
def convolve(a: Any, v: Any, mode: Any = "full") -> Any:
    v, a = sorted([lift(v), lift(a)], key=len)
    full = np.pad(a, len(v) - 1)[np.arange(len(a) + len(v) - 1)[:, None] + np.arange(len(v))]
    start = {"full": 0, "same": (len(v) - 1) // 2, "valid": len(v) - 1}[mode]
    return full[start : start + len(np.convolve(plain_value(a), plain_value(v), mode))] @ v[::-1]


@implements(np.einsum)
def einsum(subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    """An operand's VJP is another einsum, in which it changes places with the result."""
    if not isinstance(subscripts, str):
        raise NotDifferentiable("autodiff needs np.einsum's subscripts as a string.")
    arrays = [_array(operand) for operand in operands]
    inputs, output, spare = _spell_out(subscripts.replace(" ", ""), arrays)

    def rule_for(i: int) -> Function:
        def rule(g: Any, z: Any, *values: Any) -> Any:
            terms, factors = [output, *inputs[:i], *inputs[i + 1 :]], [g, *values[:i]]
            factors += values[i + 1 :]
            own = ""
            for letter, n in zip(inputs[i], values[i].shape, strict=True):
                if letter in own:  # a diagonal, as in "ii"
                    own += spare[len(own)]
                    terms.append(letter + own[-1])
                    factors.append(np.eye(n, dtype=g.dtype))
                else:
                    own += letter
            vjp_has = "".join(letter for letter in own if letter in "".join(terms))
            vjp = np.einsum(f"{','.join(terms)}->{vjp_has}", *factors, optimize=optimize)
            vjp = vjp[tuple(slice(None) if letter in vjp_has else None for letter in own)]
            return np.broadcast_to(vjp, np.broadcast_shapes(vjp.shape, values[i].shape))

        return rule

    rules = [rule_for(i) for i in range(len(arrays))]
    return record(lambda *v: np.einsum(subscripts, *v, optimize=optimize), rules, *arrays)


def _spell_out(subscripts: str, arrays: list[Any]) -> tuple[list[str], str, str]:
    """Each operand's letters and the result's, with no "...", and the letters still unused."""
    left, arrow, output = subscripts.partition("->")
    spare = "".join(letter for letter in ascii_letters if letter not in subscripts)
    terms = left.split(",")
    hidden = [a.ndim - len(term.replace("...", "")) for term, a in zip(terms, arrays, strict=True)]
    dots, spare = spare[: max(hidden)], spare[max(hidden) :]
    if not arrow:
        output = "..." + "".join(sorted(c for c in left if c.isalpha() and left.count(c) == 1))
    inputs = [t.replace("...", dots[len(dots) - n :]) for t, n in zip(terms, hidden, strict=True)]
    return inputs, output.replace("...", dots), spare


_ONE_LINERS: dict[Any, Function] = {
    np.positive: lambda x: +x,
    np.conjugate: lambda x: +x,
    np.copy: lambda a: +a,
    np.real: lambda val: val,
    np.reciprocal: lambda x: 1 / x,
    np.exp2: lambda x: 2.0**x,
    np.log2: lambda x: np.log(x) / math.log(2),
    np.log10: lambda x: np.log(x) / math.log(10),
    np.deg2rad: lambda x: x * (math.pi / 180),
    np.rad2deg: lambda x: x * (180 / math.pi),
    special.logit: lambda p: np.log(p) - np.log1p(-p),
    special.xlogy: lambda x, y: x * np.log(np.where((lift(x) == 0) & (lift(y) == 0), 1, y)),
    np.zeros_like: _filled(0),
    np.empty_like: _filled(0),
    np.ones_like: _filled(1),
    np.full_like: lambda a, fill_value, **options: _filled(0)(a, **options) + fill_value,
    np.ravel: lambda a, order="C": a.reshape(-1, order=order),
    np.vstack: lambda tup: np.concatenate([np.atleast_2d(lift(a)) for a in tup]),
    np.append: lambda arr, values, axis=None: np.concatenate([arr, values], axis),
    np.trace: lambda a, offset=0, axis1=0, axis2=1: a.diagonal(offset, axis1, axis2).sum(-1),
    np.outer: lambda a, b: _column(a) * _column(b).T,
    np.vdot: lambda a, b: np.ravel(lift(a)) @ np.ravel(lift(b)),
    np.inner: lambda a, b: tensordot(a, b, (-1, -1)) if np.ndim(a) * np.ndim(b) else dot(a, b),
    np.polyval: lambda p, x: reduce(lambda y, c: y * lift(x) + c, lift(p), 0),
    np.linalg.multi_dot: lambda arrays: reduce(dot, arrays),
    (np.add, "reduce"): _reducing(np.sum),
    (np.multiply, "reduce"): _reducing(np.prod),
    (np.maximum, "reduce"): _reducing(np.max),
    (np.minimum, "reduce"): _reducing(np.min),
    **{(ufunc, "outer"): _outer_of(ufunc) for ufunc in (np.add, np.subtract, np.multiply)},
    **{f: _reshaping(f) for f in (np.squeeze, np.expand_dims, np.atleast_1d, np.atleast_2d)},
    **{f: _transposing(f) for f in (np.swapaxes, np.moveaxis)},
    **{f: _splitting(f) for f in (np.split, np.array_split)},
    **{f: _rearranging(f) for f in (np.roll, np.flip, np.tile, np.repeat, np.delete, np.take)},
    **{f: _rearranging(f) for f in (np.take_along_axis, np.diag, np.diagonal, np.tril, np.triu)},
}
for _function, _implementation in _ONE_LINERS.items():
    # Python's error about an unknown keyword then names the NumPy function.
    _implementation.__qualname__ = getattr(_function, "__name__", "ufunc method")
OPERATIONS.update(_ONE_LINERS)

"""Reverse mode: write each operation on a tape as it runs, then read the tape backwards.

The adjoint of a value is the derivative of the output with respect to that value. A rule turns the
adjoint `g` of an operation's result `z` into a term of one operand's adjoint. That term is a
vector-Jacobian product, or VJP: `rule(g, z, *operands)`. Rules are NumPy code too, so a sweep can
be recorded on another tape. That gives higher derivatives.
"""

import copy
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

Function = Callable[..., Any]
LARGEST_COPY = 10_000  # entries; a larger constant is locked, since a copy would cost too much
_levels = count()


class Node:
    """A value that depends on x, and its place on a tape."""

    __slots__ = ("place", "tape", "value")

    def __init__(self, value: Any, tape: "Tape", place: int) -> None:
        self.value, self.tape, self.place = value, tape, place


class Part(NamedTuple):
    """A VJP that is zero outside `index`. It spares an array of zeros for every x[i]."""

    where: Any
    g: Any


class Linear(tuple[Function, ...]):
    """The rules of a linear operation. They need only shapes, so the tape lets large values go."""


class Entrywise(tuple[Function, ...]):
    """The rules of an operation that treats each entry by itself."""


class Tape:
    """The operations of one call of f, in order. Place 0 is x. Use it in a `with` block.

    Given the list `dropped`, a sweep takes each entry of an entrywise VJP that is not finite as
    0, and appends how many there were.
    """

    def __init__(self, dropped: list[int] | None = None) -> None:
        self.dropped = dropped
        self.entries: list[Any] = [None]
        self.level = next(_levels)  # in a derivative of a derivative, the inner tape is the higher
        self.recording = True
        self._locked: list[Any] = []

    def __enter__(self) -> "Tape":
        return self

    def __exit__(self, *_: object) -> None:
        for array in self._locked:
            array.flags.writeable = True

    def keep(self, constant: Any, partner: Node) -> Any:
        """The sweep must see a constant as it is now, even if f goes on to change it."""
        if isinstance(constant, Node):
            return type(constant)(constant.value, constant.tape, constant.place)
        if isinstance(constant, int | float):
            return constant
        if sparse.issparse(constant):
            kept = copy.copy(constant if constant.format == "csc" else constant.tocsr())
            kept.data = self.keep(kept.data, partner)
            return kept
        # NumPy promotes it too. In its own type, a rule's y − 1 or log(y) could wrap or round.
        dtype = np.promote_types(constant.dtype, plain_value(partner).dtype)
        if constant.size <= LARGEST_COPY or dtype != constant.dtype:
            return constant.astype(dtype)
        for array in (constant.base, constant):
            if isinstance(array, np.ndarray) and array.flags.writeable:
                array.flags.writeable = False
                self._locked.append(array)
        return constant

    def sweep(self, place: int, seed: Any, add_parts: Function, x: Any) -> Any:
        """The adjoint of x, if the value at `place` has the adjoint `seed`."""
        adjoints: list[Any] = [None] * place + [seed]
        parts: dict[int, list[Part]] = {}
        for here in range(place, 0, -1):
            g, adjoints[here] = adjoints[here], None
            rules, z, operands, parents = self.entries[here]
            if here in parts:
                g = add_parts(g, parts.pop(here), z)
            if g is None:
                continue
            # An operation with very many operands has one rule, which gives all the VJPs.
            vjps = rules(g) if callable(rules) else None
            for i, parent in parents:
                vjp = rules[i](g, z, *operands) if vjps is None else vjps[i]
                if type(vjp) is Part:
                    parts.setdefault(parent, []).append(vjp)
                    continue
                if self.dropped is not None and type(rules) is Entrywise:
                    self.dropped.append(int(np.sum(~np.isfinite(vjp))))
                    vjp = np.where(np.isfinite(vjp), vjp, 0)
                if vjp.shape != operands[i].shape:
                    vjp = unbroadcast(vjp, operands[i].shape)
                adjoints[parent] = vjp if adjoints[parent] is None else adjoints[parent] + vjp
        return add_parts(adjoints[0], parts.get(0, []), x)


def record(forward: Function, rules: Any, *operands: Any) -> Any:
    """Compute forward(*operands), and write it on the innermost tape among the operands."""
    inner = None
    for operand in operands:
        if isinstance(operand, Node) and (inner is None or operand.tape.level > inner.tape.level):
            inner = operand
    if inner is None:
        return forward(*operands)
    tape, parents = inner.tape, []
    values: list[Any] = []
    if not tape.recording:
        raise TypeError(
            "This value was kept from an earlier call of f, and its derivative is gone. "
            "Compute it again, or store stop_gradient(value)."
        )
    for operand in operands:
        if isinstance(operand, Node) and operand.tape is tape:
            parents.append((len(values), operand.place))
            values.append(operand.value)
        else:
            values.append(tape.keep(operand, inner))
    z = forward(*values)
    if type(rules) is Linear and inner.value.size > 1000:
        tape.entries.append((rules, _outline(z), [*map(_outline, values)], parents))
    else:
        tape.entries.append((rules, z, values, parents))
    return type(inner)(z, tape, len(tape.entries) - 1)


def _outline(value: Any) -> Any:
    """An array with the same shape and type, which takes no memory."""
    value = np.asarray(plain_value(value))
    return np.ndarray(value.shape, value.dtype, bytes(16), strides=(0,) * value.ndim)


def unbroadcast(g: Any, shape: tuple[int, ...]) -> Any:
    """Broadcasting uses an entry many times, so its adjoint is the sum over those uses."""
    if not shape:
        return g.sum()
    padded = (1,) * (g.ndim - len(shape)) + shape
    if not isinstance(g, np.ndarray):
        return g.sum(tuple(k for k, n in enumerate(padded) if n == 1)).reshape(shape)
    # The same sum. Along short axes, einsum is several times as fast.
    return np.einsum(g, range(g.ndim), [k for k, n in enumerate(padded) if n != 1]).reshape(shape)


def plain_value(x: Any) -> Any:
    while isinstance(x, Node):
        x = x.value
    return x


def stop_gradient(x: Any) -> Any:
    """A plain copy of x, which differentiation treats as a constant."""
    return np.array(plain_value(x))[()]

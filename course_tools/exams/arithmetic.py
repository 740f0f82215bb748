"""Small exact numbers: fractions, and NumPy arrays of fractions."""

import functools
import math
import random
from fractions import Fraction
from typing import Any

import numpy as np


class Rejected(Exception):
    """These numbers make a poor question. Others are drawn."""


def require(*conditions: object) -> None:
    """Draw again unless every condition holds. For an array, it must hold in every entry."""
    if not all(np.asarray(condition, dtype=bool).all() for condition in conditions):
        raise Rejected


_fraction = functools.cache(Fraction)  # a draw is often rejected, and parsing took much of its time


def exact(value: Any) -> Any:
    """3, 0.1 or "1/3" as a fraction, and a list or array of them as an array of fractions."""
    if isinstance(value, Fraction):
        return value
    if not isinstance(value, int | float | str) and np.ndim(value):
        return np.array([exact(entry) for entry in value], dtype=object)
    return _fraction(str(value))


def friendly(*values: Any, denominator: int = 20, size: int = 100) -> bool:
    """Whether every entry is easy to write: at most `size`, with a small denominator."""
    entries = [exact(entry) for value in values for entry in np.ravel(value)]
    return all(x.denominator <= denominator and abs(x) <= size for x in entries)


def sqrt(value: Any) -> Any:
    """The square root of each entry: a fraction where there is one, and otherwise a float."""
    if np.ndim(value):
        return np.array([sqrt(entry) for entry in value], dtype=object)
    if isinstance(value, float):
        return math.sqrt(value)
    x = exact(value)
    root = Fraction(math.isqrt(x.numerator), math.isqrt(x.denominator))
    return root if root**2 == x else math.sqrt(x)


def solve(A: Any, b: Any) -> Any:
    """The exact solution of Ax = b, for a vector or a matrix b. A singular A is drawn again."""
    import sympy

    matrix = sympy.Matrix(exact(A))
    require(matrix.det() != 0)
    return exact(matrix.LUsolve(sympy.Matrix(exact(b))).tolist()).reshape(np.shape(b))


class Draw(random.Random):
    """The source of a question's numbers. `choice` and `sample` pick from any list."""

    def number(self, *options: float | str) -> Fraction:
        """One of the options, such as `draw.number(2, 0.1, "1/3")`."""
        return exact(self.choice(options))

    def integer(self, low: int, high: int, *, zero: bool = False) -> Fraction:
        """From `low` to `high` inclusive, and not 0 unless `zero`. A fraction, so / is exact."""
        return Fraction(self.choice([n for n in range(low, high + 1) if n or zero]))

    def vector(self, size: int, low: int, high: int, *, zero: bool = False) -> Any:
        return np.array([self.integer(low, high, zero=zero) for _ in range(size)])

    def matrix(self, rows: int, columns: int, low: int, high: int, *, zero: bool = False) -> Any:
        return np.array([self.vector(columns, low, high, zero=zero) for _ in range(rows)])

"""The repair of a Hessian whose curvatures are not all positive (lessons 06 and 08)."""

from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import csr_array, diags_array, issparse

from course_lib.core import Matrix, Vector, max_abs
from course_lib.methods.numerics.linear import solve_definite


def convexified(H: Matrix, g: Vector) -> Matrix:
    """|H|: the same axes as H, with each curvature replaced by its size, and none left at zero.

    Nocedal and Wright (2006), section 3.4. An entry that is not finite counts as zero.
    """
    if issparse(H):
        return _shifted(H, g)
    H = np.where(np.isfinite(H), H, 0).astype(float)
    units = natural_units(H, g)  # so that a steep variable cannot hide a flat one
    curvatures, Q = np.linalg.eigh(H / units / units[:, None])
    sizes = np.maximum(abs(curvatures), 1e-12 * max(1, max_abs(curvatures)))
    return (Q * sizes) @ Q.T * units * units[:, None]


def natural_units(H: Matrix, g: Vector) -> Vector:
    """√|Hᵢᵢ|. Dividing H's rows and columns by these takes out the units of f and of x.

    A variable with no curvature of its own is measured by its ties to the others, or by its slope.
    """
    own = np.sqrt(abs(H.diagonal()))
    tied = (abs(H) / np.where(own > 0, own, np.inf)).max(axis=1)
    rough = np.sqrt(np.maximum(abs(H).max(axis=1), abs(g)))
    return np.select([own > 0, tied > 0, rough > 0], [own, tied, rough], rough.max() or 1.0)


def is_positive_definite(H: Matrix) -> bool:
    """Whether every curvature is above rounding, whatever the units of the variables."""
    if not (np.isfinite(H).all() and (H.diagonal() > 0).all()):
        return False
    units = np.sqrt(H.diagonal())
    rounding = 4 * len(H) * np.finfo(float).eps
    return bool(np.linalg.eigvalsh(H / units / units[:, None])[0] > rounding)


def _shifted(H: Any, g: Vector) -> Any:
    """|H| would be dense, so raise the diagonal in its place, as in their algorithm 3.3.

    Each row gets a fraction of what its diagonal entry lacks to outweigh the rest of the row. With
    the whole of that, H is positive definite by Gershgorin's theorem.
    """
    H = csr_array(H, dtype=float, copy=True)
    H.data[~np.isfinite(H.data)] = 0
    own, rows = H.diagonal(), abs(H).sum(axis=1)
    H = H + diags_array(abs(own) - own + 1e-10 * np.where(rows > 0, rows, max_abs(g) or 1))
    lack = diags_array(np.maximum(rows - 2 * abs(own), 0))
    probe = np.random.default_rng(0).normal(size=g.size)  # it has a part along every axis
    for fraction in (0, 1e-6, 1e-3, 0.01, 0.1, 0.25):
        with suppress(np.linalg.LinAlgError):
            solve_definite(H + fraction * lack, probe)
            return H + 2 * fraction * lack
    return H + lack

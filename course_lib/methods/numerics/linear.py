"""Linear systems with a Hessian, which may be one of SciPy's sparse matrices.

A sparse H is factorized only if its entries lie in a narrow band. Scattered entries would fill
the factor, so then an iterative solver keeps the memory in proportion to the non-zeros.
"""

from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.linalg import LinAlgError, norm
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import csc_array, eye_array, issparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import minres, splu

from course_lib.arguments import precision
from course_lib.core import Stalled, Vector
from course_lib.methods.conjugate import cg_moves

MOST_FILL = 20  # entries of a factor, for each non-zero of H
MOST_DENSE_ENTRIES = 10**8
LEAST_PIVOT = 1e-14  # as a fraction of its diagonal entry of H


def solve(H: Any, b: Vector) -> Vector:
    """H⁻¹b for a symmetric H. A factor that shows H to be singular raises LinAlgError."""
    if not issparse(H):
        return np.linalg.solve(H, b)
    if _band_order(H) is None:
        return minres(H, b, rtol=1e-14)[0].astype(b.dtype)
    return _factorize(H).solve(b).astype(b.dtype)


def solve_definite(H: Any, b: Vector) -> Vector:
    """H⁻¹b by Cholesky's method. It raises LinAlgError where H proves not positive definite."""
    if not is_finite(b):
        raise OverflowError("The gradient is not finite.")  # which `run` reports as divergence
    if not (is_finite(H) and (H.diagonal() > 0).all()):
        raise LinAlgError("H is not positive definite.")
    if not (issparse(H) and b.size):
        root, is_lower = cho_factor(as_dense("H", H))
        _require_pivots(root.diagonal() ** 2, H.diagonal())
        d = cho_solve((root, is_lower), b)
    elif (order := _band_order(H)) is None:
        d = _by_conjugate_gradients(H, b)
    else:  # SciPy has no sparse Cholesky, but LU with pivots from the diagonal is the same
        factor = _factorize(H[order][:, order], permc_spec="NATURAL", diag_pivot_thresh=0)
        if (factor.perm_r != factor.perm_c).any():
            raise LinAlgError("H is not positive definite.")
        _require_pivots(factor.U.diagonal()[factor.perm_c], H.diagonal()[order])
        d = factor.solve(b[order])[np.argsort(order)]
    return d.astype(precision(b))


def require_invertible(H: Any) -> None:
    """Stall where there is no Newton step."""
    with suppress(LinAlgError):
        if is_finite(H):
            solve(H, np.zeros(H.shape[0]))
            return
    raise Stalled("the Hessian is singular or not finite, so there is no Newton step: try `newton`")


def is_finite(H: Any) -> bool:
    return bool(np.isfinite(H.data if issparse(H) else H).all())


def as_dense(name: str, M: Any) -> Any:
    """For the solvers that have no sparse form. Anything but a sparse matrix passes unchanged."""
    if issparse(M) and np.prod(M.shape, dtype=float) > MOST_DENSE_ENTRIES:
        raise ValueError(f"Here {name} must become a dense array, and {M.shape} is too large.")
    return M.toarray() if issparse(M) else M


def _require_pivots(pivots: Vector, diagonal: Vector) -> None:
    """Rounding may leave a singular H with a tiny positive pivot, which gives a huge step."""
    if not (pivots > LEAST_PIVOT * diagonal).all():
        raise LinAlgError("H is not positive definite.")


def _band_order(H: Any) -> Vector | None:
    """An order of the variables in which H's factor is small, if one is found."""
    pattern = (abs(H) + eye_array(H.shape[0])).tocsr()
    order = reverse_cuthill_mckee(pattern, symmetric_mode=True)
    leftmost = np.minimum.reduceat(np.argsort(order)[pattern.indices], pattern.indptr[:-1])
    widths = np.arange(order.size) - leftmost[order]
    return order if widths.sum() <= MOST_FILL * pattern.nnz else None


def _factorize(H: Any, **options: Any) -> Any:
    try:
        return splu(csc_array(H, dtype=float), **options)
    except RuntimeError as error:
        raise LinAlgError("H is singular.") from error


def _by_conjugate_gradients(H: Any, b: Vector) -> Vector:
    """To ten digits, with the variables in units that make H's diagonal 1."""
    units = np.sqrt(H.diagonal(), dtype=float)
    d, r = np.zeros(b.size), -b / units
    enough = 1e-10 * norm(r)
    for alpha, p, Hp in islice(cg_moves(lambda v: H @ (v / units) / units, r), 10 * b.size):
        if alpha == np.inf:
            raise LinAlgError("H is not positive definite.")
        d, r = d + alpha * p, r + alpha * Hp
        if norm(r) <= enough:
            break
    return d / units

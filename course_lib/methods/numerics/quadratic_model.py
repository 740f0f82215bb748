"""Minimizing a quadratic model over a set: projection in the norm of H (lessons 08 and 09).

Each solver works from g and H, and never forms the Newton point x − H⁻¹g. When H is ill-conditioned
that point lies so far away that projecting it back would lose most of the digits.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.linalg import null_space
from scipy.sparse import csr_array, diags_array, issparse

from course_lib.arguments import precision
from course_lib.core import Matrix, Vector
from course_lib.methods.numerics.curvature import convexified, is_positive_definite
from course_lib.methods.numerics.linear import as_dense, is_finite, solve_definite
from course_lib.sets import Affine, Ball, Box, ConvexSet, HalfSpace, L1Ball, Simplex

EPS = np.finfo(float).eps
MOST_BOX_STEPS = 200


def minimize_model(constraint: ConvexSet, x: Vector, g: Vector, H: Matrix) -> Vector:
    """The z in the set with the least gᵀ(z − x) + ½ (z − x)ᵀH(z − x). x must be in the set.

    Where negative curvature gets in the way, |H| replaces H.
    """
    if type(constraint) not in _SOLVERS:
        raise TypeError(
            "Projecting in the norm of a matrix needs one of the sets in course_lib.sets, "
            f"not a {type(constraint).__name__}. projected_gradient works on any convex set."
        )
    dtype = precision(x)
    x, g = np.asarray(x, float), np.asarray(g, float)
    stays_sparse = issparse(H) and isinstance(constraint, Box)
    H = csr_array(H, dtype=float) if stays_sparse else np.asarray(as_dense("H", H), float)
    solve = _SOLVERS[type(constraint)]
    if isinstance(constraint, Box | Affine) and is_finite(H):
        with suppress(np.linalg.LinAlgError):  # only the free directions need positive curvature
            if g @ ((z := solve(constraint, x, g, H)) - x) <= 0:
                return z.astype(dtype)
    if isinstance(constraint, Box) and issparse(H):  # blocked variables need no repair
        H = convexified(_decoupled(H, constraint.is_blocked(x, g)), g)
    elif not is_positive_definite(H):
        H = convexified(H, g)
    return solve(constraint, x, g, H).astype(dtype)


def bertsekas_step(box: Box, x: Vector, g: Vector, H: Matrix) -> tuple[Vector, Vector]:
    """A Newton direction d that is safe to clip to the box, and a mask of the free variables.

    A variable that would hit its bound on its own keeps that lone step. The others take the
    Newton step among themselves. Then P(x + αd) is lower than x for small α. Bertsekas (1982).
    """
    d = -g / H.diagonal()
    free = box.project(x + d) == x + d
    d[free] = solve_definite(H[free][:, free], -g[free])
    return d, free


def _on_box(box: Box, x: Vector, g: Vector, H: Matrix) -> Vector:
    """Bertsekas's method on the model. It frees and fixes many bounds at once."""
    lower, upper = box.bounds_like(x)
    if (bent := H.diagonal() <= 0).any():
        if not box.is_blocked(x, g)[bent].all():
            raise np.linalg.LinAlgError("A free variable has no positive curvature.")
        H = _decoupled(H, bent)
    z, slope, solved = _head_start(x, g, H, lower, upper)
    if solved:
        return z
    for _ in range(MOST_BOX_STEPS):
        d, free = bertsekas_step(box, z, slope, H)
        for rate in 0.5 ** np.arange(60):
            trial = np.clip(z + rate * d, lower, upper)
            change = H @ (trial - z)
            if (trial - z) @ (slope + change / 2) <= 1e-4 * (trial - z) @ slope <= 0:
                break
        else:
            break
        on_its_face = rate == 1 and np.array_equal(trial, np.where(free, z + d, z))
        stuck, z, slope = np.array_equal(trial, z), trial, slope + change
        if on_its_face and (free | np.where(slope < 0, z == upper, z == lower)).all():
            return z
        if stuck:
            break
    if issparse(H):
        return z  # lower than x, which is all that a line search needs
    if not is_positive_definite(H):
        raise np.linalg.LinAlgError("The model may have no minimum.")
    return _active_set(z, slope, H, lower, upper, keep_sum=False)  # slow, but sure to finish


def _decoupled(H: Matrix, held: Vector) -> Matrix:
    """H with the identity's rows and columns for these variables, so that they do not move."""
    keep = diags_array(1.0 - held)
    return keep @ H @ keep + diags_array(1.0 * held)


def _head_start(
    x: Vector, g: Vector, H: Matrix, lower: Vector, upper: Vector
) -> tuple[Vector, Vector, bool]:
    """Projected gradient steps on the model, for about the cost of one factorization.

    They find most of the active bounds, and may find the solution. Return the lowest point, the
    slope there, and whether it is the solution. The rates are those of Barzilai and Borwein (1988).
    """
    curvatures, z, slope, rate = H.diagonal().copy(), x, g, 1.0
    best, lowest = (x, g), 0.0
    for _ in range(min(x.size // 16, MOST_BOX_STEPS) if x.size >= 100 else 0):
        lone = np.clip(z - slope / curvatures, lower, upper) - z
        if lone**2 @ curvatures <= (50 * EPS) ** 2 * (z**2 + (z - x) ** 2) @ curvatures:
            return z, slope, True
        ahead = np.clip(z - rate * slope / curvatures, lower, upper)
        s = ahead - z
        if not (change := H @ s) @ s > 0:
            break
        z, slope, rate = ahead, slope + change, float(s**2 @ curvatures / (s @ change))
        if (value := (z - x) @ (g + slope) / 2) <= lowest:
            best, lowest = (z, slope), value
    return *best, False


def _on_affine(plane: Affine, x: Vector, g: Vector, H: Matrix) -> Vector:
    """The Newton step among the directions that stay in the set."""
    N = null_space(plane.normals)
    return plane.project(x - N @ solve_definite(N.T @ H @ N, g @ N))


def _on_half_space(half: HalfSpace, x: Vector, g: Vector, H: Matrix) -> Vector:
    """The Newton point if it is inside, and otherwise the best point of the boundary."""
    z = x - solve_definite(H, g)
    if half.normal @ z <= half.level:
        return z
    boundary = Affine(half.normal, half.level)
    foot = boundary.project(x)
    return _on_affine(boundary, foot, g + H @ (foot - x), H)


def _on_simplex(_: Simplex | None, x: Vector, g: Vector, H: Matrix) -> Vector:
    return _active_set(x, g, H, np.zeros_like(x), np.full_like(x, np.inf), keep_sum=True)


def _on_l1_ball(ball: L1Ball, x: Vector, g: Vector, H: Matrix) -> Vector:
    """With the signs fixed, the sizes |zᵢ| and the unspent radius form a simplex."""
    z, tried = x, set()
    while True:
        slope = g + H @ (z - x)
        signs = np.where(np.where(z == 0, -slope, z) < 0, -1.0, 1.0)  # a zero faces downhill
        if signs.tobytes() in tried:
            return z + 0.0  # adding 0 turns −0 into 0
        tried.add(signs.tobytes())
        sizes = np.append(np.abs(z), max(ball.radius - np.abs(z).sum(), 0))
        signed_H = np.pad(H * np.outer(signs, signs), (0, 1))
        z = signs * _on_simplex(None, sizes, np.append(signs * slope, 0), signed_H)[:-1]


def _on_ball(ball: Ball, x: Vector, g: Vector, H: Matrix) -> Vector:
    """Raise the multiplier λ until the minimizer of the model plus ½λ‖z − center‖² is inside.

    Newton's method on 1/‖z − center‖ approaches that λ from below. Moré and Sorensen (1983).
    """
    if ball.radius == 0:
        return x
    curvatures, axes = np.linalg.eigh(H)
    curvatures = curvatures.clip(min=EPS * curvatures[-1])
    offset, slope, multiplier = (x - ball.center) @ axes, g @ axes, 0.0
    for _ in range(200):  # it takes about ten
        d = -(slope + multiplier * offset) / (curvatures + multiplier)
        reached = (curvatures * offset - slope) / (curvatures + multiplier)  # offset + d
        distance = np.hypot.reduce(reached, initial=0)
        if distance <= ball.radius * (1 + 8 * EPS):
            break
        softness = np.sum((reached / distance) ** 2 / (curvatures + multiplier))
        multiplier += (distance / ball.radius - 1) / softness
    return ball.project(x + axes @ d)


def _active_set(
    x: Vector, g: Vector, H: Matrix, lower: Vector, upper: Vector, *, keep_sum: bool
) -> Vector:
    """Hold some variables at their bounds and solve for the rest, until the right ones are held.

    Nocedal and Wright (2006), algorithm 16.3. With `keep_sum`, Σz stays equal to Σx.
    """
    z, free, solved = x.copy(), (lower < x) & (x < upper), set()
    while free.any() or not keep_sum:
        d = _newton_step(g + H @ (z - x), H, np.flatnonzero(free), keep_sum)
        bound = np.where(d < 0, lower, upper)
        room = np.divide(bound - z, d, out=np.full_like(z, np.inf), where=d != 0)
        first = room.argmin()
        z = np.clip(z + min(room[first], 1) * d, lower, upper)
        if room[first] < 1:
            z[first], free[first] = bound[first], False
            continue
        # z is the best point of its face. Release the variable with the steepest slope inwards.
        slope = g + H @ (z - x)
        slope -= slope[free].mean() if keep_sum else 0
        inwards = np.where(~free & np.where(slope < 0, z < upper, z > lower), np.abs(slope), 0)
        face = (free.tobytes(), (z == upper).tobytes())
        if not inwards.any() or face in solved:  # only rounding leads back to a solved face
            break
        solved.add(face)
        free[inwards.argmax()] = True
    return z


def _newton_step(g: Vector, H: Matrix, free: Vector, keep_sum: bool) -> Vector:
    """The model's minimizer when only the variables numbered in `free` may move."""
    d = np.zeros_like(g)
    if not keep_sum:
        d[free] = np.linalg.solve(H[np.ix_(free, free)], -g[free])
        return d
    # One variable pays for the moves of the others. The flattest one adds the least rounding.
    payer = free[np.diag(H)[free].argmin()]
    rest = free[free != payer]
    reduced = H[np.ix_(rest, rest)] - H[payer, rest] - H[rest, payer][:, None] + H[payer, payer]
    d[rest] = np.linalg.solve(reduced, g[payer] - g[rest])
    d[payer] = -d[rest].sum()
    return d


_SOLVERS: dict[type, Callable[[Any, Vector, Vector, Matrix], Vector]] = {
    Affine: _on_affine,
    HalfSpace: _on_half_space,
    Box: _on_box,
    Ball: _on_ball,
    L1Ball: _on_l1_ball,
    Simplex: _on_simplex,
}

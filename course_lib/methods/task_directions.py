"""Directions that settle a conflict between tasks in other ways than MGDA does (lesson 22).

Each is a function of G, which has a row for each task's gradient. A step goes against the result.
`descent_along` turns any of them into a method.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq, nnls

from course_lib.arguments import as_gradients, require_positive
from course_lib.core import Matrix, Vector
from course_lib.methods.min_norm import min_norm_weights
from course_lib.methods.multi_objective import unit_rows
from course_lib.sets import length

WIDEST_RATIO = 1e140  # of two gradients' lengths, so that its square is still a number


def pcgrad_direction(G: ArrayLike) -> Vector:
    """The sum of the gradients, after each has lost the parts that oppose the others.

    Yu et al. (2020). The others are met in the order of the rows, which matters from three tasks
    on. For a random order, as in the paper, pass `rng.permutation(G)`.
    """
    G = as_gradients(G)
    U, repaired = unit_rows(G), []
    for t, g in enumerate(G):
        for u in np.delete(U, t, axis=0):
            g = g - min(g @ u, 0) * u
        repaired.append(g)
    return np.sum(repaired, axis=0)


def upgrad_direction(G: ArrayLike) -> Vector:
    """The mean of the gradients' projections onto the dual cone {v: G v ≥ 0}.

    Quinton and Rey (2024).
    """
    G = as_gradients(G)
    U = unit_rows(G)
    projections = [u + nnls(U.T, -u)[0] @ U for u in U]
    return np.array([length(g) for g in G]) @ projections / len(G)


def cagrad_direction(G: ArrayLike, c: float = 0.5) -> Vector:
    """The d within c‖ḡ‖ of the mean gradient ḡ for which the smallest gₜᵀd is largest.

    Liu et al. (2021), without their code's rescaling. Of several such d, it is the nearest to ḡ.
    It refuses gradients whose lengths are in a ratio above `WIDEST_RATIO`.
    """
    require_positive("c", c, or_zero=True)
    G = as_gradients(G)
    mean = G.mean(axis=0)
    if not (c and mean.any()):
        return mean
    lengths = [length(g) for g in G if g.any()]
    if max(lengths) > WIDEST_RATIO * min(lengths):
        raise ValueError(
            f"One gradient is over {WIDEST_RATIO:g} times another: rescale the losses."
        )
    basis, coordinates = np.linalg.qr(G.T / length(mean))  # search in T dimensions, with ‖ḡ‖ = 1
    rows, centre = coordinates.T, mean / length(mean) @ basis

    def move(log_lam: float) -> Vector:
        """d − ḡ, where d is the min-norm point of the vectors ḡ + λ gₜ. It grows with λ."""
        spokes = np.exp(log_lam) * rows
        return min_norm_weights(centre + spokes) @ spokes

    if is_stationary(U := unit_rows(rows)):  # no d helps all, so harming none is the best there is
        to_cone = nnls(U.T, -centre)[0] @ U
        if length(to_cone) <= c * (1 + 1e-7):
            return mean + length(mean) * (basis @ to_cone)
    low = np.log(c * length(mean) / max(lengths) / 2)
    while length(move(low + 3)) < c:
        low += 3
    log_lam = brentq(lambda s: length(move(s)) - c, low, low + 3, xtol=1e-10)
    return mean + length(mean) * (basis @ move(log_lam))


def nash_direction(G: ArrayLike) -> Vector:
    """The d of length √T for which the product of the gₜᵀd is largest: Gᵀa, where G Gᵀa = 1/a.

    Navon et al. (2022). It is zero where no direction helps every task. The weights minimize
    ½‖Gᵀa‖² − Σ ln aₜ, which the damped Newton method does without a line search.
    """
    U = unit_rows(as_gradients(G))
    if is_stationary(U):
        return np.zeros(U.shape[1])
    B, decrement = U * np.sqrt(len(U)) / length(U.sum(axis=0)), np.inf
    while decrement > 1e-6:  # row t of B is aₜ gₜ, and `step` is the relative change in a
        slope = B @ B.sum(axis=0) - 1
        step = np.linalg.solve(B @ B.T + np.eye(len(B)), -slope)
        decrement = np.sqrt(abs(slope @ step))
        B = B * (1 + step / (1 + decrement))[:, None]
    return B.sum(axis=0)


def is_stationary(U: Matrix) -> bool:
    """Whether the convex hull of these unit vectors holds the origin, or all but holds it."""
    return length(min_norm_weights(U) @ U) < 1e-6

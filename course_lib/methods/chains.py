"""How much the draws of Markov chains are worth, and whether the chains agree (lesson 15).

One chain has a row for each draw, as `trace.xs` has, or is a flat vector of one quantity. Several
chains are stacked: (chains, draws) or (chains, draws, variables). Each variable is treated on its
own. Drop the burn-in first. Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import irfft, next_fast_len, rfft
from scipy.special import ndtri

from course_lib.arguments import as_real
from course_lib.core import Matrix

FEWEST_DRAWS = 4
MOST_UNLABELLED_CHAINS = 32  # so few rows of a wide table cannot be meant as one chain's draws


def autocorrelation(chain: ArrayLike) -> Matrix:
    """Row t is ρₜ, the correlation between draws t steps apart: 1 if the chain never moves."""
    draws = _as_draws(chain, axis=0)
    sums = _lagged_sums(draws / abs(draws).max(axis=0).clip(min=np.finfo(float).tiny))
    return np.divide(sums, sums[0], out=np.ones_like(sums), where=(draws != draws[0]).any(axis=0))


def effective_sample_size(chain: ArrayLike) -> Any:
    """How many independent draws are worth as much as these S, from one chain or from several.

        ESS = S / τ        τ = 1 + 2 (ρ₁ + ρ₂ + ...)

    This is the bulk ESS. It is taken of the ranks, and chains that disagree count as correlated.
    A chain that hardly moves is worth no more than its number of moves.

    A 2-D array that is wider than it is tall means (chains, draws), and is refused above 32 rows.
    """
    shape = np.shape(chain)
    wide = len(shape) == 2 and shape[0] < shape[1]
    if wide and shape[0] > MOST_UNLABELLED_CHAINS:
        raise ValueError(
            f"The shape {shape} could be (chains, draws) or (draws, variables). Give all three: "
            "draws[:, :, None] for several chains, or draws[None] for one."
        )
    several = wide or len(shape) > 2
    return _each_variable(_bulk_ess, _as_chains(chain) if several else _as_draws(chain, 0)[None])


def split_r_hat(chains: ArrayLike) -> Any:
    """The spread of all the chains together, over the spread within one. Below 1.01 if they agree.

        R̂ = √(((K − 1)/K · W + V) / W)

    Each chain is cut into two halves of K draws, so that a drift shows too. W is the mean of the
    halves' variances, and V the variance of their means. R̂ is taken of the draws' ranks, and of
    the ranks of their distances from the median, and the larger counts. A frozen chain gives inf.
    """
    return _each_variable(_rank_r_hat, _as_chains(chains))


def _rank_r_hat(chains: Matrix) -> float:
    if _fewest_visits(chains) == 1:
        return np.inf
    halves = _halves(chains)
    ratios = []
    for values in (halves, abs(halves - np.median(halves))):  # location, then spread
        within, total = _variances(_normal_scores(values))
        if np.ptp(values):
            ratios.append(total / within if within else np.inf)
    return np.sqrt(max(ratios, default=np.inf))


def _bulk_ess(chains: Matrix) -> float:
    scores, visits = _normal_scores(_halves(chains)), _fewest_visits(chains)
    if visits == 1 or not np.ptp(scores):
        return len(chains)
    K, (within, total) = scores.shape[1], _variances(scores)
    rho = 1 - (within - _lagged_sums(scores.T).mean(axis=1) / K) / total
    rho[0] = 1
    # Far terms are mostly noise, so take ρ₀ + ρ₁, ρ₂ + ρ₃, ... only while these pairs are
    # positive, and let none exceed the one before. Geyer (1992).
    pairs = (rho[:-1:2] + rho[1::2])[: max((K - 1) // 2, 1)]
    end = np.append(pairs[:-1] <= 0, True).argmax()
    last = rho[2 * end] if pairs[end] >= 0 else max(rho[2 * end], 0)
    tau = 2 * np.minimum.accumulate(pairs[:end]).sum() + last - 1
    # A chain that alternates can beat independent draws, but its estimate of τ may reach zero.
    size = scores.size / max(tau, 1 / np.log10(scores.size))
    # A lone excursion from a resting place looks uncorrelated, and is not.
    return min(size, len(chains) * visits) if visits < chains.shape[1] / 10 else size


def _fewest_visits(chains: Matrix) -> int:
    """The number of stays, in the chain that moves least often."""
    return 1 + int(np.count_nonzero(chains[:, 1:] != chains[:, :-1], axis=1).min())


def _halves(chains: Matrix) -> Matrix:
    K = chains.shape[1] // 2
    return np.concatenate([chains[:, :K], chains[:, -K:]])


def _normal_scores(values: Matrix) -> Matrix:
    """Each value's rank among them all, as a quantile of the normal. Ties share their mean rank."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = counts.cumsum() - (counts - 1) / 2
    return ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[place].reshape(values.shape)


def _variances(halves: Matrix) -> tuple[float, float]:
    """W, and the estimate (K − 1)/K · W + V of the variance of all the draws."""
    K, W = halves.shape[1], halves.var(axis=1, ddof=1).mean()
    return W, (K - 1) / K * W + halves.mean(axis=1).var(ddof=1)


def _lagged_sums(draws: Matrix) -> Matrix:
    """Row t sums the products of deviations t draws apart."""
    size = next_fast_len(2 * len(draws), real=True)  # padding keeps the ends from wrapping round
    power = abs(rfft(draws - draws.mean(axis=0), size, axis=0)) ** 2
    return irfft(power, size, axis=0)[: len(draws)]


def _each_variable(diagnostic: Callable[[Matrix], float], chains: Matrix) -> Any:
    if chains.ndim == 2:
        return np.float64(diagnostic(chains))
    return np.array([diagnostic(column) for column in np.moveaxis(chains, 2, 0)], dtype=float)


def _as_chains(values: ArrayLike) -> Matrix:
    chains = _as_draws(values, axis=1)
    if len(chains) > chains.shape[1]:
        raise ValueError(
            f"The shape {chains.shape} would be {len(chains):,} chains of {chains.shape[1]} draws. "
            "Give (chains, draws) or (chains, draws, variables): one trace is [trace.xs]."
        )
    return chains


def _as_draws(values: ArrayLike, axis: int) -> Matrix:
    """Check an array whose draws run along `axis`."""
    draws = as_real("The chain", values)
    if draws.ndim - axis not in (1, 2) or draws.shape[axis] < FEWEST_DRAWS or not draws.size:
        leading = "chains, " * axis
        raise ValueError(
            f"Give an array of shape ({leading}draws) or ({leading}draws, variables), with at "
            f"least {FEWEST_DRAWS} draws; this one has shape {draws.shape}."
        )
    if not np.isfinite(draws).all():
        raise ValueError("The draws must be finite. Did the chain diverge?")
    return draws

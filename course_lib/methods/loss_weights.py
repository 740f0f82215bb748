"""Rules that change the weights of a weighted sum during training (lesson 22).

A rule is called as `rule(G, losses, memory)`, and returns weights on the simplex and the memory for
its next call. The first memory is None. `descent_weighted_by` turns a rule into a method.
"""

import numpy as np

from course_lib.arguments import require_count, require_fraction, require_positive
from course_lib.core import Matrix, Vector
from course_lib.methods.numerics.guards import require_losses
from course_lib.sets import length


def uncertainty_weights(
    G: Matrix, losses: Vector, memory: Vector | None = None, *, lr: float = 0.1
) -> tuple[Vector, Vector]:
    """Weights in proportion to 1/vₜ, where v descends on Σ ℓₜ/vₜ + ln vₜ.

    Kendall et al. (2018), who leave ln v to the network's optimizer. Here v starts at the first
    losses and takes steps of size lr·v², which makes it their moving average.
    """
    require_fraction("lr", lr)
    require_losses(losses, memory)
    v = losses if memory is None else memory - lr * (memory - losses)
    return (1 / v) / np.sum(1 / v), v


def gradnorm_weights(
    G: Matrix,
    losses: Vector,
    memory: Matrix | None = None,
    *,
    asymmetry: float = 1.5,
    lr: float = 0.025,
) -> tuple[Vector, Matrix]:
    """Move each cₜ‖gₜ‖ towards their mean times (task t's relative remaining loss)^asymmetry.

    Chen et al. (2018), who call the asymmetry α, and measure gₜ in the last shared layer alone.
    Here each ln cₜ moves by ±lr, so that the weights stay positive in any units.
    """
    require_positive("asymmetry", asymmetry, or_zero=True)
    require_fraction("lr", lr)
    require_losses(losses, memory)
    c, first = (np.ones(len(G)), losses) if memory is None else memory
    norms, remaining = c * [length(g) for g in G], losses / first
    targets = norms.mean() * (remaining / (remaining.mean() or 1)) ** asymmetry
    c = c * np.exp(-lr * np.sign(norms - targets))
    return c / c.sum(), np.array([c / c.sum(), first])


def random_weights(
    G: Matrix, losses: Vector, memory: int | None = None, *, seed: int = 0
) -> tuple[Vector, int]:
    """The softmax of fresh standard normal numbers. Lin et al. (2022)."""
    require_count("seed", seed, minimum=0)
    step = memory or 0
    c = np.exp(np.random.default_rng([seed, step]).normal(size=len(G)))
    return c / c.sum(), step + 1

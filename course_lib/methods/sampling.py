"""Markov chains that sample the density exp(−f/T), and annealing, which cools one (lesson 15).

None reports a residual: a chain does not converge to a point, so `run` takes `max_iter` steps.
In the equations, z is a fresh vector of standard normal numbers.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from course_lib.arguments import require_count, require_positive
from course_lib.core import Problem, Step, Vector
from course_lib.schedules import Rate, exponential, rates

COOLING = exponential(10.0, 0.99)


def metropolis(
    problem: Problem, x: Vector, *, scale: float = 1.0, temperature: float = 1.0, seed: int = 0
) -> Iterator[Step]:
    """Propose a random step. Take it, or stay and count x again.

        y = x + σ z        x ← y with probability min(1, exp(−(f(y) − f(x)) / T))

    Metropolis, Rosenbluth, Rosenbluth, Teller and Teller (1953). Where f is inf or NaN, the
    density is zero. Each step reports whether the proposal that led to it was `accepted`.
    """
    require_positive("scale", scale)
    require_positive("temperature", temperature)
    require_count("seed", seed, minimum=0)
    rng = np.random.default_rng(seed)
    f = problem.f(x)
    yield Step(x, f=f)
    while True:
        y = x + scale * rng.standard_normal(x.size)
        f_y = problem.f(y)
        accepted = np.log(rng.random()) < -(f_y - f) / temperature  # NaN fails this test
        if accepted:
            x, f = y, f_y
        yield Step(x, f=f, accepted=accepted)


def langevin(
    problem: Problem, x: Vector, *, lr: Rate = 0.01, temperature: float = 1.0, seed: int = 0
) -> Iterator[Step]:
    """Gradient descent plus noise. Its samples are biased, by less as the rate falls.

        x ← x − α g + √(2αT) z

    Roberts and Tweedie (1996). It never looks at f, so a bounded support needs `adjusted_langevin`.
    """
    require_positive("temperature", temperature)
    require_count("seed", seed, minimum=0)
    rng = np.random.default_rng(seed)
    for rate in rates(lr):
        g = problem.grad(x)
        yield Step(x)
        x = x - rate * g + math.sqrt(2 * rate * temperature) * rng.standard_normal(x.size)


def adjusted_langevin(
    problem: Problem, x: Vector, *, lr: float = 0.01, temperature: float = 1.0, seed: int = 0
) -> Iterator[Step]:
    """Propose Langevin's step, and remove its bias with the Metropolis-Hastings test (MALA).

        y = x − α g(x) + √(2αT) z        cost(x → y) = f(x) + ‖y − x + α g(x)‖² / 4α
        x ← y with probability min(1, exp(−(cost(y → x) − cost(x → y)) / T))

    Roberts and Tweedie (1996).
    """
    require_positive("lr", lr)
    require_positive("temperature", temperature)
    require_count("seed", seed, minimum=0)
    rng = np.random.default_rng(seed)
    f, g = problem.f(x), problem.grad(x)
    yield Step(x, f=f)
    while True:
        y = x - lr * g + math.sqrt(2 * lr * temperature) * rng.standard_normal(x.size)
        f_y, accepted = problem.f(y), False
        if f_y < np.inf:  # outside the support there is no gradient to ask for
            g_y = problem.grad(y)
            there, back = y - x + lr * g, x - y + lr * g_y
            rise = f_y - f + (back @ back - there @ there) / (4 * lr)
            accepted = np.log(rng.random()) < -rise / temperature
        if accepted:
            x, f, g = y, f_y, g_y
        yield Step(x, f=f, accepted=accepted)


def hamiltonian(
    problem: Problem,
    x: Vector,
    *,
    lr: float = 0.1,
    leaps: int = 10,
    temperature: float = 1.0,
    seed: int = 0,
) -> Iterator[Step]:
    """Propose the end of `leaps` leapfrog steps from a random velocity, and test its energy (HMC).

        v = √T z        E = f(y) + ‖v‖² / 2        y = x
        repeat:  v ← v − (α/2) g(y)        y ← y + α v        v ← v − (α/2) g(y)
        x ← y with probability min(1, exp(−(E at the end − E at the start) / T))

    Duane, Kennedy, Pendleton and Roweth (1987). One step costs `leaps` gradients and one f. The
    gradient is evaluated all along the path, so transform a bounded variable to an unbounded one.
    The chain mixes slowly if α · leaps is near a multiple of half the period of an oscillation.
    """
    require_positive("lr", lr)
    require_count("leaps", leaps, minimum=1)
    require_positive("temperature", temperature)
    require_count("seed", seed, minimum=0)
    rng = np.random.default_rng(seed)
    f, g = problem.f(x), problem.grad(x)
    yield Step(x, f=f)
    while True:
        v = math.sqrt(temperature) * rng.standard_normal(x.size)
        y, g_y, energy = x, g, f + v @ v / 2
        for _ in range(leaps):
            v = v - lr / 2 * g_y
            y = y + lr * v
            g_y = problem.grad(y)
            v = v - lr / 2 * g_y
        f_y = problem.f(y)
        accepted = np.log(rng.random()) < -(f_y + v @ v / 2 - energy) / temperature
        if accepted:
            x, f, g = y, f_y, g_y
        yield Step(x, f=f, accepted=accepted)


def simulated_annealing(
    problem: Problem, x: Vector, *, scale: float = 1.0, temperature: Rate = COOLING, seed: int = 0
) -> Iterator[Step]:
    """Metropolis with a falling temperature, and proposals that shrink as the wells narrow.

        y = x + σ √T z        x ← y with probability min(1, exp(−(f(y) − f(x)) / T))

    Kirkpatrick, Gelatt and Vecchi (1983). It yields the best point so far, and reports the chain's
    own position as `walker`. The default schedule, 10 · 0.99ᵏ, is for a run of 1,000 steps.
    """
    require_positive("scale", scale)
    require_count("seed", seed, minimum=0)
    rng = np.random.default_rng(seed)
    f = problem.f(x)
    best, f_best = x, f
    for k in itertools.count():
        T = temperature(k) if callable(temperature) else temperature
        require_positive("temperature", T, or_zero=k > 0)
        yield Step(best, f=f_best, walker=x, temperature=T)
        y = x + scale * math.sqrt(T) * rng.standard_normal(x.size)
        f_y = problem.f(y)
        if T * np.log(rng.random()) < -(f_y - f):  # Metropolis's test, multiplied by T
            x, f = y, f_y
        if f < f_best:
            best, f_best = x, f

"""Methods that remember past gradients: momentum, Nesterov's variant, and Adam (lesson 05)."""

from collections.abc import Iterator

import numpy as np

from course_lib.arguments import require_fraction
from course_lib.core import Problem, Step, Vector, max_abs
from course_lib.methods.numerics.guards import require_adam_options
from course_lib.schedules import Rate, rates


def momentum(problem: Problem, x: Vector, *, lr: Rate = 0.01, beta: float = 0.9) -> Iterator[Step]:
    """The heavy ball: step along a sum of all gradients so far, the older ones decayed by β.

        v ← β v + g        x ← x − α v

    Polyak (1964), in the form that torch.optim uses.
    """
    require_fraction("beta", beta)
    v = np.zeros_like(x)
    for rate in rates(lr):
        g = problem.grad(x)
        yield Step(x, residual=max_abs(g), lr=rate)
        v = beta * v + g
        x = x - rate * v


def nesterov(problem: Problem, x: Vector, *, lr: Rate = 0.01, beta: float = 0.9) -> Iterator[Step]:
    """Momentum that takes the gradient where the velocity is about to carry it.

        v ← β v + g        x ← x − α (g + β v)

    Nesterov (1983), in the form that torch.optim uses: x is the look-ahead point.
    """
    require_fraction("beta", beta)
    v = np.zeros_like(x)
    for rate in rates(lr):
        g = problem.grad(x)
        yield Step(x, residual=max_abs(g), lr=rate)
        v = beta * v + g
        x = x - rate * (g + beta * v)


def adam(
    problem: Problem,
    x: Vector,
    *,
    lr: Rate = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
) -> Iterator[Step]:
    """Divide a moving average of the gradient by the root of a moving average of its square.

        m ← β₁ m + (1 − β₁) g        m̂ = m / (1 − β₁ᵗ)
        s ← β₂ s + (1 − β₂) g²       ŝ = s / (1 − β₂ᵗ)        x ← x − α m̂ / (√ŝ + ε)

    Kingma and Ba (2015), who write v for s. t counts the gradients seen, from 1.
    """
    require_adam_options(beta1, beta2, eps)
    m = s = np.zeros_like(x)
    for t, rate in enumerate(rates(lr), start=1):
        g = problem.grad(x)
        yield Step(x, residual=max_abs(g), lr=rate)
        m = beta1 * m + (1 - beta1) * g
        s = beta2 * s + (1 - beta2) * g**2
        m_hat, s_hat = m / (1 - beta1**t), s / (1 - beta2**t)
        x = x - rate * m_hat / (np.sqrt(s_hat) + eps)


def amsgrad(
    problem: Problem,
    x: Vector,
    *,
    lr: Rate = 0.001,
    beta1: float = 0.9,
    beta2: float = 0.999,
    eps: float = 1e-8,
) -> Iterator[Step]:
    """Adam with the largest s so far in place of s, so that a large gradient is never forgotten.

        s_max ← max(s_max, s)        ŝ = s_max / (1 − β₂ᵗ)

    Reddi, Kale and Kumar (2018), with the bias correction that torch.optim adds.
    """
    require_adam_options(beta1, beta2, eps)
    m = s = s_max = np.zeros_like(x)
    for t, rate in enumerate(rates(lr), start=1):
        g = problem.grad(x)
        yield Step(x, residual=max_abs(g), lr=rate)
        m = beta1 * m + (1 - beta1) * g
        s = beta2 * s + (1 - beta2) * g**2
        s_max = np.maximum(s_max, s)
        m_hat, s_hat = m / (1 - beta1**t), s_max / (1 - beta2**t)
        x = x - rate * m_hat / (np.sqrt(s_hat) + eps)

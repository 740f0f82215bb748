"""Everyday models, and SciPy's opinion of a fit."""

import numpy as np
from numpy import exp
from scipy.optimize import least_squares

from course_lib.problems import from_residuals

# Each model, and its true parameters for the units Y of the values and T of the times.
MODELS = {
    "decay": (lambda p, t: p[0] * exp(-t / p[1]) + p[2], lambda Y, T: [5 * Y, 2 * T, Y]),
    "growth": (lambda p, t: p[0] * exp(p[1] * t), lambda Y, T: [Y, 0.3 / T]),
    "peak": (lambda p, t: p[0] * exp(-(((t - p[1]) / p[2]) ** 2)), lambda Y, T: [Y, 5 * T, 2 * T]),
    "logistic": (lambda p, t: p[0] / (1 + exp(p[1] * (p[2] - t))), lambda Y, T: [Y, 1 / T, 5 * T]),
    "saturation": (lambda p, t: p[0] * t / (p[1] + t), lambda Y, T: [3 * Y, 2 * T]),
    "two decays": (
        lambda p, t: p[0] * exp(-p[1] * t) + p[2] * exp(-p[3] * t),
        lambda Y, T: [5 * Y, 2 / T, 2 * Y, 0.2 / T],
    ),
    "rise": (lambda p, t: p[0] * (1 - exp(-p[1] * t)), lambda Y, T: [4 * Y, 0.4 / T]),
    "power": (lambda p, t: p[0] * t ** p[1], lambda Y, T: [Y / T**1.5, 1.5]),
    "Lorentz": (
        lambda p, t: p[0] / (1 + ((t - p[1]) / p[2]) ** 2) + p[3],
        lambda Y, T: [3 * Y, 4 * T, T, Y],
    ),
    "Gompertz": (lambda p, t: p[0] * exp(-p[1] * exp(-p[2] * t)), lambda Y, T: [8 * Y, 4, 0.6 / T]),
}
TIMES = np.linspace(0.1, 10, 40)


def fit_of(model, t, y):
    def jacobian(p):  # by complex steps
        return np.array([model(p + 1e-100j * e, t).imag * 1e100 for e in np.eye(len(p))]).T

    return from_residuals(lambda p: model(p, t) - y, jacobian)


def polished(problem, x, bounds=(-np.inf, np.inf)):
    tight = {"xtol": 1e-15, "ftol": 1e-15, "gtol": None, "x_scale": "jac", "max_nfev": 100}
    with np.errstate(all="ignore"):
        return least_squares(problem.residuals, x, problem.jacobian, bounds, **tight)

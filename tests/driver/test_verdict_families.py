"""Both errors of the default rule, on seeded families: a false success, and a success denied."""

from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

from course_lib import Problem, run
from course_lib.methods import (
    bfgs,
    conjugate_gradient,
    lbfgs,
    levenberg_marquardt,
    newton,
    trust_region,
)
from course_lib.problems import from_numpy, from_residuals, least_squares, logistic_regression
from tests.methods.fits import MODELS, TIMES, fit_of, polished

METHODS = [bfgs, lbfgs, newton, trust_region]
SEEDS = [0]  # add more for a longer search


def noisy_fits(name):
    """Each fit in four kinds of units, with its lowest f, from a start of ones and a poor one."""
    model, truth = MODELS[name]
    for seed, (Y, T) in product(SEEDS, [(1, 1), (1e-7, 1e-3), (1e4, 30), (0.01, 100)]):
        rng, t, p = np.random.default_rng(seed), T * TIMES, np.array(truth(Y, T))
        y = model(p, t) + 0.05 * model(p, t).std() * rng.normal(size=t.size)
        problem = fit_of(model, t, y)
        for start in np.ones(p.size), p * 10 ** rng.uniform(-1, 1, p.size):
            yield problem, start, polished(problem, p).cost, Y == T == 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", MODELS)
def test_a_fit_converges_only_to_a_minimum_that_decides_every_parameter(method, name):
    for problem, start, least, is_well_scaled in noisy_fits(name):
        trace = run(method, problem, start, max_iter=100)
        if trace.status == "converged":
            assert trace.f[-1] <= 1.0001 * polished(problem, trace.x).cost
            J = problem.jacobian(trace.x) * trace.x
            assert np.linalg.svd(J, compute_uv=False)[-1] > 1e-7 * np.sqrt(trace.f[-1])
        elif is_well_scaled and trace.steps < 100:
            assert trace.f[-1] > 1.0001 * least


@pytest.mark.parametrize("method", [bfgs, lbfgs])
@pytest.mark.parametrize("name", MODELS)
def test_given_only_f_and_its_gradient_a_fit_converges_only_where_scipy_stays(method, name):
    for problem, start, _, _ in noisy_fits(name):
        trace = run(method, Problem(problem.f, problem.grad), start, max_iter=100)
        if trace.status == "converged" and "saddle" not in trace.message:
            assert trace.f[-1] <= 1.0001 * polished(problem, trace.x).cost


def test_a_plateau_names_the_variable_that_no_longer_matters():
    y = 5 * np.exp(-TIMES / 2) + 1
    problem = from_numpy(lambda p: np.sum((p[0] * np.exp(-p[1] * TIMES) + p[2] - y) ** 2))
    trace = run(bfgs, problem, [1, 500, 0])
    assert trace.status == "stalled" and "no longer depends on x[" in trace.message


def test_a_decay_that_fits_only_the_first_point_lies_in_a_curved_valley():
    t = 100 * TIMES
    y = 0.05 * np.exp(-t / 200) + 0.01
    problem = from_numpy(lambda p: np.sum((p[0] * np.exp(-p[1] * t) + p[2] - y) ** 2))
    trace = run(bfgs, problem, [(y[0] - y[1:].mean()) * np.exp(6.3), 0.63, y[1:].mean()])
    assert trace.status != "converged" or trace.f[-1] < 1e-12


def test_a_peak_that_the_start_does_not_reach_is_no_success_beside_a_baseline():
    peak = MODELS["peak"][0]
    y = peak([4, 6, 1], TIMES) + 1
    problem = from_numpy(lambda p: np.sum((peak(p, TIMES) + p[3] - y) ** 2))
    assert run(bfgs, problem, [20, 60, 0.3, 0]).status == "stalled"


def test_a_curvature_that_rounding_hides_is_no_level_floor():
    X, u = np.vander(np.linspace(1.7e9, 1.7e9 + 3600, 40), 5), np.linspace(-1, 1, 40)
    for coefficients in np.random.default_rng(0).normal(size=(20, 5)):
        trace = run(lbfgs, least_squares(X, 20 + np.polyval(3 * coefficients, u)), np.zeros(5))
        assert trace.status != "converged" and "Centre and scale" in trace.message


def uncentred_designs(rng):
    """X, and centred columns with the same span."""
    for n, digits in product([2, 5, 20, 40], [2, 4, 7]):
        Z = rng.normal(size=(100, n))
        X = (Z + 10 ** rng.uniform(0, digits, n)) * 10 ** rng.uniform(-3, 3, n)
        yield np.c_[X, np.ones(100)], np.c_[Z, np.ones(100)]
    for (first, last), n in product([(2000, 2024), (1.7e9, 1.7e9 + 3600), (1e5, 1.01e5)], [3, 5]):
        yield np.vander(np.linspace(first, last, 40), n), np.vander(np.linspace(-1, 1, 40), n)


@pytest.mark.parametrize("method", [*METHODS, conjugate_gradient, levenberg_marquardt])
@pytest.mark.parametrize(("unit", "start"), [(1, 0), (1e6, 0), (1e-6, 1)])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_regression_on_uncentred_columns_converges_only_to_its_minimum(method, unit, start, seed):
    rng = np.random.default_rng(seed)
    for X, Z in uncentred_designs(rng):
        y = unit * (20 + Z @ (3 * rng.normal(size=Z.shape[1])) + rng.normal(size=len(Z)) / 3)
        problem = least_squares(X, y)
        if method is levenberg_marquardt:
            problem = from_residuals(lambda w, X=X, y=y: X @ w - y, lambda w, X=X: X)
        trace = run(method, problem, np.full(X.shape[1], start), max_iter=60)
        errors = X @ trace.x - y
        is_right = errors @ errors <= 1.001 * np.linalg.lstsq(Z, y)[1][0]
        assert is_right or trace.status != "converged"


def regressions(rng, n):
    X, weights = rng.normal(size=(3 * n + 20, n)), rng.normal(size=n) * (rng.random(n) < 0.6)
    y, A = X @ weights + rng.normal(size=len(X)), np.c_[X, X[:, 0]]  # one column twice
    H, h = A.T @ A / len(A), A.T @ y / len(A)
    yield least_squares(X, X @ weights), np.zeros(n)
    yield least_squares(X, 0 * y), np.ones(n)
    yield least_squares(np.c_[A, 0 * y], y), np.zeros(n + 2)
    yield from_residuals(lambda w: A @ w - y, lambda w: A), np.ones(n + 1)
    yield Problem(lambda w: w @ H @ w / 2 - h @ w, lambda w: H @ w - h, lambda w: H), np.ones(n + 1)
    yield logistic_regression(X, y > 0), np.zeros(n + 1)


def flat_minima(rng):
    X, T, c = rng.normal(size=(60, 3)), rng.normal(size=(3, 3)), rng.normal(size=3)
    labels, signs = rng.integers(3, size=60), np.sign(X @ c + rng.normal(size=60))

    def softmax_loss(w):
        scores = X @ w.reshape(3, 3)
        return np.mean(np.logaddexp.reduce(scores, axis=1) - scores[np.arange(60), labels])

    for f, n in [
        (softmax_loss, 9),
        (lambda w: np.sum((w[:6].reshape(3, 2) @ w[6:].reshape(2, 3) - T) ** 2), 12),
        (lambda w: w @ (T + T.T) @ w / (w @ w), 3),
        (lambda w: np.mean(np.maximum(0, 1 - signs * (X @ w)) ** 2), 3),
        (lambda w: np.mean(np.maximum(0, 1 - np.sign(X @ c) * (X @ w)) ** 2), 3),
        (lambda w: np.sum((w - c) ** 4) + 1, 3),
        (lambda w: np.sum(w**4), 3),
    ]:
        yield from_numpy(f), rng.normal(size=n)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [1, 10, 30, None])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_well_scaled_problem_that_is_solved_says_so_even_if_its_minimum_is_flat(method, n, seed):
    rng = np.random.default_rng(seed)
    for problem, start in regressions(rng, n) if n else flat_minima(rng):
        trace = run(method, problem, start)
        assert trace.status == "converged" and "but" not in trace.message
        assert trace.f[-1] <= minimize(problem.f, start, jac=problem.grad).fun + 1e-9

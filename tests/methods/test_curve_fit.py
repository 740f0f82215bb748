"""Fits of everyday models: whether "converged" is true, bounds, and standard errors."""

from collections import Counter
from itertools import product

import numpy as np
import pytest
from numpy import exp
from numpy.testing import assert_allclose
from scipy.optimize import curve_fit

from course_lib import run
from course_lib.methods import gauss_newton, levenberg_marquardt, standard_errors
from course_lib.problems import from_residuals
from course_lib.sets import Ball, Box
from tests.methods.fits import MODELS, TIMES, fit_of, polished

DECAY = MODELS["decay"][0]
VALUES = DECAY([5, 2, 1], TIMES) + np.random.default_rng(0).normal(size=40) / 10


@pytest.mark.parametrize("method", [levenberg_marquardt, gauss_newton])
@pytest.mark.parametrize("name", MODELS)
def test_converged_means_a_local_minimum_and_a_solved_fit_says_so(method, name):
    (model, truth), rng = MODELS[name], np.random.default_rng(0)
    for (Y, T), noise in product([(1, 1), (1e-7, 1e-3), (1e4, 30)], [0, 0.03]):
        t, p = T * TIMES, np.array(truth(Y, T))
        y = model(p, t) + noise * model(p, t).std() * rng.normal(size=t.size)
        problem, floor = fit_of(model, t, y), 1e-20 * (y @ y)
        least = polished(problem, p).cost
        for start in np.ones(p.size), p * 4 ** rng.uniform(-1, 1, p.size), 1.1 * p:
            trace = run(method, problem, start, max_iter=60)
            if trace.f[-1] <= least * (1 + 1e-9) + floor and trace.steps < 60:
                assert trace.status == "converged"
            elif trace.status == "converged":
                assert trace.f[-1] <= polished(problem, trace.x).cost * (1 + 1e-6)
        assert trace.status == "converged" and trace.f[-1] <= least * (1 + 1e-9) + floor


@pytest.mark.parametrize(
    ("model", "t", "truth"),
    [
        (MODELS["growth"][0], np.arange(31.0), [10, 0.1]),
        (lambda p, t: p[0] * exp(-t / p[1]), TIMES, [5e-7, 2]),
        (lambda p, t: p[0] * t + p[1], 1.7e9 + 360 * TIMES, [1e-3, -1.7e6 + 20]),
    ],
)
def test_a_start_of_ones_reaches_the_fit_in_awkward_units(model, t, truth):
    trace = run(levenberg_marquardt, fit_of(model, t, model(truth, t)), [1, 1])
    assert trace.status == "converged"
    assert_allclose(trace.x, truth, rtol=1e-7)


@pytest.mark.parametrize("method", [levenberg_marquardt, gauss_newton])
@pytest.mark.parametrize("has_baseline", [False, True])
def test_a_peak_out_of_reach_stalls(method, has_baseline):
    def model(p, t):
        return MODELS["peak"][0](p, t) + np.sum(p[3:])

    t, n = np.linspace(400, 700, 60), 3 + has_baseline
    trace = run(method, fit_of(model, t, model([9, 550, 40, 2][:n], t)), np.ones(n))
    assert trace.status == "stalled" and "another start" in trace.message


@pytest.mark.parametrize("method", [levenberg_marquardt, gauss_newton])
def test_a_peak_that_has_run_off_to_a_constant_stalls(method):
    model, t = MODELS["peak"][0], 100 * TIMES
    y = model([0.01, 500, 200], t)
    start = [y.mean() * exp(9**2), 9e28, 1e28]
    assert run(method, fit_of(model, t, y), start).status == "stalled"


@pytest.mark.parametrize("method", [levenberg_marquardt, gauss_newton])
def test_an_exact_fit_may_have_a_singular_jacobian(method):
    powell = from_residuals(lambda x: np.stack([x[0] + 10 * x[1], (x[0] - x[1]) ** 2]))
    trace = run(method, powell, [3, -1])
    assert trace.status == "converged" and abs(trace.x).max() < 1e-9


def test_r_and_its_jacobian_are_evaluated_once_at_a_point():
    trace = run(levenberg_marquardt, fit_of(DECAY, TIMES, VALUES), [4, 3, 2])
    assert Counter(trace.counts) == Counter(f=trace.steps + 1, grad=trace.steps + 1)


@pytest.mark.parametrize("seed", range(12))
def test_a_bounded_fit_agrees_with_scipy_and_never_leaves_its_box(seed):
    rng = np.random.default_rng(seed)
    lower = rng.choice([0.1, 0.5, 1.1], 3) * [5, 2, 1]
    upper = lower * rng.choice([1.5, 3, np.inf], 3)

    def model(p, t):
        assert (lower <= p.real).all() and (p.real <= upper).all()
        return DECAY(p, t)

    trace = run(
        levenberg_marquardt, fit_of(model, TIMES, VALUES), np.ones(3), constraint=Box(lower, upper)
    )
    theirs = polished(fit_of(DECAY, TIMES, VALUES), 1.2 * lower, (lower, upper))
    assert trace.status == "converged"
    assert_allclose(trace.x, theirs.x, rtol=1e-6)


def test_equal_bounds_fix_a_parameter_and_other_sets_are_refused():
    problem = fit_of(DECAY, TIMES, VALUES)
    trace = run(levenberg_marquardt, problem, np.ones(3), constraint=Box([0, 3, 0], [9, 3, 9]))
    assert trace.status == "converged"
    assert_allclose(trace.x[[0, 2]], np.polyfit(exp(-TIMES / 3), VALUES, 1), rtol=1e-6)
    with pytest.raises(TypeError, match="must be a Box"):
        run(levenberg_marquardt, problem, np.ones(3), constraint=Ball(0, 1))


@pytest.mark.parametrize("unit", [1e-12, 1, 1e9])
def test_standard_errors_are_those_of_curve_fit(unit):
    x, covariance = curve_fit(lambda t, *p: DECAY(p, t), TIMES, VALUES, [5, 2, 1], xtol=1e-14)
    units = np.array([unit, 1, unit])
    errors = standard_errors(fit_of(DECAY, TIMES, unit * VALUES), x * units)
    assert_allclose(errors / units, np.sqrt(covariance.diagonal()), rtol=1e-4)


def test_standard_errors_are_infinite_or_refused_where_the_data_decide_nothing():
    problem = fit_of(lambda p, t: p[0] * p[1] * t + p[2], TIMES, VALUES)
    assert list(np.isinf(standard_errors(problem, [1, 2, 3]))) == [True, True, False]
    with pytest.raises(ValueError, match="more residuals than parameters"):
        standard_errors(fit_of(DECAY, TIMES[:3], VALUES[:3]), [5, 2, 1])


def test_a_wrong_jacobian_is_named():
    wrong = np.column_stack([TIMES**2, np.ones(40)])
    problem = from_residuals(lambda p: p[0] * TIMES + p[1] - VALUES, lambda p: wrong)
    trace = run(levenberg_marquardt, problem, [1, 1], max_iter=100)
    assert trace.status != "converged" and "check_gradient" in trace.message

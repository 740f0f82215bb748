"""Coordinate descent on problems given only by f and its gradient."""

import numpy as np
import pytest
from scipy.linalg import solve_triangular

from course_lib import Problem, run
from course_lib.methods import coordinate_descent, cyclic_order, greedy_order, random_order
from course_lib.problems import (
    breast_cancer,
    from_numpy,
    logistic_regression,
    many_minima,
    plateau,
    quadratic,
    rosenbrock,
    saddle,
    standardize,
)

ORDERS = [cyclic_order, random_order, greedy_order]


def random_bowl(seed, n=6):
    rng = np.random.default_rng(seed)
    root, b = rng.normal(size=(3 * n, n)), rng.normal(size=n)
    A = root.T @ root
    return Problem(lambda x: x @ A @ x / 2 - b @ x, lambda x: A @ x - b), A, b


@pytest.mark.parametrize("seed", range(3))
def test_a_cyclic_sweep_on_a_quadratic_is_gauss_seidel(seed):
    problem, A, b = random_bowl(seed)
    trace = run(coordinate_descent, problem, np.ones(6), max_iter=5)
    for before, after in zip(trace.xs, trace.xs[1:], strict=False):
        expected = solve_triangular(np.tril(A), b - np.triu(A, 1) @ before, lower=True)
        np.testing.assert_allclose(after, expected, atol=1e-12)
    np.testing.assert_allclose(trace.residual, np.abs(trace.xs @ A - b).max(axis=1))


@pytest.mark.parametrize("order", ORDERS)
def test_every_order_solves_a_quadratic(order):
    problem, A, b = random_bowl(0)
    trace = run(coordinate_descent, problem, np.zeros(6), order=order, tol=1e-11)
    assert trace.status == "converged"
    np.testing.assert_allclose(trace.x, np.linalg.solve(A, b), atol=1e-9)


@pytest.mark.parametrize("problem", [quadratic(10, angle=30), plateau(), saddle()])
@pytest.mark.parametrize("with_gradient", [True, False])
def test_it_needs_no_options(problem, with_gradient):
    given = problem if with_gradient else Problem(problem.f)
    trace = run(coordinate_descent, given, problem.start)
    assert trace.status == "converged"
    np.testing.assert_allclose(trace.x, problem.minimizer, atol=1e-5)


def test_it_follows_rosenbrocks_valley():
    trace = run(coordinate_descent, rosenbrock(), [-1.2, 1], max_iter=10_000)
    assert trace.status == "converged"
    np.testing.assert_allclose(trace.x, [1, 1], atol=1e-3)


def test_logistic_regression_reaches_the_known_minimum():
    X, y, _ = breast_cancer()
    trace = run(coordinate_descent, logistic_regression(standardize(X), y), np.zeros(31), tol=1e-5)
    assert trace.f[-1] * len(y) == pytest.approx(37.7589459619, abs=1e-4)


def test_axes_in_very_different_units_take_one_sweep():
    scales, centre = np.array([1e12, 1.0, 1e-12]), np.array([1 / 3, -2e6, 7.0])
    problem = Problem(lambda x: scales @ (x - centre) ** 2 / 2, lambda x: scales * (x - centre))
    np.testing.assert_allclose(run(coordinate_descent, problem, [0, 0, 0]).xs[1], centre)


def test_a_cusp_with_no_slope_raises_no_error():
    trace = run(coordinate_descent, from_numpy(lambda x: np.sum(np.sqrt(abs(x)))), [1.5, 1.2, 1.1])
    assert trace.f[-1] < trace.f[0]


def test_f_never_rises_among_many_minima():
    for start in np.random.default_rng(0).uniform(-30, 30, (40, 2)):
        trace = run(coordinate_descent, many_minima(), start)
        assert trace.status == "converged"
        assert (np.diff(trace.f) <= 1e-10).all()
        assert np.abs(many_minima().grad(trace.x)).max() < 1e-6


@pytest.mark.parametrize("start", [1e-3, 3, 10, 1e4])
def test_it_backs_off_from_outside_the_domain(start):
    problem = Problem(lambda x: x - np.log(x), lambda x: 1 - 1 / x)
    assert run(coordinate_descent, problem, start).x == pytest.approx(1)


def test_flat_minima_in_many_variables():
    problem = Problem(lambda x: ((x - 1) ** 4).sum(), lambda x: 4 * (x - 1) ** 3)
    trace = run(coordinate_descent, problem, np.zeros(300))
    assert trace.status == "converged"
    np.testing.assert_allclose(trace.x, 1, atol=1e-4)


@pytest.mark.parametrize(
    "problem",
    [Problem(lambda x: x @ x, lambda x: -2 * x), Problem(np.sum, np.ones_like)],
    ids=["wrong gradient", "no minimum"],
)
def test_a_hopeless_search_stalls(problem):
    assert run(coordinate_descent, problem, [1, 2]).status == "stalled"


def test_an_axis_that_was_left_out_does_not_pass_for_solved():
    bowl = quadratic(10)
    trace = run(coordinate_descent, bowl, bowl.start, order=lambda *_: [0], max_iter=5)
    assert trace.status == "max_iter"
    for seed in range(20):
        trace = run(coordinate_descent, bowl, bowl.start, order=random_order, seed=seed)
        np.testing.assert_allclose(trace.x, 0, atol=1e-12)


def test_the_seed_fixes_the_random_order():
    problem = random_bowl(0)[0]
    first, again, other = (
        run(coordinate_descent, problem, np.zeros(6), order=random_order, seed=s, max_iter=2).x
        for s in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.allclose(first, other)


def test_greedy_order_looks_again_after_each_move():
    x = np.array([1.0, -3.0, 2.0])
    axes = []
    for i in greedy_order(Problem(lambda x: x @ x, lambda x: 2 * x), x, None):
        axes.append(i)
        x[i] = 0
    assert axes == [1, 2, 0]


def test_an_order_is_a_function():
    with pytest.raises(TypeError, match="random_order"):
        run(coordinate_descent, quadratic(), [1, 1], order="random")

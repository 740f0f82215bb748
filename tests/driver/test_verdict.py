"""The default stopping rule, and whether "converged" can be believed."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import rosen, rosen_der, rosen_hess

from course_lib import Problem, SearchFailed, Stalled, Step, run
from course_lib.methods import (
    backtracking_descent,
    bfgs,
    conjugate_gradient,
    fista,
    gradient_descent,
    lbfgs,
    newton,
    projected_gradient,
    proximal_gradient,
    pure_newton,
    soft_threshold,
    trust_region,
)
from course_lib.problems import from_numpy, from_residuals, least_squares, quadratic, saddle
from course_lib.schedules import linear
from course_lib.sets import Box


def valley(scale):
    return Problem(*(lambda x, h=h: scale * h(x) for h in (rosen, rosen_der, rosen_hess)))


def decay_fit(size):
    t = np.linspace(0, 5, 30)

    def errors(p):
        return p[0] * np.exp(-p[1] * t) - size * np.exp(-0.7 * t)

    def grad(p):
        return 2 * np.array([np.exp(-p[1] * t), -p[0] * t * np.exp(-p[1] * t)]) @ errors(p)

    return Problem(lambda p: errors(p) @ errors(p), grad)


@pytest.mark.parametrize("method", [newton, bfgs, lbfgs])
@pytest.mark.parametrize("scale", [1e-20, 1e-12, 1e-6, 1, 1e6, 1e12])
def test_the_units_of_f_do_not_matter(method, scale):
    trace = run(method, valley(scale), [-1.2, 1])
    assert trace.status == "converged"
    assert_allclose(trace.x, 1, atol=1e-6)


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_nor_do_they_for_a_fixed_rate(scale):
    A, b = np.array([[2, 1], [1, 3]]), np.array([0.3, 0.7])
    problem = Problem(lambda x: scale * (x @ A @ x / 2 - b @ x), lambda x: scale * (A @ x - b))
    trace = run(gradient_descent, problem, [1, 1], lr=0.2 / scale)
    assert trace.status == "converged"
    assert_allclose(trace.x, np.linalg.solve(A, b), atol=1e-5)


def test_a_number_as_tol_is_a_plain_threshold():
    assert run(bfgs, valley(1e-12), [-1.2, 1], tol=1e-6).steps == 0
    trace = run(gradient_descent, quadratic(), [1, 1], lr=0.1, tol=1e-3)
    assert trace.residual[-1] <= 1e-3 < trace.residual[-2]


def test_a_fit_in_nanoamperes():
    trace = run(bfgs, decay_fit(3e-9), [4e-9, 2])
    assert trace.status == "converged"
    assert_allclose(trace.x, [3e-9, 0.7], rtol=1e-5)


@pytest.mark.parametrize("method", [bfgs, lbfgs, gradient_descent, backtracking_descent])
@pytest.mark.parametrize("size", [3e-15, 3e-12, 3e-9, 3e-6, 3, 3e6, 3e9])
def test_a_steep_variable_does_not_hide_a_flat_one(method, size):
    trace = run(method, decay_fit(size), [4 / 3 * size, 2], max_iter=300)
    assert trace.status != "converged" or np.allclose(trace.x, [size, 0.7], rtol=1e-3, atol=0)


def test_a_mean_over_a_million_variables():
    c = np.linspace(0, 1, 10**6)
    problem = Problem(lambda x: np.mean((x - c) ** 2), lambda x: 2 * (x - c) / c.size)
    trace = run(lbfgs, problem, np.full(c.size, 0.5))
    assert trace.status == "converged" and abs(trace.x - c).max() < 1e-6


@pytest.mark.parametrize("method", [newton, bfgs, lbfgs, gradient_descent, backtracking_descent])
def test_a_start_at_the_solution_has_converged(method):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30, 4)), rng.normal(size=30)
    trace = run(method, least_squares(X, y), np.linalg.lstsq(X, y, rcond=None)[0])
    assert trace.status == "converged" and trace.steps <= 5


def test_a_method_that_breaks_down_at_the_solution_has_converged():
    def breaks(problem, x, *, how):
        yield Step(x, residual=1.0)
        yield Step(1e-9 * x, residual=1e-9)
        if how is np.nan:
            yield how * x
        elif how:
            raise how

    for how in (np.nan, None, Stalled("no way on"), ZeroDivisionError(), np.linalg.LinAlgError()):
        assert run(breaks, quadratic(), [1, 1], how=how).status == "converged"
    with pytest.raises(ZeroDivisionError):
        run(breaks, quadratic(), [1, 1], how=ZeroDivisionError(), tol=1e-12)


def test_a_slope_that_only_fades_is_no_minimum():
    trace = run(pure_newton, Problem(np.exp, np.exp, np.exp), 0, max_iter=50)
    assert trace.status == "max_iter" and "not settled" in trace.message


@pytest.mark.parametrize("method", [bfgs, lbfgs])
def test_differences_that_are_too_coarse_give_the_fit_or_advice(method):
    t = np.linspace(0, 86400, 50)
    y = 70 * np.exp(-5e-5 * t) + 21
    problem = Problem(lambda p: np.sum((p[0] * np.exp(-p[1] * t) + p[2] - y) ** 2))
    trace = run(method, problem, [50, 1e-4, 10])
    if trace.status == "converged":
        assert_allclose(trace.x, [70, 5e-5, 21], rtol=1e-4)
    else:
        assert "rescale" in trace.message


@pytest.mark.parametrize("method", [bfgs, lbfgs, gradient_descent])
@pytest.mark.parametrize(
    "spoil", [lambda f: f + 1e12, lambda f: f + 1e15, lambda f: np.float32(f + 1000), np.float16]
)
def test_rounding_that_hides_the_slope_is_not_convergence(method, spoil):
    trace = run(method, Problem(lambda x: spoil((x[0] - 3) ** 2 + (x[1] + 1) ** 2)), [0, 0])
    assert trace.status != "converged"


@pytest.mark.parametrize("offset", [0, 1, 1000])
@pytest.mark.parametrize("method", [bfgs, lbfgs, backtracking_descent])
def test_good_differences_are_believed(method, offset):
    problem = Problem(lambda x: (x[0] - 3) ** 2 + 2 * x[1] ** 2 + x[0] * x[1] + offset)
    trace = run(method, problem, [0, 0, 5])  # f ignores the third variable
    assert trace.status == "converged"
    assert_allclose(trace.x, [24 / 7, -6 / 7, 5], atol=1e-4)


@pytest.mark.parametrize("start", [[1, 1], [5, 5], [0, 0]])
def test_a_wrong_gradient_is_named_whether_f_rose_or_fell(start):
    trace = run(gradient_descent, Problem(lambda x: np.sum((x - 1) ** 2), lambda x: 2 * x), start)
    assert trace.status == "stalled" and "check_gradient" in trace.message


@pytest.mark.parametrize("tol", [None, 1e-6])
@pytest.mark.parametrize("method", [gradient_descent, bfgs])
def test_an_integer_gradient_is_named_unless_it_is_right(method, tol):
    def grad(x):
        g = np.array([0, 0])
        g[:] = 2 * (x - 0.3)
        return g

    problem = Problem(lambda x: np.sum((x - 0.3) ** 2), grad)
    assert "integers" in run(method, problem, [0, 0], tol=tol).message
    plane = Problem(lambda x: x[0] + 2 * x[1], lambda x: np.array([1, 2]))
    trace = run(projected_gradient, plane, [1, 1], constraint=Box(0, 1), lr=0.3, tol=tol)
    assert trace.message == "Converged in 4 steps."


def test_a_climb_to_a_maximum_does_not_blame_the_gradient():
    hill = Problem(np.cos, lambda x: -np.sin(x), lambda x: -np.cos(x))
    trace = run(pure_newton, hill, 0.5)
    assert trace.status == "converged" and "a maximum" in trace.message


def test_a_saddle_is_named_only_if_the_set_leaves_a_way_down():
    H = np.array([[0, 1], [1, 0]])
    product = Problem(np.prod, lambda x: H @ x, lambda x: H)
    trace = run(projected_gradient, product, [0.5, 0.5], constraint=Box(0, 1), lr=1)
    assert trace.message == "Converged in 1 step."
    trace = run(projected_gradient, product, [0.5, 0.5], constraint=Box(-1, 1), lr=1)
    assert "saddle" in trace.message


@pytest.mark.parametrize("unit", [2.0**-30, 1, 2.0**30])
def test_a_saddle_is_named_without_a_hessian_and_in_any_units(unit):
    units, centre = np.array([1, unit]), np.array([0, 3])
    f, grad = saddle().f, saddle().grad
    problem = Problem(lambda x: f(x / units - centre), lambda x: grad(x / units - centre) / units)
    assert "a saddle" in run(bfgs, problem, [1, 3 * unit]).message


def test_an_infinite_gradient_ends_newtons_method_without_an_error():
    trace = run(newton, from_numpy(lambda x: np.sum(x + 1 / x)), [1.51182162, 1.9504637, 1.1441596])
    assert trace.status == "diverged"


def test_a_hessian_that_fails_does_not_lose_the_run():
    problem = Problem(saddle().f, saddle().grad, lambda x: 1 / 0)
    assert run(bfgs, problem, [1, 1]).status == "converged"


def test_a_rate_of_zero_is_named():
    trace = run(backtracking_descent, quadratic(), [1, 1], lr=linear(0.01, 5))
    assert trace.status == "stalled" and "rate" in trace.message
    assert "gradient" not in trace.message


@pytest.mark.parametrize(
    "problem",
    [
        Problem(lambda x: x @ x + 1j, lambda x: 2 * x),
        Problem(lambda x: x @ x + 1j),
        Problem(lambda x: x @ x, lambda x: 2 * x + 1j),
        Problem(lambda x: x @ x, lambda x: np.ma.array(2 * x, mask=[0, 1])),
        Problem(lambda x: np.ma.masked, lambda x: 2 * x),
    ],
)
def test_complex_and_masked_values_are_refused(problem):
    with pytest.raises((TypeError, ValueError), match=r"complex|masked"):
        run(gradient_descent, problem, [1, 1])


def test_an_average_of_the_iterates_must_itself_settle():
    def averaged(problem, x):
        mean = x
        for k, step in enumerate(gradient_descent(problem, x, lr=0.1), start=1):
            mean = mean + (step.x - mean) / k
            yield Step(mean, residual=step.residual)

    assert run(averaged, quadratic(), [1, 1]).status == "max_iter"


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_proximal_residual_is_believed_where_the_gradient_is_not_zero(scale):
    def ista(problem, x):
        while True:
            v = x - 0.3 * problem.grad(x) / scale
            ahead = np.sign(v) * np.maximum(abs(v) - 0.3, 0)
            yield Step(x, residual=scale * abs(ahead - x).max() / 0.3)
            x = ahead

    c = np.array([3.1, 0.5, -2.3])
    smooth = Problem(lambda x: scale * np.sum((x - c) ** 2) / 2, lambda x: scale * (x - c))
    trace = run(ista, smooth, c)  # f rises all the way from here
    assert trace.status == "converged"
    assert_allclose(trace.x, [2.1, 0, -1.3], atol=1e-5)


def test_the_names_of_options_decide_nothing():
    def descent(problem, x, **options):
        return gradient_descent(problem, x, lr=0.1)

    wrong = Problem(lambda x: (x - 3) @ (x - 3), lambda x: 2 * x - 3)
    for name in ("A", "G", "prox", "inequalities", "constraint"):
        assert "check_gradient" in run(descent, wrong, [0, 0], **{name: np.eye(2)}).message


def test_a_wrong_gradient_is_named_on_a_boundary():
    wrong = Problem(lambda x: (x - 3) @ (x - 3), lambda x: 2 * x - 3)
    trace = run(projected_gradient, wrong, [0, 0], constraint=Box(0, [1, 9]), lr=0.1)
    assert trace.status == "stalled" and "check_gradient" in trace.message


def test_only_a_failed_search_has_its_reason_replaced():
    def gives_up(problem, x, *, kind):
        yield x
        raise kind("the gradient norm exceeded my limit")

    rough = Problem(lambda x: x @ x)
    assert "exceeded my limit" in run(gives_up, rough, [1, 1], kind=Stalled).message
    assert "Central differences" in run(gives_up, rough, [1, 1], kind=SearchFailed).message


def test_a_methods_own_test_replaces_the_default_rule_but_not_tol():
    def judged(problem, x, *, until):
        for k in range(9):
            yield Step(x, residual=0.0, optimal=k == until, remark="barely")
        raise Stalled("no way on")

    bowl = quadratic()
    assert run(judged, bowl, [0, 0], until=5).message == "Converged in 5 steps, but barely."
    assert run(judged, bowl, [0, 0], until=None).status == "stalled"
    assert run(judged, bowl, [0, 0], until=5, tol=1e-6).steps == 0


@pytest.mark.parametrize("method", [fista, proximal_gradient])
@pytest.mark.parametrize("build", [from_numpy, Problem])
@pytest.mark.parametrize("c", [[3, 0.5], [3, 5], [3, 1.5]])
def test_a_penalty_that_counts_twice_is_named(method, build, c):
    def smooth(x):
        return np.sum((x - c) ** 2) / 2

    def whole(x):
        return smooth(x) + np.sum(abs(x))

    options = {"prox": soft_threshold, "lr": 1, "max_iter": 50}
    trace = run(method, build(whole), [1, 1], **options)
    assert trace.status != "converged" and "second time" in trace.message
    for right in (build(smooth), Problem(whole, lambda x: x - c)):
        trace = run(method, right, [1, 1], **options)
        assert trace.status == "converged"
        assert_allclose(trace.x, soft_threshold(np.array(c), 1), atol=1e-6)


def test_a_run_that_blows_up_is_told_to_lower_its_rate():
    for method, options in (fista, {"prox": soft_threshold}), (gradient_descent, {}):
        trace = run(method, quadratic(10), [1, 1], lr=0.25, max_iter=100, **options)
        assert "smaller rate" in trace.message and "max_iter" not in trace.message


@pytest.mark.parametrize("method", [bfgs, lbfgs, conjugate_gradient])
def test_a_float32_start_is_held_to_its_own_precision(method):
    t = np.linspace(0, 10, 40, dtype="f")
    y = (5 * np.exp(-0.7 * t) + 1 + np.random.default_rng(0).normal(size=40) / 10).astype("f")
    problem = from_residuals(lambda p: p[0] * np.exp(-p[1] * t) + p[2] - y)
    trace = run(method, problem, np.ones(3, "f"))
    assert trace.status == "converged"
    assert_allclose(trace.x, run(bfgs, problem, np.ones(3)).x, rtol=1e-3)
    assert "float32" in run(method, problem, np.ones(3, "f"), tol=1e-12).message


def test_a_start_on_a_plateau_is_no_success():
    well = from_numpy(lambda x: 1 - np.exp(-np.sum((x - 550) ** 2)))
    trace = run(bfgs, well, [1, 1])
    assert trace.status == "stalled" and "flat" in trace.message


@pytest.mark.parametrize("method", [bfgs, lbfgs, newton, trust_region, conjugate_gradient])
@pytest.mark.parametrize(
    ("first", "last", "degree"),
    [(2000, 2024, 2), (1950, 2020, 3), (1.7e9, 1.7e9 + 3600, 1), (290, 310, 3), (-1, 1, 3)],
)
def test_uncentred_columns_give_the_fit_or_advice(method, first, last, degree):
    rng, u = np.random.default_rng(degree), np.linspace(-1, 1, 40)
    X = np.vander(np.linspace(first, last, 40), degree + 1)
    for unit, start in (1, 0), (1, 1), (1e-6, 0), (1e6, 0):
        y = unit * (20 + np.polyval(3 * rng.normal(size=degree + 1), u) + rng.normal(size=40) / 3)
        least = np.polyfit(u, y, degree, full=True)[1][0] / 80
        trace = run(method, least_squares(X, y), np.full(degree + 1, start), max_iter=100)
        if trace.status == "converged":
            assert trace.f[-1] <= 1.001 * least
        else:
            assert first > 0 and "Centre and scale" in trace.message


@pytest.mark.parametrize("method", [bfgs, lbfgs, trust_region, conjugate_gradient])
@pytest.mark.parametrize(
    "f",
    [
        lambda x: (x[0] + 2 * x[1] - x[2] - 0.7) ** 2,
        lambda x: np.sum((x[1:] - x[:-1]) ** 2),
        lambda x: (x[0] * x[1] - 2) ** 2 + (x[1] * x[2] - 3) ** 2,
        lambda x: (x[1] ** 2 + 2 * x[2] ** 2) / (x @ x),
    ],
)
def test_a_valley_with_a_level_floor_is_a_minimum(method, f):
    trace = run(method, from_numpy(f), [1, 1.5, 0.8])
    assert trace.status == "converged" and trace.f[-1] < 1e-12

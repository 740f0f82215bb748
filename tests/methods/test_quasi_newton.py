import tracemalloc

import numpy as np
import pytest
from scipy.optimize import BFGS, LbfgsInvHessProduct, minimize

from course_lib import Problem, run
from course_lib.methods import bfgs, bfgs_update, dfp, dfp_update, lbfgs, two_loop
from course_lib.methods.numerics.inverse_hessian import LimitedMemory
from course_lib.problems import (
    breast_cancer,
    logistic_regression,
    quadratic,
    rosenbrock,
    saddle,
    standard_problems,
    standardize,
)

every_method = pytest.mark.parametrize("method", [dfp, bfgs, lbfgs])
VALLEY = rosenbrock()


def random_pairs(count, n, seed=0):
    rng = np.random.default_rng(seed)
    S = rng.normal(size=(count, n))
    return S, S * rng.uniform(0.1, 10, size=(count, n))


@pytest.mark.parametrize("update", [dfp_update, bfgs_update])
def test_updates_meet_the_secant_equation_and_stay_positive_definite(update):
    M = np.eye(6)
    for s, y in zip(*random_pairs(30, 6), strict=True):
        M = update(M, s, y)
        assert np.allclose(M @ y, s) and np.allclose(M, M.T)
        assert np.linalg.eigvalsh(M)[0] > 0


@pytest.mark.parametrize(("form", "update"), [("inv_hess", bfgs_update), ("hess", dfp_update)])
def test_updates_match_scipy(form, update):
    reference, M = BFGS(init_scale=1.0), np.eye(5)
    reference.initialize(5, form)
    for s, y in zip(*random_pairs(8, 5), strict=True):
        # DFP is BFGS for the Hessian itself, with s and y exchanged.
        reference.update(*((s, y) if form == "inv_hess" else (y, s)))
        M = update(M, s, y)
        assert np.allclose(M, reference.get_matrix(), rtol=1e-10)


def test_two_loop_matches_scipy_and_leaves_g_alone():
    n = 7
    (S, Y), g = random_pairs(4, n), np.arange(n)
    pairs = [(s, y, 1 / (y @ s)) for s, y in zip(S, Y, strict=True)]
    assert np.allclose(two_loop(g, pairs, 1.0), LbfgsInvHessProduct(S, Y) @ g)
    assert np.array_equal(g, np.arange(n))


def test_two_loop_equals_bfgs_from_a_scaled_identity():
    M, pairs, g = 0.3 * np.eye(5), [], np.arange(5.0)
    for s, y in zip(*random_pairs(9, 5), strict=True):
        M = bfgs_update(M, s, y)
        pairs.append((s, y, 1 / (y @ s)))
        assert np.allclose(two_loop(g, pairs, 0.3), M @ g)


@pytest.mark.parametrize("method", [dfp, bfgs])
def test_exact_searches_finish_a_quadratic_in_n_steps(method):
    bowl = quadratic(30, n=5)
    assert run(method, bowl, bowl.start, c2=1e-10).steps == 5


def test_dfp_and_bfgs_share_their_path_under_exact_searches():
    paths = [run(m, VALLEY, VALLEY.start, c2=1e-9, max_iter=8).xs for m in (dfp, bfgs)]
    assert np.allclose(*paths, atol=1e-5)


def test_rosenbrock_takes_about_the_34_steps_of_nocedal_and_wright():
    assert 30 <= run(bfgs, VALLEY, [-1.2, 1], tol=1e-5).steps <= 38


def test_bfgs_is_superlinear_and_a_short_memory_is_not():
    bowl = quadratic(100, n=10)
    full, short = (
        run(method, bowl, bowl.start, tol=1e-10, **options)
        for method, options in [(bfgs, {}), (lbfgs, {"memory": 3})]
    )
    assert full.residual[-1] < 1e-4 * full.residual[-4]
    assert short.status == "converged" and short.steps > 3 * full.steps


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("method", "baseline", "options"), [(bfgs, "BFGS", {}), (lbfgs, "L-BFGS-B", {"ftol": 0})]
)
def test_as_reliable_and_as_cheap_as_scipy(method, baseline, options):
    lead, ratios = 0, []
    for problem in standard_problems().values():
        for x0 in (problem.start, 10 * problem.start):
            trace = run(method, problem, x0)
            result = minimize(
                problem.f, x0, jac=problem.grad, method=baseline, options={"gtol": 1e-6, **options}
            )
            solved = np.array([trace.f[-1], result.fun]) <= problem.minimum * (1 + 1e-5) + 1e-7
            lead += int(solved[0]) - int(solved[1])
            if solved.all():
                ratios.append(trace.evaluations[-1] / (result.nfev + result.njev))
    assert lead >= -1 and len(ratios) >= 28
    assert np.median(ratios) <= 1.1


@every_method
def test_breast_cancer_optimum(method):
    X, y, _ = breast_cancer()
    trace = run(method, logistic_regression(standardize(X), y), np.zeros(31), tol=1e-10)
    assert trace.status == "converged"
    assert len(y) * trace.f[-1] == pytest.approx(37.7589459619, abs=1e-9)


@every_method
@pytest.mark.parametrize("x0", [3, 10])
@pytest.mark.parametrize("outside", [np.nan, np.inf, -np.inf])
def test_backs_off_into_the_domain(method, x0, outside):
    problem = Problem(lambda x: x - np.log(x) if x[0] > 0 else outside, lambda x: 1 - 1 / x)
    trace = run(method, problem, x0)
    assert trace.status == "converged" and trace.x == pytest.approx([1], abs=1e-5)


@every_method
def test_a_start_with_negative_curvature(method):
    trace = run(method, Problem(lambda x: x**4 / 4 - x**2 / 2, lambda x: x**3 - x), 0.1)
    assert trace.status == "converged" and trace.f[-1] == pytest.approx(-0.25)


@every_method
def test_a_gradient_that_reuses_its_buffer_or_returns_x(method):
    buffer = np.empty(2)

    def grad(x):
        buffer[:] = VALLEY.grad(x)
        return buffer

    assert run(method, Problem(VALLEY.f, grad), [-1.2, 1]).x == pytest.approx([1, 1], abs=1e-5)
    trace = run(method, Problem(lambda x: x @ x / 2, lambda x: x), [3, 4])
    assert trace.xs[0].tolist() == [3, 4] and trace.x == pytest.approx([0, 0], abs=1e-6)


@every_method
def test_endings(method):
    assert "saddle" in run(method, saddle(), [1, 0]).message
    wrong = run(method, Problem(VALLEY.f, lambda x: -VALLEY.grad(x)), VALLEY.start)
    assert wrong.status == "stalled" and "check_gradient" in wrong.message
    for unbounded in (Problem(np.sum, np.ones_like), Problem(lambda x: -x @ x, lambda x: -2 * x)):
        assert "may have no minimum" in run(method, unbounded, [1, 2]).message


@every_method
def test_without_a_gradient_and_in_single_precision(method):
    assert run(method, Problem(VALLEY.f), VALLEY.start).x == pytest.approx([1, 1], abs=1e-4)
    seen = set()
    problem = Problem(lambda x: seen.add(x.dtype.name) or VALLEY.f(x), VALLEY.grad)
    trace = run(method, problem, np.float32([-1.2, 1]), tol=1e-3)
    assert trace.x == pytest.approx([1, 1], abs=1e-2) and seen == {"float32"}


@pytest.mark.parametrize("memory", [1, 3, 20, 10**9])
def test_the_matrix_form_gives_the_two_loops_direction(memory):
    rng, pairs = np.random.default_rng(0), []
    x, g = rng.normal(size=(2, 30))
    M = LimitedMemory(g, memory)
    for s in rng.normal(size=(45, 30)):
        y = s * rng.uniform(1, 10, 30)
        M.update(x, s, y)
        M.update(x, s, -y)  # a negative curvature is ignored
        pairs.append((s, y, 1 / (y @ s)))
        assert np.allclose(-M.direction(g), two_loop(g, pairs[-memory:], y @ s / (y @ y)))


def test_lbfgs_memory_is_linear_in_n_and_does_not_grow_with_the_steps():
    problem = rosenbrock(50_000)
    tracemalloc.start()
    run(lbfgs, problem, problem.start, memory=5, max_iter=40)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < (2 * 5 + 20) * problem.start.nbytes


@pytest.mark.parametrize(
    ("method", "name", "value"),
    [(lbfgs, "memory", 0), (lbfgs, "memory", 2.5), (bfgs, "c2", 1), (dfp, "c2", 0)],
)
def test_bad_options_are_named(method, name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        run(method, VALLEY, VALLEY.start, **{name: value})

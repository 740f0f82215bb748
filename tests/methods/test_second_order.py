import numpy as np
import pytest
import sympy as sp
from scipy import optimize
from scipy.sparse import csr_array
from scipy.special import huber

from course_lib import Problem, run
from course_lib.methods import downhill_newton_step, gradient_descent, newton, pure_newton
from course_lib.problems import (
    breast_cancer,
    from_sympy,
    least_squares,
    logistic_regression,
    plateau,
    quadratic,
    rosenbrock,
    saddle,
    standardize,
)

x, y = sp.symbols("x y")
both = pytest.mark.parametrize("method", [pure_newton, newton])


def in_other_variables(problem, P):
    """The same problem in z, where x = Pz."""
    return Problem(
        lambda z: problem.f(P @ z),
        lambda z: P.T @ problem.grad(P @ z),
        lambda z: P.T @ problem.hess(P @ z) @ P,
    )


@both
@pytest.mark.parametrize("condition", [1, 1e3, 1e8])
def test_a_quadratic_takes_one_step(method, condition):
    bowl = quadratic(condition, angle=30, n=5)
    trace = run(method, bowl, bowl.start)
    assert (trace.status, trace.steps) == ("converged", 1)
    assert trace.x == pytest.approx(0, abs=1e-6)


@both
def test_a_start_at_the_optimum_needs_no_hessian(method):
    trace = run(method, rosenbrock(), [1, 1])
    assert (trace.status, trace.steps, trace.counts["hess"]) == ("converged", 0, 0)


@both
def test_a_missing_hessian_is_named(method):
    with pytest.raises(ValueError, match="needs the Hessian"):
        run(method, Problem(lambda x: x @ x, lambda x: 2 * x), [1, 2])


@both
def test_the_error_squares_near_a_regular_minimum(method):
    errors = run(method, from_sympy(sp.exp(x) - x, x), 0.5, tol=1e-9).xs[1:, 0]
    assert errors == pytest.approx([1.065e-1, 5.478e-3, 1.498e-5, 1.121e-10], rel=1e-3)


@both
def test_the_error_shrinks_by_two_thirds_at_a_flat_minimum(method):
    trace = run(method, from_sympy(x**4, x), 1.0)
    assert trace.xs[:, 0] == pytest.approx((2 / 3) ** trace.k)


@both
@pytest.mark.parametrize("seed", range(5))
def test_a_change_of_variables_changes_no_iterate(method, seed):
    rng = np.random.default_rng(seed)
    P, start = rng.normal(size=(2, 2)), rng.normal(size=2)
    convex = from_sympy(sp.exp(x + 3 * y) + sp.exp(x - 3 * y) + sp.exp(-x), [x, y])
    direct = run(method, convex, start, max_iter=3, tol=0)
    z0 = np.linalg.solve(P, start)
    changed = run(method, in_other_variables(convex, P), z0, max_iter=3, tol=0)
    assert changed.xs @ P.T == pytest.approx(direct.xs, abs=1e-7)


def test_pure_newton_is_scipys_root_finder_on_the_derivative():
    problem = from_sympy(x**4 / 4 + sp.exp(x), x)
    steps = []

    def slope(t):
        steps.append(t)
        return t**3 + np.exp(t)

    optimize.newton(slope, 2.0, fprime=lambda t: 3 * t**2 + np.exp(t))
    assert run(pure_newton, problem, 2.0, max_iter=6).xs[:, 0] == pytest.approx(steps[:7])


def test_pure_newton_takes_a_rate_or_a_schedule():
    assert run(pure_newton, quadratic(), [4, 8], lr=0.5, max_iter=2).x == pytest.approx([1, 2])
    trace = run(pure_newton, quadratic(), [6, 12], lr=lambda k: 1 / (k + 2), max_iter=2)
    assert trace.x == pytest.approx([2, 4])


def test_pure_newton_runs_away_on_a_convex_function():
    hyperbola = from_sympy(sp.sqrt(1 + x**2), x)
    trace = run(pure_newton, hyperbola, 1.1)
    assert trace.xs[1:5, 0] == pytest.approx([-1.331, 2.358, -13.11, 2253], rel=1e-3)
    assert trace.status in ("diverged", "stalled")
    assert run(newton, hyperbola, 1.1).x == pytest.approx(0, abs=1e-6)


def test_pure_newton_finds_a_maximum():
    wave = from_sympy(sp.cos(x), x)
    trace = run(pure_newton, wave, 0.5)
    assert trace.x == pytest.approx(0, abs=1e-6) and "maximum" in trace.message
    assert run(newton, wave, 0.5).f[-1] == pytest.approx(-1)


def test_pure_newton_is_drawn_to_a_saddle_that_others_leave():
    trace = run(pure_newton, saddle(), [1, 0.1])
    assert trace.x == pytest.approx([0, 0], abs=1e-6) and "saddle" in trace.message
    assert run(newton, saddle(), [1, 0.1]).x == pytest.approx([0, 1], abs=1e-6)
    escaped = run(gradient_descent, saddle(), [1, 1e-6], lr=0.1)
    assert escaped.x == pytest.approx([0, 1], abs=1e-5)


def test_pure_newton_may_climb_and_still_converge():
    trace = run(pure_newton, rosenbrock(), [-1.2, 1])
    assert trace.status == "converged" and trace.f.max() == pytest.approx(1412, abs=1)


@pytest.mark.parametrize("formula", [x + y**2, (x + y) ** 2, x ** sp.Rational(3, 2) + y**2])
def test_pure_newton_stalls_on_a_singular_or_infinite_hessian(formula):
    trace = run(pure_newton, from_sympy(formula, [x, y]), [0, 1])
    assert trace.status == "stalled" and "Hessian is singular" in trace.message
    assert trace.xs.tolist() == [[0, 1]]


def test_newton_takes_nocedal_and_wrights_21_steps():
    trace = run(newton, rosenbrock(), [-1.2, 1], tol=1e-5)
    assert trace.steps == 21 and (np.diff(trace.f) < 0).all()
    assert trace.counts["grad"] == 22 and trace.counts["hess"] == 21
    assert trace.column("lr")[-3:].tolist() == [1, 1, 1]


def test_newton_names_the_saddle_that_it_cannot_leave():
    assert "saddle" in run(newton, saddle(), [1, 0]).message


@pytest.mark.parametrize(
    ("formula", "start", "lowest"),
    [
        pytest.param(x**4 / 4 - x**2 / 2 + y**2, [0.1, 1], -0.25, id="indefinite"),
        pytest.param((x + y - 1) ** 2, [3, 4], 0, id="singular"),
        pytest.param(x**4 / 4 - x + y**2, [0, 1], -0.75, id="inflection"),
        pytest.param(sp.sin(x) + sp.sin(y), [0, 0], -2, id="zero Hessian"),
        pytest.param(x**4 + y**4 - 4 * x * y, [1e-20, 1], -2, id="tiny diagonal"),
        pytest.param(x ** sp.Rational(3, 2) * 2 - 3 * x + y**2, [0, 1], -1, id="infinite Hessian"),
        pytest.param(x - sp.log(x) + y - sp.log(y), [3, 10], 2, id="domain"),
        pytest.param(x - sp.log(x) + y - sp.log(y), [1e-9, 1e9], 2, id="edge of the domain"),
        pytest.param(sp.exp(x) - x + y**2, [-720, 0], 1, id="Hessian underflows"),
        pytest.param(sp.sqrt(1 + x**2) + sp.sqrt(1 + y**2), [1e4, -30], 2, id="far start"),
        pytest.param((x - 1e6) ** 2 + (y - 2e-6) ** 2 + (x * y - 2) ** 2, [1, 1], 0, id="Brown"),
        pytest.param(
            (1e4 * x * y - 1) ** 2 + (sp.exp(-x) + sp.exp(-y) - 1.0001) ** 2, [0, 1], 0, id="Powell"
        ),
    ],
)
def test_newton_solves_awkward_problems(formula, start, lowest):
    trace = run(newton, from_sympy(formula, [x, y]), start, tol=1e-9)
    assert trace.status == "converged"
    assert trace.f[-1] == pytest.approx(lowest, abs=1e-12)


def test_newton_leaves_a_plateau():
    trace = run(newton, plateau(), plateau().start)
    assert trace.steps < 20 and trace.x == pytest.approx(0, abs=1e-6)


def test_newton_ignores_units_where_the_hessian_is_indefinite():
    units = np.diag([1e-9, 1e9])
    tilted = from_sympy(x**4 + y**4 - 4 * x * y, [x, y])
    direct = run(newton, tilted, [0.1, 0.3], max_iter=5)
    scaled = run(newton, in_other_variables(tilted, units), [0.1e9, 0.3e-9], max_iter=5)
    assert scaled.xs @ units == pytest.approx(direct.xs)


@pytest.mark.parametrize("offset", [0, 1e3, 1e9, -1e12])
def test_newton_reaches_a_tight_tolerance_where_f_is_flat_to_rounding(offset):
    valley = rosenbrock()
    lifted = Problem(lambda x: valley.f(x) + offset, valley.grad, valley.hess)
    cancelled = Problem(lambda x: lifted.f(x) - offset, valley.grad, valley.hess)
    for problem in (lifted, cancelled):
        trace = run(newton, problem, valley.start, tol=1e-10)
        assert trace.status == "converged" and trace.x == pytest.approx(1, abs=1e-9)


def test_newton_stalls_soon_when_the_tolerance_is_out_of_reach():
    X, labels, _ = breast_cancer()
    trace = run(newton, logistic_regression(X, labels), np.zeros(31), tol=0)
    assert trace.status == "stalled" and trace.steps < 50 and trace.residual[-1] < 1e-10


def test_newton_does_not_follow_a_wrong_gradient_uphill():
    wrong = Problem(lambda x: x @ x, lambda x: 2 * (x - 5), lambda x: 2 * np.eye(1))
    trace = run(newton, wrong, 1.0)
    assert trace.status == "stalled" and trace.x == 1


def test_newton_never_converges_on_a_function_without_a_minimum():
    assert run(newton, from_sympy(y**2 - x**2, [x, y]), [1, 1]).status != "converged"


def test_newton_fits_dependent_columns():
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(30, 3)) @ rng.normal(size=(3, 8)), rng.normal(size=30)
    trace = run(newton, least_squares(X, targets), np.zeros(8), tol=1e-10)
    assert trace.status == "converged" and abs(trace.x).max() < 100
    assert X @ trace.x == pytest.approx(X @ np.linalg.lstsq(X, targets)[0])


def test_newton_matches_scipy_on_a_huber_regression():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 10))
    targets = X @ rng.normal(scale=50, size=10) + rng.normal(size=100)
    problem = Problem(
        lambda w: huber(1, X @ w - targets).sum(),
        lambda w: X.T @ np.clip(X @ w - targets, -1, 1),
        lambda w: X.T * (abs(X @ w - targets) < 1) @ X,
    )
    expected = optimize.minimize(problem.f, np.zeros(10), jac=problem.grad).x
    assert run(newton, problem, np.zeros(10)).x == pytest.approx(expected, abs=1e-4)


@both
def test_logistic_regression_takes_a_handful_of_steps(method):
    X, labels, _ = breast_cancer()
    trace = run(method, logistic_regression(standardize(X), labels), np.zeros(31), tol=1e-10)
    assert trace.status == "converged" and trace.steps <= 10
    assert 569 * trace.f[-1] == pytest.approx(37.7589459619, abs=1e-9)


def test_newton_works_in_single_precision():
    trace = run(newton, rosenbrock(), np.array([0, 1], dtype=np.float32), tol=1e-3)
    assert trace.x.dtype == np.float32 and trace.x == pytest.approx(1, abs=1e-2)


def test_the_step_takes_the_size_of_each_curvature():
    H = np.array([[1.0, 2.0], [2.0, 1.0]])  # eigenvalues 3 and −1, so |H| is [[2, 1], [1, 2]]
    assert downhill_newton_step(H, np.array([3.0, 0.0])) == pytest.approx([-2, 1])


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_a_pivot_that_rounding_made_positive_does_not_send_the_step_far_along_a_flat_axis(form):
    H = form([[1.0, 1.0], [1.0, 1.0 + 4e-16]])  # a column twice, as differences give its Hessian
    d = downhill_newton_step(H, np.array([1.0, 1.0 + 1e-10]))
    assert d.sum() == pytest.approx(-1) and abs(d).max() < 100


def test_the_step_is_downhill_for_any_hessian():
    rng = np.random.default_rng(0)
    for _ in range(200):
        Q, g = np.linalg.qr(rng.normal(size=(4, 4)))[0], rng.normal(size=4)
        H = Q * rng.choice([-1e6, -1, 0, 1e-9, 1, 1e6], size=4) @ Q.T
        assert -np.inf < g @ downhill_newton_step(H, g) < 0

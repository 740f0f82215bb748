"""interior_point against SciPy, closed forms, and problems that have no solution."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import linprog, minimize, nnls
from scipy.special import softmax

from course_lib import Problem, run
from course_lib.methods import interior_point
from course_lib.problems import least_squares, rosenbrock
from tests.methods.programs import FAMILIES


def bowl(c, Q=None):
    c = np.array(c, dtype=float)
    Q = np.zeros((c.size, c.size)) if Q is None else np.array(Q, dtype=float)
    return Problem(lambda x: x @ Q @ x / 2 + c @ x, lambda x: Q @ x + c, lambda x: Q)


def ball(centre, radius=1.0):
    return Problem(lambda x: (x - centre) @ (x - centre) - radius**2, lambda x: 2 * (x - centre))


def planted(seed, rank):
    """A program built around a KKT point, often degenerate, with no interior or a repeated row."""
    rng = np.random.default_rng(seed)
    n = rng.integers(2, 15)
    m, p = rng.integers(1, 3 * n), rng.integers(0, n)
    x, G, A = rng.normal(size=n), rng.normal(size=(m, n)), rng.normal(size=(p, n))
    if seed % 4 == 0:
        G, m = -np.eye(n), n
    touches = rng.random(m) < 0.5
    h = G @ x + ~touches * rng.random(m)
    R = rng.normal(size=(int(rank * n), n))
    c = -R.T @ R @ x - (touches * rng.random(m) * (rng.random(m) < 0.8)) @ G
    c -= rng.normal(size=p) @ A
    if seed % 3 == 0:
        G, h = np.vstack([G, -G[touches][:1]]), np.append(h, -h[touches][:1])
        A = np.vstack([A, A.sum(axis=0)])
    start = rng.normal(size=n) * [0, 1, 100, 1e4, 1e6][seed % 5]
    return c, R.T @ R, {"G": G, "h": h, "A": A, "b": A @ x}, x, start


@pytest.mark.parametrize("rank", [0, 0.5, 2])
def test_it_finds_a_planted_optimum_and_its_multipliers(rank, seeds=range(20)):
    for seed in seeds:
        c, Q, constraints, best, start = planted(seed, rank)
        trace = run(interior_point, bowl(c, Q), start, **constraints)
        assert trace.status == "converged", (seed, trace.message)
        assert_allclose(trace.f[-1], bowl(c, Q).f(best), atol=1e-6, rtol=1e-6, err_msg=str(seed))
        lam, nu = trace.info[-1]["multipliers"], trace.info[-1]["equality_multipliers"]
        assert (lam >= 0).all() and (constraints["G"] @ trace.x <= constraints["h"] + 1e-6).all()
        assert_allclose(
            Q @ trace.x + c + lam @ constraints["G"] + nu @ constraints["A"], 0, atol=1e-5
        )


def test_it_gives_scipys_verdict_on_random_linear_programs(seeds=range(45)):
    seen = set()
    for seed in seeds:
        rng = np.random.default_rng(seed)
        n = rng.integers(2, 9)
        m, p = rng.integers(1, 3 * n), rng.integers(0, 2)
        c, G, h, A, b = (rng.normal(size=size) for size in (n, (m, n), m, (p, n), p))
        truth = linprog(c, G, h + 0.5, A, b, bounds=(None, None), options={"presolve": False})
        start = rng.normal(size=n) * 100.0 ** (seed % 3)
        trace = run(interior_point, bowl(c), start, G=G, h=h + 0.5, A=A, b=b)
        word = {0: "Converged", 2: "infeasible", 3: "unbounded"}[truth.status]
        assert word in trace.message, (seed, trace.message)
        seen.add(word)
        if truth.success:
            assert_allclose(trace.f[-1], truth.fun, atol=1e-6, rtol=1e-6)
            assert_allclose(trace.info[-1]["multipliers"], -truth.ineqlin.marginals, 1e-3, 1e-3)
    assert len(seen) == 3


@pytest.mark.parametrize("f_unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize("x_unit", [1e-8, 1e8, np.array([1e-4, 1e4])], ids=str)
def test_units_do_not_matter_in_a_linear_program(f_unit, x_unit):
    G = np.array([[1, 2], [3e6, 1e6], [-1, 0], [0, -1]]) / x_unit
    trace = run(interior_point, bowl(-f_unit * np.ones(2) / x_unit), [0, 0], G=G, h=[4, 6e6, 0, 0])
    assert trace.status == "converged"
    assert_allclose(trace.x / x_unit, [1.6, 1.2], rtol=1e-6)


@pytest.mark.parametrize("seed", [3, 18])
def test_badly_scaled_equations_open_no_false_way_down(seed):
    c, _, constraints, best, _ = planted(seed, 0)
    units = 10 ** np.random.default_rng(seed).uniform(-3, 3, c.size)
    constraints |= {"G": constraints["G"] * units, "A": constraints["A"] * units}
    trace = run(interior_point, bowl(c * units), np.ones(c.size), **constraints)
    assert trace.status == "converged" and trace.f[-1] == pytest.approx(c @ best)


def test_it_needs_no_derivatives():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(12, 5)), rng.normal(size=12)
    trace = run(
        interior_point, Problem(lambda w: np.sum((X @ w - y) ** 2)), -np.ones(5), G=-np.eye(5), h=0
    )
    assert trace.status == "converged"
    assert_allclose(trace.x, nnls(X, y)[0], atol=1e-6)


def test_curved_inequalities_agree_with_slsqp(seeds=range(8)):
    for seed in seeds:
        rng = np.random.default_rng(seed)
        c, centres = rng.normal(size=4), rng.normal(size=(3, 4))
        balls = [ball(centre, np.linalg.norm(centre) + 0.3) for centre in centres]
        f = Problem(lambda x, c=c: np.sqrt(1 + (x - 5 * c) @ (x - 5 * c))) if seed % 2 else bowl(c)
        rules = [{"type": "ineq", "fun": lambda x, b=b: -b.f(x)} for b in balls]
        truth = minimize(f.f, np.zeros(4), constraints=rules, tol=1e-12)
        trace = run(interior_point, f, rng.normal(size=4) * 10.0 ** (seed % 4), inequalities=balls)
        assert trace.status == "converged", (seed, trace.message)
        assert_allclose(trace.f[-1], truth.fun, atol=1e-6)


def test_it_stays_in_the_domain_of_f():
    c = np.array([0.0, 1, 8])
    entropy = Problem(lambda x: x @ (np.log(x) + c), lambda x: np.log(x) + 1 + c)
    trace = run(interior_point, entropy, [5, 0.01, 2], G=-np.eye(3), h=0, A=[1, 1, 1], b=1)
    assert trace.status == "converged"
    assert_allclose(trace.x, softmax(-c), rtol=1e-5)


def test_it_finds_a_local_minimum_of_a_function_that_is_not_convex():
    trace = run(interior_point, rosenbrock(), [-1.2, 1], inequalities=[ball(0)])
    assert trace.status == "converged"
    assert_allclose(trace.x, [0.7864, 0.6177], atol=1e-4)


def test_the_klee_minty_cube_takes_few_steps():
    i = np.arange(8)
    G = np.vstack([np.tril(2.0 ** (i[:, None] - i + 1), -1) + np.eye(8), -np.eye(8)])
    h = np.append(5.0 ** (i + 1), np.zeros(8))
    trace = run(interior_point, bowl(-(2.0 ** i[::-1])), np.zeros(8), G=G, h=h, max_iter=60)
    assert trace.status == "converged" and trace.f[-1] == pytest.approx(-(5**8))


def test_a_far_minimum_is_not_taken_for_none():
    trace = run(interior_point, bowl([-1e13], [[1]]), [0], G=[[-1]], h=[0])
    assert trace.status == "converged" and trace.x == pytest.approx(1e13)


@pytest.mark.parametrize("start", [[3, 3], [0, 0]])
def test_two_discs_that_touch_are_not_called_infeasible(start):
    discs = [ball(np.array([1, 0])), ball(np.array([-1, 0]))]
    trace = run(interior_point, bowl([0, 1]), start, inequalities=discs)
    assert "infeasible" not in trace.message
    assert_allclose(trace.x, 0, atol=1e-5)


PARABOLA = Problem(lambda x: x[0] ** 2 - x[1], lambda x: np.array([2 * x[0], -1]))


@pytest.mark.parametrize("start", [[0, 0], [3e4, -70]])
@pytest.mark.parametrize(
    ("word", "problem", "constraints"),
    [
        ("infeasible", bowl([0, 0], np.eye(2)), {"A": [[1, 1], [2, 2]], "b": [0, 1e-7]}),
        ("infeasible", bowl([0, 0], np.eye(2)), {"G": [[1, 0], [-1, 0]], "h": [1, -1.00001]}),
        ("infeasible", bowl([0, 1]), {"G": [[1, 0], [-1, 0]], "h": [0, -1]}),
        ("infeasible", bowl([1, 1]), {"G": -np.eye(2), "h": 0, "A": [1, 1], "b": -1}),
        ("infeasible", bowl([1, 1]), {"G": [[0, 0]], "h": [-1]}),
        ("infeasible", bowl([1, 0]), {"inequalities": [ball(0), ball(2)]}),
        ("infeasible", bowl([1, 0]), {"inequalities": [ball(0)], "A": [1, 0], "b": 2}),
        ("unbounded", bowl([1, 0]), {}),
        ("unbounded", bowl([1, 0]), {"A": [1, 1], "b": 1}),
        ("unbounded", bowl([-1e-9, 0]), {"G": -np.eye(2), "h": 0}),
        ("unbounded", bowl([-1, -1], [[1, -1], [-1, 1]]), {"G": -np.eye(2), "h": 0}),
        ("unbounded", bowl([-1, 0]), {"inequalities": [PARABOLA]}),
        ("unbounded", Problem(lambda x: 3 * x[0] - x[1]), {"G": -np.eye(2), "h": 0}),
    ],
)
def test_it_says_when_there_is_no_solution(word, problem, constraints, start):
    trace = run(interior_point, problem, start, **constraints)
    assert trace.status == "stalled" and word in trace.message, trace.message


@pytest.mark.parametrize(
    ("constraints", "words"),
    [
        ({"G": np.eye(2)}, "go together"),
        ({"G": np.eye(3), "h": 0}, "2 columns"),
        ({"A": np.eye(2), "b": [1, 2, 3]}, "an entry for each"),
        ({"G": np.eye(2), "h": [0, np.nan]}, "finite"),
        ({"inequalities": [lambda x: x[0]]}, "list of Problems"),
    ],
)
def test_bad_constraints_are_refused(constraints, words):
    with pytest.raises((ValueError, TypeError), match=words):
        run(interior_point, bowl([1, 1]), [0, 0], **constraints)


def test_an_infinite_bound_is_no_bound():
    trace = run(interior_point, bowl([-2, -2], np.eye(2)), [0, 0], G=np.eye(2), h=[1, np.inf])
    assert_allclose([trace.x, trace.info[-1]["multipliers"]], [[1, 2], [1, 0]], atol=1e-6)


def against_highs(family, seed):
    """Solve one program in some units. Give the trace, HiGHS's word for it, and the error."""
    rng = np.random.default_rng(seed)
    c, G, h, A, b = family(rng)
    truth = linprog(c, G, h, A, b, bounds=(None, None), options={"presolve": False})
    mixed = 10 ** rng.uniform(-2, 2, len(c))
    f_unit, x_unit = [(1, 1), (1e-6, 1e6), (1e6, 1e-6), (1e3, 1e3), (1, mixed)][seed % 5]
    rows = 10 ** (rng.uniform(-3, 3, len(h)) * (seed % 2))
    start = [0 * c, 1 + 0 * c, 10 * x_unit * rng.normal(size=len(c))][seed % 3]
    constraints = {"G": G / x_unit * rows[:, None], "h": h * rows, "A": A / x_unit, "b": b}
    trace = run(interior_point, bowl(f_unit * c / x_unit), start, **constraints)
    x, word = trace.x / x_unit, {0: "Converged", 2: "infeasible", 3: "unbounded"}[truth.status]
    miss = abs(c @ x - truth.fun) if truth.success else np.inf
    return trace, word, max(miss, *(G @ x - h), *abs(A @ x - b))


@pytest.mark.parametrize("family", FAMILIES)
def test_degenerate_programs_get_the_verdict_of_highs_in_any_units(family, seeds=range(15)):
    results = {seed: against_highs(family, seed) for seed in seeds}
    false = [s for s, (t, _, error) in results.items() if t.status == "converged" and error > 1e-6]
    missed = [s for s, (t, word, _) in results.items() if word not in t.message]
    assert (false, missed) == ([], [])


@pytest.mark.parametrize("degree", [1, 2, 3, 4])
def test_uncentred_columns_give_the_least_squares_fit_or_no_success(degree, seeds=range(3)):
    for seed in seeds:
        t = np.arange(1990.0, 2021)
        y = np.polynomial.polynomial.polyval((t - 2005) / 15, np.ones(degree + 1))
        y += 0.1 * np.random.default_rng(seed).normal(size=t.size)
        least = np.mean((np.polynomial.Polynomial.fit(t, y, degree)(t) - y) ** 2) / 2
        problem, n = least_squares(np.vander(t, degree + 1), y), degree + 1
        bounds = {"G": np.eye(n)[:1], "h": 1e3} if seed else {}
        trace = run(interior_point, problem, np.zeros(n), max_iter=100, **bounds)
        assert trace.status == "converged" or degree > 1
        assert trace.status != "converged" or trace.f[-1] == pytest.approx(least, rel=1e-4)


@pytest.mark.parametrize(
    "constraints", [{"G": [[1, 1]], "h": 10}, {"G": [[1, 1]], "h": 2}, {"A": [1, 2], "b": 1}]
)
def test_a_wrong_gradient_is_named(constraints):
    slip = Problem(lambda x: (x - 3) @ (x - 3), lambda x: 2 * x - 3)
    trace = run(interior_point, slip, [0, 0], **constraints)
    assert trace.status == "stalled" and "check_gradient" in trace.message


SIMPLEX = {"G": -np.eye(3), "h": 0, "A": np.ones(3), "b": 1}


@pytest.mark.parametrize("tol", [None, 1e-8])
@pytest.mark.parametrize("given", [1, 2, 3], ids=["f", "grad", "hess"])
@pytest.mark.parametrize(
    ("Q", "start", "constraints", "is_minimum"),
    [
        (-2 * np.eye(3), np.full(3, 1 / 3), SIMPLEX, False),
        (-2 * np.eye(3), [0.6, 0.3, 0.1], SIMPLEX, True),
        (np.diag([2, -2]), [0.5, 0], {"inequalities": [ball(0)]}, False),
        (np.diag([2, -2]), [1, 1], {"A": [0, 1], "b": 1}, True),
        ([[-2]], [0], {"G": [[1], [-1]], "h": [1, 0]}, False),
        ([[0, 1], [1, 0]], [0, 0], {"G": -np.eye(2), "h": 0}, True),
    ],
)
def test_a_stationary_point_that_is_no_minimum_gets_a_remark(
    Q, start, constraints, is_minimum, given, tol
):
    full = bowl(np.zeros(len(Q)), Q)
    problem = Problem(*[full.f, full.grad, full.hess][:given])
    trace = run(interior_point, problem, start, tol=tol, **constraints)
    assert trace.status == "converged"
    assert ("saddle or a maximum" in trace.message) != is_minimum


def test_a_row_that_cannot_hold_is_infeasible_among_others():
    G = [[0, -2], [0, 0], [0, 0], [-1, 0], [0, -1]]
    trace = run(interior_point, bowl([-5, 5]), [1, 1], G=G, h=[1, 3, -1, 0, 0])
    assert "infeasible" in trace.message

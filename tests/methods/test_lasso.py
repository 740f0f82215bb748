"""The lasso's two solvers, against scikit-learn and the published diabetes path."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn.linear_model import Lasso, lars_path

from course_lib import Stalled, run
from course_lib.core import central_differences
from course_lib.methods import (
    LassoProblem,
    admm,
    lasso,
    lasso_admm,
    lasso_descent,
    lasso_path,
    soft_threshold,
)
from course_lib.problems import diabetes, quadratic

both_solvers = pytest.mark.parametrize("solve", [lasso, lasso_admm])


def published_data():
    X, y, _ = diabetes(scaled=True)
    return X, y - y.mean()


def sample(kind, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(25, 70) if kind == "wide" else (60, 12))
    y = X[:, :4] @ [3, -2, 1, 0.5] + rng.normal(size=len(X))
    if kind == "correlated":
        X += 2 * rng.normal(size=(len(X), 1))
    if kind == "mixed units":
        X *= np.geomspace(1e-2, 1e2, 12)
    if kind == "zero column":
        X[:, 1] = 0
    if kind == "repeated":
        X = np.column_stack([X, X[:, :2], -X[:, 0]])
    return X, y


def by_sklearn(X, y, lam):
    return Lasso(lam / len(y), fit_intercept=False, tol=1e-14, max_iter=10**6).fit(X, y).coef_


@pytest.mark.parametrize("v", [-3, -1, 0, 0.4, 2.5])
def test_soft_threshold_is_the_proximal_operator(v):
    found = minimize_scalar(lambda x: abs(x) + (x - v) ** 2 / 2, tol=1e-12).x
    assert soft_threshold(v, 1) == pytest.approx(found, abs=1e-6)


def test_soft_threshold_takes_lists_and_gives_plain_zeros():
    shrunk = soft_threshold([3, -1, -4], [1, 2, 0])
    assert shrunk.tolist() == [2, 0, -4] and not np.signbit(shrunk[1])
    with pytest.raises(ValueError, match="zero or more"):
        soft_threshold([1, 2], -1)


def test_the_gradient_away_from_kinks():
    problem, w = LassoProblem(*sample("tall"), 3.0), np.linspace(-1, 1, 12)
    np.testing.assert_allclose(problem.grad(w), central_differences(problem.f, w), rtol=1e-6)


@both_solvers
@pytest.mark.parametrize("kind", ["tall", "wide", "correlated", "mixed units", "zero column"])
@pytest.mark.parametrize(("seed", "fraction"), [(0, 0.5), (1, 0.1), (2, 0.01), (3, 0.001)])
def test_agrees_with_sklearn_with_exact_zeros(solve, kind, seed, fraction):
    X, y = sample(kind, seed)
    lam = fraction * np.abs(X.T @ y).max()
    w, expected = solve(X, y, lam), by_sklearn(X, y, lam)
    np.testing.assert_allclose(w, expected, rtol=0, atol=1e-8)
    assert np.array_equal(w == 0, expected == 0)


@both_solvers
@pytest.mark.parametrize("lam", [0.1, 5, 60])
def test_repeated_columns_reach_sklearns_objective(solve, lam):
    X, y = sample("repeated")
    f = LassoProblem(X, y, lam).f
    assert f(solve(X, y, lam)) == pytest.approx(f(by_sklearn(X, y, lam)), abs=1e-9)


@both_solvers
def test_published_diabetes_values(solve):
    X, y = published_data()
    assert LassoProblem(X, y, 100).f(solve(X, y, 100)) == pytest.approx(805850.372374, abs=1e-6)
    w = solve(X, y, 258.977756)
    assert np.flatnonzero(w).tolist() == [2, 3, 6, 8]
    np.testing.assert_allclose(
        w[w != 0], [456.532181, 113.634761, -35.035716, 394.797342], rtol=0, atol=2e-6
    )


def test_the_path_is_that_of_least_angle_regression():
    X, y = published_data()
    alphas, _, knots = lars_path(X, y, method="lasso")
    # The path is straight between its knots.
    path = lasso_path(X, y, len(y) * (alphas[:-1] + alphas[1:]) / 2)
    np.testing.assert_allclose(path, (knots.T[:-1] + knots.T[1:]) / 2, rtol=0, atol=1e-6)
    assert (np.argsort((path != 0).argmax(axis=0)) + 1).tolist() == [3, 9, 4, 7, 2, 10, 5, 8, 6, 1]


def test_the_path_keeps_the_callers_order():
    X, y = sample("tall")
    lams = [5, 80, 0, 20]
    np.testing.assert_allclose(lasso_path(X, y, lams), [lasso(X, y, lam) for lam in lams])


@both_solvers
def test_the_ends_of_the_path(solve):
    X, y, _ = diabetes()
    np.testing.assert_allclose(solve(X, y, 0), np.linalg.lstsq(X, y)[0], rtol=1e-8)
    assert not solve(X, y, np.abs(X.T @ y).max()).any()
    assert not solve(X, 0 * y, 1).any()
    assert not solve(0 * X, y, 1).any()


@both_solvers
@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-8, 1), (1e8, 1), (1, 1e-10), (1, 1e10)])
def test_units_do_not_matter(solve, x_unit, y_unit):
    X, y = sample("tall")
    w = solve(X * x_unit, y * y_unit, 10 * x_unit * y_unit)
    np.testing.assert_allclose(w * x_unit / y_unit, by_sklearn(X, y, 10))


@both_solvers
def test_orthonormal_columns_give_soft_thresholding(solve):
    w = solve(np.eye(3, dtype=int).tolist(), [3, 0.5, -0.2], 1)
    assert w[0] == pytest.approx(2) and w[1] == w[2] == 0


@pytest.mark.parametrize("kind", ["tall", "wide", "zero column"])
def test_bare_sweeps_reach_the_solution_from_anywhere(kind):
    X, y = sample(kind)
    trace = run(lasso_descent, LassoProblem(X, y, 8), np.ones(X.shape[1]), tol=1e-10)
    expected = by_sklearn(X, y, 8)
    assert trace.status == "converged" and (np.diff(trace.f) <= 1e-10).all()
    np.testing.assert_allclose(trace.x, expected, rtol=0, atol=1e-8)
    assert np.array_equal(trace.x == 0, expected == 0)


@both_solvers
def test_an_unfinished_solve_is_never_returned(solve):
    with pytest.raises(Stalled, match="max_iter"):
        solve(*sample("wide"), 0.1, max_iter=1)


@both_solvers
@pytest.mark.parametrize(
    ("X", "y", "lam", "cause"),
    [
        (np.eye(2), [1, 2], -1, "lam"),
        (np.eye(2), [[1], [2]], 1, "shape"),
        (np.eye(2), [1, np.nan], 1, "finite"),
    ],
)
def test_bad_data_is_refused(solve, X, y, lam, cause):
    with pytest.raises(ValueError, match=cause):
        solve(X, y, lam)


def test_sweeps_need_a_lasso_of_the_right_size():
    with pytest.raises(TypeError, match="LassoProblem"):
        run(lasso_descent, quadratic(), [1, 1])
    with pytest.raises(ValueError, match="3 columns"):
        run(lasso_descent, LassoProblem(np.eye(3), [1, 2, 3], 1), [1, 1])


@pytest.mark.parametrize(("N", "n", "shared"), [(400, 250, 0), (80, 400, 1), (150, 150, 3)])
def test_large_supports_meet_the_optimality_condition(N, n, shared):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, n)) + shared * rng.normal(size=(N, 1))
    y = X[:, :60] @ rng.normal(size=60) + rng.normal(size=N)
    lams = np.abs(X.T @ y).max() * np.geomspace(0.5, 1e-4, 14)
    for lam, w in zip(lams, lasso_path(X, y, lams), strict=True):
        ratios = X.T @ (y - X @ w) / lam
        assert abs(ratios).max() < 1 + 1e-7 and np.allclose(ratios[w != 0], np.sign(w[w != 0]))
    np.testing.assert_allclose(lasso(X, y, lams[-1]), w, atol=1e-8)


@pytest.mark.parametrize("fraction", [0.03, 0.001])
def test_many_weights_on_unrelated_columns_need_no_gram_matrix(fraction, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 300))
    y = X[:, :100] @ rng.normal(size=100) + rng.normal(size=1200)
    lam = fraction * np.abs(X.T @ y).max()
    monkeypatch.delattr("course_lib.methods.numerics.gram.Gram.factorize")
    w, expected = lasso(X, y, lam), by_sklearn(X, y, lam)
    np.testing.assert_allclose(w, expected, rtol=0, atol=1e-9)
    assert np.array_equal(w == 0, expected == 0)


@pytest.mark.parametrize("kind", ["tall", "wide"])
def test_lasso_admm_returns_an_iterate_of_admm_itself(kind, monkeypatch):
    iterates = []

    def watched(*args, **options):
        for step in admm(*args, **options):
            iterates.append(step.x.copy())
            yield step

    monkeypatch.setattr("course_lib.methods.splitting.admm", watched)
    X, y = sample(kind)
    w = lasso_admm(X, y, 5)
    np.testing.assert_allclose(w * np.linalg.norm(X, axis=0), iterates[-1], rtol=1e-14)
    np.testing.assert_allclose(w, by_sklearn(X, y, 5), rtol=0, atol=1e-8)

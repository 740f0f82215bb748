import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import rel_entr, softmax

from course_lib import Problem, run
from course_lib.methods import (
    Entropy,
    Euclidean,
    Quadratic,
    mirror_descent,
    projected_gradient,
    projected_newton,
)
from course_lib.sets import Ball, Box, L1Ball, Simplex
from tests.methods.constrained_cases import (
    SETS,
    bowl,
    random_convex,
    random_set,
    scipy_minimum,
    violation,
)

UNIFORM = np.full(3, 1 / 3)


def linear(g):
    g = np.array(g, dtype=float)
    return Problem(lambda x: g @ x, lambda x: g)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    ("g", "expected"),
    [
        ([0.1, 0.2, 0.3], [0.3671654, 0.33222499, 0.30060961]),
        ([-1000, -999, 0], [0.73105858, 0.26894142, 0]),
        ([1e300, -1e300, -1e300], [0, 0.5, 0.5]),
    ],
)
def test_one_entropy_step(g, expected):
    steps = mirror_descent(linear(g), UNIFORM, lr=1)  # without `run`, which silences overflow
    next(steps)
    assert_allclose(next(steps).x, expected, atol=1e-8)


def test_the_entropy_step_solves_its_argmin():
    x, g = np.array([0.1, 0.6, 0.3]), np.array([-1.0, 0.5, 0.2])
    z = run(mirror_descent, linear(g), x, lr=0.7, max_iter=1).x

    def model(z):
        return 0.7 * g @ z + rel_entr(z, x).sum(axis=-1)

    rivals = np.random.default_rng(0).dirichlet(2000 * z, 500)
    assert all(model(z) < model(rival) for rival in rivals)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("kind", "geometry"),
    [(Simplex, Entropy())]
    + [(kind, geometry) for kind in SETS for geometry in (Euclidean(), Quadratic(np.eye(4) + 0.5))],
)
def test_every_accepted_pair_agrees_with_scipy(kind, geometry, seed):
    rng = np.random.default_rng(seed)
    problem, constraint = random_convex(4, rng), random_set(kind, 4, rng)
    options = {"geometry": geometry, "constraint": constraint, "lr": 1 / 6, "tol": 1e-12}
    trace = run(mirror_descent, problem, 5 * rng.random(4), max_iter=20_000, **options)
    assert trace.status == "converged"
    assert max(violation(constraint, x) for x in trace.xs) <= 1e-13
    assert_allclose(trace.x, scipy_minimum(problem.f, problem.grad, constraint, 4), atol=1e-5)


@pytest.mark.parametrize("kind", SETS)
def test_one_argmin_gives_projected_gradient_and_projected_newton_step_by_step(kind):
    rng = np.random.default_rng(5)
    problem = random_convex(5, rng)
    options = {"constraint": random_set(kind, 5, rng), "tol": 0}
    ours = run(mirror_descent, problem, np.ones(5), geometry=Euclidean(), max_iter=5, **options)
    theirs = run(projected_gradient, problem, np.ones(5), lr=0.1, max_iter=5, **options)
    assert_allclose(ours.xs, theirs.xs[: len(ours.xs)], atol=1e-14)

    xs = run(projected_newton, problem, np.ones(5), max_iter=3, **options).xs
    for x, after in zip(xs[:-1], xs[1:], strict=True):
        geometry = Quadratic(problem.hess(x))
        step = run(mirror_descent, problem, x, geometry=geometry, lr=1, max_iter=1, **options)
        assert_allclose(step.x, after, atol=1e-12)


def test_matched_geometries_find_the_optimum_that_a_mismatched_one_misses():
    H, c = np.diag([1.0, 2, 4]), np.array([0.7, 0.5, 0.3])
    problem = bowl(H, c)
    for geometry in (Entropy(), Euclidean(), Quadratic(H)):
        trace = run(mirror_descent, problem, UNIFORM, geometry=geometry, lr=0.3)
        assert_allclose(trace.x, [0.4143, 0.3571, 0.2286], atol=5e-5)
    newton_point = trace.x - np.linalg.solve(H, problem.grad(trace.x))
    assert_allclose(newton_point / newton_point.sum(), [0.4667, 0.3333, 0.2], atol=5e-5)


def test_a_weight_that_underflows_comes_back():
    losses = iter([[0.0, 2000], [1000, 0], [1001, 0], [0, 0]])
    problem = Problem(lambda x: 0.0, lambda x: np.array(next(losses)))
    steps = mirror_descent(problem, np.array([0.5, 0.5]), lr=1)
    xs = [next(steps).x for _ in range(4)]
    assert xs[1][1] == 0
    assert_allclose(xs[3], softmax([-2001, -2000]))


def test_the_worst_corner_does_not_pass_for_a_solution():
    trace = run(mirror_descent, linear([1, 0, 0.5]), [1, 1e-30, 1e-30], lr=1)
    assert trace.status == "converged" and trace.x[1] > 0.999


def test_a_set_of_ones_own_needs_only_to_project():
    class Orthant:
        def project(self, x):
            return np.maximum(x, 0)

    problem = Problem(lambda x: np.sum((x - [2, -1]) ** 2) / 2, lambda x: x - [2, -1])
    trace = run(mirror_descent, problem, [1, 1], geometry=Euclidean(), constraint=Orthant())
    assert trace.status == "converged"
    assert_allclose(trace.x, [2, 0], atol=1e-5)


def test_an_unbounded_set_stops_on_the_projected_gradient():
    H = [[2, 1], [1, 1]]
    options = {"geometry": Quadratic(H), "constraint": Box(0, np.inf), "lr": 1}
    trace = run(mirror_descent, bowl(H, [-1, 2]), [3, 3], **options)
    assert trace.status == "converged"
    assert_allclose(trace.x, [0, 1], atol=1e-14)


@pytest.mark.parametrize(
    ("x0", "options", "says"),
    [
        ([1, 0, 0], {}, "all positive"),
        ([1, 1, -1], {}, "all positive"),
        (UNIFORM, {"constraint": Box(0, 1)}, "not on a Box"),
        (UNIFORM, {"constraint": Ball(0, 1)}, "not on a Ball"),
        (UNIFORM, {"constraint": L1Ball(1)}, "not on a L1Ball"),
        (UNIFORM, {"geometry": "entropy"}, r"Entropy\(\)"),
        (UNIFORM, {"geometry": Quadratic(np.eye(2))}, "3 entries"),
    ],
)
def test_what_cannot_be_solved_is_refused(x0, options, says):
    with pytest.raises((ValueError, TypeError), match=says):
        run(mirror_descent, linear([1, 2, 3]), x0, **options)


@pytest.mark.parametrize("H", [[1, 2], [[1, 2], [2, 1]], [[1, 1], [1, 1]], [[2, 1], [0, 2]]])
def test_a_matrix_that_measures_no_distance_is_refused(H):
    with pytest.raises(ValueError, match="H must be"):
        Quadratic(H)

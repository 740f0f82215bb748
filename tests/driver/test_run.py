import functools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from course_lib import Problem, Stalled, Step, run
from course_lib.methods import adam, backtracking_descent, bfgs, clipped, gradient_descent
from course_lib.problems import least_squares, saddle
from course_lib.sets import Box

BOWL = Problem(lambda x: x @ x, lambda x: 2 * x)


def test_integer_start_is_converted_and_left_untouched():
    x0 = np.array([3, 4])
    for start in (x0, [3, 4], (3, 4)):
        trace = run(gradient_descent, BOWL, start, lr=0.1, max_iter=1)
        assert_allclose(trace.xs, [[3, 4], [2.4, 3.2]])
    assert_array_equal(x0, [3, 4])


@pytest.mark.parametrize("f", [lambda x: (x - 2) ** 2, lambda x: (x[0] - 2) ** 2])
@pytest.mark.parametrize("grad", [None, lambda x: 2 * (x - 2), lambda x: 2 * (x[0] - 2)])
def test_plain_number_starts_a_one_variable_problem(f, grad):
    trace = run(gradient_descent, Problem(f, grad), 5, lr=0.25)
    assert trace.status == "converged" and trace.f.ndim == 1
    assert_allclose(trace.x, [2], atol=1e-6)
    assert ("central differences" in repr(trace)) == (grad is None)


def test_column_gradient_is_refused_with_both_shapes():
    with pytest.raises(ValueError, match=r"\(2, 1\).*\(2,\)"):
        run(gradient_descent, Problem(BOWL.f, lambda x: 2 * x[:, None]), [3, 4])


def test_nan_value_with_zero_gradient_never_converges():
    trace = run(gradient_descent, Problem(lambda x: np.nan, np.zeros_like), [1.0])
    assert trace.status == "diverged" and "start" in trace.message


def test_start_at_the_optimum_takes_no_step():
    trace = run(gradient_descent, BOWL, [0, 0])
    assert (trace.status, trace.steps, len(trace.xs)) == ("converged", 0, 1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("record_every", [1, 7])
def test_divergence_is_quiet_and_keeps_only_finite_rows(record_every):
    trace = run(gradient_descent, BOWL, [1.0], lr=100, record_every=record_every)
    assert trace.status == "diverged" and "smaller rate" in trace.message
    assert np.isfinite(trace.f).all() and np.isfinite(trace.xs).all()


def test_growth_alone_is_not_divergence():
    trace = run(gradient_descent, BOWL, 1, lr=1.1, max_iter=20)
    assert trace.status == "max_iter"
    assert_allclose(trace.x, [38.3], atol=0.05)


def test_in_place_updates_and_aliased_gradients_give_a_right_history():
    def in_place(problem, x):
        while True:
            g = problem.grad(x)
            yield Step(x, residual=1.0, g=g)
            x -= 0.25 * g
            x -= 0.25 * g

    x0 = np.array([8.0])
    trace = run(in_place, Problem(lambda x: x @ x / 2, lambda x: x), x0, max_iter=2)
    assert_allclose(trace.xs[:, 0], [8, 4, 2])
    assert_allclose(trace.column("g")[:, 0], [8, 4, 2])
    assert x0[0] == 8


@pytest.mark.parametrize("wrap", [lambda x: x, Step, lambda x: Step(x, residual=1.0)])
def test_row_zero_is_the_start_when_a_method_updates_first(wrap):
    def late(problem, x):
        while True:
            x -= 0.25 * problem.grad(x)
            yield wrap(x)

    trace = run(late, BOWL, 8, max_iter=2)
    assert_allclose(trace.xs[:, 0], [8, 4, 2])


def returns(problem, x):
    return x - problem.grad(x)


def loops_for_ever(problem, x):
    while True:
        x = x - 0.1 * problem.grad(x)
    yield x


def yields_nothing(problem, x):
    yield from ()


def yields_none(problem, x):
    yield


def yields_a_pair(problem, x):
    yield x, problem.f(x)


@pytest.mark.parametrize(
    "method", [returns, loops_for_ever, yields_nothing, yields_none, yields_a_pair]
)
def test_a_method_that_yields_wrongly_gets_a_plain_message(method):
    with pytest.raises((TypeError, ValueError), match=r"yield x"):
        run(method, BOWL, [3, 4])


@pytest.mark.parametrize("repeats", [3, 500])
def test_yield_after_the_loop_is_named_even_if_the_loop_converged(repeats):
    def outside(problem, x):
        for _ in range(repeats):
            x = x - 0.1 * problem.grad(x)
        yield x

    trace = run(outside, BOWL, [3, 4])
    assert trace.status == "stalled" and "outside its loop" in trace.message


def test_stalled_keeps_the_trace_so_far():
    def gives_up(problem, x):
        for k in range(4):
            yield Step(x + k, residual=1.0)
        raise Stalled("no way on")

    trace = run(gives_up, BOWL, [0.0], record_every=2)
    assert (trace.status, list(trace.k), trace.x[0]) == ("stalled", [0, 2, 3], 3)
    assert "no way on" in trace.message


def test_without_a_residual_the_budget_is_used():
    def still(problem, x):
        while True:
            yield Step(x)

    trace = run(still, BOWL, [0.0], max_iter=5)
    assert (trace.status, trace.steps) == ("finished", 5)


def test_a_signed_residual_is_not_taken_for_a_small_one():
    def signed(problem, x):
        while True:
            yield Step(x, residual=problem.grad(x)[0])

    assert run(signed, BOWL, -1.0, max_iter=3).status == "max_iter"


def test_saddles_and_maxima_are_named():
    assert "saddle" in run(gradient_descent, saddle(), [1, 0], lr=0.1).message
    assert "saddle" not in run(gradient_descent, saddle(), [1, 1e-6], lr=0.1).message
    hill = Problem(np.cos, lambda x: -np.sin(x), lambda x: -np.cos(x))
    assert "maximum" in run(gradient_descent, hill, 0).message


def test_only_the_methods_own_calls_are_counted():
    trace = run(functools.partial(gradient_descent, lr=0.1), BOWL, [3, 4], max_iter=5)
    assert trace.counts == {"f": 0, "grad": 6, "hess": 0}
    assert trace.method == "gradient_descent"
    assert_array_equal(trace.evaluations, [1, 2, 3, 4, 5, 6])
    assert run(gradient_descent, Problem(BOWL.f), [3, 4], max_iter=5).counts["f"] == 6 * 4


def test_mini_batches_cover_each_epoch_once_and_never_converge():
    seen = []

    def grad(x, batch=None):
        seen.append(batch)
        return np.zeros_like(x)

    problem = Problem(BOWL.f, grad, n_samples=10)
    trace = run(gradient_descent, problem, [1.0], batch_size=4, max_iter=7)
    assert (trace.status, list(trace.k)) == ("finished", [0, 3, 6, 7])
    first, second = np.concatenate(seen[:3]), np.concatenate(seen[3:6])
    assert sorted(first) == sorted(second) == list(range(10)) and list(first) != list(second)
    assert_allclose(trace.evaluations[:3], [0.4, 1.4, 2.4])


def test_mini_batches_are_seeded_and_a_whole_batch_is_the_full_gradient():
    rng = np.random.default_rng(0)
    problem = least_squares(rng.normal(size=(12, 3)), rng.normal(size=12))
    go = functools.partial(run, gradient_descent, problem, np.zeros(3), lr=0.1, max_iter=9)
    assert_array_equal(go(batch_size=1).x, go(batch_size=1).x)
    assert not np.allclose(go(batch_size=1).x, go(batch_size=1, batch_seed=1).x)
    assert_allclose(go(batch_size=12).xs, go().xs)


def test_batches_do_not_depend_on_where_a_method_yields():
    def early(problem, x):
        problem.grad(x, np.arange(3))
        while True:
            yield x
            x = x - 0.01 * problem.grad(x)

    def late(problem, x):
        while True:
            x = x - 0.01 * problem.grad(x)
            yield x

    problem = least_squares([[1], [2], [3]], [4, 0, 1])
    ours, *theirs = (
        run(m, problem, 1, batch_size=1, max_iter=7) for m in (gradient_descent, early, late)
    )
    for trace in theirs:
        assert_allclose(trace.xs, ours.xs)


def test_a_line_search_on_mini_batches_is_told_the_cause():
    problem = least_squares([[1], [1]], [1, -1])
    trace = run(backtracking_descent, problem, 0, batch_size=1)
    assert trace.status == "stalled" and "without batch_size" in trace.message


def test_large_arrays_stay_out_of_the_history_unless_asked_for():
    def wordy(problem, x):
        while True:
            yield Step(x, big=x, small=x[:2], nested=[x, x])

    x0 = np.ones(1001, dtype=np.float32)
    trace = run(wordy, BOWL, x0, max_iter=3)
    assert trace.xs.size == 0 and list(trace.info[0]) == ["small"]
    assert trace.x.dtype == np.float32
    with pytest.raises(KeyError, match="keep_x"):
        trace.column("big")
    assert run(wordy, BOWL, x0, max_iter=3, keep_x=True).xs.shape == (4, 1001)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"x0": [np.nan]}, "finite"),
        ({"x0": []}, "flat vector"),
        ({"x0": [[1.0], [2.0]]}, "flat vector"),
        ({"x0": "1"}, "real numbers"),
        ({"x0": [1j]}, "real numbers"),
        ({"lr": -0.1}, "lr"),
        ({"lr": "0.1"}, "lr"),
        ({"lr": lambda k: np.nan}, r"lr\(0\)"),
        ({"max_iter": -1}, "max_iter"),
        ({"max_iter": 2.5}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"record_every": 0}, "record_every"),
        ({"batch_size": 2}, "n_samples"),
        ({"learning_rate": 0.1}, "no option 'learning_rate'. Its options: lr.$"),
        ({"method": adam, "betas": (0.9, 0.99)}, "Its options: lr, beta1, beta2, eps.$"),
        ({"method": bfgs, "lr": lambda k: 0.1}, "Its options: c2.$"),
        ({"constraint": Box(0, 1)}, "use projected_gradient"),
        ({"method": clipped(adam, 1), "bounds": (0, 1)}, "use projected_gradient"),
        ({"problem": BOWL.f}, "Problem"),
        ({"problem": Problem(lambda x: None, BOWL.grad)}, "return"),
        ({"problem": Problem(BOWL.f, lambda x: None)}, "return"),
        ({"problem": Problem(lambda x: x**2, BOWL.grad), "x0": [1, 2]}, "sum"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        run(**{"method": gradient_descent, "problem": BOWL, "x0": [1.0], **arguments})


@pytest.mark.parametrize("method", [adam, gradient_descent, backtracking_descent, bfgs])
@pytest.mark.parametrize("n", [1, 2, 3])
def test_a_method_for_one_objective_is_told_of_mgda(method, n):
    def grad(x):
        return np.stack([2 * x.reshape(n), 2 * x.reshape(n) - 2])

    two = Problem(lambda x: [x @ x, (x - 1) @ (x - 1)], grad)
    with pytest.raises((TypeError, ValueError), match=r"several objectives.*mgda"):
        run(method, two, np.full(n, 3))


def test_tol_with_mini_batches_gets_a_warning():
    problem = least_squares([[1], [2]], [1, 2])
    with pytest.warns(UserWarning, match="tol has no effect with batch_size"):
        trace = run(gradient_descent, problem, 0, batch_size=1, tol=10, max_iter=4)
    assert (trace.status, trace.steps) == ("finished", 4)

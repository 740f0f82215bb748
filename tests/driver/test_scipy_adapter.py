import numpy as np
import pytest
from scipy.optimize import (
    Bounds,
    LinearConstraint,
    OptimizeResult,
    basinhopping,
    minimize,
    rosen,
    rosen_der,
    rosen_hess,
)
from scipy.sparse import csr_array

from course_lib import Problem, run, scipy_method
from course_lib.methods import bfgs, gradient_descent, lbfgs, newton

START = [-1.2, 1.0]


def solve(method=bfgs, fun=rosen, jac=rosen_der, **keywords):
    return minimize(fun, START, jac=jac, method=scipy_method(method), **keywords)


def yields_first(problem, x):
    while True:
        yield x
        x -= np.linalg.solve(problem.hess(x), problem.grad(x))


def updates_first(problem, x):
    while True:
        x = x - np.linalg.solve(problem.hess(x), problem.grad(x))
        yield x


def test_the_result_is_complete_and_agrees_with_run():
    seen = []
    result = solve(fun=lambda x: seen.append(x) or rosen(x))
    trace = run(bfgs, Problem(rosen, rosen_der), START)
    assert isinstance(result, OptimizeResult) and result.success is True and result.status == 0
    assert np.array_equal(result.x, trace.x) and result.nit == trace.steps
    assert result.fun == rosen(result.x) and np.array_equal(result.jac, rosen_der(result.x))
    assert (result.nfev, result.nhev) == (len(seen), 0)
    assert 0 < result.njev - trace.counts["grad"] < 10  # the verdict looks around the last point
    assert result.message == trace.message


@pytest.mark.parametrize("jac", [None, False, "3-point"])
def test_without_a_gradient(jac):
    result = solve(jac=jac)
    assert result.success and result.njev == 0 and result.x == pytest.approx([1, 1], abs=1e-4)


def test_jac_true_with_args():
    result = solve(fun=lambda x, c: (rosen(x - c), rosen_der(x - c)), jac=True, args=(2,))
    assert result.x == pytest.approx([3, 3], abs=1e-5)


@pytest.mark.parametrize("method", [yields_first, updates_first])
def test_a_students_newton_gets_args_in_all_three_functions(method):
    result = solve(
        method,
        fun=lambda x, c: rosen(x - c),
        jac=lambda x, c: rosen_der(x - c),
        hess=lambda x, c: rosen_hess(x - c),
        args=(0.5,),
    )
    assert result.success and result.nhev == result.nit
    assert result.x == pytest.approx([1.5, 1.5])


def test_tolerances_and_options(capsys):
    assert solve(tol=1e-1).nit < solve(tol=1e-6).nit < solve(tol=1e-12).nit
    assert solve(tol=1e-12, options={"gtol": 1e-1}).nit == solve(tol=1e-1).nit
    assert solve(lbfgs, options={"memory": 1}).nit != solve(lbfgs).nit
    result = solve(gradient_descent, options={"lr": 1e-3, "maxiter": 1.0, "disp": True})
    assert result.x == pytest.approx(START - 1e-3 * rosen_der(START))
    assert (result.success, result.status, result.nit) == (False, 1, 1)
    assert capsys.readouterr().out == result.message + "\n" and "maxiter" in result.message
    with pytest.raises(TypeError, match="memroy"):
        solve(lbfgs, options={"memroy": 3})


def test_failures_have_scipys_codes():
    assert solve(jac=lambda x: -rosen_der(x)).status == 2
    assert solve(gradient_descent, options={"lr": 1.0}).status == 3


@pytest.mark.parametrize("method", [bfgs, yields_first, updates_first])
def test_both_callback_styles_see_each_step_once(method):
    points, results = [], []

    def modern(intermediate_result):
        results.append(intermediate_result)

    result = solve(method, hess=rosen_hess, callback=points.append)
    solve(method, hess=rosen_hess, callback=modern)
    path = run(method, Problem(rosen, rosen_der, rosen_hess), START).xs[1:]
    assert len(points) == result.nit and np.array_equal(points, path)
    assert np.array_equal([r.x for r in results], path)
    assert [r.fun for r in results] == [rosen(x) for x in path]


def test_a_callback_can_stop_the_run_but_not_corrupt_it():
    seen = []

    def callback(x):
        seen.append(x.copy())
        x[:] = 0
        if len(seen) == 3:
            raise StopIteration

    result = solve(callback=callback)
    assert (result.success, result.status, result.nit) == (False, 99, 3)
    assert np.array_equal(result.x, seen[-1])
    assert np.array_equal(result.x, solve(options={"maxiter": 3}).x)


@pytest.mark.parametrize(
    "restriction",
    [
        {"bounds": [(0, 1), (0, 1)]},
        {"bounds": Bounds(0, 1)},
        {"constraints": {"type": "eq", "fun": np.sum}},
        {"constraints": [LinearConstraint(np.ones(2), 0, 1)]},
    ],
)
def test_bounds_and_constraints_are_refused(restriction):
    with pytest.raises(ValueError, match="cannot honour bounds or constraints"):
        solve(**restriction)


def test_mistakes_are_named():
    def returns(problem, x):
        return x

    with pytest.raises(TypeError, match="returns returned instead of yielding"):
        solve(returns, callback=print)
    with pytest.raises(TypeError, match="the method itself"):
        scipy_method("bfgs")
    with pytest.raises(ValueError, match="needs the Hessian"):
        solve(yields_first)


def test_it_serves_inside_scipys_global_search():
    inner = {"method": scipy_method(lbfgs), "jac": rosen_der}
    assert basinhopping(rosen, START, niter=2, minimizer_kwargs=inner, seed=0).fun < 1e-10


def test_scipys_other_options_work_or_are_named():
    assert solve(options={"maxiter": np.inf}).success
    path = solve(options={"return_all": True}).allvecs
    assert np.array_equal(path, run(bfgs, Problem(rosen, rosen_der), START).xs)
    for hess in ("2-point", "3-point", lambda x: csr_array(rosen_hess(x))):
        assert solve(newton, hess=hess).x == pytest.approx([1, 1])
    with pytest.raises(TypeError, match="no option 'eps'"):
        solve(options={"eps": 1e-8})
    with pytest.raises(ValueError, match="hess='cs'"):
        solve(newton, hess="cs")


def test_a_diverging_run_returns_its_last_finite_iterate():
    result = solve(gradient_descent, options={"lr": 1.0})
    trace = run(gradient_descent, Problem(rosen, rosen_der), START, lr=1.0)
    assert result.nit == trace.steps > 0 and np.array_equal(result.x, trace.x)

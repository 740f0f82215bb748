"""Any smooth unconstrained method, ours or a student's, as a `method` for SciPy's `minimize`."""

import inspect
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import wraps
from typing import Any

import numpy as np

from course_lib.arguments import steps_of
from course_lib.core import Method, Problem, Stalled, Step, Vector, central_differences
from course_lib.driver.loop import run
from course_lib.driver.meter import as_value

# The numbers that SciPy's own BFGS gives to these endings.
STATUS_CODES = {"converged": 0, "max_iter": 1, "finished": 1, "stalled": 2, "diverged": 3}
STOPPED_BY_CALLBACK = 99


def scipy_method(method: Method) -> Callable[..., Any]:
    """Wrap a generator for `scipy.optimize.minimize`.

        minimize(f, x0, jac=grad, method=scipy_method(lbfgs), options={"memory": 5})

    `args`, `jac`, `hess`, `tol` and `callback` work as they do in SciPy, and so do the options
    `maxiter`, `gtol`, `disp` and `return_all`.
    Other options go to the method. Without `jac`, central differences
    are used. Bounds and constraints are refused.
    """
    if not callable(method):
        raise TypeError(f"scipy_method needs the method itself, such as bfgs, not {method!r}.")

    def minimizer(
        fun: Callable[..., Any],
        x0: Vector,
        *,
        args: tuple[Any, ...] = (),
        jac: Callable[..., Any] | None = None,
        hess: Any = None,
        hessp: Callable[..., Any] | None = None,
        bounds: Any = None,
        constraints: Any = (),
        callback: Callable[..., Any] | None = None,
        tol: float | None = None,
        gtol: float | None = None,
        maxiter: float | None = None,
        disp: bool = False,
        return_all: bool = False,
        **options: Any,
    ) -> Any:
        from scipy.optimize import OptimizeResult  # slow to import, and most lessons do without

        if bounds is not None or constraints:
            raise ValueError(
                "scipy_method is for unconstrained problems, and cannot honour bounds or "
                "constraints. Use projected_gradient, or SciPy's own L-BFGS-B or SLSQP."
            )
        calls: Counter[str] = Counter()

        def counted(name: str, function: Any) -> Any:
            def call(x: Vector, *direction: Vector) -> Any:
                calls[name] += 1
                return function(x.copy(), *direction, *args)

            return call if callable(function) else function

        f, grad = counted("f", fun), counted("grad", jac)
        problem = Problem(
            f, grad, _hessian(counted("hess", hess), grad), hvp=counted("hess", hessp)
        )
        stops: list[StopIteration] = []
        max_iter = 1000 if maxiter is None else int(min(maxiter, sys.maxsize - 1))
        trace = run(
            method if callback is None else _watched(method, callback, stops),
            problem,
            x0,
            max_iter=max_iter,
            tol=tol if gtol is None else gtol,
            record_every=1 if return_all else max(max_iter, 1),
            keep_x=return_all,
            **options,
        )
        with np.errstate(all="ignore"):
            gradient = np.array(problem.grad(trace.x), dtype=float).reshape(trace.x.shape)
        status, message = STATUS_CODES[trace.status], trace.message.replace("max_iter", "maxiter")
        if stops:
            status, message = STOPPED_BY_CALLBACK, "The callback raised StopIteration."
        if disp:
            print(message)
        return OptimizeResult(
            x=trace.x,
            fun=float(trace.f[-1]),
            jac=gradient,
            success=status == 0,
            status=status,
            message=message,
            nit=trace.steps,
            nfev=calls["f"],
            njev=calls["grad"],
            nhev=calls["hess"],
            **({"allvecs": list(trace.xs)} if return_all else {}),
        )

    return minimizer


def _hessian(hess: Any, grad: Any) -> Any:
    """SciPy's `hess`, which may name a kind of differences, as a function or None."""
    if hess is None or callable(hess):
        return hess
    if hess not in ("2-point", "3-point") or grad is None:
        raise ValueError(
            f"hess={hess!r} cannot be used. Give a function, or '2-point' or '3-point' with jac."
        )

    def estimate(x: Vector) -> Vector:
        H = central_differences(grad, x)
        return (H + H.T) / 2

    return estimate


def _watched(method: Method, callback: Callable[..., Any], stops: list[StopIteration]) -> Method:
    """The method, showing each iterate after the start to a SciPy callback."""
    from scipy.optimize import OptimizeResult

    # SciPy tells its two styles of callback apart by this name.
    wants_result = set(inspect.signature(callback).parameters) == {"intermediate_result"}

    @wraps(method)
    def watched(problem: Problem, start: Vector, **options: Any) -> Iterator[Any]:
        for k, yielded in enumerate(steps_of(method, problem, start.copy(), options)):
            step = yielded if isinstance(yielded, Step) else Step(yielded)
            x = np.array(step.x, dtype=float, ndmin=1)
            if np.isfinite(x).all() and (k > 0 or not np.array_equal(x, start)):
                try:
                    if wants_result:
                        f = as_value(problem.f(x) if step.f is None else step.f)
                        callback(intermediate_result=OptimizeResult(x=x, fun=f))
                    else:
                        callback(x)
                except StopIteration as stop:
                    stops.append(stop)
            yield yielded
            if stops:
                raise Stalled("the callback raised StopIteration")

    return watched

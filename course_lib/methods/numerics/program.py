"""A problem with constraints c(x) ≤ 0 and A x = b, and its KKT conditions (lesson 20)."""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import null_space, qr
from scipy.linalg.lapack import dpotrf

from course_lib.arguments import as_real
from course_lib.core import Matrix, Problem, Step, Vector, central_differences, max_abs
from course_lib.methods.numerics.linear import as_dense

LEAST = 0.1  # a term that tends to 0 counts as this fraction of the largest of its kind
COMPLEMENTARITY = 1e-6  # where both λᵢ and cᵢ tend to 0, each has only half of the gap's digits
DIFFERENCES = 1e-7  # the relative error to allow a gradient by central differences
NO_MINIMUM = "to a saddle or a maximum: try another start"


class Evaluation(NamedTuple):
    """x, with f and its gradient g, the inequalities c and their gradients J, and e = A x − b."""

    x: Vector
    f: float
    g: Vector
    c: Vector
    J: Matrix
    e: Vector


class Program:
    """Minimize f where G x ≤ h, A x = b, and c.f(x) ≤ 0 for each Problem c in `curved`."""

    def __init__(
        self, problem: Problem, x: Vector, G: Any, h: Any, A: Any, b: Any, curved: Any
    ) -> None:
        self.problem, self.dtype = problem, x.dtype
        self.curved = [curved] if isinstance(curved, Problem) else list(curved or ())
        if not all(isinstance(c, Problem) for c in self.curved):
            raise TypeError("inequalities must be a list of Problems c, each meaning c.f(x) ≤ 0.")
        self._has_gradients = all(p.has_grad for p in (problem, *self.curved))
        self.G, self.h = _linear("G", G, "h", h, x.size)
        self.A, self.b = _linear("A", A, "b", b, x.size)
        absent = self.h == np.inf
        self.G[absent], self.h[absent] = 0, 1
        if not all(np.isfinite(part).all() for part in (self.G, self.h, self.A, self.b)):
            raise ValueError("G, h, A and b must be finite, except that h may hold +inf.")
        self.rounding = max(1e-13, 4 * float(np.finfo(x.dtype).eps))
        # Some rows of A that imply the others, and an inverse of A, whatever the units.
        unit_rows, lengths = _unit_rows(self.A)
        self.independent = np.zeros(0, dtype=int)
        if unit_rows.size:
            R, order = qr(unit_rows.T, mode="r", pivoting=True)
            self.independent = order[: np.sum(abs(R.diagonal()) > 1e-12)]
        self.inverse = np.linalg.pinv(unit_rows, 1e-12) / lengths
        # Where x tends to 0, the shortest length in the data is the only scale that is left.
        distances = abs(np.r_[self.h / _unit_rows(self.G)[1], self.b / lengths, max_abs(x)])
        self._shortest = min(distances[distances > 0], default=1.0)
        self.is_stuck = False  # once no step can follow, three digits fewer will do
        self._last_x = x
        self._last_hessian: tuple[Any, Any, Any] = (None, None, None)

    def values(self, x: Vector) -> Vector:
        """f(x), and after it each curved inequality's value."""
        return np.array([as_real("f(x)", p.f(x)).item() for p in (self.problem, *self.curved)])

    def at(self, x: Vector) -> Evaluation:
        x = x.astype(float)
        values, g = self.values(x), self.problem.grad(x).astype(float)
        J = np.vstack([self.G, *(np.reshape(c.grad(x), x.shape) for c in self.curved)])
        c = np.append(self.G @ x - self.h, values[1:])
        return Evaluation(x, values[0], g, c, J, self.A @ x - self.b)

    def hessian(self, x: Vector, lam: Vector) -> Matrix:
        """The Lagrangian's Hessian. Differences of a gradient replace one that is missing."""
        if x is self._last_hessian[0] and lam is self._last_hessian[1]:  # the report's, reused
            return self._last_hessian[2]
        H = np.zeros((x.size, x.size))
        for weight, p in zip([1, *lam[len(self.h) :]], [self.problem, *self.curved], strict=True):
            part = p.hess(x) if p.has_hess else central_differences(p.grad, x)
            H += weight * np.reshape(as_dense("the Hessian", part), H.shape)
        self._last_hessian = x, lam, np.where(np.isfinite(H + H.T), (H + H.T) / 2, 0)
        return self._last_hessian[2]

    def balance(self, force: Vector) -> tuple[Vector, Vector]:
        """The multipliers ν that best cancel a force, and what is left: force + Aᵀν."""
        nu = -force @ self.inverse
        nu -= (force + nu @ self.A) @ self.inverse  # a second pass removes the first one's rounding
        return nu, force + nu @ self.A

    def noise(self, here: Evaluation) -> tuple[Vector, Vector]:
        """How much of c, and of A x − b, may be rounding."""
        x, J = here.x, here.J
        c_terms, e_terms = abs(J) @ abs(x) + abs(here.c - J @ x), abs(self.A) @ abs(x) + abs(self.b)
        return self.rounding * c_terms, self.rounding * e_terms

    def violation(self, here: Evaluation) -> float:
        """By how much the worst constraint is broken, beyond rounding."""
        c_noise, e_noise = self.noise(here)
        return np.append(here.c - c_noise, abs(here.e) - e_noise).max(initial=0)

    def report(self, here: Evaluation, lam: Vector | None = None, failed: bool = False) -> Step:
        """The residual is the largest error in the KKT conditions, beyond rounding."""
        lam = np.zeros_like(here.c) if lam is None else lam
        H = self.hessian(here.x, lam)
        if not here.g.any():  # with no slope, no constraint has to push
            lam = np.zeros_like(here.c)
        nu, force = self.balance(here.g + lam @ here.J)
        terms = abs(here.g) + lam @ abs(here.J) + abs(nu) @ abs(self.A)
        unbalanced = (abs(force) - self.rounding * (terms + terms.max() / 100)).max()
        gap = lam @ abs(here.c)
        gap_noise = lam @ self.noise(here)[0] + self.rounding * abs(here.g) @ abs(here.x)
        errors = [unbalanced, self.violation(here), gap - gap_noise]
        optimal, remark = self._test(here, lam, nu, H, force, terms)
        return Step(
            here.x.astype(self.dtype),
            f=here.f,
            residual=np.inf if failed else float(np.max(errors)),
            residual_kind="kkt",
            optimal=optimal and (self.is_stuck or not failed),
            remark=remark,
            multipliers=lam,
            equality_multipliers=nu,
            gap=gap,
        )

    def _test(
        self, here: Evaluation, lam: Vector, nu: Vector, H: Matrix, force: Vector, terms: Vector
    ) -> tuple[bool, str]:
        """Whether each KKT condition's error is small beside its own terms; and a remark on x."""
        x, J, tol = here.x, abs(here.J), (1e4 if self.is_stuck else 10) * self.rounding
        decrease, self._last_x = abs(here.g @ (x - self._last_x)), x
        units = np.sqrt(abs(H.diagonal()))  # in which H has a diagonal of ones
        reach = max(max_abs(units * x), LEAST * self._shortest * min(units[units > 0], default=0))
        spans = np.divide(reach, units, out=np.full_like(x, np.inf), where=units > 0)
        sizes = abs(x) + LEAST * np.minimum(max(max_abs(x), self._shortest), spans)
        forces = terms + LEAST * (terms.max() + units * reach)
        c_terms = J @ sizes + abs(here.c - here.J @ x)
        is_active = here.c >= -max(tol, COMPLEMENTARITY) * c_terms
        pushes = (lam[:, None] * J > max(tol, COMPLEMENTARITY) * forces).any(axis=1)
        if (pushes & ~is_active).any():
            return False, ""
        force_tol = tol if self._has_gradients else max(tol, DIFFERENCES)
        e_terms = abs(self.A) @ sizes + abs(self.b)
        f_terms = lam @ c_terms + abs(nu) @ e_terms
        optimal = (
            (abs(force) <= force_tol * forces).all()
            and (here.c <= tol * c_terms).all()
            and (abs(here.e) <= tol * e_terms).all()
            and lam @ abs(here.c) <= tol * (f_terms + (LEAST * reach) ** 2)
            # Along a narrow valley the force is as small as rounding, and yet f keeps decreasing.
            and decrease
            <= 10 * force_tol * (abs(here.f) + f_terms) + (force_tol / 1e3 * reach) ** 2
        )
        is_no_minimum = self._curves_down(here, H, here.J[pushes], here.J[is_active])
        return bool(optimal), NO_MINIMUM if is_no_minimum else ""

    def _curves_down(self, here: Evaluation, H: Matrix, held: Matrix, active: Matrix) -> bool:
        """Whether the Lagrangian has negative curvature along a way that the constraints allow."""
        noise: Any = 1e-6 * max_abs(H)
        if not self._has_gradients:  # differences of differences
            noise += 1e-3 * (abs(here.f) + abs(here.g) @ abs(here.x))
        if not noise or not dpotrf(H + noise * np.eye(len(H)))[1]:
            return False
        free = null_space(_unit_rows(np.vstack([self.A, held]))[0])
        curvatures, axes = np.linalg.eigh(free.T @ H @ free)
        rises = _unit_rows(active)[0] @ free @ axes[:, curvatures < -noise]
        return bool(((rises <= 1e-9).all(axis=0) | (rises >= -1e-9).all(axis=0)).any())

    def refutes(self, here: Evaluation, lam: Vector, length: float, margin: float) -> bool:
        """Whether the weights λ ≥ 0 prove that nothing is feasible within `margin` times |x|.

        λᵀc + νᵀ(A x − b) is at most 0 at a feasible point, and never below its tangent at x.
        A miss counts only if it is more than rounding beside the problem's `length`.
        """
        nu, slope = self.balance(lam @ here.J)
        c_noise, e_noise = self.noise(here)
        c_noise = c_noise + self.rounding * length * abs(here.J).sum(axis=1)
        height = lam @ (here.c - c_noise) + nu @ here.e - abs(nu) @ e_noise
        slope = np.maximum(abs(slope) - 1e-14 * (lam @ abs(here.J)).max(), 0)
        radius = max(abs(here.x).max(), height / ((lam @ abs(here.J)).sum() or 1))
        return bool(height > margin * slope.sum() * radius and height > 0)

    def is_plainly_infeasible(self) -> bool:
        """Whether the equations contradict each other, or a row of G reads 0 ≤ −1."""
        if (self.h[~self.G.any(axis=1)] < 0).any():
            return True
        nearest = self.inverse @ self.b
        terms = abs(self.A).sum(axis=1) * abs(nearest).max() + abs(self.b)
        return bool((abs(self.A @ nearest - self.b) > 10 * self.rounding * terms).any())


def _unit_rows(M: Matrix) -> tuple[Matrix, Vector]:
    """Each row divided by its length, and those lengths. A zero row is divided by 1."""
    lengths = np.where(M.any(axis=1), np.linalg.norm(M, axis=1), 1)
    return M / lengths[:, None], lengths


def _linear(name: str, M: Any, side_name: str, side: Any, n: int) -> tuple[Matrix, Vector]:
    if (M is None) != (side is None):
        raise ValueError(f"{name} and {side_name} go together: give both, or neither.")
    if M is None:
        return np.zeros((0, n)), np.zeros(0)
    M = np.atleast_2d(as_real(name, as_dense(name, M)))
    M, side = M if M.size else np.zeros((0, n)), as_real(side_name, side)
    if M.shape[1:] != (n,) or (side.ndim and side.size != len(M)):
        raise ValueError(
            f"{name} needs {n} columns, one for each variable, and {side_name} an entry for each "
            f"of its rows. Their shapes are {M.shape} and {side.shape}."
        )
    return M, side.ravel() + np.zeros(len(M))

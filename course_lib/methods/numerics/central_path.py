"""The path that the interior-point method follows, and why it sometimes cannot."""

from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesvx, dpotrf

from course_lib.core import Problem, Stalled, Vector, max_abs
from course_lib.methods.numerics.curvature import convexified
from course_lib.methods.numerics.program import Evaluation, Program

INFEASIBLE = "the problem is infeasible: no point meets all of its constraints"
UNBOUNDED = "the problem is unbounded: f keeps decreasing as x grows, so it has no minimum"
STUCK = (
    "the steps no longer make progress. Rounding may allow no more digits; or check the "
    "derivatives, and that f and the inequalities are smooth and convex"
)
NO_OBJECTIVE = Problem(lambda x: 0.0, np.zeros_like, lambda x: np.zeros((x.size, x.size)))


class Goal(NamedTuple):
    """The right sides that a step aims at, in the order of the equations. All shrink together."""

    tilt: Vector
    shift: Vector
    offset: Vector
    tau: float


class Move(NamedTuple):
    """A Newton step, and its squared length in the norm of the barrier's Hessian."""

    dx: Vector
    ds: Vector
    dlam: Vector
    size: float


class CentralPath:
    """A central path that passes through any start, and the safeguards for following it.

    Constraints that are active or violated at the start are relaxed by a shift, and f gets a linear
    term, the tilt, so that the start is central. Shift and tilt then decay with τ. This gives an
    interior to a problem that has none, and keeps x and λ finite where they are not unique.
    """

    def __init__(self, program: Program, x: Vector) -> None:
        self.program = program
        self.start = x, _, g, c, J, e = program.at(x)
        if not (np.isfinite(c).all() and np.isfinite(J).all()):
            raise ValueError(
                "An inequality or its gradient is not finite at x0: try another start."
            )
        # A length that suits the problem, so that no unit matters.
        steepness = abs(J).sum(axis=1)
        outside = c[steepness > 0] / steepness[steepness > 0]
        apart = np.sort(abs(outside[outside != 0]))
        typical = apart[(apart.size - 1) // 2] if apart.size else 0.0
        length = max(max_abs(x), max_abs(program.inverse @ e), typical, *outside) or 1.0
        length = apart[apart < 1e5 * length].max(initial=length)  # but not a bound such as 1e20
        H = program.hessian(x, np.zeros_like(c))
        self._curvature = max_abs(H)
        self._force = max_abs(g) + self._curvature * length
        tau = self._force * length or 1.0
        curved = H.diagonal() > 1e-10 * max_abs(H)
        bottoms = abs(g[curved]) / H.diagonal()[curved]
        reach = max([length, *abs(outside), *bottoms])
        # Beyond this, x has diverged. Much past 1e13, rounding would hide a slope of size 1.
        self._horizon = np.clip(1e13, 1e7 * reach, 1e10 * reach)
        self._length, self._stiffness = length, tau / length**2

        room = steepness * length
        self.s = np.where(-c > 1e-6 * room, -c, abs(c) + np.where(room > 0, room, 1))
        self.lam = tau / self.s
        part = 0.1 if c.size else 0.0  # without inequalities there is no path to follow
        self.goal = Goal(part * (g + self.lam @ J), part * (c + self.s), part * e, part * tau)
        self.failure = INFEASIBLE if program.is_plainly_infeasible() else ""
        self._idle_steps = 0

    def further(self, goal: Goal, here: Evaluation) -> Goal:
        """A tenth of the goal. If f is flatter than at a far start, λ shrinks with its slope."""
        force = max_abs(here.g) + self._curvature * max_abs(here.x)
        factor = np.clip(force / self._force, 0.1, 1) if self._force else 1
        self._force, self._idle_steps = self._force * factor, 0
        tilt, tau = goal.tilt * factor, goal.tau * factor
        return Goal(tilt / 10, goal.shift / 10, goal.offset / 10, tau / 10)

    def solve(
        self, here: Evaluation, s: Vector, lam: Vector, force: Vector, room: Vector, change: Vector
    ) -> tuple[Vector, Vector, float]:
        """dx and dλ from the equations in `primal_dual_step` and A dx = change; and dxᵀH dx."""
        program, J, n = self.program, here.J, force.size
        H = program.hessian(here.x, lam)
        self._curvature = max_abs(H)
        if H.any() and dpotrf(H + np.diag(1e-10 * H.diagonal() + 1e-300))[1]:
            H = convexified(H, here.g)
        # A tiny curvature keeps the system regular where f is flat and no constraint is near.
        slopes = abs(here.g) + lam @ abs(J)
        own = abs(H.diagonal()) / 100 + slopes**2 / (slopes @ abs(here.x) + lam @ s or np.inf)
        H = H + np.diag(np.where(own > 0, 1e-12 * own, 1e-14 * self._stiffness))
        # Eliminating a constraint's dλ saves time, but for the nearest ones it would cost digits.
        weights = lam / s
        near, far = np.split(np.argsort(-weights * (J**2).sum(axis=1)), [n + 50])
        K = H + J[far].T * weights[far] @ J[far]
        B = np.vstack([J[near], program.A[program.independent]])
        give = np.append(1 / weights[near], np.zeros(program.independent.size))
        force = program.balance(force + (weights * room)[far] @ J[far])[1]
        sides = np.concatenate([force, room[near], change[program.independent]])
        # The pivots that LAPACK chooses must not depend on the units of f, of x or of a row.
        lengths = np.where(B.any(axis=1), abs(B).sum(axis=1), 1)
        units = np.append(np.full(n, self._stiffness**-0.5), self._stiffness**0.5 / lengths)
        system = np.block([[K, B.T], [B, -np.diag(give)]]) * units * units[:, None]
        *_, solution, _, _, _, trouble = dgesvx(system, units * sides)
        solution = units * solution[:, 0]
        if 0 < trouble <= sides.size or not np.isfinite(solution).all():
            return np.zeros(n), np.zeros_like(lam), np.inf
        dx = solution[:n]
        dlam = weights * (J @ dx - room)
        dlam[near] = solution[n : n + near.size]
        return dx, dlam, dx @ H @ dx

    def search(self, here: Evaluation, lam: Vector, move: Move, rate: float) -> float:
        """Halve the rate until the Lagrangian bends no more than the Newton step allowed for."""
        first = len(self.program.h)  # the linear inequalities do not bend
        weights = np.append(1, np.maximum(lam, lam + move.dlam)[first:])
        values, slopes = np.append(here.f, here.c[first:]), np.vstack([here.g, here.J[first:]])
        noise = self.program.rounding * weights @ (abs(values) + abs(slopes) @ abs(here.x))
        rate = min(rate, 10 * self._horizon / (max_abs(move.dx) or 1e-300))
        for _ in range(200):
            d = rate * move.dx
            bend = weights @ (self.program.values(here.x + d) - values - slopes @ d)
            is_tiny = (abs(d) <= 1e-7 * abs(here.x)).all()  # so that rounding hides the bend
            if np.isfinite(bend) and (is_tiny or bend <= 0.9 * rate * move.size + noise):
                return rate
            rate /= 2
        return 0.0

    def diagnose(self, here: Evaluation, lam: Vector, move: Move, rate: float) -> str:
        """Why the path cannot be followed further, or nothing if it can."""
        is_idle = rate < 1e-6 or rate * max_abs(move.dx) <= 1e-6 * max_abs(here.x)
        self._idle_steps = self._idle_steps + 1 if is_idle else 0
        is_stuck = self._idle_steps > 30 or not max_abs(np.append(lam, move.size)) < 1e250
        if self.program.refutes(here, lam, self._length, margin=1e3 if is_stuck else 1e9):
            return INFEASIBLE
        has_diverged = max_abs(here.x) > self._horizon
        if not (has_diverged or is_stuck):
            return ""
        if self.program.problem is NO_OBJECTIVE:
            return STUCK
        is_lower = has_diverged and here.f < self.start.f
        failure = self._infeasibility() or (UNBOUNDED if is_lower else STUCK)
        self.program.is_stuck = failure == STUCK and not has_diverged
        return failure

    def _infeasibility(self) -> str:
        """Look for any feasible point: without one, a decrease in f means nothing."""
        from course_lib.methods.interior import interior_point  # which imports this module

        p = self.program
        steps = interior_point(
            NO_OBJECTIVE, self.start.x, G=p.G, h=p.h, A=p.A, b=p.b, inequalities=p.curved
        )
        try:
            for step in islice(steps, 200):
                if step.optimal or not p.violation(p.at(step.x)):
                    break
        except Stalled as reason:
            return INFEASIBLE if str(reason) == INFEASIBLE else ""
        return ""

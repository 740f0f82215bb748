"""A primal-dual interior-point method for convex problems with constraints (lesson 20)."""

from collections.abc import Iterator, Sequence

from numpy.typing import ArrayLike

from course_lib.core import Problem, Stalled, Step, Vector
from course_lib.methods.numerics.central_path import CentralPath, Goal, Move
from course_lib.methods.numerics.program import Evaluation, Program


def interior_point(
    problem: Problem,
    x: Vector,
    *,
    G: ArrayLike | None = None,
    h: ArrayLike | None = None,
    A: ArrayLike | None = None,
    b: ArrayLike | None = None,
    inequalities: Sequence[Problem] = (),
) -> Iterator[Step]:
    """Minimize a convex f where G x ≤ h, A x = b, and c.f(x) ≤ 0 for each c in `inequalities`.

        ∇f + Jᵀλ + Aᵀν = 0        c(x) + s = 0        A x = b        λᵢ sᵢ = τ

    It takes Newton steps on these equations while τ falls to 0: Nocedal and Wright (2006), chapter
    19. A step reports λ as `multipliers` (G's rows first), ν as `equality_multipliers`, and `gap`.
    It has converged when each of these conditions, with τ = 0, holds to 12 digits of its terms:
    9 if rounding stops the steps first, and 7 with central differences. It reports "unbounded" if
    f still decreases at 10⁷ to 10¹⁰ times the size of the start and of the constraints.
    """
    program = Program(problem, x, G, h, A, b, inequalities)
    path = CentralPath(program, x)
    here, s, lam, goal, failure = path.start, path.s, path.lam, path.goal, path.failure
    yield program.report(here, failed=bool(failure))
    while not failure:
        move = primal_dual_step(path, here, s, lam, goal)
        rate = path.search(here, lam, move, step_to_boundary(s, move.ds))
        here, s = program.at(here.x + rate * move.dx), s + rate * move.ds
        lam = lam + step_to_boundary(lam, move.dlam) * move.dlam
        failure = path.diagnose(here, lam, move, rate)
        yield program.report(here, lam, failed=bool(failure))
        if rate > 0.9 and move.size <= 10 * len(s) * goal.tau:  # near the path: aim further on
            goal = path.further(goal, here)
    raise Stalled(failure)


def primal_dual_step(
    path: CentralPath, here: Evaluation, s: Vector, lam: Vector, goal: Goal
) -> Move:
    """Newton's step on the four equations. The last one gives ds, which leaves three to solve."""
    force = goal.tilt - here.g - lam @ here.J  # = H dx + Jᵀdλ + Aᵀν
    room = goal.shift - here.c - goal.tau / lam  # = J dx − (s / λ) dλ
    dx, dlam, bend = path.solve(here, s, lam, force, room, goal.offset - here.e)
    ds = (goal.tau - s * lam - s * dlam) / lam
    return Move(dx, ds, dlam, bend + lam / s @ ds**2)


def step_to_boundary(v: Vector, dv: Vector) -> float:
    """The rate, up to 1, that goes 99% of the way to where an entry of v > 0 would reach zero."""
    return 0.99 / max(0.99, (-dv / v).max(initial=0))

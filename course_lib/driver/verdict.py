"""What to say about a run that has ended: its status, and a sentence on what to try."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from course_lib.core import SearchFailed, Stalled
from course_lib.driver.history import History
from course_lib.driver.meter import Meter
from course_lib.driver.points import Points
from course_lib.driver.probes import Probes
from course_lib.driver.stopping import SMALL, Rule
from course_lib.driver.trace import Status

# Why the loop stopped: the rule was met, the budget was spent, a number was not finite, the
# generator ended, or an exception came.
Ending = Literal["met", "spent", "overflowed", "ended"] | BaseException

MORE_STEPS = "raise max_iter, or try another rate or method"


@dataclass
class Review:
    """Reads the end of a run."""

    points: Points
    meter: Meter
    history: History
    probes: Probes
    rule: Rule

    def verdict(self, ending: Ending) -> tuple[Status, str]:
        """The status and the message."""
        last, overflow = self.history.last, self.history.overflow
        steps = "1 step" if last.k == 1 else f"{last.k:,} steps"
        if isinstance(ending, KeyboardInterrupt):
            return "interrupted", f"Interrupted after {steps}."
        if overflow == 0:
            return "diverged", "f or its gradient is not finite at the start: try another x0."
        if self.meter.n_yields == 1 and (
            ending == "ended" or (ending == "met" and last.k == 1 and self.points.has_ended())
        ):
            return "stalled", f"The method ended after {steps}: is `yield` outside its loop?"
        if ending == "spent" and overflow is None:
            if last.residual is None or self.meter.batches:
                return "finished", f"Finished its budget of {steps}."
            advice = MORE_STEPS
            with suppress(Exception):  # it calls f and grad again, and must not lose the run
                advice = self._advice()
            news = f"Not converged after {steps} (residual {last.residual:.2g})"
            return "max_iter", f"{news}: {advice}."
        # At a solution, a method's next step may well be 0 / 0.
        if (ending == "met" and overflow is None) or self.rule.accepts_end(last):
            return self._converged(steps)
        if overflow is not None or isinstance(ending, OverflowError):
            return "diverged", (
                f"Diverged at step {overflow or last.k + 1:,}, where the numbers are no longer "
                "finite: try a smaller rate or a closer start."
            )
        if isinstance(ending, Stalled):
            cause = self._why_no_decrease() if isinstance(ending, SearchFailed) else ""
            return "stalled", f"Stalled after {steps}: {cause or str(ending).rstrip('.')}."
        if isinstance(ending, BaseException):
            raise ending
        return "finished", f"The method ended by itself after {steps}."

    def _converged(self, steps: str) -> tuple[Status, str]:
        last = self.history.last
        if self.rule.tol is None:
            fault = self._gradient_fault(is_stationary=True)
            if not fault and last.optimal is None:
                fault = self.probes.not_a_minimum(last)
            if fault:
                return "stalled", f"Stopped after {steps} at a small residual, but {fault}."
        elif self._is_suspect() and (fault := self._gradient_fault()):
            return "converged", f"Reached tol in {steps}, but {fault}."
        remark = last.remark
        if last.optimal is None or last.k == 0:
            remark = remark or self.probes.saddle(last)
        return "converged", f"Converged in {steps}{remark and ', but ' + remark}."

    def _advice(self) -> str:
        last, first = self.history.last, self.rule.first
        is_long = last.k >= 100  # a short run may just have had too few steps
        if (is_long or self._is_suspect()) and (fault := self._gradient_fault()):
            return fault
        if self._has_risen() and last.residual > first:
            return "f and the residual have both grown, so try a smaller rate"
        if is_long and (cause := self.probes.not_a_minimum(last) or self.probes.poor_scaling(last)):
            return cause
        if self.rule.tol is None and last.residual <= SMALL:
            return "x has not settled. Raise max_iter, rescale the variables, or give a tol"
        return MORE_STEPS

    def _why_no_decrease(self) -> str:
        """The cause of a failed search, which is often not a wrong gradient."""
        if self.meter.batches:
            return "a line search needs exact gradients: try it without batch_size"
        if not self.meter.original.has_grad:
            return (
                "no step lowers f. Central differences may be too rough here: rescale the "
                "variables so that each is near 1, or give grad"
            )
        cause = self._gradient_fault() or self.probes.not_a_minimum(self.history.last)
        if not cause and self.meter.start.dtype == np.float32:
            return "no step lowers f in float32, which has only 7 digits: give x0 as float64"
        return cause

    def _has_risen(self) -> bool:
        first, last = self.history.rows[0][0], self.history.rows[-1][0]
        return bool(np.ndim(last) == 0 and last > first)

    def _is_suspect(self) -> bool:
        return self._has_risen() or self.meter.saw_integers or self.history.last.kind == "composite"

    def _gradient_fault(self, is_stationary: bool = False) -> str:
        """A diagnosis, if the gradient is not the one that the method takes it for."""
        last, probes = self.history.last, self.probes
        if not self.meter.used_gradient or self.meter.saw_several_gradients:
            return ""
        if last.kind == "composite":  # f may hold a term that the gradient rightly leaves out
            return probes.kink(last)
        is_free = last.residual is None or probes.is_free(last)
        if not self.meter.original.has_grad:
            return probes.hidden_slope(last) if is_stationary and is_free else ""
        is_of_f = is_free or last.kind == "kkt" or self.points.constraint is not None
        return probes.wrong_gradient(last) if is_of_f else ""

"""The record of a run."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from course_lib.core import Matrix, Vector

Status = Literal["converged", "max_iter", "diverged", "stalled", "finished", "interrupted"]


@dataclass(frozen=True, repr=False, eq=False)
class Trace:
    """What `run` returns. `xs`, `f`, `residual`, `k`, `evaluations`, `calls` and `info` share
    their rows. A diverged run ends at its last finite iterate.
    """

    method: str
    status: Status
    message: str
    x: Vector  # the last iterate
    xs: Matrix  # row 0 is the start; no rows if the iterates were not kept
    f: Vector
    residual: Vector  # NaN where the method reported none
    k: Vector  # the step number of each row
    evaluations: Vector  # of f, grad and hess so far; a mini-batch counts as a fraction
    calls: Vector  # the same, but f and grad at one point, one after the other, count once
    info: list[dict[str, Any]]
    counts: dict[str, int]  # the method's calls to "f", "grad" and "hess" over the whole run
    numerical_gradient: bool

    @property
    def steps(self) -> int:
        """The number of steps taken."""
        return int(self.k[-1])

    def column(self, name: str) -> Vector:
        """Stack what the method reported as `Step(x, name=...)`, from each row that has it."""
        values = [entry[name] for entry in self.info if name in entry]
        if not values:
            known = sorted({key for entry in self.info for key in entry})
            raise KeyError(
                f"{self.method} recorded no {name!r}, only {known}. "
                "Large arrays are recorded only with keep_x=True."
            )
        return np.array(values)

    def __repr__(self) -> str:
        calls = ", ".join(f"{count:,} of {name}" for name, count in self.counts.items() if count)
        lines = [
            f"{self.method}: {self.message}",
            f"  x      {_brief(self.x)}",
            f"  f(x)   {_brief(self.f[-1])}, from {_brief(self.f[0])} at the start",
            f"  calls  {calls or 'none'}",
        ]
        if self.numerical_gradient:
            lines.append("  The problem has no grad: gradients came from central differences.")
        return "\n".join(lines)


def _brief(values: Any) -> str:
    return np.array2string(
        np.asarray(values), threshold=6, separator=", ", formatter={"all": "{:.4g}".format}
    )

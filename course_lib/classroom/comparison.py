"""Comparing an answer with the expected numbers, and with those that known mistakes give."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from course_lib.classroom.advice.diagnoses import (
    Comparison,
    diagnose,
    diagnose_form,
    diagnose_steps,
    may_have_a_diagnosis,
)
from course_lib.classroom.values import describe, matches, numbers
from course_lib.classroom.verdict import CheckFailed
from course_lib.core import Matrix

__all__ = ["Answer", "CheckFailed", "Evidence", "Iterates"]


@dataclass
class Evidence:
    """What one check has seen so far.

    After a failure that looks like a general slip, the check goes on to its other inputs, so that
    the slip is named only if it explains them all.
    """

    wants_diagnosis: bool = True
    input: str = ""
    form_only: bool = False
    comparisons: dict[str, list[Comparison]] = field(default_factory=dict)
    suspect: "tuple[Answer, Comparison, str] | None" = None

    def first_failure(self) -> CheckFailed | None:
        if not self.suspect:
            return None
        answer, comparison, self.input = self.suspect
        return answer.failure(comparison, diagnose(self.comparisons[answer.subject]))


@dataclass
class Answer:
    """What a student's code produced, as `got`, ready to be compared."""

    got: Any
    evidence: Evidence
    subject: str  # the same for all results of one function or formula
    is_secret: bool = False  # whether the expected value is itself the answer
    recounted: Callable[[int], Iterator[Any]] = field(default=lambda change: iter(()))

    _not_finite = "Look for 0/0, an overflow, or the root or logarithm of a negative number."

    def gives(
        self,
        expected: Any,
        *,
        mistakes: Mapping[str, Any] | None = None,
        rtol: float = 1e-4,
        atol: float = 1e-8,
    ) -> None:
        """Fail unless the answer is `expected`. `mistakes` maps advice to what a mistake gives."""
        evidence, comparison = (
            self.evidence,
            Comparison(self.got, expected, rtol, atol, self.recounted),
        )
        evidence.comparisons.setdefault(self.subject, []).append(comparison)
        if evidence.suspect or comparison.accepts(self.got):
            return
        if not evidence.wants_diagnosis:
            raise CheckFailed
        for advice, wrong in (mistakes or {}).items():
            if matches(self.got, wrong, rtol, atol):
                raise self.failure(comparison, (advice, label_of(advice)))
        if isinstance(self, Iterates) or not may_have_a_diagnosis(comparison):
            raise self.failure(comparison, None)
        evidence.suspect = self, comparison, evidence.input

    def failure(self, comparison: Comparison, diagnosis: tuple[str, str] | None) -> CheckFailed:
        headline, label, wanted, came = self._contrast(comparison)
        if diagnosis:
            headline, label = f"{headline} {diagnosis[0]}", diagnosis[1]
        elif (array := numbers(came)) is not None and not label and not np.isfinite(array).all():
            headline = f"{headline} {self._not_finite}".rstrip()
        expected = "" if self.is_secret else f"\nexpected  {describe(wanted)}"
        return CheckFailed(f"{headline}{expected}\ngot       {describe(came)}", label or None)

    def _contrast(self, comparison: Comparison) -> tuple[str, str | None, Any, Any]:
        wanted = numbers(comparison.expected)
        fault = None if wanted is None else diagnose_form(self.got, wanted.shape)
        return *(fault or ("not right yet.", None)), comparison.expected, self.got


class Iterates(Answer):
    """A method's iterates after the start. A failure is shown at the first step that differs."""

    def __init__(self, xs: Matrix, evidence: Evidence, early_end: str = "") -> None:
        super().__init__(xs[1:], evidence, "steps")
        self._xs, self._early_end = xs, early_end
        if early_end.startswith("Diverged"):  # The driver would blame the rate, which is ours.
            self._early_end = early_end.partition(":")[0]
        else:
            self._not_finite = ""

    def _contrast(self, comparison: Comparison) -> tuple[str, str | None, Any, Any]:
        wanted = np.reshape(comparison.expected, self.got.shape)
        k = int(np.isclose(self.got, wanted, comparison.rtol, comparison.atol).all(axis=1).argmin())
        if np.isnan(self.got[k]).any():
            fault, label = f"is missing. {self._early_end}".rstrip(". "), ""
            fault += "" if fault.endswith("?") else "."
        else:
            found = diagnose_steps(self._xs, wanted, k, comparison)
            fault, label = found or ("goes to the wrong point.", "")
        return f"your step {k + 1} {fault}", label, wanted[k], self.got[k]


def label_of(advice: str) -> str:
    """An author's advice is labelled by its first sentence."""
    return re.split(r"(?<=[.?!]) ", advice, maxsplit=1)[0].rstrip(".")

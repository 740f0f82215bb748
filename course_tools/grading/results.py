"""What grading finds out: one result for each row of the grade table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum

from course_tools.grading.scoring.scores import Marks, Outcome
from course_tools.sheets.cells import Cell
from course_tools.sheets.sheet import Part, Sheet, Written


class Status(StrEnum):
    # These come with a score, unless Python would not even start.
    GRADED = "graded"
    TIMEOUT = "timeout"
    KERNEL_DIED = "kernel_died"
    # These do not.
    NEEDS_MARKING = "needs_marking"
    CORRUPT = "corrupt"
    OVERSIZED = "oversized"
    UNRECOGNIZED = "unrecognized"
    CONFLICT = "conflict"
    AMBIGUOUS = "ambiguous"
    MISSING = "missing"


@dataclass(frozen=True, eq=False)
class Student:
    name: str
    id: str = ""  # the platform's
    platform: str = ""
    alias: str = ""  # another name that a class list may have: an e-mail address, or a fuller name

    @property
    def _key(self) -> tuple[str, ...]:
        return (self.platform, self.id, self.alias) if self.id else (self.name,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Student) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __str__(self) -> str:
        return self.name if self.id in self.name else f"{self.name} ({self.id})"


@dataclass(frozen=True)
class Task:
    """What counts of a sheet."""

    sheet: Sheet
    written: tuple[Written, ...]
    only: frozenset[str] | None = None  # the handout's checks; None leaves it to the submission

    @property
    def checks(self) -> list[Part]:
        return [c for c in self.sheet.checks if self.only is None or c.name in self.only]


@dataclass(frozen=True)
class HandMark:
    points: float | None = None
    comment: str = ""
    is_disputed: bool = False  # Two markers differ, so not even an automatic score counts.


@dataclass(frozen=True)
class Attachment:
    """A file that is no notebook. It may hold handwritten answers."""

    name: str
    digest: str
    kind: str  # "pdf", "photo", or nothing if it is not shown
    read: Callable[[], bytes]
    in_first_attempt: bool
    in_last_attempt: bool


@dataclass(eq=False)
class Result:
    student: Student
    outcome: Status  # before any hand mark
    notes: list[str] = field(default_factory=list)  # for the instructor alone
    task: Task | None = None
    late: bool = False
    upload: str = ""  # the name that the platform gave to one of the student's files
    file: str = ""  # the notebook that is graded
    # It is read again at each use, so that memory stays flat.
    cells: Callable[[], tuple[Cell, ...]] | None = None
    attachments: list[Attachment] = field(default_factory=list)
    unread: list[str] = field(default_factory=list)  # the files that are neither run nor shown
    marks: Marks | None = None
    answers: dict[Written, str] = field(default_factory=dict)  # each written answer's text
    versions: dict[Written, str] = field(default_factory=dict)  # a digest of it and the files
    by_hand: dict[Part | None, HandMark] = field(default_factory=dict)  # None: the sheet's total

    @property
    def sheet_name(self) -> str:
        return self.task.sheet.name if self.task else ""

    @property
    def parts(self) -> list[Part]:
        """The checks and written problems that count, in the sheet's order."""
        if not self.task:
            return []
        checks = self.marks.exercises if self.marks else self.task.checks
        counted = {*checks, *(problem.part for problem in self.task.written)}
        return [part for part in self.task.sheet.parts if part in counted]

    def points(self, part: Part | None) -> float | None:
        """What it has earned, or None while that is not known."""
        mark = self.by_hand.get(part, HandMark())
        if mark.points is not None or mark.is_disputed:
            return mark.points
        if part and self.marks and part in self.marks.exercises:
            return part.points if self.marks.exercises[part].outcome is Outcome.RIGHT else 0
        return None

    @property
    def unmarked(self) -> float:
        return sum(part.points for part in self.parts if self.points(part) is None)

    @property
    def so_far(self) -> float:
        return sum(self.points(part) or 0 for part in self.parts)

    @property
    def max_score(self) -> float:
        return sum(part.points for part in self.parts)

    @property
    def score(self) -> float | None:
        """The final score, if there is one yet."""
        total = self.by_hand.get(None, HandMark())
        if total.points is not None or total.is_disputed:
            return total.points
        is_started = self.marks or (self.by_hand and self.outcome is not Status.CONFLICT)
        return self.so_far if is_started and not self.unmarked else None

    @property
    def status(self) -> Status:
        if self.marks:
            return Status.NEEDS_MARKING if self.score is None else self.outcome
        return self.outcome if self.score is None else Status.GRADED

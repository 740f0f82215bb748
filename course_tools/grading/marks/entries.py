"""Reading one marks file: whose each row is, which exercise it is about, and what it gives."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from course_tools.grading.intake.assignment import Assignment
from course_tools.grading.intake.tables import (
    Table,
    as_number,
    as_text,
    from_cell,
    id_key,
    letters,
    read_table,
)
from course_tools.grading.results import HandMark, Result, Status, Student, Task
from course_tools.materials import CourseError
from course_tools.sheets.sheet import Part, Sheet, course_sheets

COLUMNS = ["id", "student", "sheet", "exercise", "version", "out_of", "points", "comment"]
Answer = tuple[Student, Task, Part | None]  # None for the sheet's total


@dataclass(frozen=True)
class Entry:
    """A row of a marks file."""

    file: str
    number: int
    answer: Answer
    mark: HandMark
    version: str = ""
    # The marking page fills in these three.
    marker: str = ""
    time: str = ""  # ISO 8601 in UTC, so that a later one sorts later
    replaces: tuple[str, ...] = ()  # the tags of the entries that the marker saw and changed

    def __str__(self) -> str:
        points = "" if self.mark.points is None else f"{self.mark.points:g} in "
        return f"{points}{self.file}, row {self.number}"

    @property
    def tag(self) -> str:
        """Tells this mark from the answer's others, wherever its row is moved."""
        content = repr((self.marker, self.time, self.mark.points, self.mark.comment))
        return "m" + hashlib.sha256(content.encode()).hexdigest()[:8]


class MarksFile:
    """`entries` has the rows that this run can use, and `faults` those that must be fixed."""

    def __init__(
        self, path: Path, results: Mapping[Student, Sequence[Result]], assignment: Assignment
    ) -> None:
        self.table = Table(path, [list(COLUMNS)])
        if path.exists():
            needs = "`exercise` and `points`, as every marks*.csv in that folder must"
            self.table = read_table(path, set(map(letters, COLUMNS)).__contains__, needs)
            if None in (self.table.column("exercise"), self.table.column("points")):
                raise CourseError(f"{path} has no header row with {needs}.")
        self._tasks = [*assignment.tasks.values(), *assignment.others.values()]
        self._results = results
        self._places: dict[str, int | None] = {}
        self.notes = self.table.doubts
        self.entries: list[Entry] = []
        self.absent: list[Entry] = []  # of students who are not in this run
        self.faults: list[str] = []
        self._typed: dict[Answer, Entry] = {}
        for number, row in self.table.records():
            try:
                self._enter(number, row)
            except ValueError as error:
                self.faults.append(f"{path}, row {number}: {error}")

    def cell(self, row: Sequence[str], name: str) -> str:
        if name not in self._places:
            self._places[name] = self.table.column(name)
        place = self._places[name]
        return "" if place is None else from_cell(row[place])

    def fill(self, number: int, column: str, text: str) -> None:
        place = self.table.column(column)
        self._places[column] = place = self.table.add_column(column) if place is None else place
        self.table.rows[number - 1][place] = as_text(text)

    def _enter(self, number: int, row: Sequence[str]) -> None:
        text, exercise = self.cell(row, "points"), self.cell(row, "exercise")
        mark = HandMark(as_number(text), self.cell(row, "comment"))
        if text and mark.points is None:
            raise ValueError(f"the points must be a number, such as 2 or 2.5, and not {text!r}.")
        who = self.cell(row, "id"), self.cell(row, "student")
        student, name = self._student(*who), self.table.path.name
        sheet = self.cell(row, "sheet")
        # A row that names another sheet is another week's, even if the exercises are named alike.
        tasks = [task for task in self._tasks if _is_called(task.sheet, sheet)]
        about = self._exercise(exercise, tasks, student)
        if about:
            answer = (student or Student(who[1], who[0]), *about)
            version, marker, time = (self.cell(row, c) for c in ("version", "marker", "marked_at"))
            replaces = tuple(self.cell(row, "replaces").split())
            entry = Entry(name, number, answer, mark, version, marker, time, replaces)
            (self.entries if student else self.absent).append(entry)
        if not student or not about:
            if mark == HandMark():
                return
            if tasks and not about and student and not _is_the_courses(exercise):
                known = ", ".join(part.exercise for part in self._all_parts())
                raise ValueError(f"there is no exercise {exercise!r}. There are {known}.")
            lost = f"exercise {exercise}" if tasks else f"sheet {sheet}"
            lost = lost if student else f"student {' '.join(who).strip()!r}"
            self.notes.append(f"{name}, row {number} is kept but unused: this run has no {lost}.")
            return
        task, part = about
        most = part.points if part else Result(student, Status.MISSING, task=task).max_score
        if mark.points is not None and not 0 <= mark.points <= most:
            raise ValueError(f"{text} is not between 0 and the {most:g} points of {exercise}.")
        if mark != HandMark() and not entry.time:
            first = self._typed.setdefault(entry.answer, entry)
            if first.mark != mark:
                raise ValueError(f"row {first.number} gives {student} another mark for {exercise}.")

    def _student(self, number: str, name: str) -> Student | None:
        everybody = list(self._results)
        named = [s for s in everybody if s.name == name]
        named = named or [s for s in everybody if name and s.name.casefold() == name.casefold()]
        if not number:
            # A row from before the platform's download was graded has no id, and neither has one
            # that was typed in a hurry.
            found = [s for s in named if not s.id] or named
        else:
            found = [s for s in everybody if s.id == number]
            found = found or [s for s in everybody if s.id and id_key(s.id) == id_key(number)]
            if found and named and set(found).isdisjoint(named):
                raise ValueError(f"the id {number} is {found[0].name}'s, and not {name}'s.")
            if not found and named and "E+" in number.upper():
                raise ValueError(f"a spreadsheet has rounded the id to {number}. Type it again.")
            found = [s for s in found if s in named] or found or [s for s in named if not s.id]
        if len(found) > 1:
            raise ValueError(f"it fits {found[0]} and {found[1]}. Give the id.")
        return found[0] if found else None

    def _exercise(
        self, name: str, tasks: Sequence[Task], student: Student | None
    ) -> tuple[Task, Part | None] | None:
        theirs = [result.task for result in self._results.get(student, ())] if student else []
        found = [(task, part) for task in tasks for part in _called(task, name.casefold())[:1]]
        found = [pair for pair in found if pair[0] in theirs] or found
        if len(found) > 1:
            raise ValueError(f"several sheets have {name}. Name one in the column `sheet`.")
        return found[0] if found else None

    def _all_parts(self) -> list[Part]:
        return [p for task in self._tasks for p in [*task.checks, *(w.part for w in task.written)]]


def exercise_name(task: Task, part: Part | None) -> str:
    """The shortest name that means this part in the column `exercise`."""
    if not part:
        return "total"
    return part.exercise if _called(task, part.exercise.casefold())[0] is part else part.name


def _is_called(sheet: Sheet, name: str) -> bool:
    """Whether a cell of the column `sheet` fits: it is empty, or has the name or the number."""
    names = [sheet.name, *([] if sheet.is_private else [sheet.name[:2]])]
    wanted = id_key(name.casefold().removesuffix(".ipynb"))
    return not name or wanted in (id_key(known.casefold()) for known in names)


def _called(task: Task, name: str) -> list[Part | None]:
    """What a name in the column `exercise` can mean, the likeliest first."""
    parts = [*(problem.part for problem in task.written), *task.checks]
    exact: list[Part | None] = [part for part in parts if part.name.casefold() == name]
    short = [p for p in parts if name in (p.exercise.casefold(), f"{p.exercise}-answer".casefold())]
    return [*exact, *short, *([None] if name in ("total", task.sheet.name.casefold()) else [])]


def _is_the_courses(exercise: str) -> bool:
    """Whether the row may be left from another week's sheet, and is no typing mistake."""
    sheets = [sheet for sheet in course_sheets() if sheet.name[:2] == exercise[:2]]
    return any(_called(Task(s, tuple(s.written)), exercise.casefold()) for s in sheets)

"""The instructor's copy of a sheet: which cells are given, answered and checked."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache, cached_property
from pathlib import Path

from nbformat import NotebookNode
from nbgrader.utils import is_grade, is_locked, is_solution, is_task

from course_tools.materials import CourseError, course_files
from course_tools.notebook_files import read_notebook
from course_tools.sheets.blank import blank_cells, blank_sheet, handout
from course_tools.sheets.cells import Cell, Notebook, SheetCell, parse_notebook
from course_tools.sheets.fixed_values import value_answers, without_fixed_values

# For each cell of the blank sheets of version 0.1.0, by its id, the digest of its text.
FIRST_RELEASE = json.loads(Path(__file__).with_name("first_release.json").read_bytes())
# The same for each later release, by its number. Old wording must not pass for a student's work.
LATER_RELEASES = {
    path.stem.removeprefix("release_"): json.loads(path.read_bytes())
    for path in Path(__file__).parent.glob("release_*.json")
}


class Role(Enum):
    TEXT = auto()
    GIVEN = auto()
    ANSWER = auto()
    CHECK = auto()


@dataclass(frozen=True, eq=False)
class Part:
    """One cell of a sheet."""

    role: Role
    blank: Cell  # as the student got it
    source: str  # as the instructor wrote it, with the solution or the hidden checks
    visible: str  # without those; version 0.1.0 handed this out
    heading: str
    points: float
    is_locked: bool

    @property
    def name(self) -> str:
        return self.blank.names[0]

    @property
    def exercise(self) -> str:
        """`02-limit`, for that cell and for `02-limit-answer`, `02-limit-check` and the like."""
        return re.sub(r"-(answer|check|explanation|scheme)$", "", self.name)

    def is_same(self, cell: Cell) -> bool:
        """Whether the cell reads as this one did when it was handed out, in any version."""
        return cell.text in self._texts or cell.digest in self._released

    @cached_property
    def _released(self) -> set[str | None]:
        releases = [FIRST_RELEASE, *LATER_RELEASES.values()] if self.blank.names else []
        return {digests.get(self.name) for digests in releases}

    @cached_property
    def _texts(self) -> set[str]:
        return {self.blank.text, Cell(self.visible, self.blank.is_code).text}


@dataclass(frozen=True, eq=False)
class Written:
    """A problem that is marked by hand."""

    part: Part  # the cell that carries its points: the answer's, or a task
    statement: str
    scheme: str  # the text of the cell `NAME-scheme`, if there is one

    @property
    def name(self) -> str:
        return self.part.exercise

    @property
    def points(self) -> float:
        return self.part.points

    @property
    def model_answer(self) -> str:
        return _unmarked(self.part.source)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A sheet with solutions. Its file is read when it is first needed."""

    path: Path
    is_private: bool

    @property
    def name(self) -> str:
        return self.path.stem

    @cached_property
    def notebook(self) -> NotebookNode:
        return read_notebook(self.path)

    @cached_property
    def solution(self) -> Notebook:
        return parse_notebook(json.dumps(self.notebook))

    @cached_property
    def parts(self) -> list[Part]:
        notebook, parts, heading = self.notebook, [], ""
        try:
            blanks = blank_cells(notebook)
            checks = {c.metadata.nbgrader.grade_id: c for c in self.handout().cells if is_grade(c)}
        except CourseError as error:
            raise CourseError(f"{self.path}: {error}") from error
        for cell, blank, read in zip(notebook.cells, blanks, self.solution.cells, strict=True):
            role = _role(cell)
            if role is Role.TEXT:
                heading = [heading, *re.findall(r"(?m)^#+ +(.+)", blank.source)][-1]
            scores = is_grade(cell) or is_task(cell)
            points = float(cell.metadata.nbgrader.get("points", 0)) if scores else 0.0
            shown = checks[read.names[0]] if role is Role.CHECK else blank
            texts = replace(read, source=shown.source, attachments={}), read.source, blank.source
            parts.append(Part(role, *texts, heading, points, is_locked(cell)))
        return parts

    @property
    def checks(self) -> list[Part]:
        return [part for part in self.parts if part.role is Role.CHECK]

    @cached_property
    def written(self) -> list[Written]:
        named = {part.name: part for part in self.parts if part.blank.names}
        problems, above = [], ""
        for part in self.parts:
            if part.points and part.role is not Role.CHECK:
                statement, scheme = (named.get(part.exercise + end) for end in ("", "-scheme"))
                text = statement.blank.source if statement and statement is not part else above
                problems.append(Written(part, text, _unmarked(scheme.source) if scheme else ""))
            elif part.role is Role.TEXT and part.blank.source:
                above = part.blank.source
        return problems

    @property
    def max_score(self) -> float:
        return sum(check.points for check in self.checks)

    @cached_property
    def for_the_judge(self) -> list[SheetCell]:
        """A check's visible part gives the student's messages, so it holds no fixed value."""
        values = value_answers(part.source for part in self.parts if part.role is Role.ANSWER)
        shown = {check: without_fixed_values(check.visible, values) for check in self.checks}
        return [SheetCell(p.role.name, p.source, shown.get(p, p.visible)) for p in self.parts]

    def edited_checks(self, cells: Sequence[Cell]) -> list[str]:
        """The names of the checks that these cells hold only with another text."""
        names = {name for cell in cells for name in cell.names}
        return [c.name for c in self.checks if c.name in names and not any(map(c.is_same, cells))]

    def checks_in_version_of(self, cells: Sequence[Cell]) -> list[Part]:
        """All the checks, or those that 0.1.0 had if the cells are of that version's sheet.

        Only what is there counts as evidence, so deleting cells never shrinks the total.
        """
        old = [check for check in self.checks if check.name in FIRST_RELEASE]
        added = {c.exercise for c in self.checks} - {c.exercise for c in old}
        names, texts = {name for c in cells for name in c.names}, {c.text for c in cells if c.text}
        named = [part for part in self.parts if part.blank.names]
        is_new = any(
            p.exercise in added and (p.name in names or p.blank.text in texts) for p in named
        )
        outdated = {FIRST_RELEASE.get(p.name) for p in named} - {p.blank.digest for p in named}
        outdated -= {later.get(p.name) for later in LATER_RELEASES.values() for p in named}
        is_old = not self.is_private and any(cell.digest in outdated for cell in cells)
        return old if is_old and not is_new else self.checks

    def handout(self) -> NotebookNode:
        if not self.is_private:
            return blank_sheet(self.notebook)
        blank = handout(self.notebook, self.name).notebook
        blank.metadata.course.private = self.name
        return blank


@cache
def course_sheets() -> list[Sheet]:
    paths = course_files("solutions")
    return [Sheet(path, is_private=False) for path in paths if path.suffix == ".ipynb"]


def find_sheets(wanted: Sequence[str]) -> list[Sheet]:
    """The sheets meant by numbers such as `2`, names such as `02_gradient_descent`, or paths."""
    found: dict[str, Sheet] = {}
    for sheet in map(_find, wanted):
        other = found.setdefault(sheet.name.casefold(), sheet)
        if not other.path.samefile(sheet.path):
            raise CourseError(f"{other.path} and {sheet.path} have one name. Rename one of them.")
        if not sheet.checks and not sheet.written:
            raise CourseError(
                f"{sheet.path} has no cell that is marked as autograder tests, "
                "and none with points to be marked by hand."
            )
    return list(found.values())


def _find(wanted: str) -> Sheet:
    path, ours = Path(wanted), course_sheets()
    for sheet in ours:
        named = wanted == sheet.name or wanted.zfill(2) == sheet.name[:2]
        if named or (path.is_file() and path.samefile(sheet.path)):
            return sheet
    if path.is_file():
        return Sheet(path, is_private=True)
    numbers = ", ".join(sheet.name[:2] for sheet in ours)
    raise CourseError(f"There is no sheet {wanted}. Give a notebook's path, or one of {numbers}.")


def _unmarked(source: str) -> str:
    return re.sub(r"(?m)^.*\b(BEGIN|END) (SOLUTION|MARK SCHEME)\b.*\n?", "", source).strip()


def _role(cell: NotebookNode) -> Role:
    if cell.cell_type != "code":
        return Role.TEXT
    if is_solution(cell):
        return Role.ANSWER
    return Role.CHECK if is_grade(cell) else Role.GIVEN

"""A lecture's outline, read into slides. docs/book.md describes the format."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from nbformat import NotebookNode

from course_tools.materials import CourseError, course_files, lesson_numbered
from course_tools.notebook_files import read_notebook

HEADING = re.compile(r"##? +(?P<title>.+?)(?: +\((?P<minutes>\d+) min\))? *")
REFERENCE = re.compile(r"@(?:(?P<lesson>\d\d)/)?(?P<id>\S*) *(?P<part>.*)")


@dataclass
class Reference:
    cell: NotebookNode
    lesson: Path
    part: str
    place: str  # in the outline, for an error's message


Column = list[str | Reference]


@dataclass
class Slide:
    title: str
    minutes: int
    rows: list[list[Column]] = field(default_factory=lambda: [[[]]])
    notes: Column = field(default_factory=list)

    def references(self) -> list[Reference]:
        items = [item for row in self.rows for column in row for item in column]
        return [item for item in items if isinstance(item, Reference)]


def course_outlines(number: str = "") -> list[Path]:
    """The course's own outlines, or those of the lesson with this number."""
    return course_files("slides", f"{number}*.md")


def read_outline(path: Path) -> list[Slide]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise CourseError(f"{path} is not a text file in UTF-8.") from error
    if not re.match(r"# +\S", next(filter(str.strip, lines), "")):
        raise CourseError(f"{path} must start with the lecture's title: `# Title`.")
    slides: list[Slide] = []
    column: Column = []
    in_code, read = False, cache(read_notebook)
    for number, line in enumerate(lines, start=1):
        in_code ^= line.startswith("```")
        command = "" if in_code else line.rstrip()
        if heading := HEADING.fullmatch(command):
            slides.append(Slide(heading["title"], int(heading["minutes"] or 0)))
            column = slides[-1].rows[0][0]
            continue
        if command == "---":
            slides[-1].rows.append([column := []])
            continue
        if command == "|||":
            slides[-1].rows[-1].append(column := [])
            continue
        if command.startswith("Notes:"):
            column = slides[-1].notes
            line = command = command.removeprefix("Notes:").strip()
        if found := REFERENCE.fullmatch(command):
            column.append(_reference(found, path, f"{path}, line {number}", read))
        elif column and isinstance(column[-1], str):
            column[-1] += f"\n{line}"
        elif line.strip():
            column.append(line)
    if in_code:
        raise CourseError(f"{path}, slide {len(slides)}: a block of code has no closing ```.")
    return slides


def _reference(
    found: re.Match[str], outline: Path, place: str, read: Callable[[Path], NotebookNode]
) -> Reference:
    number = found["lesson"] or outline.name[:2]
    if not (lesson := lesson_numbered(number)):
        hint = "" if found["lesson"] else " An outline's name starts with it, as 05-1.md does."
        raise CourseError(f"{place}: No lesson has the number `{number}`.{hint}")
    cells = [cell for cell in read(lesson).cells if cell.get("id") == found["id"]]
    if len(cells) != 1:
        raise CourseError(f"{place}: {lesson.name} has {len(cells)} cells named `{found['id']}`.")
    return Reference(cells[0], lesson, found["part"], f"{place}, @{found['id']}")

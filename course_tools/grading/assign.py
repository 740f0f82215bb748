"""`course assign`: a folder to hand out, with blank sheets, their lessons and a note."""

import copy
import os
import posixpath
import re
import shutil
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from nbformat import NotebookNode, v4

from course_tools.grading.intake.assignment import RECORD, WRITTEN_COUNT, record
from course_tools.grading.scoring.conditions import Conditions
from course_tools.grading.scoring.scorer import Marker
from course_tools.grading.scoring.scores import Outcome
from course_tools.materials import CourseError, course_files
from course_tools.notebook_files import read_notebook, write_notebook
from course_tools.sheets.blank import Handout, handout
from course_tools.sheets.cells import LOCAL_LINK
from course_tools.sheets.handout import NOTE_NAME, handout_note
from course_tools.sheets.sheet import Sheet, find_sheets


def assign(wanted: Sequence[str], out: Path, conditions: Conditions, *, written: bool) -> None:
    """Write the handout, or nothing at all if a sheet is faulty or a file is in the way."""
    sheets = find_sheets(wanted)
    blanks = {sheet: _blank(sheet, written or sheet.is_private) for sheet in sheets}
    notebooks = {f"exercises/{s.name}.ipynb": blank.notebook for s, blank in blanks.items()}
    note = handout_note(notebooks)
    notebooks |= {f"notebooks/{path.name}": read_notebook(path) for path in _lessons(sheets)}
    data = {f"exercises/{path.name}": path for path in conditions.data}
    texts = {f"exercises/{n}": text for b in blanks.values() for n, text in b.files.items()}
    texts |= {NOTE_NAME: note, RECORD: record(sheets, conditions.data, out)}
    names = [*notebooks, *data, *texts]
    if taken := [str(out / name) for name in names if os.path.lexists(out / name)]:
        raise CourseError(f"Nothing was written, since {taken[0]} exists. Choose another --out.")

    with Marker(conditions, sandbox=False) as marker:
        for sheet in sheets:
            marker.require_full_marks(sheet)
            if sheet.is_private:
                _try_blank(sheet, marker)

    for name, notebook in notebooks.items():
        _unlink_missing(notebook, posixpath.dirname(name), names)
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        write_notebook(notebook, out / name)
    for name, path in data.items():
        (shutil.copytree if path.is_dir() else shutil.copyfile)(path, out / name)
    for name, text in texts.items():
        (out / name).write_text(text, encoding="utf-8")
    print(f"Wrote the handout to {out}:", *(f"  {name}" for name in names), sep="\n")
    for sheet, blank in blanks.items():
        if blank.withheld:
            print(
                f"In {sheet.name}, {', '.join(blank.withheld)} would give a value away. Students "
                "can check only the form of those answers. Grading checks the value."
            )
        if points := sum(problem.points for problem in sheet.written):
            if written or sheet.is_private:
                print(f"{sheet.name} has {points:g} points that you must mark by hand.")
            else:
                print(f"The written problems of {sheet.name} were left out. --written adds them.")


def _blank(sheet: Sheet, with_written: bool) -> Handout:
    solution = copy.deepcopy(sheet.notebook)
    if not with_written:
        left_out = {problem.name for problem in sheet.written} | {f"{sheet.name[:2]}-written"}
        pairs = zip(solution.cells, sheet.parts, strict=True)
        solution.cells = [cell for cell, part in pairs if part.exercise not in left_out]
    elif sheet.written and not sheet.is_private:
        locked = {"deletable": False, "editable": False}
        solution.cells.insert(1, v4.new_markdown_cell(WRITTEN_COUNT, id="written", metadata=locked))
    blank = handout(solution, sheet.name)
    if sheet.is_private:
        blank.notebook.metadata.course.private = sheet.name
    return blank


def _lessons(sheets: Sequence[Sheet]) -> Iterator[Path]:
    """Each sheet's own lesson. For an instructor's sheet, the lessons that it links to."""
    wanted = {sheet.path.name for sheet in sheets}
    for sheet in sheets:
        texts = [part.blank.source for part in sheet.parts if sheet.is_private]
        wanted |= {posixpath.basename(m[2]) for text in texts for m in LOCAL_LINK.finditer(text)}
    return (p for p in course_files("notebooks", "*.ipynb") if p.name in wanted)


def _try_blank(sheet: Sheet, marker: Marker) -> None:
    marks = marker.mark(sheet, [part.blank for part in sheet.parts])
    passed = [check for check, mark in marks.exercises.items() if mark.outcome is Outcome.RIGHT]
    free = ", ".join(check.name for check in passed if check.points)
    if free and marks.score == marks.max_score:
        raise CourseError(
            f"The blank version of {sheet.path} earns full marks, so it would give the solutions "
            "away. Mark each answer's cell as an autograded answer, and put the solution "
            "between ### BEGIN SOLUTION and ### END SOLUTION."
        )
    if free:
        print(f"Look at {sheet.path} before you hand it out: a blank sheet passes {free}.")


def _unlink_missing(notebook: NotebookNode, folder: str, present: Collection[str]) -> None:
    """Turn each link to a notebook that is not handed out into its plain text."""

    def rewritten(link: re.Match[str]) -> str:
        return link[0] if posixpath.normpath(f"{folder}/{link[2]}") in present else link[1]

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = LOCAL_LINK.sub(rewritten, cell.source)

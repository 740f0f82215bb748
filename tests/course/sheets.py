"""Trying an answer on one of the course's exercises, as a student would, but without a kernel."""

import tomllib
from functools import cache
from pathlib import Path

from course_lib.classroom.answers import CellLog
from course_lib.classroom.notebook import judged, silence
from course_lib.classroom.sheets import SheetChecks
from course_tools.sheets.blank import blank_cells
from tests.course.notebooks import SOLUTIONS, read, run_source

ANSWERS = Path(__file__).with_name("answers")
SHEETS = {path.stem[:2]: path for path in SOLUTIONS}


@cache
def sheet(number):
    return read(SHEETS[number])


@cache
def exercises(number):
    return SheetChecks.from_cells(sheet(number).cells).exercises


def cell(cell_id):
    (found,) = (cell for cell in sheet(cell_id[:2]).cells if cell.id == cell_id)
    return found


@cache
def blank_sources(number):
    return {cell.id: cell.source for cell in blank_cells(sheet(number))}


@cache
def _answers(number):
    return tomllib.loads((ANSWERS / f"{SHEETS[number].stem}.toml").read_text(encoding="utf-8"))


def tried_answers(name):
    return _answers(name[:2])[name]


@cache
def given_names(sources):
    namespace = {"__name__": "__main__"}
    with silence():
        for source in sources:
            run_source(source, namespace)
    return namespace


def answered(name, code):
    """The notebook's names and its log, after the given cells, the blank answer and `code`."""
    namespace, log = dict(given_names(exercises(name[:2])[name].given)), CellLog()
    for source in (blank_sources(name[:2])[f"{name}-answer"], code):
        try:
            with silence():
                run_source(source, namespace)
        except Exception as error:
            log.record(source, error)
        else:
            log.record(source, None)
    return namespace, log


@cache
def attempt(name, code):
    """The verdict of the whole check."""
    return judged(exercises(name[:2])[name], *answered(name, code))

"""The verdicts on a saved sheet, as Restart and Run All would give them."""

import json
import multiprocessing
import os
import sys
import tempfile
import threading
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from nbformat import NotebookNode

from course_lib.classroom.sheets import Exercise, SheetChecks, course_sheet
from course_lib.classroom.verdict import Verdict
from course_tools.materials import CourseError
from course_tools.notebook_files import is_untouched, read_notebook

SECONDS_PER_SHEET = 300
IMPORTED_AHEAD = ["course_tools.student.run_all", "course_lib.methods", "course_lib.problems"]
STARTING = threading.Lock()


def sheet_verdicts(path: Path) -> list[tuple[Exercise, Verdict]]:
    """Run the student's cells in a process of their own, and try each exercise of the sheet."""
    notebook = read_notebook(path)
    checks = _checks_of(notebook, path)
    exercises = list(checks.exercises.values())
    if is_untouched(notebook) or not exercises:
        return [(e, Verdict("blank", e.name, "not attempted yet")) for e in exercises]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "verdicts.json")
        process = _start(notebook.cells, checks.to_json(), path.parent.resolve(), report)
        process.join(SECONDS_PER_SHEET)
        process.kill()
        process.join()
        if not report.exists():
            raise CourseError(f"{path} does not run to its end. Open it, and choose Run All Cells.")
        verdicts = [Verdict(**fields) for fields in json.loads(report.read_bytes())]
    return list(zip(exercises, verdicts, strict=True))


def _start(*job: Any) -> BaseProcess:
    """Imports take longer than most sheets. Where it is safe to fork, all sheets share them."""
    if sys.platform == "linux":
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([__name__, *IMPORTED_AHEAD])
    else:
        context = multiprocessing.get_context("spawn")
    process = context.Process(target=_run, args=job)
    with STARTING:
        # Or a random.py in the current folder would replace Python's own.
        os.environ["PYTHONSAFEPATH"] = "1"
        try:
            process.start()
        finally:
            del os.environ["PYTHONSAFEPATH"]
    return process


def _run(*job: Any) -> None:
    from course_tools.student.run_all import write_verdicts  # only the new process needs IPython

    write_verdicts(*job)


def _checks_of(notebook: NotebookNode, path: Path) -> SheetChecks:
    """A handout's own checks, or else the installed course's."""
    sources = "\n".join(cell.source for cell in notebook.cells)
    for file in path.parent.glob("*.checks.json"):
        if f'"{file.name}"' in sources:
            return SheetChecks.from_json(file.read_text(encoding="utf-8-sig"))
    ids = (cell.metadata.get("nbgrader", {}).get("grade_id", "") for cell in notebook.cells)
    return course_sheet(next(filter(None, ids), path.name)[:2])

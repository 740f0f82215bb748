"""The process that runs a saved sheet."""

import contextlib
import json
import multiprocessing
import os
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from threadpoolctl import threadpool_limits
from traitlets.config import Config

from course_lib.classroom.answers import CellLog
from course_lib.classroom.notebook import judged
from course_lib.classroom.sheets import SheetChecks, answer_names
from course_lib.classroom.time_limit import PATIENCE, TimeIsUp, time_limit
from course_lib.classroom.verdict import Verdict


def run_all(cells: list[dict[str, Any]], checks: SheetChecks) -> list[Verdict]:
    log = CellLog()
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    answers = {f"{e.name}-answer": answer_names(e.check) for e in checks.exercises.values()}
    for cell in cells:
        source = cell["source"]
        is_check = re.fullmatch(r"from course_lib.classroom import \w+; .*", source.strip())
        if cell["cell_type"] == "code" and not is_check and not answer_names(source):
            with contextlib.suppress(TimeIsUp), time_limit(PATIENCE):
                result = shell.run_cell(source, store_history=True)
                names = answers.get(cell["metadata"].get("nbgrader", {}).get("grade_id"), ())
                unset = [name for name in names if name not in shell.user_ns]
                log.record(source, result.error_before_exec or result.error_in_exec, unset)
    return [judged(exercise, shell.user_ns, log) for exercise in checks.exercises.values()]


def write_verdicts(cells: list[dict[str, Any]], checks: str, folder: Path, report: Path) -> None:
    """Become like a kernel in the sheet's folder, with no input or output, and run the sheet."""
    os.chdir(folder)
    sys.path.insert(0, str(folder))
    os.environ.update(MPLBACKEND="agg", NBGRADER_EXECUTION="", IPYTHONDIR=str(report.parent))
    os.environ.pop("PYTHONSAFEPATH", None)
    multiprocessing.set_start_method(None, force=True)
    with open(os.devnull, "r+", encoding="utf-8", errors="replace") as nowhere:
        for stream in range(3):
            os.dup2(nowhere.fileno(), stream)
        with contextlib.redirect_stdout(nowhere), threadpool_limits(1):
            verdicts = run_all(cells, SheetChecks.from_json(checks))
    report.write_text(json.dumps(list(map(asdict, verdicts))), encoding="utf-8")

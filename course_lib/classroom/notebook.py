"""What a blank sheet's cells call: the check of one exercise, and the sheet's total."""

import ast
import builtins
import contextlib
import functools
import inspect
import re
import sys
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from course_lib.classroom.advice.errors import INTERRUPTED, RUN_ABOVE
from course_lib.classroom.advice.repairs import Repair, find_repair
from course_lib.classroom.answers import CellLog, bound_names, submitted
from course_lib.classroom.checks import LOG, run_check, unanswered
from course_lib.classroom.sheets import Exercise, SheetChecks, answer_names, course_sheet
from course_lib.classroom.time_limit import PATIENCE
from course_lib.classroom.verdict import (
    SIGNS,
    CheckFailed,
    Verdict,
    is_grading,
    notebook_shell,
    show_box,
)

# Where the notebook is, even if a later cell changes the working folder.
FOLDER = Path.cwd()
# These say what is wrong with the result, but not where the code goes wrong.
UNLOCATED = {None, "negative", "factor", "shape", "shapes do not fit", "array in an if", "rounding"}
UNLOCATED |= {"endless loop", "index out of range", "a step too many", "a step too few"}
# Among small numbers, most other edits of a calculation would hit one fixed value by chance.
SLIPS_IN_A_VALUE = {"sign", "wrong function", "degrees", "axis", "* for @", "transpose", "brackets"}


def check_answer(name: str, file: str | None = None) -> None:
    """Check the exercise `name`, such as "02-limit". A handout names the file of its checks."""
    namespace = inspect.stack(0)[1].frame.f_globals
    try:
        verdict = verdict_on(_find(name.partition("-")[0], file, name)[name], namespace, LOG)
    except CheckFailed as missing:
        verdict = Verdict("blank", name, str(missing))
    verdict.announce()


def show_total(sheet: str, file: str | None = None) -> None:
    """Check every exercise of the sheet with this number, and show the points."""
    if is_grading():
        return
    namespace = inspect.stack(0)[1].frame.f_globals
    try:
        exercises = _find(sheet, file).values()
    except CheckFailed as missing:
        show_box(f"○ {missing}", "blank")
        return
    with silence():
        results = [(e, judged(e, namespace, LOG)) for e in exercises]
    earned = sum(e.points for e, v in results if v.status == "right" and not v.form_only)
    waiting, total = (
        sum(e.points for e, v in results if v.form_only),
        sum(e.points for e in exercises),
    )
    lines = [f"Total: {earned:g} of {total:g} points"]
    if waiting:
        lines[0] += f", and {waiting:g} more if the values marked ? are right"
    lines += [
        f"    {'?' if v.form_only else SIGNS[v.status]} {e.heading or e.name}" for e, v in results
    ]
    if unrun := sum(e.points for e, v in results if v.status == "blank" and RUN_ABOVE in v.message):
        lines[0] += f". Answers worth {unrun:g} more have not been run."
        raised = {name for name, binding in LOG.bindings.items() if binding.fault}
        stops = [e.heading or e.name for e in exercises if raised & {*answer_names(e.check)}]
        lines += [f'An error in your answer to "{s}" stops the run. Fix it first.' for s in stops]
        lines.append("To count every answer, Run > Run All Cells must reach the end of the sheet.")
    show_box("\n".join(lines), "right" if earned + waiting == total else "blank")


def verdict_on(exercise: Exercise, namespace: Mapping[str, Any], log: CellLog) -> Verdict:
    """The verdict, with all the advice that there is."""
    verdict = judged(exercise, namespace, log)
    if verdict.status != "wrong" or verdict.mistake not in UNLOCATED or is_grading():
        return verdict
    if verdict.message.startswith(INTERRUPTED) or (verdict.mistake and ".form(" in exercise.check):
        return verdict
    try:
        repair = _repair(exercise, verdict, namespace, log)
    except KeyboardInterrupt:
        return verdict
    if not repair:
        return verdict
    headline, *details = verdict.message.splitlines()
    details = [line for line in details if not line.startswith("at  ")]
    # The edit is a fact. Its name is not certain, since another mistake may have the same effect.
    lines = [headline, *details, f"at        {repair.line}"]
    lines.append("          With one small change there, your answer passes. It may be this:")
    lines.append(f"mistake   {repair.advice}")
    return replace(verdict, message="\n".join(lines), mistake=repair.label)


def _repair(
    exercise: Exercise, failure: Verdict, namespace: Mapping[str, Any], log: CellLog
) -> Repair | None:
    names, surroundings = answer_names(exercise.check), _surroundings(exercise, namespace)
    if not names or names[0] not in log.bindings:
        return None

    def passes(edited: dict[str, Any]) -> bool:
        answers = {name: submitted(name, edited, CellLog()) for name in names}
        verdict = run_check(exercise.check, dict(surroundings), answers, wants_diagnosis=False)
        return verdict.status == "right" and not verdict.form_only

    def is_credible(rank: int, label: str) -> bool:
        if ".form(" in exercise.check:
            return rank <= 1 and label in SLIPS_IN_A_VALUE
        # Where a property is asked for, many edits give some other right answer, and show nothing.
        is_exact = ".gives(" in exercise.check and re.search(r"\n(got|at|loop) ", failure.message)
        return rank <= 1 or bool(is_exact)

    with silence():
        return find_repair(log, names, namespace, passes, is_credible)


def judged(exercise: Exercise, namespace: Mapping[str, Any], log: CellLog) -> Verdict:
    """The verdict of the check alone."""
    answers = {name: submitted(name, namespace, log) for name in answer_names(exercise.check)}
    if verdict := unanswered(answers):
        return verdict
    seconds = None if is_grading() else PATIENCE
    return run_check(exercise.check, _surroundings(exercise, namespace), answers, seconds)


def watch_cells() -> None:
    """Note how each cell of the notebook ends, so that a check knows if its answer is stale."""
    if shell := notebook_shell():
        shell.events.register("post_run_cell", _record)


def _record(result: Any) -> None:
    if result is not None:
        source = getattr(result.info, "transformed_cell", None) or result.info.raw_cell
        LOG.record(source, result.error_before_exec or result.error_in_exec)


def _find(number: str, file: str | None, name: str = "") -> dict[str, Exercise]:
    if file is None:
        exercises = course_sheet(number).exercises
    else:
        path = FOLDER / file if (FOLDER / file).exists() else Path(file)
        try:
            exercises = SheetChecks.from_json(path.read_text(encoding="utf-8-sig")).exercises
        except (OSError, ValueError, LookupError, TypeError):
            advice = "Copy it from the handout into the folder of this notebook."
            raise CheckFailed(f"the checks are in {file}, which cannot be read. {advice}") from None
    if not exercises or (name and name not in exercises):
        where = file or "the installed course"
        raise CheckFailed(f"{where} has no such check. Is it older than this sheet?")
    return exercises


def _surroundings(exercise: Exercise, namespace: Mapping[str, Any]) -> dict[str, Any]:
    """The given names. An instructor's check may also read symbols that an answer's cell sets."""
    given = _run_given(exercise.given)
    read = {n.id for n in ast.walk(ast.parse(exercise.check)) if isinstance(n, ast.Name)}
    lacking = read - given.keys() - vars(builtins).keys() - bound_names(exercise.check).keys()
    return given | {name: namespace[name] for name in (lacking - {"check"}) & namespace.keys()}


@functools.cache
def _run_given(sources: tuple[str, ...]) -> dict[str, Any]:
    from IPython.core.inputtransformer2 import TransformerManager

    given = {"__name__": "given"}
    with silence():
        for source in sources:
            # An instructor's cell may show off an answer, and there is none here.
            with contextlib.suppress(Exception):
                exec(compile(TransformerManager().transform_cell(source), "<given>", "exec"), given)
    return given


@contextlib.contextmanager
def silence() -> Iterator[None]:
    """Show no text, warning or figure of the code that runs inside."""
    from IPython.utils.capture import capture_output

    def figures() -> set[int]:
        pyplot = sys.modules.get("matplotlib.pyplot")
        return set(pyplot.get_fignums()) if pyplot else set()

    before = figures()
    try:
        with capture_output(), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        for number in figures() - before:
            sys.modules["matplotlib.pyplot"].close(number)

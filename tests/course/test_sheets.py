"""Every exercise passes right answers, fails blank and wrong ones, and names their mistakes.

The answers that are tried are in answers/, one file a sheet, and are model-written. Each exercise
is run on its own, after the sheet's given cells, which also proves that it depends on no other.
"""

import ast
import dataclasses
import inspect
import re
import tomllib

import numpy as np
import pytest

from course_lib import methods, schedules, sets
from course_lib.classroom.advice import repairs
from course_lib.classroom.answers import Submitted
from course_lib.classroom.checks import run_check
from course_lib.classroom.comparison import label_of
from course_lib.classroom.notebook import judged, verdict_on
from course_lib.classroom.sheets import answer_names
from course_lib.classroom.values import numbers
from course_tools.notebook_files import execute
from course_tools.sheets.blank import blank_sheet, handout
from course_tools.sheets.cells import HOW_TO_WRITE, WRITTEN_STUB
from tests.course.notebooks import EXERCISES, SOLUTIONS, code_cells, label, read
from tests.course.sheets import (
    ANSWERS,
    SHEETS,
    answered,
    attempt,
    blank_sources,
    cell,
    exercises,
    given_names,
    sheet,
    tried_answers,
)

each_exercise = pytest.mark.parametrize("name", [n for number in SHEETS for n in exercises(number)])
each_sheet = pytest.mark.parametrize("number", SHEETS, ids=lambda number: SHEETS[number].stem)
NUMBER = re.compile(r"(?<![\w.])\d+(?:\.\d+)?(?:e-?\d+)?")

PRAISE = re.compile(r"(?i)\b(is|are|looks?) (now )?(right|correct|fine|good)\b|^(good|nearly)\b")


def check_of(name):
    return exercises(name[:2])[name].check


def visible_check(name):
    return blank_sources(name[:2])[f"{name}-check"]


def wrong_answers(name):
    return [wrong["code"] for wrong in tried_answers(name)["wrong"]]


def values_of(name, code):
    namespace, _ = answered(name, code)
    return [namespace[answer] for answer in answer_names(check_of(name))]


def solution_values(name):
    return values_of(name, cell(f"{name}-answer").source)


def keyword_values(source, keyword):
    nodes = ast.walk(ast.parse(source))
    return [node.value for node in nodes if isinstance(node, ast.keyword) and node.arg == keyword]


def shows(text, value):
    """Whether the text holds every entry of the value, to three digits."""
    printed = np.array(NUMBER.findall(text), dtype=float)
    return all(np.isclose(printed, abs(entry), rtol=2e-3, atol=0).any() for entry in value.flat)


@each_exercise
def test_right_answers_pass_and_a_blank_does_not(name):
    for code in [cell(f"{name}-answer").source, *tried_answers(name).get("right", [])]:
        verdict = attempt(name, code)
        assert verdict.message == "correct", f"{code}\n{verdict.text}"
    assert attempt(name, "").message == "not attempted yet"


@each_exercise
def test_wrong_answers_fail_and_each_named_mistake_is_drawn(name):
    assert wrong_answers(name), "list a wrong answer in tests/course/answers/"
    for wrong in tried_answers(name)["wrong"]:
        verdict = attempt(name, wrong["code"])
        assert verdict.status == "wrong", f"this is not failed:\n{wrong['code']}"
        assert wrong["says"] and wrong["says"] in verdict.text, f"{wrong['code']}\n{verdict.text}"

    verdicts, source = [attempt(name, code) for code in wrong_answers(name)], check_of(name)
    for advice in (key for found in keyword_values(source, "mistakes") for key in found.keys):
        drawn = any(ast.literal_eval(advice) in verdict.text for verdict in verdicts)
        assert drawn, f"no wrong answer draws the advice {ast.unparse(advice)}"
    labels = {n.value for n in keyword_values(source, "mistake") if isinstance(n, ast.Constant)}
    labels |= {"ready-made function"} if "test.forbid(" in source else set()
    undrawn = labels - {verdict.mistake for verdict in verdicts}
    assert not undrawn, f"no wrong answer draws {undrawn}"


@pytest.mark.parametrize("code", wrong_answers("04-full")[:2], ids=["diag", "division"])
def test_exchanged_transposes_are_named_whatever_the_signs_of_the_eigenvectors(code, monkeypatch):
    monkeypatch.setattr(repairs, "SECONDS", 60)  # so that a busy machine finishes the search
    verdict = verdict_on(exercises("04")["04-full"], *answered("04-full", code))
    assert "`Q` and `Q.T` have changed places" in verdict.text


@each_exercise
def test_advice_opens_with_the_mistake(name):
    for advice in (k for found in keyword_values(check_of(name), "mistakes") for k in found.keys):
        opening = label_of(ast.literal_eval(advice))
        assert not PRAISE.search(opening), f"a class's report would list the mistake {opening!r}"


@each_exercise
def test_hidden_part_catches_what_the_visible_part_lets_through(name):
    exercise = exercises(name[:2])[name]
    visible = dataclasses.replace(exercise, check=visible_check(name))
    if visible.check != exercise.check:
        assert any(
            judged(visible, *answered(name, code)).status == "right" for code in wrong_answers(name)
        ), "list a wrong answer that passes the visible part, and that only the hidden part catches"
        return
    # An example that the student builds has no input to vary, and no one value to keep back.
    solution = solution_values(name)
    assert not any(map(callable, solution)), "try the function on other inputs in a hidden part"
    others = [values_of(name, code) for code in tried_answers(name).get("right", [])]
    assert any(str(other) != str(solution) for other in others), (
        "move a fixed value into a hidden part, under `test.form`. If there are many right "
        "answers, list one that differs from the solution"
    )


@each_exercise
def test_no_message_or_blank_sheet_shows_a_fixed_value(name):
    if "test.form(" not in check_of(name):
        return
    statement = cell(name).source + blank_sources(name[:2])[f"{name}-answer"]
    for value in (v for v in map(numbers, solution_values(name)) if v is not None):
        if shows(statement, value):  # A round number may be there for another reason.
            is_round = all(np.isclose(float(f"{x:.2g}"), x) for x in value.flat)
            assert is_round, "the statement shows the answer"
            continue
        assert not shows(visible_check(name).partition("shape=")[0], value)
        for code in wrong_answers(name):
            advice = attempt(name, code).message.partition("\ngot ")[0]
            assert "\nexpected" not in advice and not shows(advice, value), f"{code}\n{advice}"


@each_exercise
def test_no_function_of_the_library_is_a_right_answer(name):
    exercise, (answer, *others) = exercises(name[:2])[name], answer_names(check_of(name))
    if others or not callable(solution_values(name)[0]):
        return
    for module in (methods, schedules, sets):
        for _, function in inspect.getmembers(module, inspect.isfunction):
            answers = {answer: Submitted(function)}
            given = dict(given_names(exercise.given))
            verdict = run_check(exercise.check, given, answers, 0.3, wants_diagnosis=False)
            assert verdict.status != "right", f"`test.forbid` {function.__name__}, which passes"


@each_sheet
def test_handout_needs_no_value_withheld(number):
    withheld = handout(sheet(number), SHEETS[number].stem).withheld
    assert not withheld, "these compare a fixed value in their visible part. Use `test.form` there"


@each_sheet
def test_sheet_is_complete(number):
    cells, found = sheet(number).cells, exercises(number)
    assert len(found) >= 5
    ids = [cell.id for cell in cells]
    assert ids == [cell.metadata.nbgrader.grade_id for cell in cells]
    assert all(cell_id.startswith(f"{number}-") for cell_id in ids)
    assert not {f"{number}-total", f"{number}-next"} & {*ids}, "the blank sheet uses these ids"
    for name, exercise in found.items():
        assert "<summary>Hint" in cell(name).source, f"{name} has no hint"
        assert f"{name}-explanation" in ids
        assert f"{exercise.points} point" in exercise.heading, f"{name}'s heading lacks its points"
    points = sum(exercise.points for exercise in found.values())
    assert f"{points} points" in cells[0].source, "the title gives the checked exercises' total"


@each_sheet
def test_sheet_reads_in_order(number):
    texts = [cell.source for cell in sheet(number).cells if cell.cell_type == "markdown"]
    numbers = [int(found[1]) for text in texts if (found := re.match(r"## (\d+)\. ", text))]
    assert numbers == list(range(1, len(numbers) + 1))
    is_challenge = ["(challenge" in exercise.heading for exercise in exercises(number).values()]
    if not any(text.startswith("## Part ") for text in texts):  # A project follows its own steps.
        assert is_challenge == sorted(is_challenge), "put the challenges last"
    for prose in (re.sub(r"(?s)```.*?```", "", text) for text in texts):
        assert "\n# " not in prose, "start a cell with it, or the book lists it as a page"


@each_sheet
def test_written_problems(number):
    texts = [cell for cell in sheet(number).cells if cell.cell_type == "markdown"]
    answers = [cell for cell in texts if cell.metadata.nbgrader.solution]
    assert len(answers) >= 2, "a sheet has two or more written problems"
    blanks = blank_sources(number)
    for answer in answers:
        name, role = answer.id.removesuffix("-answer"), answer.metadata.nbgrader
        assert role.grade and role.points > 0, f"{answer.id} is a manually graded answer"
        statement, scheme = cell(name), cell(f"{name}-scheme")
        assert f"(written, {role.points} point" in statement.source.partition("\n")[0]
        assert statement.metadata.nbgrader.locked and "<summary>Hint" in statement.source
        assert blanks[answer.id] == f"{WRITTEN_STUB} {HOW_TO_WRITE}", "put it between the markers"
        assert scheme.metadata.nbgrader.task and scheme.metadata.nbgrader.points == 0
        assert not blanks[scheme.id], "put it all between the MARK SCHEME markers"


def test_released_exercises_keep_their_ids_answers_and_points():
    released = tomllib.loads((ANSWERS / "released.toml").read_text(encoding="utf-8"))
    for name, then in released.items():
        answer = cell(f"{name}-answer")
        if now := exercises(name[:2]).get(name):
            assert {"answers": [*answer_names(now.check)], "points": now.points} == then, name
        else:
            assert {"answers": [], "points": answer.metadata.nbgrader.points} == then, name


@each_sheet
def test_blank_sheet_is_in_step_with_its_solution(number):
    assert [path.name for path in EXERCISES] == [path.name for path in SOLUTIONS]
    (blank,) = (path for path in EXERCISES if path.name == SHEETS[number].name)
    assert read(blank) == blank_sheet(sheet(number)), f"run `course build {SHEETS[number]}`"


@pytest.mark.parametrize("path", EXERCISES, ids=label)
def test_blank_sheet_runs_to_its_end(path, monkeypatch):
    monkeypatch.delenv("NBGRADER_EXECUTION", raising=False)
    blank = read(path)
    execute(blank, path)
    for code in code_cells(blank):
        assert not any(word in code.source for word in ("SOLUTION", "HIDDEN"))
        assert not any(o.get("name") == "stderr" or "ename" in o for o in code.outputs)
        if code.metadata.nbgrader.grade:
            assert "\n" not in code.source
            (output,) = code.outputs
            assert re.fullmatch("○ .*: not attempted yet", output.data["text/plain"])
    assert code.outputs[0].data["text/plain"].startswith("Total: 0 of")

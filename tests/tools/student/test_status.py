"""`course status` tells the truth about the answers as they now stand."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from course_lib.classroom.sheets import course_sheet
from course_lib.classroom.verdict import Verdict
from course_tools.cli import main
from course_tools.materials import course_files, course_root
from course_tools.sheets.cells import HOW_TO_WRITE, WRITTEN_STUB
from course_tools.student import remembered, verdicts
from tests.tools.student.test_update import RELEASE_0_1_0, contents, edit, write_in

SHEET = "exercises/02_gradient_descent.ipynb"
TOTAL = sum(exercise.points for exercise in course_sheet("02").exercises.values())


@pytest.fixture
def mine(tmp_path, monkeypatch):
    monkeypatch.setattr(remembered, "CACHE", tmp_path / "cache")
    assert main(["copy", str(tmp_path / "my course")]) == 0
    return tmp_path / "my course"


@pytest.fixture
def status(mine, capsys):
    """The line of sheet 02, the last line, and all of the text."""

    def printed(*words):
        capsys.readouterr()
        assert main(["status", *words]) == 0
        text = capsys.readouterr().out
        return re.search(r"(?m)^02_.*", text)[0], text.splitlines()[-1], text

    return printed


def test_a_new_copy_has_no_points_and_begins_at_the_welcome(mine, status, monkeypatch):
    monkeypatch.chdir(mine)
    _, next_step, text = status()
    for sheet in course_files("exercises"):
        assert re.search(rf"(?m)^{sheet.stem} +0/[1-9]", text)
    assert "00_welcome" in next_step and "exercises/01_" in next_step


@pytest.mark.parametrize("inside", ["notebooks", "exercises/my data"])
def test_the_copy_is_found_from_any_folder_inside_it(mine, status, monkeypatch, inside):
    (mine / inside).mkdir(exist_ok=True)
    monkeypatch.chdir(mine / inside)
    assert f" 0/{TOTAL:g} " in status()[0]
    assert main(["copy"]) == 0 and not (mine / inside / "my-course").exists()


def test_answers_count_and_stored_outputs_do_not(mine, status):
    stale = [new_output("stream", text="✓ gap_ratio: correct")]
    write_in(mine / SHEET, "02-limit-answer", "rate_limit = 1 / 4")
    write_in(mine / SHEET, "02-gain-answer", "gap_ratio = sp.Integer(1)")
    write_in(mine / SHEET, "02-cycle-answer", "raise KeyboardInterrupt  # as an endless loop ends")
    edit(mine / SHEET, lambda _, cells: cells["02-gain-check"].update(outputs=stale))
    before = contents(mine)
    line, next_step, text = status(str(mine))
    assert f" 1/{TOTAL:g} " in line and (text.count("✓"), text.count("✗")) == (1, 2)
    assert SHEET in next_step and contents(mine) == before


def test_a_sheet_is_run_again_only_when_something_has_changed(mine, monkeypatch):
    runs, exercise = [], course_sheet("02").exercises["02-limit"]

    def recorded(path):
        runs.append(path)
        return [(exercise, Verdict("wrong" if b"slip" in path.read_bytes() else "right", "", ""))]

    def is_run():
        before = len(runs)
        assert remembered.current_verdicts(mine / SHEET)[0][0] == exercise
        return len(runs) > before

    monkeypatch.setattr(remembered, "sheet_verdicts", recorded)
    assert is_run() and not is_run()
    write_in(mine / SHEET, "02-limit-answer", "from helpers import rate_limit")
    assert is_run() and not is_run()
    (mine / "exercises/helpers.py").touch()
    assert is_run() and not is_run()
    monkeypatch.setattr(remembered, "_installation", lambda: "a later release")
    assert is_run() and not is_run()
    write_in(mine / SHEET, "02-limit-answer", "slip")
    assert is_run() and is_run()


def test_a_finished_sheet_leads_to_the_next_lesson(mine, status):
    shutil.copy(course_root() / SHEET.replace("exercises", "solutions"), mine / SHEET)
    line, next_step, _ = status(str(mine))
    assert f" {TOTAL:g}/{TOTAL:g} " in line and "notebooks/03_" in next_step


def test_a_sheet_from_version_0_1_0_keeps_its_points_through_the_update(mine, status):
    shutil.copy(RELEASE_0_1_0 / SHEET, mine / SHEET)
    write_in(mine / SHEET, "02-limit-answer", "rate_limit = 1 / 4")
    assert f" 1/{TOTAL:g} " in status(str(mine))[0]
    assert main(["copy", str(mine)]) == 0
    line, _, text = status(str(mine))
    assert f" 1/{TOTAL:g} " in line and "before-update" not in text


def test_a_written_problem_is_mentioned_and_not_scored(mine, status):
    role = {"grade_id": "02-mine-answer", "grade": True, "solution": True, "points": 5}
    proof = new_markdown_cell("By induction.", metadata={"nbgrader": role})
    # The blank of version 0.2.0, and today's with a part of it deleted.
    blanks = [new_markdown_cell(s, metadata=proof.metadata) for s in (WRITTEN_STUB, HOW_TO_WRITE)]
    edit(mine / SHEET, lambda cells, _: cells.extend([proof, *blanks]))
    assert re.search(rf" 0/{TOTAL:g} .* 1 of \d+ written", status(str(mine))[0])


@pytest.mark.parametrize(
    ("harm", "word"),
    [
        (lambda path: path.unlink(), "missing"),
        (lambda path: path.write_bytes(b"{"), "damaged"),
        (
            lambda path: edit(path, lambda c, _: c.append(new_code_cell("import os; os._exit(1)"))),
            "does not run",
        ),
    ],
)
def test_one_bad_sheet_does_not_hide_the_others(mine, status, harm, word):
    harm(mine / SHEET)
    line, _, text = status(str(mine))
    assert word in line and "03_" in text


def test_a_folder_that_is_no_copy_is_a_plain_error(tmp_path, capsys):
    assert main(["status", str(tmp_path / "typo")]) == 1
    assert "no copy of the course" in capsys.readouterr().err


def test_an_answer_may_print_what_the_locale_cannot_encode(mine, status, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")  # as on Windows in Western Europe
    write_in(mine / SHEET, "02-limit-answer", "print('α')\nrate_limit = 1 / 4")
    assert f" 1/{TOTAL:g} " in status(str(mine))[0]


def test_a_sheet_runs_in_its_own_folder_and_shows_nothing(mine, capfd):
    (mine / "exercises/helpers.py").write_text("QUARTER = 1 / 4", encoding="utf-8")
    noise = "import os; print('noise'); os.write(1, b'noise'); os.write(2, b'noise')"
    answer = f"{noise}\nopen('helpers.py').close()\nfrom helpers import QUARTER as rate_limit"
    write_in(mine / SHEET, "02-limit-answer", answer)
    assert main(["status", str(mine)]) == 0
    printed = "".join(capfd.readouterr())
    assert f" 1/{TOTAL:g} " in printed and "noise" not in printed


def test_a_sheet_leaves_nothing_for_the_next_one(mine):
    answer = "import numpy\nrate_limit = getattr(numpy, 'left', 1 / 4)\nnumpy.left = 9"
    write_in(mine / SHEET, "02-limit-answer", answer)
    for _ in range(2):
        assert [v.status for _, v in verdicts.sheet_verdicts(mine / SHEET)].count("right") == 1


def test_a_sheet_that_does_not_end_is_stopped(mine, status, monkeypatch):
    monkeypatch.setattr(verdicts, "SECONDS_PER_SHEET", 0.5)
    write_in(mine / SHEET, "02-limit-answer", "import time; time.sleep(1000)")
    assert "does not run" in status(str(mine))[0]


def test_a_file_in_the_current_folder_replaces_no_module(mine):
    (mine / "random.py").write_text("raise SystemExit", encoding="utf-8")
    write_in(mine / SHEET, "02-limit-answer", "rate_limit = 1 / 4")
    write_in(mine / SHEET, "02-gain-answer", "gap_ratio = 1  # wrong, so nothing is cached")
    course = shutil.which("course", path=Path(sys.executable).parent)
    assert f" 1/{TOTAL:g} ".encode() in subprocess.check_output([course, "status"], cwd=mine)

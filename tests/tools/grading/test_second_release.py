"""What version 0.2.0 handed out and graded keeps its scores and its marks.

The commands of 0.2.0 wrote the files in `WEEK`, for the submissions of `hand_in`:

    course assign 14 private/quiz.ipynb --written --out handout
    course grade submissions --assignment handout --roster roster.csv --out results

The second command ran again after marks.csv was filled in. The lesson and most of the pages were
then deleted, for their size. The answers and the marks are model-written.
"""

import re
import shutil
from pathlib import Path

from course_tools.materials import course_root
from course_tools.notebook_files import read_notebook
from course_tools.sheets.sheet import FIRST_RELEASE, LATER_RELEASES, find_sheets
from course_tools.student import remembered
from tests.tools.grading.classwork import (
    RIGHT,
    answered,
    course,
    grade,
    insert,
    own,
    parsed,
    photo,
    records,
    save,
    save_folder,
    stripped,
    table,
)
from tests.tools.student.test_update import RELEASE_0_2_0

WEEK = RELEASE_0_2_0 / "week"
SHEET, QUIZ = "exercises/14_admm.ipynb", "exercises/quiz.ipynb"
ANSWERS = {
    "14-price-answer": "final_u = 0.5",
    "14-multipliers-answer": "The update of $u$ is a step of dual ascent.",
}
RHO = "def choose_rho(X):\n    s = np.linalg.svd(X, compute_uv=False)\n    return s[0] * s[-1]"
QUIZ_ANSWERS = RIGHT | {"rate-answer": "rate = 1 / 8", "proof-answer": "Equal signs give a plus."}


def hand_in(handout, folder):
    """Three students, whose work is found only by telling it from the handout's text."""
    sheet, quiz = (read_notebook(handout / name) for name in (SHEET, QUIZ))
    files = {
        # She leaves the cell for `choose_rho` as it is, and answers below its check.
        "ann/a.ipynb": insert(answered(sheet, ANSWERS), own(RHO), before="14-relax"),
        "ann/b.ipynb": answered(quiz, QUIZ_ANSWERS),
        "ann/scan.jpg": photo("red"),
        "bo/a.ipynb": stripped(answered(sheet, ANSWERS | {"14-tune-answer": RHO})),
        "bo/b.ipynb": stripped(answered(quiz, QUIZ_ANSWERS | {"rate-answer": "rate = 1"})),
        "cyd/a.ipynb": answered(sheet, ANSWERS | {"14-price-answer": "final_u = -0.5"}),
        "cyd/blank.ipynb": sheet,
    }
    return save_folder(folder, files)


def test_grading_again_changes_no_score_and_doubts_no_mark(tmp_path, capsys, warm_judges):
    week, before = shutil.copytree(WEEK, tmp_path / "week"), WEEK / "results"
    out, submissions = week / "results", hand_in(week / "handout", tmp_path / "submissions")
    options = "--assignment", week / "handout", "--roster", week / "roster.csv"
    assert grade(submissions, out, *options) == 0

    assert table(out) == table(before)
    printed = capsys.readouterr().out
    assert "No mark changed since the last run" in printed
    assert not re.search("has changed|is gone|unused|own version|0.1.0", printed)
    assert records(out / "gradebook.csv") == records(before / "gradebook.csv")
    assert "Two days late." in (out / "feedback/bo.html").read_text(encoding="utf-8")
    for path in filter(Path.is_file, before.rglob("*")):
        name = path.relative_to(before)
        stays = name.parts[0] in ("marks.csv", "earlier-1")
        assert (out / ("" if stays else "earlier-2") / name).read_bytes() == path.read_bytes()


def test_a_handout_is_checked_by_its_own_file(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(remembered, "CACHE", tmp_path / "cache")
    handout = shutil.copytree(WEEK / "handout", tmp_path / "handout")
    for name, answers in {SHEET: ANSWERS | {"14-tune-answer": RHO}, QUIZ: QUIZ_ANSWERS}.items():
        save(handout / name, answered(read_notebook(handout / name), answers))
    assert course("copy", handout) == course("status", handout) == 0
    printed = capsys.readouterr().out
    assert "is a handout" in printed and "1 of 2 written problems" in printed
    assert re.search(r"14_admm +3/23 .* 1 more points if the values are right", printed)
    assert re.search(r"quiz +0/1 .* 1 more points if the values are right", printed)


def test_deleting_the_newer_exercises_does_not_make_it_a_sheet_of_0_1_0():
    (sheet,) = find_sheets(["14"])
    cells = parsed(read_notebook(WEEK / "handout" / SHEET)).cells
    older = [cell for cell in cells if cell.names[0] in FIRST_RELEASE]
    assert sheet.checks_in_version_of(older) == sheet.checks


def test_the_grader_knows_the_text_of_every_release():
    changelog = (course_root() / "CHANGELOG.md").read_text(encoding="utf-8")
    *later, _first = re.findall(r"(?m)^## (\d.+)", changelog)
    assert set(later) == set(LATER_RELEASES), "record the `Cell.digest`s in release_VERSION.json"

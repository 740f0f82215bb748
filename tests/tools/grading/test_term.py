"""A week on Canvas and on Moodle: assign, hand in, grade, mark, regrade, and send it all back."""

import base64
import csv
import io
import re
import zipfile
from html import unescape

import nbformat
import pytest
from PIL import Image

from course_tools.notebook_files import read_notebook
from tests.tools.grading.classwork import (
    RIGHT,
    answered,
    course,
    exam,
    grade,
    notes,
    own,
    page,
    records,
    save,
    save_zip,
    table,
)

pytestmark = pytest.mark.usefixtures("warm_judges")
CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Week 1 (70),Week 2 (71),Current Score
    Points Possible,,,,,10.00,7.00,(read only)
"Li, Wei",11,s1,wli,A,9.50,,95
"Li, Wei",12,s2,wli2,A,EX,,
"García, José",13,s3,jg,A,7.00,,70
"Absent, Al",14,s4,aa,A,1.00,,10
"Student, Test",15,,x,A,,,
"""
MOODLE = """Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments
Participant 11,Wei Li,Submitted for grading,,70.00,-,
Participant 12,Wei Li,Submitted for grading - 2 hours late,,70.00,-,- see me
Participant 14,Al Absent,No submission,,70.00,-,
"""


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("term")
    assert course("assign", save(folder / "exam.ipynb", exam()), "--out", folder / "week2") == 0
    return folder / "week2"


@pytest.fixture
def work(handout):
    blank = read_notebook(handout / "exercises/exam.ipynb")
    return lambda proof, **answers: answered(blank, RIGHT | {"proof-answer": proof} | answers)


def type_marks(out, marks, *added):
    """As Excel saves it in much of Europe."""
    rows = records(out / "marks.csv")
    for row in rows:
        row.update(zip(("points", "comment"), marks.get(row["id"], ()), strict=False))
    with (out / "marks.csv").open("w", encoding="cp1252", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=";")
        writer.writeheader()
        writer.writerows([*rows, *added])


def test_a_week_on_canvas(tmp_path, capsys, handout, work):
    out, roster = tmp_path / "out", save(tmp_path / "export.csv", CANVAS.encode())
    plotted, figure = work("Hm.", q2=""), io.BytesIO()
    Image.new("RGB", (4, 4)).save(figure, "png")
    png = base64.b64encode(figure.getvalue()).decode()
    plotted.cells.append(own("draw = 1"))
    plotted.cells[-1].outputs = [{"output_type": "display_data", "data": {"image/png": png}}]
    files = {"liwei_11_90_a.ipynb": work("By $x^2$."), "liwei_12_91_a.ipynb": plotted}
    first = save_zip(tmp_path / "first.zip", files)
    options = "--assignment", handout, "--roster", roster
    assert grade(first, out, *options) == 0
    assert table(out, "id score max_score status") == [
        ("14", "", "7", "missing"),
        ("13", "", "7", "missing"),
        ("11", "", "7", "needs_marking"),
        ("12", "", "7", "needs_marking"),
    ]
    assert records(out / "gradebook.csv") == records(roster)
    assert "no total yet" in page(out, "liwei_11")
    marking = (out / "marking/proof.html").read_text(encoding="utf-8")
    assert all(
        text in marking
        for text in ("model proof", "each half", "liwei (12) <small>row 3 of marks.csv", "Hm.", png)
    )

    override = {"id": "12", "exercise": "t2", "points": "1", "comment": "Half."}
    type_marks(out, {"11": ("3,5", "Très bien"), "12": ("0",)}, override)
    files["garcíajosé_LATE_13_95_a.ipynb"] = work("Late.")
    files["liwei_LATE_12_96_a.ipynb"] = work("A new proof.", q2="")
    del files["liwei_12_91_a.ipynb"]
    capsys.readouterr()
    assert grade([first, save_zip(tmp_path / "late.zip", files)], out, *options) == 0
    assert table(out, "id score status late")[1:] == [
        ("13", "", "needs_marking", "yes"),
        ("11", "6.5", "graded", ""),
        ("12", "2", "graded", "yes"),
    ]
    assert "has changed since you marked it" in table(out, "notes")[3][0]
    assert "liwei (11), exam: 3 points so far -> 6.5" in capsys.readouterr().out
    gradebook, before = records(out / "gradebook.csv"), records(roster)
    assert [row.pop("Week 2 (71)") for row in gradebook] == ["7.00", "6.5", "2", "", "", ""]
    assert gradebook == [{k: v for k, v in row.items() if k != "Week 2 (71)"} for row in before]

    with zipfile.ZipFile(out / "return.zip") as archive:
        # Canvas takes the first two numbers as the student and a file of their last attempt.
        returned = {
            tuple(filter(str.isdigit, name.split("_"))): nbformat.read(
                io.BytesIO(archive.read(name)), 4
            )
            for name in archive.namelist()
        }
    assert set(returned) == {("11", "90"), ("12", "96"), ("13", "95")}
    text = unescape(returned["11", "90"].cells[0].source)
    assert all(words in text for words in ("6.5 of 7", "Très bien", "By $x^2$."))
    assert not re.search("model proof|each half|Half", text)

    # Grading the late download alone must not cost the others their marks.
    kept = (out / "marks.csv").read_bytes()
    alone = save_zip(tmp_path / "alone.zip", {"garcíajosé_LATE_13_95_a.ipynb": work("Late.")})
    assert grade(alone, out, *options[:2]) == 0
    assert (out / "marks.csv").read_bytes() == kept
    assert "row 2 is kept but unused" in capsys.readouterr().out


def test_a_week_on_moodle_and_the_next(tmp_path, capsys, handout, work, sheet, blank):
    out, roster = tmp_path / "out", save(tmp_path / "worksheet.csv", MOODLE.encode())
    files = {
        "Wei Li_11_assignsubmission_file/a.ipynb": work("One."),
        "Wei Li_11_assignsubmission_onlinetext/onlinetext.html": b"<p>hi</p>",
        "Wei Li_12_assignsubmission_file/a.ipynb": work("Two.", q1=""),
    }
    download = save_zip(tmp_path / "in.zip", files)
    options = "--assignment", handout, "--roster", roster
    assert grade(download, out, *options) == 0
    type_marks(out, {"11": ("4",), "12": ("5",)})
    assert grade(download, out, *options) == 1
    assert "row 3: 5 is not between 0 and the 4 points" in capsys.readouterr().err
    save(out / "marks.csv", (out / "marks.csv").read_bytes().replace(b";4;5;", b";4;1;"))
    assert grade(download, out, *options) == 0
    assert table(out, "id score late") == [("14", "", ""), ("11", "7", ""), ("12", "3", "yes")]
    assert "Nothing was handed in" in notes(out)["Al Absent"]
    expected = [r | {"Grade": g} for r, g in zip(records(roster), ["70", "30", ""], strict=True)]
    assert records(out / "gradebook.csv") == expected
    with zipfile.ZipFile(out / "return.zip") as archive:
        # Moodle splits at the underscores: the name, the participant, and the plugin's two names.
        returned = {tuple(n.split("_")[1:4]): archive.read(n).decode() for n in archive.namelist()}
    assert len(returned) == 2 and "3 of 7" in returned["12", "assignsubmission", "file"]

    files = {"Al Absent_97_assignsubmission_file/a.ipynb": answered(blank, RIGHT)}
    options = "--sheet", sheet.path, "--roster", out / "gradebook.csv"
    assert grade(save_zip(tmp_path / "next.zip", files), tmp_path / "next", *options) == 0
    expected = [row | {"quiz": mark} for row, mark in zip(expected, ["", "", "3"], strict=True)]
    assert records(tmp_path / "next/gradebook.csv") == expected

"""The whole way: assign, answer, zip, grade, and read the table and the pages."""

import json
import re
import signal
from html.parser import HTMLParser

import pytest

from course_tools.grading.intake.files import MOST_CELLS
from course_tools.grading.scoring.scorer import Marker
from course_tools.notebook_files import read_notebook
from course_tools.sheets.sheet import Sheet, course_sheets, find_sheets
from tests.tools.grading.classwork import (
    RIGHT,
    answered,
    course,
    exam,
    find,
    from_colab,
    grade,
    insert,
    notes,
    own,
    page,
    save,
    save_folder,
    save_zip,
    table,
    without,
)

pytestmark = pytest.mark.usefixtures("warm_judges")
NAME = "02_gradient_descent"
ANSWERS = {
    "02-limit-answer": "rate_limit = 1 / 4",
    "02-gain-answer": 'gap_ratio = sp.sympify("kappa*(kappa-1)**2 / (kappa+1) / (kappa**3+1)")',
    "02-ridge-answer": "def ridge_gradient(w, X, y, lam):\n"
    "    return (X @ w - y) @ X / len(X) + 2 * lam * w",
    "02-cycle-answer": "def trapped_start(lr):\n    return (lr * lr / 4 - 1) ** 0.5",
    "02-memory-answer": """
def remembering_descent(problem, x, *, lr):
    while True:
        yield x
        g = problem.grad(x)
        while problem.f(x - lr * g) > problem.f(x) - lr * g @ g / 2:
            lr /= 2
        x, lr = x - lr * g, 2 * lr""",
    "02-whiten-answer": "def preconditioner(X):\n"
    "    return np.linalg.inv(np.linalg.cholesky(X.T @ X / len(X))).T",
}


def test_a_class_from_handout_to_table(tmp_path, capsys):
    handout, out = tmp_path / "week 2", tmp_path / "marks"
    assert course("assign", 2, "--out", handout) == 0
    blank, lesson = (
        read_notebook(handout / f / f"{NAME}.ipynb") for f in ("exercises", "notebooks")
    )
    assert not re.search(r"SOLUTION|HIDDEN|MARK SCHEME|\*\*Why|0\.00970395", json.dumps(blank))
    links = re.findall(r"\]\(([^):]+\.ipynb)", json.dumps([blank, lesson]))
    assert links and all((handout / "notebooks" / link).exists() for link in links)
    assert "optimization-course" not in (handout / "README.md").read_text(encoding="utf-8")

    right = answered(blank, ANSWERS)
    wrong = answered(
        right,
        {
            "02-limit-answer": "rate_limit = 1 / 8",
            "02-ridge-answer": "def ridge_gradient(*_):\n    return [2.25, -5.25]",
            "02-limit-check": "print('✓ rate_limit: correct')",
        },
    )
    find(wrong, "02-limit-check").outputs = [{"output_type": "stream", "text": "✓ correct"}]
    messy = answered(right, {"02-cycle-answer": "trapped_start = lambda a: sqrt(a * a / 4 - 1)"})
    scratch = [own("%matplotlib inline\nfrom math import sqrt"), own("np.log(0); oops")]
    insert(messy, *scratch, find(messy, "02-limit-answer"), before="02-cycle")
    without(messy, "02-gain-check", "02-setup")
    files = {
        f"week 2/ann/exercises/{NAME}.ipynb": right,
        f"week 2/ann/exercises/.ipynb_checkpoints/{NAME}-checkpoint.ipynb": blank,
        f"week 2/ann/notebooks/{NAME}.ipynb": lesson,
        "week 2/bob/hw.ipynb": wrong,
        "week 2/李雷/作业 2 (1).ipynb": from_colab(messy),
        "__MACOSX/week 2/bob/._hw.ipynb": b"\0",
    }
    assert grade(save_zip(tmp_path / "class.zip", files), out, "--timeout", 300) == 0

    (sheet,) = find_sheets(["2"])
    full = f"{sum(check.points for check in sheet.checks):g}"
    assert (out / "grades.csv").read_bytes().decode("utf-8").splitlines()[0] == (
        "\ufeffstudent,sheet,score,max_score,status,id,late,notes"
    )
    assert table(out) == [
        ("ann", NAME, "16", full, "graded"),
        ("bob", NAME, "13", full, "graded"),
        ("李雷", NAME, "16", full, "graded"),
    ]
    assert "rate_limit = 1 / 8" in page(out, "bob") and "1/L" in page(out, "bob")
    assert not re.search(r"2\.5, 4, -7|len\(y\)|Why", page(out, "bob"))
    assert page(out, "李雷").count("✓ Passed") == 6 and "oops" in page(out, "李雷")
    assert re.search(r">1</td><td>[^<]*1/L", (out / "report.html").read_text(encoding="utf-8"))
    printed = capsys.readouterr()
    means = {name: mean for mean, name in re.findall(r"(\S+) / \d+ +02-(\w+)-check", printed.out)}
    assert (means["limit"], means["ridge"], means["whiten"]) == ("0.67", "1.33", "4.00")
    assert re.findall(r"(\S+) has its own version of (\S+),", printed.out) == [
        ("2/bob/hw.ipynb", "02-limit-check")
    ]
    assert "3/3" in printed.err


def test_the_courses_written_problems_count_only_when_handed_out(tmp_path, monkeypatch):
    source = save(tmp_path / "99_exam.ipynb", exam())
    ours = [*course_sheets(), Sheet(source, is_private=False)]
    for module in ("sheets.sheet", "grading.intake.recognition"):
        monkeypatch.setattr(f"course_tools.{module}.course_sheets", lambda: ours)
    for flags, expected in (
        ([], ("3", "3", "graded")),
        (["--written"], ("", "7", "needs_marking")),
    ):
        week = tmp_path / str(len(flags))
        assert course("assign", 99, *flags, "--out", week / "handout") == 0
        blank = read_notebook(week / "handout/exercises/99_exam.ipynb")
        assert ("Show that" in json.dumps(blank)) == bool(flags)
        save(week / "in/ann_hw.ipynb", answered(blank, RIGHT))
        assert grade(week / "in", week / "out") == 0
        assert table(week / "out", "score max_score status") == [expected]
    # The handout decides, whatever a notebook says.
    assert grade(week / "in", week / "out", "--assignment", tmp_path / "0/handout") == 0
    assert table(week / "out", "score max_score") == [("3", "3")]


def test_another_weeks_sheet_gets_a_note_and_against_the_handout_no_score(tmp_path, sheet, blank):
    old = read_notebook(find_sheets(["1"])[0].path)
    files = {"ann_hw.ipynb": answered(blank, RIGHT), "bob_hw.ipynb": blank, "cy_hw.ipynb": old}
    inbox, out = save_folder(tmp_path / "in", files), tmp_path / "out"
    assert grade(inbox, out, "--sheet", sheet.path) == 0
    assert "most of the class handed in quiz" in notes(out)["cy"] and not notes(out)["ann"]
    assert "the same as the public solution" in notes(out)["cy"]
    assert course("assign", sheet.path, "--out", tmp_path / "handout") == 0
    assert grade(inbox, out, "--assignment", tmp_path / "handout") == 0
    assert table(out)[2] == ("cy", "", "", "", "unrecognized")
    assert "not in this assignment" in notes(out)["cy"]


def test_long_answers_that_agree_get_a_note_and_short_ones_do_not(tmp_path, sheet, blank):
    long = "def square(x):\n" + "    x = (x + 1) - 1 + 0 * abs(x)\n" * 5 + "    return x * x"
    files = {
        "ann_hw.ipynb": answered(blank, RIGHT | {"q2": long}),
        "bob_hw.ipynb": answered(blank, {"q2": long.replace(" + ", "+") + "  # my own work"}),
        "cy_hw.ipynb": answered(blank, RIGHT),
        "di_hw.ipynb": answered(blank, RIGHT),
    }
    out = tmp_path / "out"
    assert grade(save_folder(tmp_path / "in", files), out, "--sheet", sheet.path) == 0
    assert table(out, "score notes") == [
        ("3", "The answers to t2 repeat those of bob."),
        ("2", "The answers to t2 repeat those of ann."),
        ("3", ""),
        ("3", ""),
    ]
    assert "bob" not in page(out, "ann")


def test_the_answered_copy_is_found_and_other_files_are_named(tmp_path, sheet, blank):
    right = answered(blank, RIGHT)
    inner = save_zip(tmp_path / "b.zip", {"hw.ipynb": right}).read_bytes()
    files = {
        "ann/a.ipynb": blank,
        "ann/a-Copy1.ipynb": right,
        "bob/hw.txt": right,
        "cy/a.zip": save_zip(tmp_path / "a.zip", {"b.zip": inner}).read_bytes(),
        "di/a-checkpoint.ipynb": right,
        "ed/a-checkpoint.ipynb": answered(blank, {"q1": RIGHT["q1"]}),
        "ed/a.ipynb": right,
        "gus/a.before-update.ipynb": answered(blank, {"q1": RIGHT["q1"]}),
        "gus/a.ipynb": right,
        "fay/a.ipynb": right,
        "fay/Untitled.ipynb": {"cells": [own("print(1)")]},
        "fay/answers.rar": b"Rar!",
    }
    out = tmp_path / "out"
    assert grade(save_zip(tmp_path / "in.zip", files), out, "--sheet", sheet.path) == 0
    assert table(out, "score") == [("3",)] * 7
    assert "fay/Untitled.ipynb" in notes(out)["fay"] and "fay/answers.rar" in notes(out)["fay"]
    assert "ann/a-Copy1.ipynb" in page(out, "ann")


def test_only_the_instructor_sees_the_hidden_input(tmp_path, sheet, blank):
    save(tmp_path / "in/ann_1_10_a.ipynb", answered(blank, {"q1": "def double(x):\n    return 2"}))
    out = tmp_path / "out"
    assert grade(tmp_path / "in", out, "--sheet", sheet.path) == 0
    showing = {path.name for path in out.rglob("*.*") if b"7919" in path.read_bytes()}
    assert showing == {"appeals.html", "runs.json"}


def test_each_problem_gets_its_own_status_and_no_score(tmp_path, capsys, sheet, blank):
    right = answered(blank, RIGHT)
    files = {
        "ann/a.ipynb": right,
        "ann/a (1).ipynb": from_colab(right),
        "bob/a.ipynb": right,
        "bob/a final.ipynb": answered(blank, {"q1": "double = abs"}),
        "cy/a.ipynb": json.dumps(right).encode()[:100],
        "di/a.ipynb": {"cells": [own("1")] * (MOST_CELLS + 1)},
        "ed/a.ipynb": {"cells": [own("print(1)")]},
        "fay/a.pdf": b"%PDF",
        "gus/": b"",
        "hal/a.ipynb": answered(right, {"q2": "import os; os.abort()"}),
        "ida/a.zip": save_zip(tmp_path / "a.zip", {"a/a.ipynb": right}).read_bytes(),
        "jo/a.zip": b"PK",
        "quiz.ipynb": right,
        "../escaped.ipynb": right,
        "ann/../../escaped.ipynb": blank,
    }
    (tmp_path / "in").mkdir()
    zipped, out = save_zip(tmp_path / "in/class.zip", files), tmp_path / "in/out"
    assert grade(zipped, out, "--sheet", sheet.path) == 0
    assert table(out) == [
        ("ann", "quiz", "3", "3", "graded"),
        ("bob", "quiz", "", "3", "conflict"),
        ("cy", "", "", "", "corrupt"),
        ("di", "", "", "", "oversized"),
        ("ed", "", "", "", "unrecognized"),
        ("fay", "", "", "", "unrecognized"),
        ("gus", "", "", "", "missing"),
        ("hal", "quiz", "1", "3", "kernel_died"),
        ("ida", "quiz", "3", "3", "graded"),
        ("jo", "", "", "", "corrupt"),
        ("quiz.ipynb", "", "", "", "ambiguous"),
    ]
    printed = capsys.readouterr().out
    assert "bob/a.ipynb, bob/a final.ipynb" in printed and "leads outside" in printed
    assert "ann/a.ipynb, ann/a (1).ipynb hold the same answers" in printed
    assert printed.endswith((out / "report.txt").read_text(encoding="utf-8"))
    assert len(list((out / "feedback").iterdir())) == 11 and "not a score of 0" in page(out, "cy")
    assert not list(tmp_path.rglob("escaped*"))


def test_a_worker_that_will_not_start_costs_one_row(tmp_path, monkeypatch, sheet, blank):
    def mark(self, sheet, cells, only, real=Marker.mark):
        if any("x + x" in cell.source for cell in cells):
            raise OSError("out of processes")
        return real(self, sheet, cells, only)

    monkeypatch.setattr(Marker, "mark", mark)
    files = {"ann_a.ipynb": answered(blank, RIGHT), "bob_a.ipynb": blank}
    assert grade(save_folder(tmp_path / "in", files), tmp_path / "out", "--sheet", sheet.path) == 0
    assert [row[2:] for row in table(tmp_path / "out")] == [
        ("", "3", "kernel_died"),
        ("0", "3", "graded"),
    ]


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.seen = set()
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.seen.add(tag)


def test_names_and_messages_stay_text(tmp_path, sheet, blank):
    markup = "raise ValueError('</pre><script>alert(1)</script>\\ud800')"
    names = ["=1+1", "@a", 'O"Neil, Jo', "Ann", "ann", "con", "x" * 300]
    files = {f"{name}/a.ipynb": b"" for name in names}
    files["<img src=x>/a.ipynb"] = answered(blank, {"q1": f"{markup}  # <b>"})
    out = tmp_path / "out"
    assert grade(save_zip(tmp_path / "in.zip", files), out, "--sheet", sheet.path) == 0
    assert {row[0] for row in table(out)} == {"'=1+1", "'@a", "<img src=x>", *names[2:]}
    assert len({path.name.casefold() for path in (out / "feedback").iterdir()}) == len(files)
    text = page(out, "_img src=x_")
    assert "&lt;script&gt;" in text and Tags(text).seen.isdisjoint({"script", "img", "b"})


def test_a_second_run_keeps_no_stale_score_and_loses_no_edit(tmp_path, capsys, sheet, blank):
    files = {"ann_a.ipynb": answered(blank, RIGHT), "bob_a.ipynb": b""}
    inbox, out = save_folder(tmp_path / "in", files), tmp_path / "out"
    assert grade(inbox, out, "--sheet", sheet.path) == 0
    save(out / "grades.csv", b"my edits")
    (inbox / "bob_a.ipynb").unlink()
    before = save(inbox / "ann_a.ipynb", blank).read_bytes()
    assert grade(inbox, out, "--sheet", sheet.path) == 0
    assert table(out) == [("ann", "quiz", "0", "3", "graded")]
    assert [path.name for path in (out / "feedback").iterdir()] == ["ann.html"]
    assert (out / "earlier-1/grades.csv").read_bytes() == b"my edits"
    assert "earlier-1" in capsys.readouterr().out
    assert [path.read_bytes() for path in inbox.iterdir()] == [before]


@pytest.mark.parametrize(
    ("step", "stop"), [("note_repeats", signal.SIGINT), ("write_grades", signal.SIGTERM)]
)
def test_an_interrupted_run_changes_nothing_and_says_so(
    tmp_path, capsys, monkeypatch, sheet, blank, step, stop
):
    def interrupt(*_):
        handler = signal.getsignal(stop) if stop == signal.SIGTERM else signal.default_int_handler
        handler(stop, None)

    earlier = {"grades.csv": b"mine", "feedback/ann.html": b"page"}
    out = save_folder(tmp_path / "out", earlier)
    save(tmp_path / "in/ann_a.ipynb", blank)
    monkeypatch.setattr(f"course_tools.grading.grade.{step}", interrupt)
    assert grade(tmp_path / "in", out, "--sheet", sheet.path) == 130
    assert "are unchanged" in capsys.readouterr().err
    assert {p.relative_to(out).as_posix(): p.read_bytes() for p in out.rglob("*.*")} == earlier


def test_results_of_the_first_release_are_kept_whole_and_compared(tmp_path, capsys, sheet, blank):
    rows = (
        "student,sheet,score,max_score,status\r\nli_1,quiz,3,3,graded\r\nli_2,quiz,1,3,graded\r\n"
    )
    earlier = {
        "grades.csv": rows.encode("utf-8-sig"),
        "feedback/li_1.html": b"a",
        "report.txt": b"b",
    }
    out = save_folder(tmp_path / "out", earlier | {"earlier-1/grades.csv": b"c", "mine.txt": b"d"})
    files = dict.fromkeys(["li_1_10_a.ipynb", "li_2_11_a.ipynb"], answered(blank, RIGHT))
    assert grade(save_folder(tmp_path / "in", files), out, "--sheet", sheet.path) == 0
    assert {name: (out / "earlier-2" / name).read_bytes() for name in earlier} == earlier
    assert (out / "earlier-1/grades.csv").read_bytes() + (out / "mine.txt").read_bytes() == b"cd"
    assert re.findall(r".* -> .*", capsys.readouterr().out) == ["  li (2), quiz: 1 -> 3"]


@pytest.mark.parametrize(("out", "says"), [("in/out", "never modified"), ("out", "no notebook")])
def test_refusals(tmp_path, capsys, out, says):
    save(tmp_path / "in/ann/a.txt", b"")
    assert grade(tmp_path / "in", tmp_path / out) == 1
    assert says in capsys.readouterr().err
    assert not (tmp_path / out).exists()


@pytest.mark.parametrize("inside", [".", "marks"])
def test_results_are_not_written_into_a_handout(tmp_path, capsys, inside):
    record = save(tmp_path / "week2" / ".assignment.json", b"{}")
    download = save_folder(tmp_path / "in", {"ann/a.ipynb": b"{}"})
    assert grade(download, record.parent / inside) == 1
    assert "is in a handout" in capsys.readouterr().err and [*record.parent.iterdir()] == [record]


def test_a_missing_roster_is_named(tmp_path, capsys):
    download = save_folder(tmp_path / "in", {"ann/a.ipynb": b"{}"})
    assert grade(download, tmp_path / "out", "--roster", tmp_path / "gone.csv") == 1
    assert f"There is no file {tmp_path / 'gone.csv'}" in capsys.readouterr().err

"""What a student reads after a slip. The wrong answers are model-written."""

import gc
import textwrap

import pytest

from course_lib.classroom import notebook
from course_lib.classroom.advice import repairs
from course_lib.classroom.answers import CellLog, is_blank
from course_lib.classroom.sheets import Exercise
from course_lib.classroom.verdict import as_html
from tests.course.notebooks import run_source

GIVEN = """
import numpy as np
import sympy as sp
import course_lib.methods  # here, and not within the short time limit of these tests
from course_lib.classroom import check
from course_lib.problems import quadratic
a, b = sp.symbols("a b", positive=True)
"""
VALUE = "test.form(answer, shape=())\ntest.value(answer).gives(0.375)"
FORMULA = """test.formula(answer, {"a": 3, "b": 2}).gives(11 / 5)
test.formula(answer, {"a": 2, "b": 7}).gives(11 / 9)"""
UPDATE = """M = np.array([[2.0, 1], [0, 3]])
test.call(answer, M, np.array([1.0, 2])).gives([[6, 9], [6, 15]])
test.call(answer, M, np.array([1.0, -1])).gives([[3, 0], [-3, 6]])"""
AXES = "test.call(answer, np.array([[1.0, 2], [0, 1]]), [2, 3]).gives([[14, 6], [6, 3]])"
POWERS = "test.call(answer, 1.5, 2).gives(2.25)\ntest.call(answer, 3.0, 3).gives(27)"
PAIR = "test.call(answer, 2.0).gives((4, [2, 3]))"
DESCENT = """test.forbid("course_lib.methods")
test.steps(answer, quadratic(2), [1, 1], 3, lr=0.1).gives(
    [[0.9, 0.8], [0.81, 0.64], [0.729, 0.512]]
)"""


@pytest.fixture(autouse=True)
def alone(monkeypatch):
    monkeypatch.delenv("NBGRADER_EXECUTION", raising=False)
    monkeypatch.setattr(notebook, "PATIENCE", 0.5)


def verdict(body, *cells):
    source = f'with check("answer") as test:\n{textwrap.indent(body, "    ")}'
    namespace, log = {"__name__": "__main__"}, CellLog()
    for cell in (GIVEN, *cells):
        try:
            run_source(cell, namespace)
        except Exception as error:
            log.record(cell, error)
        else:
            log.record(cell, None)
    return notebook.verdict_on(Exercise("x", "", 1, source, (GIVEN,)), namespace, log)


def method(*lines):
    return "def answer(problem, x, *, lr):\n" + "\n".join(f"    {line}" for line in lines)


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize(
    ("body", "code", "mistake"),
    [
        (VALUE, "answer = -0.375", "negative"),
        (VALUE, "answer = 8 / 3", "reciprocal"),
        (VALUE, "answer = 0.75", "factor"),
        (VALUE, "answer = 0.38", "rounding"),
        (VALUE, "answer = 0,375", "decimal comma"),
        (VALUE, "answer = 0,0375", "decimal comma"),
        (VALUE, "answer = '0.375'", "text for a number"),
        (VALUE, "answer = print(0.375)", "print for a value"),
        (VALUE, "answer = 3 / 2^3", "^ for a power"),
        (VALUE, "answer = 1 + 2 / 8", "brackets"),
        (VALUE, "answer = 0.375**2", None),
        (VALUE, "answer = 3 / 7", None),
        (VALUE, "answer = np.sin(60) ** 2 * np.cos(60)", "degrees"),
        (POWERS, "def answer(x, n):\n  y = x**n\n  return x", "wrong result"),
        (
            DESCENT,
            method("while True:", "  yield x", "  y = x - lr * problem.grad(x)"),
            "not assigned",
        ),
        (FORMULA, "answer = (a^2 + b) / (a + b)", "^ for a power"),
        (FORMULA, "answer = (a**2 - b) / (a + b)", "sign"),
        (FORMULA, "answer = (a + b) / (a**2 + b)", "reciprocal"),
        (FORMULA, "answer = 3.7 * (a**2 + b) / (a + b)", "extra factor"),
        (FORMULA, "answer = np.exp(a)", "NumPy on symbols"),
        (FORMULA, "answer = max(a, b)", "built-in on symbols"),
        (FORMULA, "answer = sp.solve(a == b, a)[0]", "== for an equation"),
        (FORMULA, "answer = 2(a + b)", "missing *"),
        # The negative at the first point, and only there.
        (FORMULA, "answer = -11 / (a + 2)", None),
        (UPDATE, "answer = lambda M, r: (M + np.outer(M @ r, r)).T", "transpose"),
        (UPDATE, "answer = lambda M, r: M + (M @ r) @ r.T", "inner for outer product"),
        (UPDATE, "answer = lambda M, r: M + M * np.outer(r, r)", "* for @"),
        (UPDATE, "answer = lambda M, r: M if r > 0 else -M", "array in an if"),
        (AXES, "answer = lambda Q, w: Q.T @ np.diag(w) @ Q", "transpose"),
        (POWERS, "answer = lambda x, n: np.prod([x for _ in range(n + 1)])", "off by one"),
        (POWERS, "answer = lambda x, n: x * x * x ** (n - 2) * x ** -1 * x ** 0", "extra factor"),
        (PAIR, "answer = lambda x: ([x, 3], 2 * x)", "swapped pair"),
        (DESCENT, method("while True:", "  yield x", "  x - lr * problem.grad(x)"), "not assigned"),
        (DESCENT, method("while True:", "  yield x", "  x += lr * problem.grad(x)"), "sign"),
        (DESCENT, method("while True:", "  x = x - lr * problem.grad(x)", "yield x"), "no yield"),
        (DESCENT, method("return x - lr * problem.grad(x)"), "return for yield"),
    ],
)
def test_a_slip_is_named_and_no_other(body, code, mistake):
    result = verdict(body, code)
    assert (result.status, result.mistake) == ("wrong", mistake), result.text


@pytest.mark.parametrize(("count", "mistake"), [("+", "a step too many"), ("-", "a step too few")])
def test_a_wrong_count_is_named_without_the_source(count, mistake, monkeypatch):
    monkeypatch.setattr(notebook, "find_repair", lambda *_: None)
    assert verdict(POWERS, f"answer = lambda x, n: x ** (n {count} 1)").mistake == mistake


@pytest.mark.parametrize("guess", ["0", "0.75", "[1, 2]", "-0.375", "np.nan", "a"])
def test_a_fixed_value_is_never_printed(guess):
    assert " 0.375" not in verdict(VALUE, f"answer = {guess}").text


def test_a_repair_is_pointed_at_and_changes_nothing(tmp_path):
    text = verdict(FORMULA, "top = a**2 - b\nanswer = top / (a + b)").text
    assert "at        top = a**2 - b" in text and "a**2 + b" not in text
    log = tmp_path / "log"
    verdict(VALUE, f"answer = 1 / 8 - open({str(log)!r}, 'a').write('x') / 4 * -2")
    assert log.read_text(encoding="utf-8") == "x"


@pytest.mark.parametrize(
    "helper",
    [
        "def keep(x):\n    with open(PATH, 'a') as file: print(x, file=file)",
        "file = open(PATH, 'a', buffering=1)\ndef keep(x):\n    print(x, file=file)",
        "import io\ndef keep(x):\n    with io.FileIO(PATH, 'a') as f: np.array([x]).tofile(f)",
        "import os\ndef keep(x):\n    os.mkdir(f'{PATH}{x}')",
    ],
)
def test_the_search_for_a_slip_leaves_files_alone(tmp_path, helper):
    left = []
    for name, sign in ("right", "+"), ("wrong", "-"):
        (folder := tmp_path / name).mkdir()
        cells = f"PATH = {str(folder / 'log')!r}\n{helper}", "def kept(x):\n    return keep(x) or x"
        found = verdict(VALUE, *cells, f"answer = kept(1.0 / 8) {sign} 1 / 4")
        left.append({p.name: p.is_file() and p.read_bytes() for p in folder.iterdir()})
        assert found.status == name
    assert left[0] == left[1] != {}


def test_a_slip_is_found_beside_a_harmless_helper():
    found = verdict(VALUE, "def half(x):\n    return x / 2", "answer = half(1 / 4) - 1 / 4")
    assert found.mistake == "sign"


def test_sleeping_has_a_longer_limit_than_computing(monkeypatch):
    monkeypatch.setattr(notebook, "PATIENCE", 0.1)
    monkeypatch.setattr(notebook, "find_repair", lambda *_: None)
    napping = "import time\ndef answer(x, n):\n    {} time.sleep(0.2)\n    return x**n"
    assert verdict(POWERS, napping.format("if True:")).status == "right"
    assert verdict(POWERS, napping.format("while True:")).mistake == "endless loop"


@pytest.mark.parametrize(
    ("cells", "says"),
    [
        (["answer = 0.375", "answer = 3 / 0"], "✗ answer: your answer's cell raised ZeroDivision"),
        (["answer = ...\nanswer = 3 / 0"], "at        answer = 3 / 0"),
        (["answer = ...\nscratch = 3 / 0"], "ZeroDivisionError"),
        (["answer = 0.375", "answer = (3 / 8"], "SyntaxError"),
        (["answer = nowhere.pi"], "Run the cells above"),
        (["answer = 3 / 0", "answer = 0.375"], "✓"),
        (["answer = 0.375\nprint(answer / 0)"], "✓"),
        (["answer = 0.375", "check = np = quadratic = None\n1 / 0"], "✓"),
        ([], "○ answer: `answer` is not defined. Run the cells above"),
    ],
)
def test_the_answer_is_judged_as_it_now_stands(cells, says):
    assert says in verdict(VALUE, *cells).text


@pytest.mark.parametrize("condition", ["lr > -1", "problem.f(x) > 0"])
def test_an_endless_search_is_not_blamed_on_yield(condition, monkeypatch):
    monkeypatch.setattr(repairs, "SECONDS", 0.01)
    code = method("while True:", "  yield x", f"  while {condition}:", "    lr = lr / 2")
    result = verdict(DESCENT, code)
    assert result.mistake == "endless loop" and f"while {condition}:" in result.text
    assert "yield" not in result.text and "course_lib" not in result.text


def test_an_interrupt_shows_the_students_line():
    text = verdict(DESCENT, method("yield x", "raise KeyboardInterrupt")).text
    assert "you interrupted" in text and text.endswith("raise KeyboardInterrupt")


@pytest.mark.parametrize(
    ("body", "blank"),
    [
        *((body, True) for body in ("pass", "...", "'Doc.'", "'Doc.'\n # to do\n\n pass")),
        *((body, False) for body in ("return x", "return 0", "return 'a'", "yield x", "print(x)")),
    ],
)
def test_blank_functions(body, blank):
    namespace = {}
    exec(f"def f(x, *, lr=1):\n {body}", namespace)
    assert is_blank(namespace["f"]) is blank


def test_a_students_text_stays_text_and_verdicts_differ_by_more_than_colour():
    assert "<script>" not in as_html("✗ <script>\n<script>", "wrong")
    borders = {as_html("", s).split()[4] for s in ("right", "wrong", "blank")}
    assert borders == {"solid", "double", "dotted"}


def test_garbage_is_not_collected_on_the_time_of_an_edit():
    """In a large notebook one collection takes longer than an edit is allowed to run."""
    during_an_edit, threshold = [], gc.get_threshold()

    def note(*_):
        during_an_edit.append(repairs._IS_SEARCHING.get())

    gc.callbacks.append(note)
    gc.set_threshold(10, 10**6)
    try:
        code = method("while True:", "  yield x", "  y = x - lr * problem.grad(x)")
        assert verdict(DESCENT, code).mistake == "not assigned"
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.remove(note)
    assert during_an_edit and not any(during_an_edit) and gc.isenabled()

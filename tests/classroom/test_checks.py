import numpy as np
import pytest
import sympy as sp

from course_lib.classroom import check
from course_lib.problems import quadratic


@pytest.fixture(autouse=True)
def not_grading(monkeypatch):
    monkeypatch.delenv("NBGRADER_EXECUTION", raising=False)


@pytest.fixture
def verdict(capsys):
    def of(answer, attempt):
        with check("answer") as test:
            attempt(test, answer)
        printed = capsys.readouterr()
        assert printed.err == ""
        return printed.out

    return of


def blank(v):
    """Only a docstring."""


def forgets_return(v):
    v * 2


def doubles(test, answer):
    test.call(answer, np.array([1.0, 2.0])).gives([2, 4], mistakes={"Squared?": [1, 4]})


@pytest.mark.parametrize(
    ("answer", "says"),
    [
        (lambda v: 2 * v, ["✓"]),
        (lambda v: [2, 4], ["✓"]),
        (lambda v: 2 * v + 0 * np.isnan(np.log(-v)), ["✓"]),
        (blank, ["not attempted yet"]),
        (..., ["not attempted yet"]),
        (forgets_return, ["`return` missing"]),
        (lambda v: v**2, ["Squared?", "([1, 2])", "expected  [2, 4]", "got       [1, 4]"]),
        (lambda v: 2, ["shape is ()"]),
        (lambda v: v * np.nan, ["✗", "nan"]),
        (lambda v: ["2", "4"], ["✗"]),
        (lambda v: v[5], ["IndexError", "v[5]", "([1, 2])"]),
        (lambda v: exit(), ["✗", "SystemExit"]),
    ],
)
def test_verdicts(verdict, answer, says):
    printed = verdict(answer, doubles)
    assert all(words in printed for words in says), printed


@pytest.mark.parametrize("answer", [blank, lambda v: v])
def test_under_a_grader_an_unpassed_check_raises(verdict, answer, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with pytest.raises(AssertionError):
        verdict(answer, doubles)


def test_an_answer_whose_cell_was_not_run(capsys):
    with check("nowhere"):
        pass
    assert "Run the cells above" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("formula", "says"),
    [
        (sp.Symbol("a", positive=True) ** 2, "✓"),
        (sp.Derivative(sp.Symbol("a") ** 3 / 3), "✓"),
        (sp.Symbol("b"), "contains b"),
        (sp.series(sp.exp(sp.Symbol("a"))), "removeO"),
        (sp.Poly(sp.Symbol("a") ** 2), "✓"),
        ("a**2", "SymPy expression"),
        (sp.sqrt(-sp.Symbol("a")), "no real number"),
    ],
)
def test_formulas_are_probed_by_symbol_name(verdict, formula, says):
    assert says in verdict(formula, lambda test, answer: test.formula(answer, {"a": 3}).gives(9))


@pytest.mark.parametrize(
    ("rate", "says"),
    [
        (0.1, "✓"),
        (0.32, "step 1 is 3.2 times too long"),
        (0.05, "step 1 is 2 times too short"),
        (-0.1, "opposite way"),
        (0, "does not move"),
        (np.array([0.1, 0.2]), "wrong point"),
        (np.nan, "Diverged at step 1"),
    ],
)
def test_a_wrong_step_is_described(verdict, rate, says):
    def method(problem, x):
        while True:
            yield x
            x = x - rate * problem.grad(x)

    def attempt(test, answer):
        test.steps(answer, quadratic(2), [1, 1], 2).gives([[0.9, 0.8], [0.81, 0.64]])

    assert says in verdict(method, attempt)

"""The manual's term plans agree with the decks, the lessons' prerequisites and the questions."""

import re
from functools import cache
from itertools import pairwise

import pytest

from course_tools.exams.bank import bank, lessons_in
from course_tools.exams.exam import Request, make_papers
from tests.course.notebooks import NUMBERED, ROOT, SOLUTIONS, read, tags

MANUAL = (ROOT / "docs/instructors.md").read_text(encoding="utf-8")
SECTION = MANUAL.partition("## Plan the term")[2].partition("\n## ")[0]
PLANS = {
    int(length): text
    for length, text in re.findall(r"(?s)### (\d+) weeks\n(.*?)(?=###|\Z)", SECTION)
}
DECKS = sorted(path.stem for path in (ROOT / "slides").glob("*.md"))

each_plan = pytest.mark.parametrize("length", [14, 7])


def rows(text, first_cell):
    return [line.split("|")[1:-1] for line in re.findall(rf"(?m)^\| {first_cell}.*", text)]


def numbers(text):
    return re.findall(r"\b\d\d\b", text)


def decks_of(*lessons):
    return [deck for lesson in lessons for deck in DECKS if deck[:2] == lesson]


def lessons_of(decks):
    return list(dict.fromkeys(deck[:2] for deck in decks))


def weeks(length):
    """A plan's rows, with those that it takes from the long plan."""
    shared = re.search(r"Weeks 1 to (\d+) are the same as above", PLANS[length])
    return (weeks(14)[: int(shared[1])] if shared else []) + rows(PLANS[length], r"\d+ ")


def given(length, until=None):
    """The decks of a plan in their order, up to the end of the week `until`."""
    return [deck.strip() for row in weeks(length)[:until] for deck in row[1].split(",")]


@cache
def cells(lesson):
    (path,) = (path for path in NUMBERED if path.name[:2] == lesson)
    return read(path).cells


def prerequisites(deck):
    """The lessons that the map names, and those to which the lecture's opening links."""
    lesson, lecture = deck.split("-")
    (chart,) = (cell.source for cell in cells("00") if cell.id == "map")
    (mapped,) = rows(chart, rf"\[{lesson} ")
    opening = [cell.source for cell in cells(lesson) if "lecture" in tags(cell)][int(lecture) - 1]
    return {*numbers(mapped[-1]), *re.findall(r"\]\((\d\d)_", opening)} - {"00", lesson}


def assert_teachable(decks):
    for lesson in lessons_of(decks):  # A sheet and an exam need the whole lesson.
        assert [deck for deck in decks if deck[:2] == lesson] == decks_of(lesson)
    for place, deck in enumerate(decks):
        assert set(decks_of(*prerequisites(deck))) <= set(decks[:place]), deck


def taught_in(lesson):
    """The deck of each cell in a lesson's cores. Optional sections have none."""
    decks, deck, found = iter(decks_of(lesson)), None, {}
    for cell in cells(lesson):
        if "lecture" in tags(cell):
            deck = next(decks)
        elif "optional" in tags(cell):
            deck = None
        found[cell.id] = deck
    return found


def test_the_manual_counts_the_decks():
    assert f"the {len(DECKS)} decks" in SECTION


@each_plan
def test_each_week_has_two_decks_and_a_subject(length):
    assert [int(row[0]) for row in weeks(length)] == list(range(1, length + 1))
    for _, decks, subject, _ in weeks(length):
        first, second = decks.strip().split(", ")
        assert {first, second} <= set(DECKS)
        assert subject.strip()


@each_plan
def test_a_lecture_comes_after_its_prerequisites(length):
    assert_teachable(given(length))


def test_the_long_plan_keeps_the_first_twelve_lessons_in_order():
    first = [deck for deck in given(14) if deck < "13"]
    assert first == [deck for deck in DECKS if deck < "13"]


def test_the_long_plan_names_the_lessons_that_it_leaves_out():
    (named,) = re.findall(r"leaves out lessons ([^.]+)", PLANS[14])
    assert numbers(named) == lessons_of(deck for deck in DECKS if deck not in given(14))


@each_plan
def test_each_sheet_is_set_once_and_after_its_lectures(length):
    sheets = [(int(row[0]), sheet) for row in weeks(length) for sheet in numbers(row[3])]
    assert sorted(sheet for _, sheet in sheets) == sorted(lessons_of(given(length)))
    for week, sheet in sheets:
        assert any(path.name[:2] == sheet for path in SOLUTIONS)
        assert set(decks_of(sheet)) <= set(given(length, week)), sheet


@each_plan
def test_each_replacement_fills_the_same_lectures_and_can_be_taught(length):
    decks = given(length)
    replacements = re.findall(r"replace\s([\d\sand]+)by\s([^.]+)", PLANS[length])
    assert replacements
    for old, choices in replacements:
        places = [decks.index(deck) for deck in decks_of(*numbers(old))]
        assert all(later == earlier + 1 for earlier, later in pairwise(places))
        for new in map(decks_of, numbers(choices)):
            assert len(new) == len(places), new
            assert_teachable(decks[: places[0]] + new + decks[places[-1] + 1 :])


@each_plan
def test_an_exam_can_be_made_and_asks_only_about_lectures_already_given(length):
    when = r"(exercise class of|exam period after) week (\d+)"
    command = r"`course exam ([\d -]+) --minutes (\d+) --out \w+`"
    exams = re.findall(f"{when}: {command}", PLANS[length])
    assert len(exams) == PLANS[length].count("course exam") > 0
    for occasion, week, lessons, minutes in exams:
        # An exercise class may come before the lectures of its week.
        known = given(length, int(week) - (occasion == "exercise class of"))
        for lesson in lessons_in(lessons):
            decks = taught_in(lesson)
            assert [q.id for q in bank([lesson]) if decks[q.cell] not in known] == []
        assert make_papers(Request(lessons.split(), minutes=int(minutes), seed=1))

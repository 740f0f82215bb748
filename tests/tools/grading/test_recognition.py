"""Telling sheets apart by content, also when one is an edited copy of another."""

import copy

import pytest

from course_tools.grading.intake.recognition import Catalogue, Unrecognized
from course_tools.notebook_files import read_notebook
from course_tools.sheets.cells import parse_notebook
from course_tools.sheets.sheet import Sheet, course_sheets, find_sheets
from tests.course.notebooks import LESSONS
from tests.tools.grading.classwork import cell, find, from_colab, own, parsed, save, stripped

(PUBLIC,) = find_sheets(["2"])


def edited_copy(folder, name, cell_name, old, new):
    notebook = read_notebook(PUBLIC.path)
    assert old in find(notebook, cell_name).source
    find(notebook, cell_name).source = find(notebook, cell_name).source.replace(old, new)
    return Sheet(save(folder / f"{name}.ipynb", notebook), is_private=True)


def test_every_sheet_is_known_without_ids_and_every_lesson_is_ignored():
    catalogue = Catalogue([])
    for ours in course_sheets():
        cells = [{"cell_type": "code", "source": part.blank.source} for part in ours.checks]
        assert catalogue.recognize(parsed({"cells": cells})) is ours
    for lesson in LESSONS:
        assert catalogue.recognize(parse_notebook(lesson.read_bytes())) is None


def test_of_two_sheets_in_one_notebook_neither_is_dropped_silently(sheet, blank):
    both = {"cells": [*PUBLIC.handout().cells, *blank.cells]}
    with pytest.raises(Unrecognized, match="both 02_gradient_descent and quiz"):
        Catalogue([sheet]).recognize(parsed(both))


def test_a_stranger_is_not_recognized(sheet):
    stranger = {"cells": [own("import math\nUNIT = 1"), own("print('hello')")]}
    with pytest.raises(Unrecognized, match="--sheet"):
        Catalogue([sheet]).recognize(parsed(stranger))


@pytest.mark.parametrize("editor", [copy.deepcopy, from_colab, stripped])
def test_an_edited_copy_is_told_from_the_public_sheet(tmp_path, editor):
    private = edited_copy(tmp_path, "week2", "02-limit", "3u^2", "5u^2")
    catalogue = Catalogue([private])
    assert catalogue.recognize(parsed(editor(private.handout()))) is private
    assert catalogue.recognize(parsed(editor(PUBLIC.handout()))) is PUBLIC


@pytest.mark.parametrize("name", ["week2", PUBLIC.name])
def test_a_copy_that_differs_only_in_hidden_checks_wins(tmp_path, name):
    private = edited_copy(tmp_path, name, "02-cycle-check", "7.0", "8.0")
    assert Catalogue([private]).recognize(parsed(stripped(private.handout()))) is private


def test_two_copies_that_look_alike_need_the_handouts_stamp(tmp_path):
    a, b = (edited_copy(tmp_path, n, "02-cycle-check", "7.0", n) for n in ("8", "9"))
    assert Catalogue([a, b]).recognize(parsed(b.handout())) is b
    with pytest.raises(Unrecognized, match="equally well"):
        Catalogue([a, b]).recognize(parsed(stripped(b.handout())))


def test_a_forgotten_sheet_is_not_graded_as_the_public_one(tmp_path):
    private = edited_copy(tmp_path, "week2", "02-cycle-check", "7.0", "8.0")
    with pytest.raises(Unrecognized, match="handed out as week2, which needs --sheet"):
        Catalogue([]).recognize(parsed(private.handout()))
    extended = PUBLIC.handout()
    extended.cells.append(cell("extra", "assert extra", grade=True, points=1))
    with pytest.raises(Unrecognized, match="another sheet"):
        Catalogue([]).recognize(parsed(extended))

import shutil
import subprocess
import sys

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook

from course_tools.cli import main
from course_tools.materials import course_root

SHEET = "02_gradient_descent.ipynb"


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("solutions", "exercises"):
        (tmp_path / folder).mkdir()
        shutil.copy(course_root() / folder / SHEET, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def edit(path, cell_id, change):
    notebook = nbformat.read(path, 4)
    (cell,) = (cell for cell in notebook.cells if cell.id == cell_id)
    cell.source = change(cell.source)
    nbformat.write(notebook, path)


def test_build_refuses_to_replace_an_answered_sheet(checkout, capsys):
    blank = checkout / "exercises" / SHEET
    edit(blank, "02-limit-answer", lambda _: "rate_limit = 0.25")
    answered = blank.read_bytes()
    assert main(["build"]) == 1
    assert blank.read_bytes() == answered and "answered" in capsys.readouterr().err


def test_build_carries_an_edit_to_the_blank_sheet(checkout):
    edit(checkout / "solutions" / SHEET, "02-title", lambda text: text + " Good luck!")
    assert main(["build"]) == 0
    blank = (checkout / "exercises" / SHEET).read_text(encoding="utf-8")
    assert "Good luck!" in blank and "eigvalsh([[6" not in blank and "**Why.**" not in blank


def test_build_refuses_a_solution_that_fails_its_check(checkout, capsys):
    solution = checkout / "solutions" / SHEET
    edit(solution, "02-limit-answer", lambda text: text.replace("= 2 /", "= 1 /"))
    before = solution.read_bytes()
    assert main(["build"]) == 1
    assert solution.read_bytes() == before and "That is 1/L" in capsys.readouterr().err


def test_building_twice_gives_the_same_bytes(tmp_path):
    source = (
        "from course_lib.display import *\n"
        "Explorer(lambda ax: None, lambda ax, k: str(k), alt='A number.', k=play('k', 3))"
    )
    path = tmp_path / "lesson.ipynb"
    nbformat.write(new_notebook(cells=[new_code_cell(source)]), path)
    assert main(["build", str(path)]) == 0
    first = path.read_bytes()
    assert main(["build", str(path)]) == 0
    assert path.read_bytes() == first
    assert b"image/png" in first and b"widget" not in first and b"from-course-lib" in first


def test_an_instructor_extra_from_an_earlier_release_is_reported(tmp_path):
    """Version 0.2.0 did not install pillow-heif."""
    program = (
        "import sys; sys.modules['pillow_heif'] = None\n"
        "from course_tools.cli import main; main(['grade', 'class.zip', '--out', 'results'])"
    )
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert b"needs the `instructor` extra" in run.stderr and b"Traceback" not in run.stderr

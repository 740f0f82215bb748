"""`course site` on a small course. tests/browser/test_book.py has the whole book."""

import re
import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from course_tools import materials, printing
from course_tools.book import site
from course_tools.book.colab import for_colab
from course_tools.book.sheets import for_readers
from course_tools.cli import main
from tests.course.notebooks import ROOT

SHEET = "02_gradient_descent"
SOLUTION_WORDS = "rediscovered"  # from the explanation of that sheet's last exercise
FOLDED = {"jupyter": {"source_hidden": True}}


def text_of(path):
    return path.read_text(encoding="utf-8")


def write_lesson(root, *cells, name=SHEET):
    lesson = new_notebook(cells=[new_markdown_cell("# Lesson", id="title"), *cells])
    nbformat.write(lesson, root / "notebooks" / f"{name}.ipynb")


def build(book, *options):
    return main(["site", "--out", str(book), "--still", *options])


@pytest.fixture
def small_course(tmp_path, monkeypatch):
    """One sheet, and empty pages in place of the lessons."""
    root, real = tmp_path / "course", materials.course_root()
    for folder in ("notebooks", "exercises", "solutions", "docs"):
        (root / folder).mkdir(parents=True)
    for folder in ("exercises", "solutions"):
        shutil.copy(real / folder / f"{SHEET}.ipynb", root / folder)
    write_lesson(root)
    write_lesson(root, name="03_learning_rate_schedules")
    (root / "docs" / "library.md").write_text("# Library\n", encoding="utf-8")
    for module in (materials, site):
        monkeypatch.setattr(module, "course_root", lambda: root)
    return root


def test_a_book_with_solutions(small_course, tmp_path):
    printed = [new_output("stream", name="stdout", text="<b>1 & 2</b>\n")]
    write_lesson(
        small_course,
        new_markdown_cell("Press Shift+Enter.", metadata={"tags": ["notebook-only"]}),
        new_code_cell("# Figure: <b> `c`\nfence = '```'", metadata=FOLDED, outputs=printed),
        new_markdown_cell("> $$a\n> = b \\\\ c \\tag{1}$$", id="theorem"),
        new_markdown_cell(f"[$E[x]$]({SHEET}.ipynb#cell-id=theorem) and `[a](b.ipynb)`"),
    )
    book = tmp_path / "the book"
    assert build(book, "--solutions", "--repository", "https://example.org/course.git") == 0
    assert "https://example.org/course.git" in text_of(book / "index.html")

    lesson = text_of(book / "notebooks" / f"{SHEET}.html")
    assert "Shift+Enter" not in lesson and "&lt;b&gt;1 &amp; 2" in lesson
    assert '<details class="fold"><summary>Figure: &lt;b&gt; <code>c</code></summary>' in lesson
    assert "\\[a\n= b \\\\ c \\tag{1}\\]" in lesson and "[a](b.ipynb)" in lesson
    assert f'href="{SHEET}.html#cell-id=theorem"' in lesson and 'id="cell-id=theorem"' in lesson

    solution = text_of(book / "solutions" / f"{SHEET}.html")
    assert "<title>Solution 02" in solution and SOLUTION_WORDS in solution
    assert "BEGIN" not in solution and "Marking scheme" in solution
    assert f'"../exercises/{SHEET}.html">Exercises' in solution
    assert f'"../solutions/{SHEET}.html">Solution' in text_of(book / "exercises" / f"{SHEET}.html")
    for folder in ("notebooks", "exercises"):
        download = f"colab/{folder}/{SHEET}.ipynb"
        assert f'href="../{download}" download' in text_of(book / folder / f"{SHEET}.html")
        assert "git+https://example.org/course.git" in text_of(book / download)
    assert "Colab" in text_of(book / "index.html") and "Colab" not in solution
    assert build(book) == 1, "an old book is not written over"


def test_the_book_has_a_sample_midterm_and_a_sample_final(small_course, tmp_path):
    (small_course / "questions").mkdir()
    for name in ("02_early.py", "20_late.py"):
        shutil.copy(ROOT / "questions/05_momentum_and_adam.py", small_course / "questions" / name)
    assert build(book := tmp_path / "book") == 0
    for name, lessons in (("midterm", {"02"}), ("final", {"02", "20"})):
        for page in (f"exams/{name}/paper-A.html", f"exams/{name}/solutions-A.html"):
            assert f'href="{page}"' in text_of(book / "index.html") and (book / page).exists()
        assert set(re.findall(r"<small>(\d\d)-", text_of(book / page))) == lessons


def test_each_exercise_leads_to_its_own_model_answer_and_downloads_differ(small_course, tmp_path):
    assert build(book := tmp_path / "book", "--solutions", "--repository", "https://a.org/b") == 0
    pages = [text_of(book / folder / f"{SHEET}.html") for folder in materials.FOLDERS]
    _, sheet, solution = pages
    exercises = re.findall(r"<h2>(\d+\. [^<]*)", sheet)
    places = re.findall(rf'solutions/{SHEET}.html#([^"]+)">Solution of this exercise', sheet)
    assert len(places) == len(exercises) > 5 and "Model answer" not in sheet
    for place, exercise in zip(places, exercises, strict=True):
        section = solution.split(f'id="{place}"')[1].split("<h2>")[1]
        assert section.startswith(exercise) and "Model answer" in section
    names = re.findall(r'download="([^"]+\.ipynb)"', "".join(pages))
    assert len(set(names)) == 5 and names[0] == f"{SHEET}.ipynb"


def test_a_missing_browser_is_reported_before_the_build(
    small_course, tmp_path, monkeypatch, capsys
):
    monkeypatch.delenv("CHROMIUM", raising=False)
    monkeypatch.setattr(printing, "BROWSERS", ("no-such-browser",))
    assert build(tmp_path / "book", "--pdf") == 1
    said = capsys.readouterr()
    assert "Install Google Chrome" in said.err and not said.out and not (tmp_path / "book").exists()


def test_a_slide_shows_an_output_in_markdown(small_course, tmp_path):
    data = {"text/markdown": "It **converges**.", "text/plain": "<Markdown object>"}
    cell = new_code_cell("report()", id="report", outputs=[new_output("display_data", data)])
    write_lesson(small_course, cell)
    (outline := tmp_path / "02-mine.md").write_text("# A\n@report output", encoding="utf-8")
    assert main(["slides", str(outline), "--out", str(tmp_path)]) == 0
    assert "It <strong>converges</strong>." in text_of(tmp_path / "slides" / "02-mine.html")


def test_a_lesson_links_to_its_decks(small_course, tmp_path):
    write_lesson(small_course, new_markdown_cell("It is convex. It is smooth.", id="fact"))
    (small_course / "slides").mkdir()
    for name in ("02-1", "02-2"):
        (small_course / "slides" / f"{name}.md").write_text('# A\n@fact "smooth"', encoding="utf-8")
    assert build(book := tmp_path / "book") == 0
    assert '"../slides/02-2.html">Slides 2' in text_of(book / "notebooks" / f"{SHEET}.html")
    assert '"column"><p>It is smooth.</p>' in text_of(book / "slides" / "02-2.html")
    assert "../slides/" not in text_of(book / "notebooks" / "03_learning_rate_schedules.html")


@pytest.mark.parametrize(
    "target", ["gone.ipynb", "gone.md", f"{SHEET}.ipynb#cell-id=gone", "#cell-id=how-to-run"]
)
def test_a_link_to_nowhere_is_named(small_course, tmp_path, capsys, target):
    dropped = new_markdown_cell("Run it.", id="how-to-run", metadata={"tags": ["notebook-only"]})
    write_lesson(small_course, dropped, new_markdown_cell(f"[a link]({target})"))
    assert build(tmp_path / "book") == 1
    assert f"notebooks/{SHEET}.ipynb: {target}" in capsys.readouterr().err


def test_a_warning_fails_the_build(small_course, tmp_path):
    (small_course / "docs" / "library.md").write_text("# A\n\n[b](#gone)\n", encoding="utf-8")
    assert build(tmp_path / "book") == 1
    assert not (tmp_path / "book").exists()


def test_an_answered_sheet_is_not_published(small_course, tmp_path, capsys):
    shutil.copy(small_course / "solutions" / f"{SHEET}.ipynb", small_course / "exercises")
    assert build(tmp_path / "book") == 1
    assert "answered" in capsys.readouterr().err


def test_a_password_is_not_published(small_course, tmp_path, capsys):
    assert build(tmp_path / "book", "--repository", "https://me:secret@example.org/a.git") == 1
    assert "password" in capsys.readouterr().err


def test_a_solution_loses_only_the_blanks_that_it_fills():
    cell = new_code_cell("a = ...\nb = ...\n### BEGIN SOLUTION\na = 1\n### END SOLUTION")
    assert for_readers(cell) == "b = ...\na = 1\n"


def test_on_colab_folded_cells_are_forms_and_no_link_leads_nowhere():
    kept = "`[a](b.ipynb)`, $f[i](x)$ and [SciPy](https://scipy.org)"
    cells = [
        new_code_cell("# Figure: a bowl\nplot()", metadata=FOLDED),
        new_code_cell("plot()", metadata=FOLDED),
        new_code_cell("# Open\nx = 1", id="open", outputs=[new_output("stream", text="1")]),
        new_markdown_cell(f"{kept}. [$E[x]$](../a.ipynb#cell-id=b), [above](#cell-id=open)"),
    ]
    notebook = for_colab(new_notebook(cells=cells), "git+https://example.org/course")
    nbformat.validate(notebook)
    install, figure, unlabelled, code, text = notebook.cells
    assert "--no-deps" in install.source and code.metadata.id == "open" and not code.outputs
    assert figure.source == "# @title Figure: a bowl\nplot()"
    assert unlabelled.source == "# @title Code\nplot()" and code.source == cells[2].source
    assert [c.metadata.get("cellView") for c in (figure, unlabelled, code)] == [
        "form",
        "form",
        None,
    ]
    assert text.source == f"{kept}. $E[x]$, [above](#scrollTo=open)"

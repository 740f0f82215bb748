"""A student's copy follows the course, and loses none of their work."""

import copy
import re
import shutil
from pathlib import Path

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from course_tools.cli import main
from course_tools.materials import FOLDERS, course_files, course_root
from course_tools.sheets.handout import handout_note
from course_tools.student import update
from course_tools.student.merge import merge
from course_tools.student.record import RECORD, Versions

RELEASE_0_1_0 = Path(__file__).with_name("release_0_1_0")
# Its copy/ is what `course copy` wrote, cut down to two notebooks without outputs.
RELEASE_0_2_0 = Path(__file__).with_name("release_0_2_0")
LESSON, SHEET = "notebooks/01_a.ipynb", "exercises/01_a.ipynb"
EARLIER = "exercises/01_a.before-update.ipynb"


def ours(name, source, new_cell=new_code_cell):
    answer, check = name.endswith("-answer"), name.endswith("-check")
    grading = {"grade_id": name, "solution": answer, "grade": check, "locked": not answer}
    return new_cell(source, id=name, metadata={"nbgrader": grading, "editable": answer})


def blank(version, names=("a", "b")):
    cells = [ours("setup", f"setup {version}")]
    for name in names:
        cells += [
            ours(name, f"{name} statement {version}", new_markdown_cell),
            ours(f"{name}-answer", f"{name} stub {version}"),
            ours(f"{name}-check", f"{name} check {version}"),
        ]
    return new_notebook(cells=cells, metadata={"course": {"blank": str(version)}})


def sources(path):
    notebook = nbformat.reads(path.read_text(encoding="utf-8-sig"), 4)
    nbformat.validate(notebook)
    return [cell.source for cell in notebook.cells]


def edit(path, change):
    notebook = nbformat.read(path, 4)
    change(notebook.cells, {cell.id: cell for cell in notebook.cells})
    nbformat.write(notebook, path)


def write_in(path, name, source):
    edit(path, lambda _, cells: cells[name].update(source=source))


def run_and_save(path):
    notebook = nbformat.read(path, 4)
    notebook.metadata["widgets"] = {}
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.update(execution_count=7, outputs=[new_output("stream", text="my run")])
    notebook.cells.append(new_code_cell(""))  # Shift+Enter in the last cell adds one.
    path.write_text(nbformat.writes(notebook), encoding="utf-8-sig", newline="\r\n")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def mine(tmp_path):
    return tmp_path / "mon cours é"


@pytest.fixture
def release(tmp_path, mine, monkeypatch, capsys):
    """Install a version of a tiny course, run `course copy`, and give what it printed."""
    root = tmp_path / "installed"
    monkeypatch.setattr(update, "course_root", lambda: root)

    def install(version, names=("a", "b"), picture="old"):
        cell = new_code_cell(f"lesson {version}", id="cell")
        cell.outputs = [new_output("stream", text=picture)]
        for folder in FOLDERS:
            (root / folder).mkdir(parents=True, exist_ok=True)
        nbformat.write(new_notebook(cells=[cell]), root / LESSON)
        nbformat.write(blank(version, names), root / SHEET)
        (root / "notebooks/page.md").write_text(f"page {version}\n", encoding="utf-8")
        assert main(["copy", str(mine)]) == 0
        return capsys.readouterr().out

    install(1)
    return install


def test_a_new_copy_has_the_whole_course_and_the_manual(tmp_path, monkeypatch):
    for home in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(home, str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert main(["copy", "~/mine"]) == 0
    for path in [course_root() / "docs/library.md", *(p for f in FOLDERS for p in course_files(f))]:
        assert (tmp_path / "mine" / path.parent.name / path.name).read_bytes() == path.read_bytes()
    for page in (tmp_path / "mine").rglob("*.md"):
        prose = re.sub(r"`[^`]*`", "", page.read_text(encoding="utf-8"))
        for link in re.findall(r"\]\(([\w./-]+)(?:#[^)]*)?\)", prose):
            assert (page.parent / link).exists(), f"in {page.name}, {link} leads out of the copy"


def test_copy_onto_a_file_is_a_plain_error(mine, capsys):
    mine.touch()
    assert main(["copy", str(mine)]) == 1
    assert "is a file" in capsys.readouterr().err


def test_running_is_no_edit(mine, release):
    for name in (LESSON, SHEET):
        run_and_save(mine / name)
    before = contents(mine)
    assert "nothing new" in release(1) and contents(mine) == before
    assert "Refreshed 3 files" in release(2)
    assert sources(mine / LESSON) == ["lesson 2"] and sources(mine / SHEET)[0] == "setup 2"
    assert contents(mine).keys() == before.keys()


def test_a_corrected_picture_arrives_too(mine, release):
    release(1, picture="mended")
    assert b"mended" in (mine / LESSON).read_bytes()


def test_an_edited_lesson_stays_and_is_mentioned_once_for_each_new_version(mine, release):
    write_in(mine / LESSON, "cell", "my experiment")
    assert [LESSON in release(v) for v in (1, 2, 2, 3)] == [False, True, False, True]
    assert sources(mine / LESSON) == ["my experiment"]
    (mine / LESSON).rename(mine / "notebooks/mine.ipynb")
    release(3)
    assert sources(mine / LESSON) == ["lesson 3"]


def test_an_answered_sheet_gets_the_new_text_and_keeps_the_work(mine, release):
    write_in(mine / SHEET, "a-answer", "my a")
    edit(mine / SHEET, lambda cells, _: cells.insert(2, new_code_cell("my helper")))
    before = (mine / SHEET).read_bytes()
    assert Path(EARLIER).name in release(2, ("a", "new", "b"))
    assert sources(mine / SHEET) == [
        *("setup 2", "a statement 2", "my helper", "my a", "a check 2"),
        *("new statement 2", "new stub 2", "new check 2", "b statement 2", "b stub 2", "b check 2"),
    ]
    after = contents(mine)
    assert "nothing new" in release(2, ("a", "new", "b")) and contents(mine) == after
    release(3)
    assert sources(mine / SHEET)[2:6] == ["my helper", "my a", "a check 3", "b statement 3"]
    assert (mine / EARLIER).read_bytes() == before
    assert (mine / "exercises/01_a.before-update-2.ipynb").read_bytes() == after[mine / SHEET]


def test_a_written_answer_keeps_its_picture(mine, release):
    written = ours("a-answer", "![proof](attachment:p.png)", new_markdown_cell)
    written.attachments = {"p.png": {"image/png": "AAAA"}}
    edit(mine / SHEET, lambda cells, _: cells.__setitem__(2, written))
    release(2)
    assert nbformat.read(mine / SHEET, 4).cells[2] == written


def test_work_in_the_courses_own_cells_is_kept_or_named(mine, release):
    write_in(mine / SHEET, "setup", "setup 1\nimport math")
    write_in(mine / SHEET, "a", "a statement 1, with my note")
    assert "nothing new" in release(1)
    assert "Your changes to a are only in that file" in release(2)
    assert sources(mine / SHEET)[:3] == ["setup 1\nimport math", "setup 2", "a statement 2"]


def test_the_answer_to_a_withdrawn_exercise_stays(mine, release):
    write_in(mine / SHEET, "b-answer", "my b")
    release(2, ("a",))
    assert sources(mine / SHEET) == ["setup 2", "a statement 2", "a stub 2", "a check 2", "my b"]


def test_a_duplicated_answer_cell_becomes_the_students_own(mine, release):
    def duplicate(cells, named):
        cells.insert(2, copy.deepcopy(named["a-answer"]))
        cells[2].update(id="pasted", source="first try")
        cells[3].source = "second try"

    edit(mine / SHEET, duplicate)
    release(2)
    first, second = nbformat.read(mine / SHEET, 4).cells[2:4]
    assert (first.source, first.metadata) == ("first try", {})
    assert (second.source, second.id) == ("second try", "a-answer")


def test_a_sheet_without_ids_or_metadata_is_known_by_its_text(mine, release):
    bare = new_notebook(cells=[new_code_cell(cell.source) for cell in blank(1, "ab").cells])
    bare.cells[2].source, bare.nbformat_minor = "my a", 4
    for cell in bare.cells:
        del cell["id"]
    nbformat.write(bare, mine / SHEET)
    release(2)
    assert sources(mine / SHEET)[:5] == [
        *("setup 2", "a statement 2", "a stub 2", "my a", "a check 2")
    ]


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(b"[")])
def test_a_lost_record_loses_no_work(mine, release, damage):
    write_in(mine / SHEET, "a-answer", "my a")
    write_in(mine / LESSON, "cell", "my experiment")
    damage(mine / RECORD)
    release(2)
    assert {"my a", "a check 2"} <= set(sources(mine / SHEET))
    assert sources(mine / LESSON) == ["my experiment"]


@pytest.mark.parametrize("content", [b'{"cells": [', b"[]", b"\xff\xfe", b'{"nbformat": 4}'])
def test_a_damaged_notebook_is_named_and_left(mine, release, content):
    (mine / SHEET).write_bytes(content)
    assert f"{SHEET} is damaged" in release(2)
    assert (mine / SHEET).read_bytes() == content and sources(mine / LESSON) == ["lesson 2"]


@pytest.mark.parametrize("writes", range(6))
def test_an_update_cut_short_leaves_no_half_file(mine, release, monkeypatch, writes):
    write_in(mine / SHEET, "a-answer", "my a")
    write_bytes, left = Path.write_bytes, iter(range(writes, -1, -1))

    def failing(path, content):
        if next(left):
            return write_bytes(path, content)
        write_bytes(path, content[: len(content) // 2])
        raise OSError("The disk is full")

    with monkeypatch.context() as patch, pytest.raises(AssertionError):
        patch.setattr(Path, "write_bytes", failing)
        release(2)
    assert not list(mine.rglob("*.draft")) and all(map(sources, mine.rglob("*.ipynb")))
    release(3)
    assert sources(mine / LESSON) == ["lesson 3"]
    assert sources(mine / SHEET)[:4] == ["setup 3", "a statement 3", "my a", "a check 3"]


@pytest.mark.parametrize("mark", ["README.md", ".assignment.json", "exercises/01_a.checks.json"])
def test_a_handout_gets_no_solutions(mine, mark):
    (mine / "exercises").mkdir(parents=True)
    nbformat.write(blank(1), mine / SHEET)
    (mine / mark).write_text(handout_note([SHEET]), encoding="utf-8")
    before = contents(mine)
    assert main(["copy", str(mine)]) == 0 and contents(mine) == before


@pytest.mark.parametrize(
    ("released", "brought_in"),
    [(RELEASE_0_1_0, False), (RELEASE_0_1_0, True), (RELEASE_0_2_0 / "copy", False)],
    ids=["0.1.0", "0.1.0 into a new copy", "0.2.0"],
)
def test_a_copy_from_an_earlier_release_follows(mine, released, brought_in):
    sheet, lesson = "exercises/02_gradient_descent.ipynb", "notebooks/00_welcome.ipynb"
    if brought_in:
        assert main(["copy", str(mine)]) == 0
    shutil.copytree(released, mine, dirs_exist_ok=True)
    run_and_save(mine / lesson)
    write_in(mine / sheet, "02-limit-answer", "rate_limit = 2 / largest")
    edit(mine / sheet, lambda cells, _: cells.insert(3, new_code_cell("largest = 8")))
    assert main(["copy", str(mine)]) == 0

    assert list(filter(None, sources(mine / lesson))) == sources(course_root() / lesson)
    expected = []
    for cell in nbformat.read(course_root() / sheet, 4).cells:
        answered = cell.id == "02-limit-answer"
        expected += ["largest = 8", "rate_limit = 2 / largest"] if answered else [cell.source]
    assert sources(mine / sheet) == expected


@pytest.mark.parametrize("released", [RELEASE_0_1_0, RELEASE_0_2_0 / "copy"], ids=["0.1", "0.2"])
def test_an_edited_lesson_and_an_own_file_from_an_earlier_release_stay(mine, released):
    shutil.copytree(released, mine)
    lesson, own = mine / "notebooks/00_welcome.ipynb", mine / "exercises/notes.txt"
    edit(lesson, lambda cells, _: cells[0].update(source="my experiment"))
    own.write_bytes(b"my notes")
    before = lesson.read_bytes(), own.read_bytes()
    assert main(["copy", str(mine)]) == 0
    assert (lesson.read_bytes(), own.read_bytes()) == before


@given(st.data())
def test_no_sequence_of_slips_loses_an_answer_or_an_own_cell(data):
    old, new = blank(1, "abc"), blank(2, data.draw(st.permutations("abcd"))[:3])
    history = Versions()
    for version in (old, new):
        history.add("", version.cells)
    cells = old.cells
    slips = st.lists(st.sampled_from(["add", "answer", "delete", "duplicate", "move"]), max_size=8)
    for step, slip in enumerate(data.draw(slips)):
        here, there = (data.draw(st.integers(0, len(cells) - 1)) for _ in range(2))
        if slip == "add":
            cells.insert(here, new_code_cell(f"work {step}"))
        elif slip == "answer" and cells[here].metadata.get("editable", True):
            cells[here].source = f"work {step}"
        elif slip == "duplicate":
            cells.insert(there, copy.deepcopy(cells[here]))
        elif slip == "move":
            cells.insert(there, cells.pop(here))
        elif slip == "delete":
            del cells[here]
    merged = merge(old, new, history).sheet

    def work(sheet):
        return sorted(cell.source for cell in sheet.cells if cell.source.startswith("work"))

    assert work(merged) == work(old)
    assert len({cell.id for cell in merged.cells}) == len(merged.cells)
    assert [c.id for c in merged.cells if "nbgrader" in c.metadata] == [c.id for c in new.cells]
    assert merge(merged, new, history).sheet == merged

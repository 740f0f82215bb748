"""`course slides`: what a reference takes from a lesson, and what a faulty outline is told."""

import re

import pytest

from course_tools.book.excerpts import code_excerpt, text_excerpt
from course_tools.cli import main

CELL = """\
### A heading

**Example 1. By hand.** Take $a = 0.5. B$ (see it. Here). Then we have

$$x = 1,$$

> **Theorem 1.** Let $f$ be convex. It is so.
>
> $$y = 2.$$

| p | q |
| --- | --- |
| 3 | 4 |

- One item. Two sentences.

<details><summary>Proof</summary>

It is folded.

</details>"""


@pytest.mark.parametrize(
    ("part", "expected"),
    [
        ('"By hand"', "**Example 1. By hand.**"),
        ('"Take"', "Take $a = 0.5. B$ (see it. Here)."),
        ('"Then we" to "x = 1"', "Then we have\n\n$$x = 1$$"),
        ('"One item" "is folded"', "- One item. Two sentences.\n\nIt is folded."),
        ("theorem", "> **Theorem 1.** Let $f$ be convex. It is so.\n> \n> $$y = 2.$$"),
        ("table", "| p | q |\n| --- | --- |\n| 3 | 4 |"),
        ('"| 3 |"', "| p | q |\n| --- | --- |\n| 3 | 4 |"),
        ("answer", "It is folded."),
    ],
)
def test_a_part_of_a_text_cell(part, expected):
    assert text_excerpt(CELL, part) == expected


def test_emphasis_around_a_formula_ends_with_its_sentence():
    assert text_excerpt("*Step 1, for $x$.* One. Two. *Step 2.* Three.", '"Two"') == "Two."


def test_a_whole_cell_has_no_heading_and_no_fold():
    text = text_excerpt(CELL, "")
    assert "Two sentences" in text and "heading" not in text and "folded" not in text


def test_code_is_taken_in_whole_lines():
    source = "for k in ks:\n    a = 1\n    b = 2\n    c = 3"
    assert code_excerpt(source, '"= 2" to "c ="') == "b = 2\nc = 3"
    text = f"As code:\n\n```python\n{source}\n```"
    assert text_excerpt(text, '"a = 1" "c ="') == "```\na = 1\nc = 3\n```"


def build(folder, text, name="05-mine.md"):
    (folder / name).write_text(text, encoding="utf-8")
    return main(["slides", str(folder / name), "--out", str(folder / "out")])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("@gone", "has 0 cells named `gone`"),
        ('@heavy-ball "no such words"', "occurs 0 times"),
        ('@heavy-ball "gradient"', r"occurs \d+ times"),
        ('@heavy-ball "Polyak" to "We keep"', "comes before"),
        ("@heavy-ball 4", "quoted words"),
        ("@heavy-ball theorem", "has no theorem"),
        ("@show-momentum output", "has no output"),
        ("Notes: @path-figure", "only a whole cell of text"),
        ("@99/title", "No lesson has the number `99`"),
    ],
)
def test_a_faulty_reference_is_named_and_nothing_is_written(tmp_path, capsys, line, cause):
    assert build(tmp_path, f"# Title\n\n## Slide\n{line}\n") == 1
    assert re.search(f"05-mine.md, line 4.*{cause}", capsys.readouterr().err)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" # Title", "must start with the lecture's title"),
        ("\n # Title\n## Slide", "must start with the lecture's title"),
        ("# Title\n## Code\n```\nx = 1\n## Next", "slide 2: a block of code has no closing"),
    ],
)
def test_an_outline_that_would_lose_a_slide_is_refused(tmp_path, capsys, text, cause):
    assert build(tmp_path, text) == 1
    assert cause in capsys.readouterr().err


@pytest.mark.parametrize(("name", "decks"), [("05", ["05-1", "05-2"]), ("05-2", ["05-2"])])
def test_the_courses_decks_are_built_by_name(tmp_path, capsys, name, decks):
    assert main(["slides", name, "--out", str(tmp_path)]) == 0
    assert sorted(page.stem for page in tmp_path.glob("slides/*")) == decks
    assert "still pictures" in capsys.readouterr().out
    assert main(["slides", "99", "--out", str(tmp_path)]) == 1
    assert "There is no outline 99" in capsys.readouterr().err


def test_an_outline_is_built_again_but_another_file_is_not_written_over(tmp_path, capsys):
    page = tmp_path / "out" / "slides" / "05-mine.html"
    assert build(tmp_path, "# First") == 0
    assert build(tmp_path, "# <b>Second\n<script>a</script> $<i>$\n```\n## code\n@gone\n```") == 0
    html = page.read_text(encoding="utf-8")
    assert html.count("<section") == 1 and "&lt;b&gt;Second" in html
    assert "<script>a" not in html and "<i>" not in html
    page.write_text("my own page", encoding="utf-8")
    assert build(tmp_path, "# Third") == 1
    assert "would be lost" in capsys.readouterr().err
    assert page.read_text(encoding="utf-8") == "my own page"

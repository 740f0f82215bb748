"""Links lead somewhere, the docs' examples run, and the library page is complete."""

import importlib
import re
from functools import cache
from urllib.parse import unquote

import pytest

from tests.course.notebooks import EXERCISES, LESSONS, ROOT, SOLUTIONS, label, read, run_source

DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*ROOT.glob("*.md"), *DOCS, *(ROOT / "notebooks").glob("*.md")]
PUBLIC_MODULES = [
    "",
    ".autodiff",
    ".methods",
    ".problems",
    ".sets",
    ".schedules",
    ".progress",
    ".display",
    ".classroom",
]


def prose(path):
    if path.suffix == ".md":
        text = path.read_text(encoding="utf-8")
    else:
        text = "\n".join(c.source for c in read(path).cells if c.cell_type == "markdown")
    return re.sub(r"```.*?```", "", text, flags=re.S)


@cache
def anchors(path):
    if path.suffix == ".ipynb":  # JupyterLab's form, which the book translates
        return {f"cell-id={cell.id}" for cell in read(path).cells}
    headings = re.findall(r"(?m)^#+ (.*)", prose(path))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("path", sorted(PAGES) + LESSONS + SOLUTIONS + EXERCISES, ids=label)
def test_internal_links_lead_somewhere(path):
    text = re.sub(r"\$\$.*?\$\$|\$[^$\n]*\$|`[^`\n]*`", "", prose(path), flags=re.S)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", text):
        name, _, anchor = unquote(link).partition("#")
        target = (path.parent / name).resolve() if name else path
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
        if path.parent.name in ("notebooks", "exercises", "solutions"):
            copied = target.parent.name in ("notebooks", "exercises", "solutions")
            assert copied, f"{link} is not in a student's copy"


@pytest.mark.parametrize("page", [ROOT / "README.md", LESSONS[0]], ids=label)
def test_the_map_links_every_lesson(page):
    assert [lesson.name for lesson in LESSONS[1:] if f"{lesson.name})" not in prose(page)] == []


@pytest.mark.parametrize("name", ["library.md", "authoring.md"])
def test_examples_run(name, monkeypatch):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    text = (ROOT / "docs" / name).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", text, flags=re.S)
    assert examples
    for example in examples:
        run_source(example, {"__name__": "__main__"})


@pytest.mark.parametrize("module", PUBLIC_MODULES)
def test_the_library_page_lists_every_public_name(module):
    listed = set(re.findall(r"`(\w+)[`(]", prose(ROOT / "docs" / "library.md")))
    assert set(importlib.import_module(f"course_lib{module}").__all__) - listed == set()

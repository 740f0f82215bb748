"""`course slides`: an outline as a reveal.js deck, in a book's folder or in one of its own."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbformat import NotebookNode
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from course_tools.book import cells
from course_tools.book.bundled import copy_mathjax, copy_reveal
from course_tools.book.excerpts import code_excerpt, text_excerpt
from course_tools.book.outlines import Column, Reference, Slide, course_outlines, read_outline
from course_tools.materials import CourseError

THEME = Path(__file__).with_name("slide_theme")
SIGNATURE = b'<meta name="generator" content="course slides">'
NOT_LIVE = '<p class="aside">A still picture. To get its controls, <a>run the lesson</a>.</p>'
PUNCTUATED_FORMULA = re.compile(r'\(?<span class="math inline">[^<]*</span>[.,;:?)]+')
LESSON_LINK = re.compile(r"\[((?:[^\[\]$]|\$[^$]+\$)+)\]\([\w./-]+\.(?:ipynb|md)(?:#[^)\s]*)?\)")


def build_slides(outlines: Sequence[Path], out: Path) -> None:
    """Explorers are live if `out` is a book that holds their pictures, and otherwise still."""
    outlines = [path for name in outlines for path in _outlines_named(name)] or course_outlines()
    live = (out / "_explorers").is_dir()
    pages = [out / "slides" / f"{outline.stem}.html" for outline in outlines]
    for page in pages:
        if pages.count(page) > 1:
            raise CourseError(f"Two outlines have the name {page.stem}. Rename one.")
        if page.exists() and SIGNATURE not in page.read_bytes():
            raise CourseError(f"{page} is not a deck, and would be lost. Choose another folder.")
    with tempfile.TemporaryDirectory() as scratch:  # so that a fault leaves `out` as it was
        copy_mathjax(Path(scratch, "_static", "mathjax"))
        write_decks(outlines, Path(scratch), live)
        shutil.copytree(scratch, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for page in pages:
        print(f"Wrote {page}")
    if not live:
        print("The explorers are still pictures. They are live in the book of `course site`.")


def _outlines_named(name: Path) -> list[Path]:
    """A file, or else the course's own outlines for a lesson or a lecture."""
    if name.is_file():
        return [name]
    if found := [path for path in course_outlines() if str(name) in (path.stem, path.stem[:2])]:
        return found
    raise CourseError(f"There is no outline {name}. Give a file, or a name such as 05 or 05-1.")


def write_decks(outlines: Sequence[Path], book: Path, live: bool) -> None:
    copy_reveal(book / "_static" / "reveal")
    for name in ("slides.css", "slides.js"):
        shutil.copyfile(THEME / name, book / "_static" / name)
    (book / "slides").mkdir(exist_ok=True)
    for outline in outlines:
        page = Deck(outline, book, live).html()
        (book / "slides" / f"{outline.stem}.html").write_text(page, encoding="utf-8")


class Deck:
    """One outline's page. Its figures are written into `book`, where the lesson's page has them."""

    def __init__(self, outline: Path, book: Path, live: bool) -> None:
        self.slides, self.book, self.live = read_outline(outline), book, live
        self.title = f"{outline.stem} · {self.slides[0].title}"

    def html(self) -> str:
        return Template((THEME / "deck.html").read_text(encoding="utf-8")).substitute(
            title=escape(self.title),
            scripts='<script src="../_static/explorers.js"></script>' if self.live else "",
            slides="\n".join(map(self._slide, range(len(self.slides)))),
        )

    def _slide(self, index: int) -> str:
        slide, start = self.slides[index], sum(slide.minutes for slide in self.slides[:index])
        rows = [_div("row", "".join(map(self._column, row))) for row in slide.rows]
        tag = "h2" if index else "h1"
        return (
            f'<section data-timing="{60 * slide.minutes}"><div class="slide">\n'
            f"<{tag}>{MARKDOWN.renderInline(slide.title)}</{tag}>\n{''.join(rows)}"
            f"<footer><span>{MARKDOWN.renderInline(self.title)}</span>{index + 1}</footer></div>\n"
            f'<aside class="notes"><p><b>Minute {start} to {start + slide.minutes}</b></p>\n'
            f"{_notes(slide)}</aside></section>"
        )

    def _column(self, column: Column) -> str:
        parts = [_markdown(item) if isinstance(item, str) else self._taken(item) for item in column]
        return _div("column", "".join(parts))

    def _taken(self, reference: Reference) -> str:
        try:
            if reference.cell.cell_type == "markdown":
                return _text(reference.cell, reference.part)
            return self._code_cell(reference)
        except CourseError as error:
            raise CourseError(f"{reference.place}: {error}") from error

    def _code_cell(self, reference: Reference) -> str:
        cell, part = reference.cell, reference.part
        if part not in ("", "output"):
            return _code(cell.source if part == "code" else code_excerpt(cell.source, part))
        outputs = "".join(self._output(output, reference) for output in cell.outputs)
        if not part and not cells.is_folded(cell):
            return _code(cell.source) + outputs
        if not outputs:
            raise CourseError("the cell has no output.")
        return outputs

    def _output(self, output: NotebookNode, reference: Reference) -> str:
        data = output.get("data", {})
        if "image/png" in data:
            image = f"<img {cells.saved_picture(output, self.book)[1]}>"
            if not cells.is_explorer(output):
                return _div("picture", image)
            folder = cells.explorer_folder(reference.lesson, reference.cell)
            live = NOT_LIVE + (cells.explorer_script(folder) if self.live else "")
            return _div("picture", f'{image}<div class="explorer" data-prevent-swipe>{live}</div>')
        if "text/html" in data:
            return _div("output", data["text/html"])
        if markdown := cells.as_markdown(output):
            return _markdown(markdown)
        text = cells.as_text(output)
        return _listing("output", text, escape(text))


def _text(cell: NotebookNode, part: str) -> str:
    tags, source = cell.metadata.get("tags", []), cell.source
    if "self-check" in tags and part in ("", "question", "answer"):
        kinds = [part] if part else ["question", "answer"]
        return "".join(_div(kind, _markdown(text_excerpt(source, kind))) for kind in kinds)
    if "takeaway" in tags:  # its rows are a plain list, where a quote would be set as a theorem
        source = re.sub(r"(?m)^> ?", "", source)
    return _markdown(text_excerpt(source, part))


def _notes(slide: Slide) -> str:
    """The outline's own notes, and the whole text of each cell that the slide or its notes name."""
    texts = []
    for item in [*slide.notes, *slide.references()]:
        if isinstance(item, str):
            texts.append(item)
        elif item.cell.cell_type == "markdown" and not (item.part and item in slide.notes):
            texts.append(
                re.sub(r"(?m)</?(details|summary)>|^#+ (?=\d|[A-Z])", "", item.cell.source)
            )
        elif item in slide.notes:
            raise CourseError(f"{item.place}: the notes take only a whole cell of text.")
    return "<hr>".join(map(_markdown, dict.fromkeys(texts)))


def _div(kind: str, html: str) -> str:
    return f'<div class="{kind}">{html}</div>\n'


def _code(source: str) -> str:
    formatter = HtmlFormatter(nowrap=True, noclasses=True)
    return _listing("code", source, highlight(source, PythonLexer(), formatter).rstrip())


def _listing(kind: str, text: str, html: str) -> str:
    """The style sheet sets the type as large as the longest line allows."""
    longest = max(map(len, text.split("\n")))
    return f'<pre class="{kind}" style="--characters: {longest}">{html}</pre>\n'


def _formula(tex: str, options: dict[str, Any]) -> str:
    return escape(rf"\[{tex}\]" if options["display_mode"] else rf"\({tex}\)")


def _markdown(text: str) -> str:
    page = MARKDOWN.render(LESSON_LINK.sub(r"\1", text))
    return PUNCTUATED_FORMULA.sub(r'<span class="together">\g<0></span>', page)


MARKDOWN = MarkdownIt("commonmark", {"html": False, "typographer": True})
MARKDOWN.enable(["table", "smartquotes"])
MARKDOWN.use(dollarmath_plugin, allow_labels=False, double_inline=True, renderer=_formula)
MARKDOWN.add_render_rule("fence", lambda _self, tokens, i, *_: _code(tokens[i].content))

"""A page for each written problem, on which its answers are read and marked."""

import hashlib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from html import escape
from pathlib import Path
from urllib.parse import quote

from course_tools.grading.intake.files import TEXT
from course_tools.grading.marks.entries import Entry, exercise_name
from course_tools.grading.marks.marks_file import MARKING, MARKS, MarkBook
from course_tools.grading.marks.team import standing
from course_tools.grading.marks.written_answers import answer_cells
from course_tools.grading.reports.handwritten import attached
from course_tools.grading.reports.safe_html import code, file_name, markdown, picture, write_page
from course_tools.grading.results import HandMark, Result, Task
from course_tools.sheets.cells import Cell
from course_tools.sheets.sheet import Written

HINT = re.compile(r"<details>.*?</details>", re.DOTALL)
BAR = """<label>Your name <input id="marker" size="12" maxlength="60"></label>
<label><input id="only-open" type="checkbox"> Only those to mark</label>
<span id="progress" role="status"></span>
<button id="save" type="button">Save marks</button>
<p id="message" role="status"></p>
<p id="keys"><kbd>Enter</kbd> next answer, <kbd>Alt+↑</kbd> previous, <kbd>PgDn</kbd> scroll,
<kbd>Tab</kbd> comment, <kbd>↓</kbd> earlier comments, <kbd>Shift+Enter</kbd> new line,
<kbd>Ctrl+S</kbd> save</p>
<noscript>To mark here, allow this page's script. Or type the marks in marks.csv.</noscript>"""


def shown(result: Result, problem: Written, cells: Sequence[Cell]) -> str:
    """A student's answer in their notebook, as HTML."""
    assert result.task
    html = "".join(map(_html, answer_cells(result.task.sheet, problem, cells)))
    has_files = any(file.kind for file in result.attachments)
    blank = "See the files that were handed in." if has_files else "Nothing was written here."
    return f'<div class="answer">{html or f"<em>{blank}</em>"}</div>'


def write_marking_pages(results: Sequence[Result], book: MarkBook, draft: Path, out: Path) -> None:
    taken: set[str] = set()
    tasks = {problem: r.task for r in results for problem in r.versions if r.task}
    names = {problem: file_name(problem.name, taken) for problem in tasks}
    style, script = (Path(__file__).with_suffix(end).read_text("utf-8") for end in (".css", ".js"))
    for problem, task in tasks.items():
        theirs = [result for result in results if problem in result.versions]
        links = [
            f'<a href="{quote(name)}" data-key="{_key(out, tasks[other], other)}"'
            f"{' aria-current=page' if other is problem else ''}>{escape(other.name)}</a>"
            for other, name in names.items()
        ]
        data = _data(task, problem, theirs, book, out, names[problem])
        body = [
            f"<style>{style}</style><header><nav>{' '.join(links)}</nav>{BAR}</header>",
            *_scheme(task, problem),
            "<main>",
            *(html for r in theirs for html in _answer(r, problem, book, draft / MARKING)),
            "</main>",
            f'<script type="application/json" id="data">{data}</script>',
        ]
        title = f"{task.sheet.name}: {problem.name}, out of {problem.points:g}"
        write_page(draft / MARKING / names[problem], title, body, script)


def _scheme(task: Task, problem: Written) -> Iterator[str]:
    originals = {cell.source: cell for cell in task.sheet.solution.cells}
    model = replace(originals[problem.part.source], source=problem.model_answer)
    scheme = problem.scheme.removeprefix("**Marking scheme.**")
    yield '<aside tabindex="0">'
    for title, html in (
        ("Marking scheme", markdown(scheme)),
        ("Problem", markdown(HINT.sub("", problem.statement))),
        ("Model answer", _html(model)),
    ):
        yield f"<details open><summary>{title}</summary>{html}</details>" if html.strip() else ""
    yield "<p><small>This page is not for students.</small></p></aside>"


def _answer(result: Result, problem: Written, book: MarkBook, folder: Path) -> Iterator[str]:
    assert result.task
    row = book.row_number((result.student, result.task, problem.part))
    who = escape(str(result.student))
    yield f'<article><div class="work"><h3>{who} <small>row {row} of {MARKS}</small></h3>'
    yield f"<small>{escape(result.file or 'No notebook was graded.')}</small>"
    yield shown(result, problem, result.cells() if result.cells else ())
    yield from attached(result, folder)
    yield f"""</div><div class="mark"><strong>{who}</strong>
<label>Points <input class="points" inputmode="decimal" autocomplete="off"
  aria-label="Points for {who}"> of {problem.points:g}</label>
<label>Comment <textarea rows="3" autocomplete="off"
  aria-label="Comment for {who}"></textarea></label>
<p class="state"></p><button type="button" class="confirm" hidden>Keep this mark</button>
</div></article>"""


def _data(
    task: Task, problem: Written, results: Sequence[Result], book: MarkBook, out: Path, page: str
) -> str:
    """What the script needs: each answer in the page's order, with the entries that it has."""
    answers = [
        {
            "id": result.student.id,
            "student": result.student.name,
            "version": result.versions[problem],
            "entries": _entries(book.entries[result.student, task, problem.part]),
        }
        for result in results
    ]
    absent = [entry for entry in book.absent if entry.answer[2] is problem.part and entry.time]
    data = {
        "key": _key(out, task, problem),
        "folder": out.resolve().name,
        "page": page.removesuffix(".html"),
        "sheet": task.sheet.name,
        "exercise": exercise_name(task, problem.part),
        "outOf": problem.points,
        "answers": answers,
        "absent": _entries(absent),
    }
    return json.dumps(data).replace("<", r"\u003c")


def _key(out: Path, task: Task, problem: Written) -> str:
    """The browser keeps a page's unsaved marks under this, also in a copy of the page."""
    names = json.dumps([str(out.resolve()), task.sheet.name, problem.part.name])
    return hashlib.sha256(names.encode()).hexdigest()[:16]


def _entries(entries: Sequence[Entry]) -> list[dict[str, object]]:
    counted = standing(entries)
    return [
        {
            "id": entry.answer[0].id,
            "student": entry.answer[0].name,
            "version": entry.version,
            "points": ""
            if entry.mark.points is None
            else str(entry.mark.points).removesuffix(".0"),
            "comment": entry.mark.comment,
            "marker": entry.marker if entry.time else "",
            "marked_at": entry.time,
            "replaces": " ".join(entry.replaces),
            "file": entry.file,
            "tag": entry.tag,
            "counts": entry in counted,
        }
        for entry in entries
        if entry.time or entry.mark != HandMark()
    ]


def _html(cell: Cell) -> str:
    attached = [
        code(content) if kind == TEXT else picture(content, name)
        for name, kinds in cell.attachments.items()
        for kind, content in kinds.items()
    ]
    return (code if cell.is_code else markdown)(cell.source) + "".join(attached)

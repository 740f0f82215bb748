"""A notebook's cells and stored outputs as MyST Markdown."""

import base64
import hashlib
import io
import re
from html import escape
from pathlib import Path
from urllib.parse import quote

from nbformat import NotebookNode
from PIL import Image

from course_lib.display.still import without_note

EXPLORER_SCRIPT = "explorer.js"
NOT_LIVE = (
    '<p class="aside">A still picture. To get its controls, '
    '<a href="../index.html#run-the-course">run the lesson on your computer</a>.</p>'
)


def is_explorer(output: NotebookNode) -> bool:
    return "note_rows" in output.get("metadata", {}).get("image/png", {})


def is_folded(cell: NotebookNode) -> bool:
    return bool(cell.metadata.get("jupyter", {}).get("source_hidden"))


def explorer_folder(notebook: Path, cell: NotebookNode) -> str:
    """Where an explorer's pictures go, from the book's root."""
    return f"_explorers/{notebook.stem}/{cell.id}"


def explorer_script(folder: str) -> str:
    """It puts the controls and the live picture in the place of the elements beside it."""
    return f'<script defer src="../{quote(folder)}/{EXPLORER_SCRIPT}"></script>'


def raw_html(html: str) -> str:
    return _fenced("{raw} html", html)


def prose(text: str) -> str:
    """Markdown leaves a summary's text as it is, where Jupyter sets its formulas."""

    def with_formulas(summary: re.Match[str]) -> str:
        return re.sub(r"\$([^$]+)\$", r'<span class="math">\\(\1\\)</span>', summary[0])

    return re.sub(r"<summary>.*?</summary>", with_formulas, text)


def code(cell: NotebookNode) -> str:
    """The cell's code. A folded cell's first comment is the fold's label."""
    if not is_folded(cell):
        return _fenced("python", cell.source)
    first, _, rest = cell.source.partition("\n")
    label, source = (first.lstrip("# "), rest) if first.startswith("#") else ("Code", cell.source)
    label = re.sub("`([^`]+)`", r"<code>\1</code>", escape(label))
    summary = f'<details class="fold"><summary>{label}</summary>'
    return f"{summary}\n\n{_fenced('python', source)}\n\n</details>"


def stored_output(output: NotebookNode, book: Path, live_folder: str | None) -> str:
    """One output. Its picture, if it has one, is written into `book`."""
    data = output.get("data", {})
    if "image/png" in data:
        figure = _figure(output, book)
        if not is_explorer(output):
            return raw_html(figure)
        script = explorer_script(live_folder) if live_folder else ""
        return raw_html(f'<div class="explorer">{figure}{NOT_LIVE}{script}</div>')
    if "text/html" in data:
        return raw_html(f'<div class="output">{data["text/html"]}</div>')
    return as_markdown(output) or raw_html(f'<pre class="output">{escape(as_text(output))}</pre>')


def as_markdown(output: NotebookNode) -> str:
    """The output's formula or Markdown, if it has either."""
    data = output.get("data", {})
    if "text/latex" in data:
        return f"$${data['text/latex'].strip().strip('$')}$$"
    return data.get("text/markdown", "")


def as_text(output: NotebookNode) -> str:
    shown = output.get("data", {}).get("text/plain")
    return (output.get("text") or shown or output.get("evalue", "")).rstrip()


def _figure(output: NotebookNode, book: Path) -> str:
    address, attributes = saved_picture(output, book)
    image = f'<img {attributes} loading="lazy">'
    return f'<a class="enlarge" href="{address}" title="Enlarge">{image}</a>'


def saved_picture(output: NotebookNode, book: Path) -> tuple[str, str]:
    """Write the picture into `book`. Give its address from a page, and its tag's attributes."""
    png, about = output.data["image/png"], output.get("metadata", {}).get("image/png", {})
    content = base64.b64decode(
        without_note(png, about["note_rows"]) if is_explorer(output) else png
    )
    name = f"_figures/{hashlib.sha256(content).hexdigest()[:16]}.png"
    (book / name).parent.mkdir(exist_ok=True)
    (book / name).write_bytes(content)
    picture = Image.open(io.BytesIO(content))
    width = about.get("width", picture.width)
    size = f'width="{width}" height="{round(width * picture.height / picture.width)}"'
    return f"../{name}", f'src="../{name}" alt="{escape(about.get("alt", "Figure"))}" {size}'


def _fenced(language: str, text: str) -> str:
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"

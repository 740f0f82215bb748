"""A lesson or a sheet as a notebook for Google Colab, which has none of the course's files."""

import copy
import re

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from course_tools.book.cells import is_folded

# The condition lets the notebook also run where the course is installed, as in grading.
INSTALL = """\
# @title Install the course
# @markdown Run this cell first, or choose **Runtime ▸ Run all**. It uses Colab's own packages.
# @markdown Where the text names JupyterLab's **Run** menu, use Colab's **Runtime** menu.
from importlib.util import find_spec

if not find_spec("course_lib"):
    %pip install --quiet --no-deps "{source}"\
"""
CODE_OR_LINK = re.compile(
    r"(?P<ticks>`+|\$+)[\s\S]*?(?P=ticks)"
    r"|\[(?P<words>(?:[^\[\]]|\[[^\[\]]*\])*)\]\((?P<file>[\w./%-]*)(?P<place>#[^)\s]*)?\)"
)


def for_colab(notebook: NotebookNode, source: str) -> NotebookNode:
    """A copy without outputs. Its first cell has pip install the course from `source`."""
    notebook = copy.deepcopy(notebook)
    for cell in notebook.cells:
        cell.metadata["id"] = cell.get("id", "")  # where Colab keeps it
        if cell.cell_type == "markdown":
            cell.source = CODE_OR_LINK.sub(_link_on_colab, cell.source)
        elif cell.cell_type == "code":
            cell.outputs, cell.execution_count = [], None
            if is_folded(cell):
                _fold(cell)
    form = {"id": "colab-install", "cellView": "form"}
    install = new_code_cell(INSTALL.format(source=source), id="colab-install", metadata=form)
    notebook.cells.insert(0, install)
    return notebook


def _fold(cell: NotebookNode) -> None:
    """Colab folds only a form, and shows its title. That is the cell's first comment."""
    labelled = cell.source if cell.source.startswith("#") else f"# Code\n{cell.source}"
    cell.source = f"# @title {labelled.lstrip('# ')}"
    cell.metadata["cellView"] = "form"


def _link_on_colab(link: re.Match[str]) -> str:
    """A link to another file becomes plain words, since that file is not there."""
    if link["ticks"]:
        return link[0]
    return link["words"] if link["file"] else link[0].replace("(#cell-id=", "(#scrollTo=")

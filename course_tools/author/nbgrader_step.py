"""Two steps for nbgrader: one makes its release a handout, and one restores what is handed in."""

from pathlib import Path
from typing import Any

from nbformat import NotebookNode, from_dict, v4
from nbgrader.api import Gradebook
from nbgrader.preprocessors import ComputeChecksums, NbGraderPreprocessor
from nbgrader.utils import is_grade, is_solution

from course_tools.notebook_files import read_notebook
from course_tools.sheets.blank import move_checks
from course_tools.sheets.fixed_values import value_answers


class OneLineChecks(ComputeChecksums):
    """Move the visible checks to a file beside the sheet, and keep back any fixed value."""

    def preprocess(
        self, notebook: NotebookNode, resources: dict[str, Any]
    ) -> tuple[NotebookNode, dict[str, Any]]:
        # The solutions are gone by now, and only they show which answers are values.
        name = resources["nbgrader"]["notebook"]
        source = read_notebook(Path(resources["metadata"]["path"], f"{name}.ipynb"))
        values = value_answers(cell.source for cell in source.cells if is_solution(cell))
        files, _ = move_checks(notebook.cells, name, values)
        resources.setdefault("outputs", {}).update({n: text.encode() for n, text in files.items()})
        return super().preprocess(notebook, resources)


class RestoreCells(NbGraderPreprocessor):
    """Give a submission the cells of its source, which may be another version of the sheet.

    nbgrader's own `add_missing_cells` crashes if a whole exercise is missing.
    """

    def preprocess(
        self, notebook: NotebookNode, resources: dict[str, Any]
    ) -> tuple[NotebookNode, dict[str, Any]]:
        course = resources["nbgrader"]
        with Gradebook(course["db_url"]) as gradebook:
            released = _cells_of(gradebook.find_notebook(course["notebook"], course["assignment"]))
        for cell in notebook.cells:
            if _name(cell) not in released:
                cell.metadata.pop("nbgrader", None)
        place = 0
        for name, cell in released.items():
            names = list(map(_name, notebook.cells))
            if name in names:
                place = len(names) - names[::-1].index(name)
                continue
            # A student's own cell may hold the answer: no stub may undo it, and checks follow it.
            if is_solution(cell) and not is_grade(cell):
                continue
            while is_grade(cell) and place < len(names) and not names[place]:
                place += 1
            if notebook.nbformat_minor < 5:  # which has no ids
                del cell["id"]
            notebook.cells.insert(place, cell)
            place += 1
        return notebook, resources


def _name(cell: NotebookNode) -> str:
    return cell.metadata.get("nbgrader", {}).get("grade_id", "")


def _cells_of(record: Any) -> dict[str, NotebookNode]:
    """The cells of a notebook in nbgrader's database, by name."""
    roles = {"grade": record.grade_cells, "solution": record.solution_cells}
    roles["task"] = record.task_cells
    points = {c.name: c.max_score for c in [*record.grade_cells, *record.task_cells]}
    cells = {}
    for cell in record.source_cells:
        role = {key: any(c.name == cell.name for c in listed) for key, listed in roles.items()}
        grading = role | {"grade_id": cell.name, "locked": cell.locked, "schema_version": 3}
        grading |= {"points": points[cell.name]} if cell.name in points else {}
        new = v4.new_code_cell if cell.cell_type == "code" else v4.new_markdown_cell
        cells[cell.name] = new(cell.source, metadata=from_dict({"nbgrader": grading}))
    return cells

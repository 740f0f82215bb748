"""Telling from its content which sheet a notebook is."""

from collections.abc import Sequence

from course_tools.materials import course_files, course_root
from course_tools.sheets.cells import Cell, Notebook, parse_notebook
from course_tools.sheets.sheet import Sheet, course_sheets

# One mark could be chance, such as a cell that reads `import numpy as np`.
FEWEST_MARKS = 2


class Unrecognized(Exception):
    """A notebook is no known sheet. The message says what to do about it."""


class NoSheet(Unrecognized):
    """Nothing in it looks like a sheet: it may be a student's scratch notebook."""


class Catalogue:
    """The course's lessons and sheets, and an instructor's own, which replace their namesakes."""

    def __init__(self, chosen: Sequence[Sheet]) -> None:
        by_name = {sheet.name: sheet for sheet in [*course_sheets(), *chosen]}
        self._sheets = {sheet: _as_handed_out(sheet) for sheet in by_name.values()}
        lessons = course_files("notebooks", "*.ipynb")
        self._lessons = [parse_notebook(path.read_bytes()).cells for path in lessons]
        self._names = {name for cells in self._sheets.values() for c in cells for name in c.names}

    def recognize(self, notebook: Notebook) -> Sheet | None:
        """The sheet that this notebook answers, or None for a lesson."""
        texts = {cell.text for cell in notebook.cells}
        names = {name for cell in notebook.cells for name in cell.names}

        def share(cells: Sequence[Cell]) -> float:
            return sum(cell.text in texts for cell in cells) / len(cells)

        def marks(cells: Sequence[Cell]) -> int:
            return sum((c.text in texts) + (not names.isdisjoint(c.names)) for c in cells)

        # An edited copy shares ids and most text with the original, and may differ only in what
        # is hidden. So the stamp decides, then the text, and a tie goes to the instructor's own.
        ranks = {
            sheet: (
                sheet.is_private and sheet.name == notebook.private_sheet,
                marks(cells),
                share(cells),
                sheet.is_private,
            )
            for sheet, cells in self._sheets.items()
            if marks(cells) >= FEWEST_MARKS
        }
        most = max((rank[1] for rank in ranks.values()), default=0)
        if any(marks(cells) > max(most, len(cells) / 2) for cells in self._lessons):
            return None
        if not ranks:
            is_sheet = notebook.private_sheet or any(c.claims_points for c in notebook.cells)
            kind = Unrecognized if is_sheet else NoSheet
            raise kind(_advice(notebook, "it is none of the known sheets"))
        top = max(ranks.values())
        best, *equals = (sheet for sheet, rank in ranks.items() if rank == top)
        if equals:
            raise Unrecognized(f"it fits {best.name} and {equals[0].name} equally well")
        for other in ranks:
            checks = [cell for cell in self._sheets[other] if cell.is_code and cell.claims_points]
            if 2 * sum(c.text in texts for c in _not_in(self._sheets[best], checks)) > len(checks):
                raise Unrecognized(f"it holds both {best.name} and {other.name}. Split it in two")
        is_stamped, _, same_text, _ = top
        renamed = best.is_private and same_text > 0.5
        foreign = any(c.claims_points and c.names[0] not in self._names for c in notebook.cells)
        if not is_stamped and not renamed and (notebook.private_sheet or foreign):
            raise Unrecognized(_advice(notebook, f"it resembles {best.name}, but is another sheet"))
        return best


def _as_handed_out(sheet: Sheet) -> list[Cell]:
    """The course's blank sheets are read, since it would take seconds to make them all again."""
    blank = course_root() / "exercises" / sheet.path.name
    if sheet.is_private or not blank.exists():
        return [part.blank for part in sheet.parts if part.blank.text]
    cells = parse_notebook(blank.read_bytes()).cells
    return [cell for cell in cells if cell.claims_points or not cell.is_generated]


def _not_in(sheet: Sequence[Cell], checks: Sequence[Cell]) -> list[Cell]:
    shared = {key for cell in sheet for key in (*cell.names[:1], cell.text)}
    return [check for check in checks if shared.isdisjoint((check.names[0], check.text))]


def _advice(notebook: Notebook, finding: str) -> str:
    if notebook.private_sheet:
        return f"it was handed out as {notebook.private_sheet[:100]}, which needs --sheet"
    return f"{finding}. An instructor's own sheet needs --sheet"

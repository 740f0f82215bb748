"""`course copy`: make a student's copy of the course, or bring it up to date and lose no work."""

import itertools
import os
from dataclasses import dataclass, field
from pathlib import Path

import nbformat
from nbformat import NotebookNode

from course_tools.materials import FOLDERS, CourseError, course_root
from course_tools.notebook_files import read_notebook
from course_tools.sheets.handout import has_own_checks, is_handout
from course_tools.student.merge import course_cells, merge
from course_tools.student.record import (
    RECORD,
    Versions,
    cell_name,
    digest,
    read_record,
    record_bytes,
    text_digest,
)


@dataclass
class Report:
    added: int = 0
    refreshed: int = 0
    remarks: list[str] = field(default_factory=list)


def chosen_folder(named: Path | None) -> Path:
    """The folder that a command works on. Inside a copy or a handout, that one needs no name."""
    if named:
        return named.expanduser()
    here, usual, checkout = Path.cwd(), Path("my-course"), course_root().resolve()
    # In the checkout, the user means their own copy, even if the checkout lies in a handout.
    folders = itertools.takewhile(lambda f: f != checkout, (here, *here.parents))
    around = (f for f in folders if (f / RECORD).exists() or is_handout(f))
    return usual if usual.exists() else next(around, usual)


def copy(destination: Path) -> None:
    """Make or update the copy, and say what changed."""
    if is_handout(destination):
        print(f"{destination} is a handout, and stays as your instructor made it.")
        return
    if destination.resolve() == course_root():
        print(f"{destination} is the course itself, so nothing was copied.")
        return
    report = update(destination)
    if report.added:
        print(f"Added {_files(report.added)} to {destination}.")
    if report.refreshed:
        print(f"Refreshed {_files(report.refreshed)} that you had not edited.")
    if not (report.added or report.refreshed or report.remarks):
        print(f"There is nothing new for {destination}.")
    for remark in report.remarks:
        print(remark)


def update(destination: Path) -> Report:
    """Offer each of the course's files to the copy."""
    if destination.exists() and not destination.is_dir():
        raise CourseError(f"{destination} is a file. Name a folder for your copy of the course.")
    record, report = read_record(destination), Report()
    originals = {name: Original(course_root(), name) for name in _names()}
    for name, original in originals.items():
        original.enter(record.setdefault(name, Versions()))
    # First, so that whatever an interruption leaves in the copy is known as ours.
    _write(destination / RECORD, record_bytes(record))
    for name, original in originals.items():
        _offer(original, destination / name, record[name], report)
        record[name].latest = digest(original.content)
    _write(destination / RECORD, record_bytes(record))
    return report


class Original:
    """One file as a release of the course has it."""

    def __init__(self, root: Path, name: str) -> None:
        self.name = name
        self.content = (root / name).read_bytes()
        self.notebook, self.text = _read(root / name)
        self.sheet = self.notebook if name.startswith("exercises/") else None

    def enter(self, history: Versions) -> None:
        history.add(self.text, self.sheet.cells if self.sheet else [])


def _names() -> list[str]:
    root = course_root()
    paths = (p for folder in (*FOLDERS, "docs") for p in (root / folder).rglob("*") if p.is_file())
    names = (path.relative_to(root).as_posix() for path in paths)
    return sorted(name for name in names if "/." not in name and "/__pycache__/" not in name)


def _read(path: Path) -> tuple[NotebookNode | None, str]:
    """The notebook, if the file is meant to be one, and the digest of its text."""
    if path.suffix != ".ipynb":
        return None, digest(path.read_bytes())
    notebook = read_notebook(path)
    return notebook, text_digest(notebook)


def _offer(original: Original, target: Path, history: Versions, report: Report) -> None:
    if not os.path.lexists(target) or (target.is_file() and not target.stat().st_size):
        _write(target, original.content)
        report.added += 1
        return
    if not target.is_file() or target.read_bytes() == original.content or has_own_checks(target):
        return
    is_news = history.latest != digest(original.content)
    advice = "To get the course's version, rename yours and run this again."
    try:
        mine, text = _read(target)
    except CourseError:
        report.remarks.append(f"{original.name} is damaged, and was left as it is. {advice}")
        return
    if text in history.texts:
        # With nothing new to show, the outputs of the student's own run stay.
        if is_news or text != original.text:
            _write(target, original.content)
            report.refreshed += 1
    elif original.sheet and mine and course_cells(mine, history):
        if is_news or not _is_version_of(mine, original.sheet):
            _update_sheet(mine, original.sheet, target, history, report)
    elif is_news:
        report.remarks.append(
            f"{original.name} has a new version, but you have edited it, so it stays. {advice}"
        )


def _is_version_of(mine: NotebookNode, blank: NotebookNode) -> bool:
    """False of a sheet that was brought in from an older copy, or that has lost a cell."""
    has_every_cell = set(map(cell_name, blank.cells)) <= set(map(cell_name, mine.cells))
    return has_every_cell and mine.metadata.get("course") == blank.metadata.get("course")


def _update_sheet(
    mine: NotebookNode, blank: NotebookNode, target: Path, history: Versions, report: Report
) -> None:
    merged = merge(mine, blank, history)
    if text_digest(merged.sheet) == text_digest(mine):
        return
    endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    names = (target.with_suffix(f".before-update{ending}.ipynb") for ending in endings)
    earlier = next(name for name in names if not os.path.lexists(name))
    _write(earlier, target.read_bytes())
    _write(target, f"{nbformat.writes(merged.sheet)}\n".encode())
    remark = f"Updated {target.name}, with your answers. Your earlier file is {earlier.name}."
    if merged.overwritten:
        remark += f" Your changes to {', '.join(merged.overwritten)} are only in that file."
    report.remarks.append(remark)


def _write(path: Path, content: bytes) -> None:
    """Replace the file in one move, so that an interruption cannot leave half of it."""
    path = path.resolve()  # A link stays a link.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _files(count: int) -> str:
    return "1 file" if count == 1 else f"{count} files"

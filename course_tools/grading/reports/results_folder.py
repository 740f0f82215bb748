"""The results folder. A run's files arrive all together or not at all, and none is ever deleted."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from course_tools.grading.intake.assignment import RECORD
from course_tools.grading.marks.marks_file import LAST_MARKS, MARKING, MARKS, marks_files
from course_tools.grading.reports.gradebook import GRADEBOOK
from course_tools.materials import CourseError

TABLE, PAGES, SUMMARY = "grades.csv", "feedback", "report.txt"
CLASS_REPORT, APPEALS, RETURN = "report.html", "appeals.html", "return.zip"
RUNS = "runs.json"  # spares the next run the notebooks that have not changed
REPLACED = (TABLE, PAGES, SUMMARY, MARKING, RETURN, CLASS_REPORT, APPEALS, GRADEBOOK, LAST_MARKS)


def require_apart(downloads: Sequence[Path], out: Path) -> None:
    target = out.resolve()
    for source in (download.resolve() for download in downloads):
        if target.is_relative_to(source) or any(
            source.is_relative_to(target / n) for n in REPLACED
        ):
            raise CourseError(
                f"The submissions are never modified. Choose an --out outside {source}."
            )
    is_new = not (out / TABLE).exists()  # Results that are there already must stay usable.
    if is_new and any((folder / RECORD).exists() for folder in (target, *target.parents)):
        raise CourseError(
            f"{out} is in a handout, where students would get the marks and the model answers. "
            "Choose an --out outside it."
        )


@contextmanager
def draft_in(out: Path) -> Iterator[Path]:
    """A folder to write to. If all goes well, its files take the place of the earlier run's."""
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=out) as name:
        yield Path(name)
        _publish(Path(name), out)


def _publish(draft: Path, out: Path) -> None:
    earlier = [out / name for name in REPLACED if os.path.lexists(out / name)]
    folders = (out / f"earlier-{number}" for number in itertools.count(1))
    folder = next(folder for folder in folders if not folder.exists())
    moves = [(path, folder / path.name) for path in earlier]
    # marks.csv is copied, and replaced last in one move, so that it is never absent.
    moves += [(p, out / p.name) for p in sorted(draft.iterdir(), key=lambda p: p.name == MARKS)]
    if earlier or marks_files(out):
        folder.mkdir()
    for path in marks_files(out):
        shutil.copyfile(path, folder / path.name)
    started = []
    try:
        for source, target in moves:
            started.append((source, target))
            source.replace(target)
    except BaseException:  # as when Excel holds a file open
        for source, target in reversed(started):
            if target.name != MARKS and not os.path.lexists(source):
                target.replace(source)
        raise
    if earlier:
        print(f"The earlier results are now in {folder}.")

"""The grade table, and the summary that the command prints."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

from course_tools.grading.intake.tables import (
    as_number,
    as_text,
    from_cell,
    id_key,
    read_table,
    write_table,
)
from course_tools.grading.results import Result, Status
from course_tools.materials import CourseError
from course_tools.sheets.sheet import Part

COLUMNS = ["student", "sheet", "score", "max_score", "status", "id", "late", "notes"]


def write_grades(results: Sequence[Result], path: Path) -> None:
    write_table([COLUMNS, *([as_text(cell) for cell in _row(result)] for result in results)], path)


def _row(result: Result) -> list[str]:
    notes = list(result.notes)
    if result.status is Status.NEEDS_MARKING:
        notes.insert(0, f"{result.so_far:g} points so far, and {result.unmarked:g} to mark.")
    return [
        result.student.name,
        result.sheet_name,
        _score(result.score),
        f"{result.max_score:g}" if result.task else "",
        result.status,
        result.student.id,
        "yes" if result.late else "",
        " ".join(notes),
    ]


def changes(results: Sequence[Result], earlier: Path) -> Iterator[str]:
    """Whose marks differ from those in an earlier table, which 0.1.0 wrote without ids."""
    if not earlier.exists():
        return
    try:
        table = read_table(earlier, COLUMNS.__contains__, "its titles")
    except CourseError as error:
        yield f"The marks could not be compared with the earlier ones: {error}"
        return
    places = {name: table.column(name) for name in COLUMNS}
    before: dict[tuple[str, str], tuple[str, str]] = {}
    for _, row in table.records():
        cell = {name: "" if n is None else from_cell(row[n]) for name, n in places.items()}
        who = f"{cell['student']} ({cell['id']})" if cell["id"] else cell["student"]
        mark = _shown(as_number(cell["score"]), cell["notes"], cell["status"])
        before[id_key(cell["id"]) or cell["student"], cell["sheet"]] = who, mark
    lines = []
    for result in results:
        student, now = result.student, _shown(result.score, _row(result)[-1], result.status)
        keys = [id_key(student.id), f"{student.name}_{student.id}", student.name]
        found = next((k for k in keys if (k, result.sheet_name) in before), "")
        _, was = before.pop((found, result.sheet_name), ("", ""))
        if was != now and (was or result.task):
            lines.append(f"  {student}, {result.sheet_name}: {was or 'not there'} -> {now}")
    lines += [
        f"  {who}, {key[1]}: {was} -> not there" for key, (who, was) in before.items() if key[1]
    ]
    yield (
        "Marks that changed since the last run:" if lines else "No mark changed since the last run."
    )
    yield from lines


def _shown(score: float | None, notes: str, status: str) -> str:
    so_far = notes.partition(",")[0]
    return _score(score) or (so_far if status == Status.NEEDS_MARKING and so_far else status)


def _score(score: float | None) -> str:
    return "" if score is None else f"{score:g}"


def summary(results: Sequence[Result], notes: Sequence[str]) -> Iterator[str]:
    """Lines that list what needs a look, and end with the mean score of each exercise."""
    lines = (f"{r.student}, {r.status}: {' '.join(r.notes)}" for r in results if r.notes)
    yield from dict.fromkeys(lines)  # Somebody who is absent has one row for each sheet.
    yield from notes
    counts = Counter(result.status for result in results)
    yield "Rows: " + ", ".join(f"{count} {status}" for status, count in counts.most_common())
    for name, parts in by_exercise(results).items():
        yield f"\n{name}: mean score per exercise, of {class_size(parts)}"
        width = max(len(part.name) for part in parts)
        for part, theirs in parts.items():
            points = [given for r in theirs if (given := r.points(part)) is not None]
            mean = f"{fmean(points):5.2f}" if points else "    ?"
            waiting = f" ({len(theirs) - len(points)} to mark)" if len(points) < len(theirs) else ""
            yield f"  {mean} / {part.points:<3g} {part.name:{width}}  {part.heading}{waiting}"


def class_size(parts: dict[Part, list[Result]]) -> str:
    size = max(map(len, parts.values()))
    return "1 student" if size == 1 else f"{size} students"


def by_exercise(results: Sequence[Result]) -> dict[str, dict[Part, list[Result]]]:
    """For each sheet's exercises, the results that were run or given to the markers."""
    sheets: dict[str, dict[Part, list[Result]]] = defaultdict(lambda: defaultdict(list))
    for result in sorted(results, key=lambda result: result.sheet_name):
        for part in result.parts if result.marks or result.versions else ():
            sheets[result.sheet_name][part].append(result)
    return sheets

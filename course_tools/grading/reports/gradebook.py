"""gradebook.csv: the roster's own table, with this assignment's marks in one column."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from course_tools.grading.intake.assignment import Assignment
from course_tools.grading.intake.platforms import BRIGHTSPACE, MOODLE
from course_tools.grading.intake.roster import POINTS_POSSIBLE, Roster
from course_tools.grading.intake.tables import as_number, as_text, from_cell, letters, write_table
from course_tools.grading.results import Result, Status, Student

GRADEBOOK = "gradebook.csv"
# Canvas follows an assignment's title with its number. Blackboard and Brightspace give its points.
TITLE_END = re.compile(r"(?i) \(\d+\)$| \[Total Pts:.*|( Points Grade)? <[^<>]*>$| Points Grade$")
POINTS_IN_TITLE = re.compile(r"(?i)(?:\[Total Pts: (?:up to )?|MaxPoints:)([\d.,]+)")
# What Canvas, Moodle and Blackboard export in place of an empty cell.
NO_MARK = ("", "N/A", "-", "NEEDS GRADING", "IN PROGRESS")
EXCUSED = "EX"
# A returned file counts as a change of the grade, after which Moodle silently skips the row.
MOODLE_STEPS = (
    f"  In Moodle, upload {GRADEBOOK} first, and return.zip after it. If you have uploaded either "
    'since you downloaded the worksheet, tick "Allow updating records that have been modified more '
    'recently in Moodle than in the spreadsheet". Otherwise Moodle skips those marks.'
)


def join_roster(roster: Roster, results: list[Result], assignment: Assignment) -> Iterator[str]:
    """Add a row for each student who handed in nothing, and tell of those who match no row."""
    roster.match({r.student: None for r in results if r.outcome is not Status.AMBIGUOUS})
    name = roster.table.path.name
    yield from roster.table.doubts
    for result in results:
        if numbers := roster.matched.get(result.student):
            result.late |= any(map(roster.is_late, numbers))
        elif result.outcome is not Status.AMBIGUOUS:
            result.notes.append(
                f"No row of {name} is clearly this student's: enter the mark by hand."
            )
    if roster.group_column:
        yield f"The folders are groups, so each member in {name} gets the group's mark."
    if not roster.matched:
        yield f"Nobody in the download is in {name}. Is it anonymous, or another assignment's?"
        return
    is_certain = all(result.student in roster.matched for result in results)
    note = "Nothing was handed in." if is_certain else "No file was matched to this student."
    for number in roster.absent():
        student = roster.student(number)
        roster.matched[student] = [number]
        missing = [Result(student, Status.MISSING, [note], t) for t in assignment.tasks.values()]
        results += missing or [Result(student, Status.MISSING, [note])]


def write_gradebook(
    roster: Roster,
    results: Mapping[Student, Sequence[Result]],
    assignment: Assignment,
    column: str | None,
    path: Path,
    out: Path,
) -> Iterator[str]:
    """Write it, and yield what the instructor should know before the import."""
    table = roster.table
    full = max((_full_marks(theirs, assignment) for theirs in results.values()), default=0)
    place = _find_column(roster, assignment, column, out)
    is_new = place is None
    if place is None:
        title = column or assignment.title
        if roster.platform == BRIGHTSPACE:
            title = f"{TITLE_END.sub('', title)} Points Grade <Numeric MaxPoints:{full:g}>"
        place = table.add_column(as_text(title), roster.end_of_line)
    possible = next((row for _, row in table.records() if letters(row[0]) == POINTS_POSSIBLE), None)
    if possible and is_new:
        possible[place] = f"{full:g}"

    empty, replaced, scales, is_unscaled = {}, [], set(), False
    for student, number in ((s, n) for s, numbers in roster.matched.items() for n in numbers):
        row, total = roster.rows[number], _total(results[student], assignment)
        before = row[place].strip()
        if before.upper() == EXCUSED:
            continue
        if total is not None:
            theirs, out_of = (
                _full_marks(results[student], assignment),
                _out_of(roster, row, possible, place),
            )
            is_unscaled |= not out_of
            if out_of and theirs and out_of != theirs:
                scales.add(f"from {theirs:g} to {out_of:g}")
                total *= out_of / theirs
            row[place] = f"{round(total, 2):g}"
        elif any(result.outcome is not Status.MISSING for result in results[student]):
            row[place] = "" if _is_mark(before) else before
            empty[student] = str(student)
        if _is_mark(before) and as_number(before) != as_number(row[place]):
            replaced.append(
                f"{roster.student(number) if roster.group_column else student} had {before}"
            )
    _write(roster, path)

    title, worksheet = table.header[place], roster.worksheet
    yield f"{GRADEBOOK} has the marks in {'the new column' if is_new else 'the column'} {title!r}."
    if scales:
        yield f"  They were scaled {', '.join(sorted(scales))} points, which that column is out of."
    if is_new:
        yield f"  They are out of {full:g} points."
    elif is_unscaled:
        yield (
            f"  They are out of {full:g} points, and were not scaled: {table.path.name} does not "
            "say what that column is out of. Check that before you import them."
        )
    if worksheet and worksheet.is_scale:
        yield "  Moodle cannot import them: this assignment's grade type is a scale, not points."
    elif worksheet and place == worksheet.grade:
        yield MOODLE_STEPS
    elif is_new and roster.platform and not column:
        yield "  To fill a column that is there already, give its title with --column."
    if replaced:
        yield f"  Marks that were there have changed: {'; '.join(replaced)}."
    if empty:
        yield f"  Left empty, since their marks are not final: {', '.join(empty.values())}."


def _write(roster: Roster, path: Path) -> None:
    table = roster.table
    typed = {*roster.name_columns, roster.group_column, table.column("Online text")}
    typed.update(roster.worksheet.online_text if roster.worksheet else ())
    rows = [row for _, row in table.records()]
    safe = [[as_text(c) if n in typed and c != "-" else c for n, c in enumerate(r)] for r in rows]
    # A platform that wrote no byte order mark may take one for part of the first title.
    write_table([table.header, *safe], path, has_bom=table.has_bom or not roster.platform)


def _is_mark(cell: str) -> bool:
    return cell.strip().upper() not in (*NO_MARK, EXCUSED)


def _find_column(
    roster: Roster, assignment: Assignment, column: str | None, out: Path
) -> int | None:
    table = roster.table
    titles = [TITLE_END.sub("", from_cell(title)) for title in table.header]
    wanted = column or assignment.title
    for listed in (table.header, titles):
        if listed.count(wanted) == 1:
            return listed.index(wanted)

    def has_marks(place: int) -> bool:
        return any(_is_mark(row[place]) for row in roster.rows.values())

    # A column that is only named alike may be another assignment's, unless it is still empty.
    names = [column] if column else [assignment.folder_name, assignment.name]
    for name in filter(None, map(letters, names)):
        alike = [place for place, title in enumerate(titles) if letters(title) == name]
        if len(alike) == 1 and (column or not has_marks(alike[0])):
            return alike[0]
    if column or not roster.worksheet or roster.worksheet.is_scale:
        return None
    grade = roster.worksheet.grade
    # A worksheet has one column for one assignment, and numbers the students anew for each.
    # So another results folder's, or one with other numbers, is an earlier week's.
    is_ours = table.path.name == GRADEBOOK and not table.path.parent.samefile(out)
    from_moodle = any(s.platform == MOODLE and s.alias == "" for s in roster.matched)
    return None if has_marks(grade) and (is_ours or (from_moodle and not roster.by_id)) else grade


def _out_of(roster: Roster, row: list[str], possible: list[str] | None, place: int) -> float | None:
    if (worksheet := roster.worksheet) and worksheet.maximum and place == worksheet.grade:
        return as_number(row[worksheet.maximum])
    in_title = POINTS_IN_TITLE.search(roster.table.header[place])
    return as_number(possible[place] if possible else in_title[1] if in_title else "")


def _full_marks(theirs: Sequence[Result], assignment: Assignment) -> float:
    return sum(
        r.max_score for r in theirs if r.marks or r.by_hand if r.task in assignment.tasks.values()
    )


def _total(theirs: Sequence[Result], assignment: Assignment) -> float | None:
    """The assignment's mark, or None while anything about it is in doubt."""
    counted = [result for result in theirs if result.task in assignment.tasks.values()]
    if not counted or len(counted) < len(assignment.tasks) or any(r.score is None for r in counted):
        return None
    total = sum(result.score or 0 for result in counted)
    if all(result.points(None) is not None for result in counted):
        return total
    # The real work may be in a file that was not read.
    is_flagged = any(not result.task for result in theirs) or (not total and counted[0].unread)
    return None if is_flagged else total

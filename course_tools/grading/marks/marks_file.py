"""The marks files of a results folder. Only marks.csv is ever written, and it loses no row."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from html import escape
from pathlib import Path

from course_tools.grading.intake.assignment import Assignment
from course_tools.grading.intake.tables import as_text, write_table
from course_tools.grading.marks.entries import COLUMNS, Answer, Entry, MarksFile, exercise_name
from course_tools.grading.marks.team import combined, standing
from course_tools.grading.marks.written_answers import NO_FILES, has_files_part
from course_tools.grading.results import HandMark, Result, Status, Student
from course_tools.materials import CourseError

MARKS, MARKING = "marks.csv", "marking"
LAST_MARKS = ".last-marks.csv"  # those that the last run counted


def marks_files(folder: Path, ending: str = ".csv") -> list[Path]:
    found = [(path, path.name.casefold()) for path in sorted(folder.glob("*")) if path.is_file()]
    return [path for path, name in found if name.startswith("marks") and name.endswith(ending)]


class MarkBook:
    """marks.csv at `path`, and the marks files beside it. Reading it refuses every bad mark."""

    def __init__(self, path: Path, results: Sequence[Result], assignment: Assignment) -> None:
        self._folder, self._assignment = path.parent, assignment
        self._saved = self._on_disk()
        self._results: dict[Student, list[Result]] = defaultdict(list)
        for result in results:
            self._results[result.student].append(result)
        self._main, paths = self._read(path), marks_files(self._folder)
        self.table = self._main.table
        self._as_read = [list(row) for row in self.table.rows] if path.exists() else []
        others = [self._read(p) for p in paths if not (path.exists() and p.samefile(path))]
        files = [self._main, *others]
        faults = [fault for file in files for fault in file.faults]
        for stray in marks_files(self._folder / MARKING):
            faults.append(
                f"{stray} belongs in {self._folder}, since {MARKING} is replaced at each run."
            )
        if faults:
            raise CourseError("\n".join([*faults, "Fix it, and grade again. Nothing was changed."]))
        self.notes = [note for file in files for note in file.notes]
        self.notes += [
            f'{other.name} was not read. If it holds marks, save it as "CSV UTF-8".'
            for other in marks_files(self._folder, "")
            if other not in paths
        ]
        self.absent = [entry for file in files for entry in file.absent]
        self.entries: dict[Answer, list[Entry]] = defaultdict(list)
        for entry in (entry for file in files for entry in file.entries):
            self.entries[entry.answer].append(entry)

    def require_unedited(self) -> None:
        for path, _ in self._on_disk() ^ self._saved:
            raise CourseError(f"{path} was saved just now, and is kept. Grade again.")

    def apply(self, results: list[Result]) -> None:
        """Give each result its marks, and add a row for each written answer that has none."""
        for answer, entries in self.entries.items():
            if counted := standing(entries):
                self._give(self._result_for(answer, results), entries, counted)
        # Or it would count again, if next week's sheet is graded into this folder.
        for entry in self._main.entries:
            row = self.table.rows[entry.number - 1]
            if entry.mark != HandMark() and not self._main.cell(row, "sheet"):
                self._main.fill(entry.number, "sheet", entry.answer[1].sheet.name)
        for result in results:
            result.notes += _overrides(result)
        self._note_gone()
        # One problem after another, as on the marking pages.
        for task in [*self._assignment.tasks.values(), *self._assignment.others.values()]:
            for problem in task.written:
                for result in (result for result in results if problem in result.versions):
                    answer = result.student, task, problem.part
                    self._keep_row(answer, result.versions[problem])
                    self._note_change(answer, result, result.versions[problem])

    def write(self, folder: Path) -> None:
        if self.table.rows != self._as_read:
            write_table(self.table.rows, folder / MARKS, self.table.separator)
        counted = [entry for entries in self.entries.values() for entry in standing(entries)]
        rows = [[*map(as_text, _cells(entry)), entry.file] for entry in counted]
        write_table([[*COLUMNS, "file"], *rows], folder / LAST_MARKS)

    def row_number(self, answer: Answer) -> int:
        return next(entry.number for entry in self.entries[answer] if self._is_main(entry))

    def _read(self, path: Path) -> MarksFile:
        return MarksFile(path, self._results, self._assignment)

    def _is_main(self, entry: Entry) -> bool:
        return entry.file == self.table.path.name

    def _on_disk(self) -> set[tuple[Path, int]]:
        return {(path, path.stat().st_mtime_ns) for path in marks_files(self._folder)}

    def _result_for(self, answer: Answer, results: list[Result]) -> Result:
        student, task, _ = answer
        theirs = self._results[student]
        result = next((r for r in theirs if r.task == task), None)
        result = result or next((r for r in theirs if not r.task), None)
        if not result:
            result = Result(student, Status.MISSING)
            theirs.append(result)
            results.append(result)
        result.task = task
        return result

    def _give(self, result: Result, entries: Sequence[Entry], counted: Sequence[Entry]) -> None:
        _, task, part = counted[0].answer
        mark = result.by_hand[part] = combined(counted)
        name = exercise_name(task, part)
        given = [entry for entry in entries if entry.mark.points is not None]
        marks = "; ".join(str(entry) for entry in given if entry in counted)
        if mark.is_disputed:
            on_page = any(problem.part is part for problem in task.written)
            result.notes.append(
                f"The marks for {name} conflict, so none counts: {marks}. Keep one of them"
                + (", or choose the mark on the marking page." if on_page else ".")
            )
        elif older := "; ".join(str(e) for e in given if e.mark.points != mark.points):
            self.notes.append(
                f"{result.student}, {name}: {marks or counted[0]} was entered in place of {older}."
            )

    @cached_property
    def _last_run(self) -> dict[Answer, list[Entry]]:
        found: dict[Answer, list[Entry]] = defaultdict(list)
        path = self._folder / LAST_MARKS
        if not path.exists():  # 0.2.0 kept a copy of the marks.csv that it read
            copies = self._folder.glob(f"earlier-*/{MARKS}")
            path = max(copies, key=lambda copy: copy.stat().st_mtime_ns, default=path)
        with suppress(CourseError):
            last = self._read(path)
            for entry in last.entries:
                file = last.cell(last.table.rows[entry.number - 1], "file") or MARKS
                found[entry.answer] += [replace(entry, file=file)]
        return found

    def _note_gone(self) -> None:
        for answer, entries in self._last_run.items():
            student, task, part = answer
            now = [e for e in standing(self.entries[answer]) if e.mark.points is not None]
            kept = [entry.mark.points for entry in self.entries[answer]] if now else []
            theirs = self._results[student]
            result = next((result for result in theirs if result.task == task), theirs[0])
            result.notes += [
                f"The mark {old.mark.points:g} for {exercise_name(task, part)}, which the last run "
                f"read in {old.file}, is gone. If that was not meant, enter it again."
                for old in entries
                if old.mark.points not in [None, *kept] and old.file not in [e.file for e in now]
            ]

    def _keep_row(self, answer: Answer, version: str) -> None:
        entries, rows = self.entries[answer], self.table.rows
        if not any(map(self._is_main, entries)):
            rows.append([""] * len(self.table.header))
            entries.append(Entry(self.table.path.name, len(rows), answer, HandMark()))
            for column, text in zip(COLUMNS, _cells(entries[-1]), strict=True):
                self._main.fill(len(rows), column, text)
        for place, entry in enumerate(entries):
            if self._is_main(entry) and (entry.mark.points is None or not entry.version):
                self._main.fill(entry.number, "version", version)
                entries[place] = replace(entry, version=version)

    def _note_change(self, answer: Answer, result: Result, version: str) -> None:
        entries = self.entries[answer]
        entries[:] = [replace(e, version=self._version_marked(e, result, version)) for e in entries]
        given = [entry for entry in standing(entries) if entry.mark.points is not None]
        if given and version not in [entry.version for entry in given]:
            remedy = (
                "clear its `version`" if self._is_main(given[0]) else f"set `version` to {version}"
            )
            result.notes.append(
                f"The answer to {exercise_name(*answer[1:])} has changed since you marked it. "
                f"Confirm the mark on the marking page, or check row {given[0].number} of "
                f"{given[0].file} and {remedy}."
            )

    def _version_marked(self, entry: Entry, result: Result, version: str) -> str:
        """A row that was typed may have no version, and one of 0.2.0 says nothing of the files."""
        if has_files_part(entry.version):
            return entry.version
        for old in self._last_run[entry.answer]:
            is_same = (old.file, old.mark.points) == (entry.file, entry.mark.points)
            if is_same and has_files_part(old.version) and old.version.startswith(entry.version):
                return old.version
        if not entry.version:
            return version
        were_there = all(
            file.in_first_attempt
            and (not self._last_pages or escape(file.name) in self._last_pages)
            for file in result.attachments
        )
        return f"{entry.version}-{version.partition('-')[2] if were_there else NO_FILES}"

    @cached_property
    def _last_pages(self) -> str:
        """The lines of the last run's marking pages that name a file."""
        lines = []
        for path in self._folder.glob(f"{MARKING}/*.html"):
            with path.open(encoding="utf-8", errors="replace") as page:
                lines += [path.name, *(line for line in page if "Also handed in" in line)]
        return "".join(lines)


def _cells(entry: Entry) -> list[str]:
    (student, task, part), mark = entry.answer, entry.mark
    numbers = (part.points if part else None), mark.points
    return [
        *(student.id, student.name, task.sheet.name, exercise_name(task, part), entry.version),
        *("" if number is None else f"{number:g}" for number in numbers),
        mark.comment,
    ]


def _overrides(result: Result) -> Iterator[str]:
    for part, mark in result.by_hand.items():
        if mark.points is not None and not part:
            yield "The total was set by hand."
        elif mark.points is not None and part and result.marks and part in result.marks.exercises:
            yield f"The points for {part.exercise} were set by hand."

"""The instructor's two pages: what the class misunderstood, and what each hidden check saw."""

from collections import Counter
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from course_tools.grading.reports.grade_table import by_exercise, class_size
from course_tools.grading.reports.safe_html import code, markdown, write_page
from course_tools.grading.results import Result
from course_tools.grading.scoring.scores import Mark, Outcome
from course_tools.sheets.sheet import Part

MOST_MISTAKES = 5
# For each group: how its part of the bar is drawn, and its sign, so that colour is not all.
GROUPS = {
    "right": ("right", "✓"),
    "partly right": ("partly", "◐"),
    "wrong": ("wrong", "✗"),
    "blank": ("blank", "○"),
    "to mark": ("waiting", "?"),
}


def write_class_report(results: Sequence[Result], path: Path) -> None:
    write_page(path, "Class report", _report(results))


def write_appeals(results: Sequence[Result], path: Path) -> None:
    write_page(path, "Hidden checks that failed", _appeals(results))


def _report(results: Sequence[Result]) -> Iterator[str]:
    for name, parts in by_exercise(results).items():
        yield f"<h2>{escape(name)}: {class_size(parts)}</h2>"
        grouped = {part: _grouped(part, theirs) for part, theirs in parts.items()}
        used = [group for group in GROUPS if any(groups[group] for groups in grouped.values())]
        yield (
            "<p>" + " &nbsp; ".join(f"{GROUPS[group][1]} {group}" for group in used) + "</p><table>"
        )
        for part, groups in grouped.items():
            yield f"<tr><th>{_title(part)}</th><td>{_bar(groups)}</td></tr>"
        yield "</table>"
        for part, groups in grouped.items():
            yield f"<section>{_title(part)}"
            yield "<p>" + ", ".join(f"{len(rs)} {g}" for g, rs in groups.items() if rs) + "</p>"
            yield from _mistakes([mark for r in groups["wrong"] if (mark := _mark(r, part))])
            # Folded, so that the page can be shown in a lecture.
            yield "<details><summary>Who</summary>"
            for group, theirs in groups.items():
                names = escape("; ".join(str(result.student) for result in theirs))
                yield f"<p><strong>{group}:</strong> {names}</p>" if theirs else ""
            yield "</details></section>"


def _title(part: Part) -> str:
    return markdown(f"### {part.heading}") + f"<small>{escape(part.exercise)}</small>"


def _mark(result: Result, part: Part) -> Mark | None:
    return result.marks.exercises.get(part) if result.marks else None


def _grouped(part: Part, results: Sequence[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {group: [] for group in GROUPS}
    for result in results:
        points, mark = result.points(part), _mark(result, part)
        is_empty = any(p.part is part and not text for p, text in result.answers.items())
        is_empty &= not any(file.kind for file in result.attachments)
        if points:
            group = "right" if points == part.points else "partly right"
        elif mark and points is not None:
            group = "wrong" if part.points and mark.outcome is Outcome.RIGHT else mark.outcome
        else:
            group = "blank" if is_empty else "to mark" if points is None else "wrong"
        groups[group].append(result)
    return groups


def _bar(groups: dict[str, list[Result]]) -> str:
    pieces = [
        f'<span class="{GROUPS[group][0]}" style="flex-grow: {len(theirs)}">'
        f"{GROUPS[group][1]} {len(theirs)}</span>"
        for group, theirs in groups.items()
        if theirs
    ]
    label = ", ".join(f"{len(theirs)} {group}" for group, theirs in groups.items() if theirs)
    return f'<div class="bar" role="img" aria-label="{label}">{"".join(pieces)}</div>'


def _mistakes(marks: Sequence[Mark]) -> Iterator[str]:
    named = Counter(mark.mistake for mark in marks if mark.mistake).most_common(MOST_MISTAKES)
    if named:
        others = len(marks) - sum(count for _, count in named)
        yield "<table><tr><th>Students</th><th>Mistake</th></tr>"
        for mistake, count in [
            *named,
            *([("other or unnamed mistakes", others)] if others else []),
        ]:
            yield f"<tr><td class='count'>{count}</td><td>{escape(mistake)}</td></tr>"
        yield "</table>"


def _appeals(results: Sequence[Result]) -> Iterator[str]:
    yield "<p>For appeals. This page shows hidden inputs, so do not send it to students.</p>"
    for result in results:
        for check, mark in result.marks.exercises.items() if result.marks else ():
            if mark.hidden:
                yield f"<section><h3>{escape(f'{result.student}: {check.exercise}')}</h3>"
                yield f"<small>{escape(result.file)}</small>"
                yield f"{code(mark.answer)}{code(mark.hidden, 'verdict')}</section>"

"""Files of questions: the course's own in questions/, and an instructor's."""

import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from course_tools.exams.questions import Instance, Question
from course_tools.materials import CourseError, course_files


def bank_files() -> dict[str, Path]:
    """The course's files of questions, by the number of their lesson."""
    return {path.name[:2]: path for path in course_files("questions", "*.py")}


def load(path: Path) -> list[Question]:
    """The questions of a file. In 05_adam.py, `first_step` has the id 05-first-step."""
    names: dict[str, Any] = {"__name__": path.stem, "__file__": str(path)}
    try:
        source = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise CourseError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    with blamed_on(str(path)):
        exec(compile(source, str(path), "exec"), names)
    lesson = path.name[:2] if re.match(r"\d\d_", path.name) else ""
    questions = [
        replace(found, lesson=lesson, id=f"{lesson or path.stem}-{name}".replace("_", "-"))
        for name, found in names.items()
        if isinstance(found, Question)
    ]
    if not questions:
        raise CourseError(f"{path} has no function that is marked with @question(...).")
    return questions


@contextmanager
def blamed_on(file: str, what: str = "") -> Iterator[None]:
    """Report a fault in a file of questions by its line, without a traceback."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f"line {frame.lineno}" for frame in frames if frame.filename == file]
        place = ", ".join(filter(None, [file, *lines[-1:], what]))
        raise CourseError(f"{place}: {type(error).__name__}: {error}") from error


def link(question: Question) -> str:
    """The place that teaches it, from within notebooks/."""
    (lesson,) = course_files("notebooks", f"{question.lesson}_*.ipynb")
    return f"{lesson.name}#cell-id={question.cell}"


def lessons_in(text: str) -> list[str]:
    """The lessons that a text such as "1-4, 07" names. Each must have questions."""
    named: set[str] = set()
    for word in re.sub(r"\s*(?:[-–−]|to)\s*", "-", text).replace(",", " ").split():
        match = re.fullmatch(r"(\d\d?)(?:-(\d\d?))?", word)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise CourseError(
                f"{word} is neither a lesson, as in 05, nor a range, as in 01-12. "
                "Questions are chosen by whole lessons, and not by lectures."
            )
        named |= {f"{n:02}" for n in range(int(match[1]), int(match[2] or match[1]) + 1)}
    if named != {"00"}:  # The welcome has no questions, but a range may start there.
        named.discard("00")
    if missing := sorted(named - set(bank_files())):
        raise CourseError(
            f"There are no questions on lesson {missing[0]}. "
            f"These lessons have some: {' '.join(bank_files())}."
        )
    return sorted(named)


def bank(lessons: Iterable[str]) -> list[Question]:
    files = bank_files()
    return [question for lesson in lessons for question in load(files[lesson])]


def drawn(question: Question, seed: object) -> Instance:
    with blamed_on(question.make.__code__.co_filename, question.id):
        return question.draw(seed)

"""Where the course's notebooks are."""

from pathlib import Path

from course_lib.classroom.sheets import course_root

FOLDERS = ("notebooks", "exercises", "solutions")
WELCOME = "notebooks/00_welcome.ipynb"


class CourseError(Exception):
    """A command cannot go on. The message names the cause, and is shown without a traceback."""


def course_files(folder: str, pattern: str = "*") -> list[Path]:
    """The files of one of the course's folders, in lesson order."""
    found = (course_root() / folder).glob(pattern)
    return sorted(path for path in found if path.is_file() and not path.name.startswith("."))


def lesson_numbered(number: str) -> Path | None:
    lessons = course_files("notebooks", "*.ipynb")
    return next((path for path in lessons if path.name.startswith(f"{number}_")), None)

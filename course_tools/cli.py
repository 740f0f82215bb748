"""The `course` command."""

import argparse
import io
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from course_tools.grading.scoring.conditions import Conditions
from course_tools.materials import CourseError

EXTRA_OF_MODULE = {
    "nbgrader": "instructor",
    "chardet": "instructor",
    "nh3": "instructor",
    "pillow_heif": "instructor",
    "sphinx": "site",
    "myst_parser": "site",
    "playwright": "site",
    "pypdf": "site",
    "sphinx-mathjax-offline": "site",
    "sphinx_book_theme": "site",
    "sphinx-revealjs": "site",
    "markdown_it": "site",
    "mdit_py_plugins": "site",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name may not fit the console's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    lab_options: list[str] = []
    if words[:1] == ["start"] and not {"-h", "--help"} & set(words):
        # Everything from the first option on is JupyterLab's, so `--port 9000` is no folder.
        first = next((i for i, word in enumerate(words) if word.startswith("-")), len(words))
        words, lab_options = words[:first], words[first:]
    args = _parser().parse_args(words)
    try:
        return _run(args, lab_options)
    except ModuleNotFoundError as error:
        extra = EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            raise
        cause = (
            f"This needs the `{extra}` extra. In the course's checkout, use "
            f'`uv run --extra {extra} course {args.command}`, or `pip install ".[{extra}]"`.'
        )
    except (CourseError, OSError) as error:
        cause = str(error)
    except KeyboardInterrupt:
        return 130
    print(f"course {args.command}: {cause}", file=sys.stderr)
    return 1


def _run(args: argparse.Namespace, lab_options: list[str]) -> int:
    # nbformat would load this grammar of web addresses, which takes over a second, and not use it.
    sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
    # Each command imports its own module, so that only its own extra has to be installed.
    match args.command:
        case "start":
            from course_tools.student.start import start
            from course_tools.student.update import chosen_folder

            start(chosen_folder(args.dir), lab_options)
        case "copy":
            from course_tools.student.update import chosen_folder, copy

            copy(chosen_folder(args.dir))
        case "status":
            from course_tools.student.status import status
            from course_tools.student.update import chosen_folder

            status(chosen_folder(args.dir))
        case "assign":
            from course_tools.grading.assign import assign

            assign(args.sheets, args.out, _conditions(args), written=args.written)
        case "grade":
            from course_tools.grading.grade import Options, grade

            options = _filled(Options, args)
            grade(args.submissions, args.out, _conditions(args), options)
        case "exam":
            from course_tools.exams.exam import Request, exam

            print(exam(_filled(Request, args), args.out))
        case "site":
            from course_tools.book.site import build_site

            build_site(
                args.out,
                solutions=args.solutions,
                still=args.still,
                repository=args.repository,
                pdf=args.pdf,
            )
        case "slides":
            from course_tools.book.slides import build_slides

            build_slides(args.outlines, args.out)
        case "build":
            from course_tools.author.build import build

            build(args.notebooks)
    return 0


def _conditions(args: argparse.Namespace) -> Conditions:
    return Conditions(args.timeout, args.memory, args.data)


def _filled(record: Any, args: argparse.Namespace) -> Any:
    """A dataclass whose fields are the arguments of the same names."""
    return record(**{field.name: getattr(args, field.name) for field in fields(record)})


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="course", description="Optimization for Machine Learning")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, does: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=does, description=does)

    for name, does in (
        (
            "start",
            "copy the course to DIR, or update it, and open it; further options go to JupyterLab",
        ),
        ("copy", "copy the course to DIR, or update that copy and keep your work"),
        ("status", "show the points of each sheet in DIR, and what to do next"),
    ):
        command(name, does).add_argument(
            "dir",
            metavar="DIR",
            nargs="?",
            type=Path,
            help="default: my-course, or the copy that you are in",
        )

    assign = command("assign", "write a handout: blank sheets, their lessons and a note")
    assign.add_argument("sheets", metavar="SHEET", nargs="+", help="a number, or your own's path")
    assign.add_argument("--written", action="store_true", help="add the written problems")
    _add_shared_options(assign, out="the handout's folder")

    grade = command("grade", "grade a class, and write grades.csv and feedback pages")
    grade.add_argument(
        "submissions",
        metavar="SUBMISSIONS",
        nargs="+",
        type=Path,
        help="folders or zips, the latest last",
    )
    _add_shared_options(grade, out="the folder for the results")
    _add_grading_options(grade)

    _add_exam_options(command("exam", "write an exam paper, and apart from it the solutions"))

    site = command("site", "write the course as a static web site")
    site.add_argument("--out", metavar="DIR", type=Path, required=True, help="the site's folder")
    site.add_argument("--solutions", action="store_true", help="publish the solutions as well")
    site.add_argument(
        "--still", action="store_true", help="leave the explorers still: much quicker"
    )
    site.add_argument("--pdf", action="store_true", help="print the book and the slides as well")
    site.add_argument("--repository", metavar="URL", help="where readers can get the course")

    slides = command("slides", "build decks from their outlines, without running a lesson")
    slides.add_argument(
        "outlines", metavar="OUTLINE", nargs="*", type=Path, help="a file, 05 or 05-1; default: all"
    )
    slides.add_argument(
        "--out", metavar="DIR", type=Path, required=True, help="in a book, the explorers are live"
    )

    build = command("build", "rerun notebooks, store their outputs and regenerate exercises/")
    build.add_argument("notebooks", metavar="NOTEBOOK", nargs="*", type=Path, help="default: all")
    return parser


def _add_shared_options(parser: argparse.ArgumentParser, out: str) -> None:
    parser.add_argument("--out", metavar="DIR", type=Path, required=True, help=out)
    parser.add_argument(
        "--data",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="a file or folder that your own sheet reads; may be repeated",
    )
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=float,
        default=Conditions.seconds,
        help="the CPU time for each cell (default: %(default)s)",
    )
    parser.add_argument(
        "--memory",
        metavar="MB",
        type=int,
        default=Conditions.megabytes,
        help="the memory limit for each process (default: %(default)s)",
    )


def _add_exam_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("lessons", metavar="LESSON", nargs="*", help="such as 05 or 01-12, or a question's id")
    add("--out", metavar="DIR", type=Path, required=True, help="the folder for the papers")
    add("--minutes", metavar="N", type=int, help="the duration (default: up to 90)")
    add("--seed", metavar="N", type=int, help="default: a random one, shown on the solutions")
    add("--versions", metavar="N", type=int, default=1, help="papers with different numbers")
    add(
        "--questions",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="a file or folder of your own questions; may be repeated",
    )
    add("--title", metavar="TEXT", default="Examination", help="default: %(default)s")
    add("--paper", type=str.lower, choices=["a4", "letter"], default="a4", help="default: a4")
    add("--pdf", action="store_true", help="also print each page to PDF, with Chrome or Edge")


def _add_grading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--assignment", metavar="DIR", type=Path, help="the handout, which decides what counts"
    )
    parser.add_argument(
        "--roster",
        metavar="FILE",
        type=Path,
        help="a gradebook export or a class list, in CSV, from which to make gradebook.csv",
    )
    parser.add_argument("--column", metavar="TITLE", help="the roster's column for these marks")
    parser.add_argument(
        "--zip-encoding",
        metavar="NAME",
        default="utf-8",
        help="the encoding of the names in a zip from Windows, such as gbk",
    )
    parser.add_argument(
        "--sheet",
        dest="sheets",
        metavar="PATH",
        action="append",
        default=[],
        help="your own sheet, with its solutions; may be repeated",
    )
    parser.add_argument(
        "--pattern",
        metavar="REGEX",
        help="its first group is the student in a flat file's name (default: up to the first _)",
    )
    parser.add_argument(
        "--jobs", metavar="N", type=int, help="notebooks to run at once (default: one a core)"
    )
    parser.add_argument(
        "--no-sandbox",
        dest="sandbox",
        action="store_false",
        help="run submissions with your own access to files and the network",
    )

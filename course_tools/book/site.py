"""`course site`: the course as a static book."""

import re
import shutil
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from course_tools.book.bundled import copy_fonts, copy_mathjax
from course_tools.book.links import Links
from course_tools.book.live import record_explorers
from course_tools.book.outlines import course_outlines
from course_tools.book.pages import first_page, write_page
from course_tools.book.sample_exams import write_sample_exams
from course_tools.book.slides import write_decks
from course_tools.materials import CourseError, course_files, course_root
from course_tools.printing import find_browser

THEME_FILES = Path(__file__).with_name("site_theme")
SECOND_PART = "17"  # its first lesson


def build_site(
    out: Path,
    *,
    solutions: bool = False,
    still: bool = False,
    repository: str | None = None,
    pdf: bool = False,
) -> None:
    """Write the book to `out`, which must be new or empty. A warning fails the build."""
    for needed in ("myst_parser", "sphinx_book_theme"):
        import_module(needed)  # so that a missing one is reported as the missing extra
    if pdf:
        import_module("course_tools.book.pdf")
        find_browser()
    # An old book's solution pages would otherwise stay published.
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise CourseError(f"{out} is not an empty folder. Remove it, or choose another.")
    if repository and not re.fullmatch(r"https?://[\w.:-]+/[\w./~%+-]+", repository):
        raise CourseError("--repository takes a web address with no password: https://HOST/PATH.")
    parts = _parts(solutions)
    with tempfile.TemporaryDirectory() as scratch:
        source, book = Path(scratch, "source"), Path(scratch, "book")
        shutil.copytree(THEME_FILES, source, ignore=shutil.ignore_patterns("__pycache__"))
        copy_mathjax(book / "_static" / "mathjax")
        copy_fonts(book / "_static" / "fonts")
        _write_pages(parts, source, book, still, repository)
        write_decks(course_outlines(), book, live=not still)
        # Before the slow part, so that a fault in the text shows at once.
        _run_sphinx(source, book, Path(scratch, "doctrees"))
        if not still:
            record_explorers(course_files("notebooks", "*.ipynb"), book)
        shutil.copytree(book, out, dirs_exist_ok=True)
    print(f"Wrote the book. Its first page is {out / 'index.html'}.")
    if pdf:
        from course_tools.book.pdf import write_pdfs

        write_pdfs(out, parts)
    if not repository:
        print("The book does not say where to get the course. To add that, give --repository.")


def _parts(solutions: bool) -> dict[str, list[Path]]:
    pages = [path for path in course_files("notebooks") if path.suffix in (".ipynb", ".md")]
    lessons = [path for path in pages if path.name[:2].isdigit()]
    reference = sorted(set(pages) - set(lessons), key=lambda path: (path.suffix, path.name))
    manual = [path for path in course_files("docs") if path.name in ("library.md", "recipes.md")]
    parts = {
        "The first part": [path for path in lessons if path.name < SECOND_PART],
        "The second part": [path for path in lessons if path.name >= SECOND_PART],
        "Reference": reference + manual,
        "Exercises": course_files("exercises", "*.ipynb"),
        "Solutions": course_files("solutions", "*.ipynb") if solutions else [],
    }
    return {caption: paths for caption, paths in parts.items() if paths}


def _write_pages(
    parts: dict[str, list[Path]], source: Path, book: Path, still: bool, repository: str | None
) -> None:
    links = Links([path for paths in parts.values() for path in paths])
    index = [first_page(repository, still, write_sample_exams(book))]
    for caption, paths in parts.items():
        names = [path.relative_to(course_root()).with_suffix("").as_posix() for path in paths]
        index.append("\n".join(["```{toctree}", f":caption: {caption}", ":maxdepth: 1", *names]))
        index.append("```")
        for path in paths:
            write_page(path, source, book, links, still, repository)
    links.require_sound()
    (source / "index.md").write_text("\n".join(index) + "\n", encoding="utf-8")


def _run_sphinx(source: Path, book: Path, doctrees: Path) -> None:
    print("Writing the pages.", flush=True)
    options = ["-W", "--keep-going", "-q", "-j", "auto", "-d", str(doctrees)]
    if subprocess.run([sys.executable, "-m", "sphinx", *options, source, book]).returncode:
        raise CourseError("Sphinx gave the warnings above, so nothing was written.")

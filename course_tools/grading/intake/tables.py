"""Reading a table as any spreadsheet has saved it, and writing one that every spreadsheet opens."""

import codecs
import csv
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import chardet

from course_tools.materials import CourseError

LARGEST_TABLE = 20 * 10**6
MOST_TITLE_ROWS = 20
# What spreadsheets write. Given fewer to choose from, chardet errs less on a short file.
ENCODINGS = (
    "ascii utf-8 utf-8-sig utf-16 utf-16-le utf-16-be mac-roman "
    "cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp932 cp949 gb18030 big5hkscs"
)
SEPARATORS = ",;\t|"
FORMULA_START = ("=", "+", "-", "@")


@dataclass
class Table:
    path: Path
    rows: list[list[str]]  # all of them, so that a row's number is the spreadsheet's
    top: int = 0  # the header's place, below any title
    separator: str = ","
    encoding: str = "utf-8"
    has_bom: bool = False  # whether it began with UTF-8's byte order mark

    @property
    def doubts(self) -> list[str]:
        if self.encoding.lower().startswith(("utf", "ascii")):
            return []
        advice = 'If its letters come out wrong, save it as "CSV UTF-8".'
        return [f"{self.path.name} was read as {self.encoding}. {advice}"]

    @property
    def header(self) -> list[str]:
        return self.rows[self.top]

    def column(self, *names: str) -> int | None:
        """The place of the first of these names that the header has."""
        keys = [letters(title) for title in self.header]
        return next((keys.index(letters(name)) for name in names if letters(name) in keys), None)

    def records(self) -> Iterator[tuple[int, list[str]]]:
        """The rows below the header that hold anything, each with its number."""
        for number, row in enumerate(self.rows[self.top + 1 :], self.top + 2):
            if any(map(str.strip, row)) and row != self.header:
                yield number, row

    def add_column(self, title: str, place: int | None = None) -> int:
        place = len(self.header) if place is None else place
        for row in self.rows[self.top :]:
            row.insert(place, title if row is self.header else "")
        return place


def read_table(
    path: Path,
    is_known: Callable[[str], object],
    needs: str,
    has_layout: Callable[[Table], object] = lambda table: False,
    names: Collection[str] = (),
) -> Table:
    """Its header is the row with the most known titles, under the separator that gives most.

    A table that `has_layout` needs no known title. `names` are people whom it probably lists.
    """
    if not path.exists():
        raise CourseError(f"There is no file {path}.")
    if path.stat().st_size > LARGEST_TABLE:
        raise CourseError(f"{path} is larger than {LARGEST_TABLE // 10**6} MB.")
    content = path.read_bytes()
    encoding = _encoding(content, names)
    try:
        text = content.decode(encoding)
        splits = {
            s: list(csv.reader(io.StringIO(text, newline=""), delimiter=s)) for s in SEPARATORS
        }
    except (LookupError, ValueError, csv.Error):
        raise CourseError(f'{path} is no table in plain text. Save it as "CSV UTF-8".') from None

    def merit(table: Table) -> tuple[bool, int, bool]:
        known = {letters(title) for title in table.header if is_known(letters(title))}
        fits = all(len(row) <= len(table.header) for row in table.rows)
        return bool(has_layout(table)), len(known), fits

    tables = [
        Table(path, rows, top, separator, encoding, content.startswith(codecs.BOM_UTF8))
        for separator, rows in splits.items()
        for top in range(min(len(rows), MOST_TITLE_ROWS))
    ]
    table = max(tables, key=merit, default=None)
    if not table or not any(merit(table)[:2]):
        raise CourseError(f"{path} has no header row with {needs}.")
    _square(table)
    return table


def _encoding(content: bytes, names: Collection[str]) -> str:
    # One name in another script would be outweighed by the cells in ASCII, so it is judged alone.
    cells = b"".join(cell for cell in re.split(rb"[,;\t\r\n]", content) if not cell.isascii())
    is_latin = 2 * len(cells.decode("ascii", "ignore")) > len(cells)
    guesses = chardet.detect_all(
        content if is_latin or not cells else cells,
        ignore_threshold=True,
        max_bytes=LARGEST_TABLE,
        include_encodings=ENCODINGS.split(),
    )
    wanted = [letters(name) for name in names if not name.isascii()]

    def names_found(encoding: str) -> int:
        text = letters(cells.decode(encoding, "replace")) if wanted else ""
        return sum(name in text for name in wanted)

    return max(filter(None, (g["encoding"] for g in guesses)), key=names_found, default="")


def _square(table: Table) -> None:
    width = len(table.header)
    for number, row in enumerate(table.rows[table.top :], table.top + 1):
        if any(map(str.strip, row[width:])):
            raise CourseError(
                f"{table.path}, row {number}: it has more cells than the header. "
                f"Put a cell that holds {table.separator!r} in double quotes."
            )
        # An open quote would swallow the rows below it, and their marks.
        swallowed = re.compile(rf"\n(.*?{re.escape(table.separator)}){{{max(width - 1, 3)}}}.*\n$")
        if row and swallowed.search(row[-1][-2000:]):
            raise CourseError(f"{table.path}, row {number}: a double quote is never closed.")
        row[:] = (row + [""] * width)[:width]


def write_table(
    rows: Iterable[Sequence[str]], path: Path, separator: str = ",", *, has_bom: bool = True
) -> None:
    # Excel reads UTF-8 only after a byte order mark.
    encoding = "utf-8-sig" if has_bom else "utf-8"
    with path.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)


def as_text(text: str) -> str:
    """A spreadsheet would run a text that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(FORMULA_START) else text


def from_cell(cell: str) -> str:
    text = unicodedata.normalize("NFC", cell).strip()
    return text[1:] if text[:1] == "'" and text[1:].lstrip().startswith(FORMULA_START) else text


def as_number(cell: str) -> float | None:
    """The number in a cell, with a decimal point or comma."""
    text = unicodedata.normalize("NFKC", cell).strip().lstrip("'")
    is_number = re.fullmatch(r"[+-]?(\d+[.,]?\d*|[.,]\d+)", text)
    return float(text.replace(",", ".")) if is_number else None


def id_key(cell: str) -> str:
    """An id without what a spreadsheet changes: leading zeros, and the format of a number."""
    text = from_cell(cell).lstrip("'#")  # Brightspace starts an id with #
    number = re.fullmatch(r"(\d+|\d{1,3}([ ,.\xa0\u202f]\d{3})+)([.,]00?)?", text)
    return re.sub(r"\D", "", number[1]).lstrip("0") or "0" if number else text


def letters(text: str) -> str:
    """The text without case, accents, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))

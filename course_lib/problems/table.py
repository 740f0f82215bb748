"""A table of numbers in a CSV file, as a Dataset."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TextIO

import numpy as np

from course_lib.core import Matrix
from course_lib.problems.data import Dataset

Row = tuple[int, list[str]]  # a line number, and the cells on that line
FIRST_ROWS = 100  # in which to look for the header and the decimal mark
SIGNS = str.maketrans("−\uff0d\uff0e", "--.")  # the typeset minus, and full-width signs
MISSING = {"", "na", "n/a", "#n/a", "nan", "null"}
TWO_READINGS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1.250 may be 1250
WITH_DECIMALS = re.compile(r"[-+]?\d*([.,])\d+([eE][-+]?\d+)?")


def read_csv(
    path: str | PathLike[str],
    target: str,
    columns: Sequence[str] | None = None,
    *,
    decimal: str | None = None,
    encoding: str = "utf-8-sig",
    drop_empty: bool = False,
    totals: bool | None = None,
) -> Dataset:
    """Read y from the column named `target`, and X from `columns`, by default all the others.

    Commas, semicolons, tabs or bars separate the cells. Lines above the header and empty lines are
    skipped. A cell that is missing, or is no plain number, is refused with its line and column.
    `drop_empty` drops the rows with a missing cell instead, and prints how many. `totals` says
    whether the last row holds totals, to be left out. It is needed only if that row seems to.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    if not isinstance(target, str) or isinstance(columns, str):
        raise TypeError("target must be the name of a column, and columns a list of such names.")
    try:
        with Path(path).expanduser().open(encoding=encoding) as file:
            table = _Table(file, target, columns)
            numbers = table.numbers(decimal, drop_empty, bool(totals))
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding} text. Save it as 'CSV UTF-8', or name its encoding, "
            "such as encoding='cp1252' or encoding='utf-16'."
        ) from None
    except csv.Error as error:
        raise ValueError(f"{path} may have a quotation mark that is never closed.") from error
    if totals is None and _ends_with_totals(numbers, len(table.header) > len(table.places)):
        raise ValueError(
            f"The last row, with {target} = {numbers[-1, -1]:g}, holds the sum of the rows above. "
            "Give totals=True to leave it out, or totals=False if it is a sample."
        )
    if drop_empty:
        complete = ~np.isnan(numbers).any(axis=1)
        print(f"Dropped {np.sum(~complete):,} of {len(numbers):,} rows with an empty cell.")
        numbers = numbers[complete]
    if not len(numbers):
        raise ValueError("No rows are left. Leave out any empty column with columns=[...].")
    return Dataset(numbers[:, :-1], numbers[:, -1], [table.header[i] for i in table.places[:-1]])


class _Table:
    """An open file, its header, and the `places` of the chosen columns, with the target's last."""

    def __init__(self, file: TextIO, target: str, columns: Sequence[str] | None) -> None:
        self._file = file
        self._delimiter, self._header_line, self.header = _header(file, target)
        last = _place(self.header, target)
        if columns is None:
            self.places = [i for i, name in enumerate(self.header) if name and i != last] + [last]
        else:
            self.places = [_place(self.header, name) for name in columns] + [last]
        if last in self.places[:-1]:
            raise ValueError(f"The target {target!r} must not be among the columns of X.")
        self._nameless = [i for i, name in enumerate(self.header) if not name and columns is None]

    def numbers(self, decimal: str | None, may_be_empty: bool, without_last: bool) -> Matrix:
        """The chosen columns, with NaN in any empty cell."""
        if not (first := list(islice(self._chosen_cells(), FIRST_ROWS))):
            raise ValueError("The file has no rows under its header.")
        decimal, usual = decimal or _decimal_mark(first), "." if self._delimiter == "," else None
        with suppress(ValueError):
            return self._loaded(decimal or usual)[: -1 if without_last else None]
        # NumPy met something unusual. Going cell by cell is slow, but reads it or names it.
        decimal = decimal or _decimal_mark(self._chosen_cells()) or usual
        count = sum(1 for _ in self._chosen_cells()) - 1 if without_last else None
        values = (
            _number(cell, decimal, may_be_empty, line, self.header[i])
            for line, cells in islice(self._chosen_cells(), count)
            for i, cell in zip(self.places, cells, strict=True)
        )
        return np.fromiter(values, float).reshape(-1, len(self.places))

    def _loaded(self, decimal: str | None) -> Matrix:
        """What NumPy reads, if every row is whole and every chosen cell is a finite number."""
        self._file.seek(0)
        lines: Iterable[str] = islice(self._file, self._header_line, None)
        if decimal != ".":  # spoil each point, so that a number which has one fails
            lines = (line.replace(".", "?").replace(decimal or ".", ".") for line in lines)
        kinds = [(str(i), float if i in self.places else "U1") for i in range(len(self.header))]
        table = np.loadtxt(lines, kinds, None, self._delimiter, quotechar='"', ndmin=1)
        numbers = np.column_stack([table[str(i)] for i in self.places])
        if not np.isfinite(numbers).all() or any(table[str(i)].any() for i in self._nameless):
            raise ValueError
        return numbers

    def _chosen_cells(self) -> Iterator[Row]:
        width = len(self.header)
        for line, cells in _rows(self._file, self._delimiter):
            if line <= self._header_line:
                continue
            if any(cells[width:]) or any(self.header[len(cells) :]):
                raise ValueError(
                    f"Line {line} has {len(cells)} cells, but the header has {width}: {cells}."
                )
            if filled := [i + 1 for i in self._nameless if any(cells[i : i + 1])]:
                raise ValueError(
                    f"Column {filled[0]} has no name, and may only number the rows. "
                    "Name it, or choose the columns of X with columns=[...]."
                )
            yield line, [cells[i] if i < len(cells) else "" for i in self.places]


def _header(file: TextIO, target: str) -> tuple[str, int, list[str]]:
    """The delimiter, and the number and cells of the first line to name the target."""
    lines: list[tuple[str, int, list[str]]] = []
    for delimiter in ",;\t|":
        with suppress(csv.Error):  # with another delimiter than its own, a file need not parse
            lines.extend((delimiter, *row) for row in islice(_rows(file, delimiter), FIRST_ROWS))
    if not lines:
        raise ValueError("The file is empty.")
    headers = [line for line in lines if _key(target) in map(_key, line[2])]
    if not headers:
        raise ValueError(_no_column(target, max((line[2] for line in lines), key=len)))
    # A title may be the target's name alone, so a line with other names wins.
    return max(headers, key=lambda line: sum(map(bool, line[2])) > 1)


def _rows(file: TextIO, delimiter: str) -> Iterator[Row]:
    file.seek(0)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if any(cells := [cell.strip() for cell in cells]):
            yield reader.line_num, cells


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def _place(header: list[str], name: str) -> int:
    places = [i for i, cell in enumerate(header) if cell == name]
    places = places or [i for i, cell in enumerate(header) if _key(cell) == _key(name)]
    if not places:
        raise ValueError(_no_column(name, header))
    if len(places) > 1:
        raise ValueError(f"{len(places)} columns are named {name!r}: rename all but one.")
    return places[0]


def _no_column(name: str, names: list[str]) -> str:
    guesses = get_close_matches(name, names, n=1)
    advice = f"Did you mean {guesses[0]!r}?" if guesses else f"The file begins with {names[:20]}."
    return f"No column is named {name!r}. {advice}"


def _decimal_mark(rows: Iterable[Row]) -> str | None:
    """The mark in the first number, such as 2,5 or 0.125, that allows no other reading."""
    for _, cells in rows:
        for cell in (cell.translate(SIGNS) for cell in cells):
            if (number := WITH_DECIMALS.fullmatch(cell)) and not TWO_READINGS.fullmatch(cell):
                return number[1]
    return None


def _number(cell: str, decimal: str | None, may_be_empty: bool, line: int, column: str) -> float:
    plain = cell if cell.isascii() else cell.translate(SIGNS)
    other = "." if "." in plain and decimal != "." else "," * ("," in plain and decimal != ",")
    try:
        if math.isfinite(value := float(plain.replace(",", "."))) and not other and "_" not in cell:
            return value
    except ValueError:
        pass
    advice = "Write a plain number, drop the line, or leave the column out with columns=[...]."
    if cell.lower() in MISSING:
        if may_be_empty:
            return math.nan
        advice = "Fill it, give drop_empty=True, or leave the column out with columns=[...]."
    elif other and re.fullmatch(r"[-+\d.,]+", plain):
        advice = f"Remove thousands separators, or give decimal={other!r} if it marks decimals."
        if TWO_READINGS.fullmatch(plain):
            readings = f"{float(plain.replace(other, '.')):g} or {plain.replace(other, '')}"
            advice = f"That may mean {readings}. {advice}"
    found = f"holds {cell[:40]!r}" if cell else "is empty"
    raise ValueError(f"Line {line}, column {column!r} {found}. {advice}")


def _ends_with_totals(numbers: Matrix, may_have_label: bool) -> bool:
    """Whether the last row holds sums, up to rounding, too well for that to be chance."""
    above, last = numbers[:-1], numbers[-1]
    is_sum = np.isclose(above.sum(axis=0, where=~np.isnan(above)), last, rtol=2e-3, atol=0)
    # Where signs are mixed or most cells are 0, a sum is no larger than an ordinary cell.
    terms = np.where(is_sum & ~(above < 0).any(axis=0), (above > 0).sum(axis=0), 0).max()
    if is_sum.all():
        is_varied = len(above) > 2 and np.unique(above).size > 5
        return is_varied or terms >= (2 if may_have_label else 3)  # 1, 2, 3 may well be samples
    return terms >= max(5, len(above) / 2)

"""The time of each short `course` command, from the start of its process to its end."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

from benchmarks.grading import COURSE, measure
from course_tools.materials import course_files


def report(command: str, case: str = "") -> None:
    seconds, _ = measure([*COURSE, *command.split()])
    print(f"| `course {command}` | {case} | {seconds:.1f} |", flush=True)


def answer(copy: str, count: int) -> None:
    for solution in course_files("solutions", "*.ipynb")[:count]:
        shutil.copy(solution, Path(copy, "exercises"))


def main() -> None:
    print("| command | case | seconds |\n| --- | --- | ---: |")
    report("copy mine", "a new copy")
    report("copy mine", "an update with no change")
    report("status mine", "no answers")
    answer("mine", 16)
    report("status mine", "16 answered sheets, the first time")
    report("status mine", "the same again")
    measure([*COURSE, "copy", "full"])
    answer("full", 25)
    report("status full", "25 answered sheets, the first time")
    report("assign 2 --written --out week")
    report("exam 01-12 --versions 2 --out exam")
    report("exam 01-12 --versions 2 --pdf --out pdf")
    report("slides 05-1 --out deck")
    report("slides --out decks", "all decks")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        os.environ["XDG_CACHE_HOME"] = scratch  # where `status` keeps its verdicts, on Linux
        main()

"""Running the lessons, side by side, so that their explorers draw their pictures."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from tqdm import tqdm

from course_tools.book.cells import explorer_folder, is_explorer
from course_tools.notebook_files import execute, read_notebook

# What all the pictures may cost. A shorter course gets its part, and a longer one no more.
CPU_SECONDS, MEGABYTES, EXPLORERS = 600.0, 140.0, 50
MOST_KERNELS = 4


def record_explorers(paths: list[Path], book: Path) -> None:
    notebooks = {path: read_notebook(path) for path in paths}
    counts = {path: sum(map(_has_explorer, notebooks[path].cells)) for path in notebooks}
    share = 1 / max(EXPLORERS, sum(counts.values()))
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_KERNELS))
    # The late lessons are the slow ones, and one of them should not be left to run alone.
    jobs = {
        pool.submit(_record_lesson, path, notebooks[path], book, share): counts[path]
        for path in reversed(notebooks)
        if counts[path]
    }
    try:
        with tqdm(desc="Drawing the explorers", total=sum(counts.values()), smoothing=0) as bar:
            for job in as_completed(jobs):
                for fault in job.result():
                    bar.write(fault, file=sys.stderr)
                bar.update(jobs[job])
    finally:
        pool.shutdown(cancel_futures=True)


def _has_explorer(cell: NotebookNode) -> bool:
    return any(map(is_explorer, cell.get("outputs", [])))


def _record_lesson(path: Path, notebook: NotebookNode, book: Path, share: float) -> list[str]:
    """Run the lesson as far as its last explorer. Return what went wrong in single pictures."""
    cells, recorders = [], {}
    for cell in notebook.cells:
        cells.append(cell)
        if _has_explorer(cell):
            folder = str(book / explorer_folder(path, cell))
            recorders[cell.id] = new_code_cell(
                "__import__('course_tools.book.pictures').book.pictures.record("
                f"Out[max(Out)], {folder!r}, {share * CPU_SECONDS}, {share * MEGABYTES})"
            )
            cells.append(recorders[cell.id])
            notebook.cells = list(cells)
    execute(notebook, path, os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
    return [
        f"{path.name}, cell {name}: {output.text.strip()}"
        for name, recorder in recorders.items()
        for output in recorder.outputs
        if "text" in output
    ]

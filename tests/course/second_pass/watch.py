"""Inside a lesson's kernel: which cell binds, reads and changes each name, and its explorers."""

import gc
import itertools
import time
import warnings
import zlib
from collections import defaultdict

import numpy as np
from IPython.display import display

from course_lib.display import Explorer

MOST_CORNERS = 32
QUICK_SECONDS = 1.0  # a slower cell is not run again: the check of names speaks for it
CLOCKS = {"time", "timeit", "perf_counter", "process_time"}


def install(shell, ids):
    """Watch the cells whose sources are the keys of `ids`."""
    gc.set_threshold(50_000)  # as in conftest.py
    shell.watch = watch = Watch()
    shell.init_create_namespaces(user_ns=watch.namespace(shell.user_ns))
    shell.events.register("pre_run_cell", lambda info: watch.begin(ids.get(info.raw_cell)))
    shell.events.register("post_run_cell", lambda _result: watch.end())
    create = Explorer.__init__

    def remember(explorer, *args, **keywords):
        create(explorer, *args, **keywords)
        watch.explorers.append((watch.cell, explorer))

    Explorer.__init__ = remember


class Watch:
    def __init__(self):
        self.bound = defaultdict(dict)  # name -> cell -> the value that it left there
        self.readers = defaultdict(dict)  # name -> the cells that found it in place
        self.changers = defaultdict(dict)  # name -> the cells that changed its value in place
        self.seconds, self.timed, self.explorers = {}, set(), []
        self.begin(None)

    def namespace(self, names):
        watch, get = self, dict.__getitem__

        class Watched(dict):
            def __getitem__(self, name):
                value = get(self, name)
                if name not in watch.seen:
                    watch.read(name, value)
                return value

            def __setitem__(self, name, value):
                super().__setitem__(name, value)
                if watch.cell and not name.startswith("_"):
                    watch.bound[name][watch.cell] = value
                    if name not in CLOCKS:
                        watch.seen.add(name)

        self.names = Watched(names)
        return self.names

    def save(self):
        self.saved = dict(self.names)

    def restore(self):
        self.names.update(self.saved)

    def begin(self, cell):
        self.cell, self.seen, self.found, self.start = cell, set(), {}, time.process_time()

    def read(self, name, value):
        self.seen.add(name)
        if self.cell and name in self.bound:
            self.readers[name][self.cell] = None
            self.found[name] = value, _contents(value)
            if name in CLOCKS and (callable(value) or isinstance(value, type(time))):
                self.timed.add(self.cell)

    def end(self):
        for name, (value, before) in self.found.items():
            if _contents(value) != before and self.cell not in self.bound[name]:
                self.changers[name][self.cell] = None
        if self.cell:
            self.seconds.setdefault(self.cell, time.process_time() - self.start)
        self.begin(None)

    def answer(self, items):
        display({"text/plain": repr(list(items))}, raw=True)

    def quick_cells(self):
        return [cell for cell, seconds in self.seconds.items() if seconds < QUICK_SECONDS]

    def timed_cells(self):
        return self.timed

    def cells_affected_by(self, edited):
        """That cell, and in their order the cells that read what an affected cell has set."""
        affected = [edited]
        for cell in self.seconds:
            read = [name for name, cells in self.readers.items() if cell in cells]
            if cell != edited and any(self.bound[name].keys() & affected for name in read):
                affected.append(cell)
        return affected

    def name_faults(self):
        for name, readers in self.readers.items():
            binders = self.bound[name]
            if len({id(value) for value in binders.values()}) > 1:
                yield (
                    f"`{name}` is read by {_cells(readers)}, and set by {_cells(binders)}. "
                    "Give each use its own name."
                )
            if self.changers[name]:
                yield (
                    f"`{name}` is set by {_cells(binders)}, and changed in place by "
                    f"{_cells(self.changers[name])}. Use a copy, or a random generator of its own."
                )

    def explorer_faults(self):
        for cell, explorer in self.explorers:
            self.begin(cell)
            try:
                with warnings.catch_warnings():
                    warnings.simplefilter("error", RuntimeWarning)
                    warnings.simplefilter("error", UserWarning)
                    faults = list(_drive(explorer))
            except _DrawingError as error:
                faults = [str(error)]
            self.end()
            yield from (f"The explorer of cell {cell!r}: {fault}." for fault in faults)


class _DrawingError(Exception):
    pass


def _drive(explorer):
    def render(**values):
        try:
            return explorer.render(**values)
        except Exception as error:
            raise _DrawingError(f"at {values or 'its start'} it raises {error!r}") from error

    # A background that is kept would hide the names that it reads.
    explorer._scenes.clear()
    first = render()
    if first != bytes(explorer.image.value):
        yield "its picture is another after the last cell has run"
    for name, control in explorer.controls.items():
        named = [s.value for s in control.stops if s.named and control.kind in ("slider", "play")]
        if len({render(**{name: value}) for value in (*control.extremes, *named)}) == 1:
            yield f"{name} changes nothing"
    corners = list(itertools.product(*(c.extremes for c in explorer.controls.values())))
    for corner in corners[:: len(corners) // MOST_CORNERS | 1]:
        render(**dict(zip(explorer.controls, corner, strict=True)))
    if render() != first:
        yield "a frame leaves a trace in later ones"


def _contents(value, depth=3):
    """Something that changes when an array, a container or a random generator does."""
    if isinstance(value, np.ndarray):
        return zlib.crc32(value.tobytes())
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if depth and isinstance(value, dict | list | tuple | set):
        items = [*value, *value.values()] if isinstance(value, dict) else value
        return [_contents(item, depth - 1) for item in items]
    return id(value)


def _cells(cells):
    return ("cells " if len(cells) > 1 else "cell ") + ", ".join(map(repr, cells))

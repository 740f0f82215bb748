"""Ending a student's endless loop, on any operating system."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

# Several times what the slowest of our checks needs on an old laptop.
PATIENCE = 15.0
CLOCK_FACTOR = 10  # how many times as long code may sleep or wait as it may compute


class TimeIsUp(KeyboardInterrupt):
    """Not an Exception, so that the student's own `except Exception` lets it through."""


@contextmanager
def time_limit(seconds: float | None) -> Iterator[None]:
    """Raise TimeIsUp in the block each time it has computed for this long, or waited far longer.

    Once is not enough: a bare `except:` swallows the exception, and so does any finalizer.
    """
    if seconds is None:
        yield
        return
    thread = ctypes.c_ulong(threading.get_ident())
    # Not an Event: TimeIsUp could cut `Event.set` short, and the interrupts would never end.
    running = threading.Lock()
    running.acquire()

    def ends_within(limit: float) -> bool:
        cpu_end, clock_end = time.process_time() + limit, time.monotonic() + CLOCK_FACTOR * limit
        while (left := min(cpu_end - time.process_time(), clock_end - time.monotonic())) > 0:
            if running.acquire(timeout=max(left, 0.01)):
                return True
        return not running.locked()

    def watch(limit: float) -> None:
        while not ends_within(limit):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(TimeIsUp))
            limit = max(limit, 1)  # time to handle the exception

    watcher = threading.Thread(target=watch, args=[seconds], daemon=True)
    try:
        watcher.start()
        yield
    finally:
        running.release()
        if watcher.is_alive():
            watcher.join()

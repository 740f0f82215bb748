import contextlib
import threading
import time

import pytest

from course_lib.classroom.time_limit import TimeIsUp, time_limit


def compute(seconds=10):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def catch_everything():
    with contextlib.suppress(BaseException):
        compute()


class SlowToDelete:
    """Python drops an exception that is raised in a finalizer."""

    def __del__(self):
        compute()


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("lose_an_interrupt", [catch_everything, SlowToDelete])
def test_a_lost_interrupt_is_followed_by_another(lose_an_interrupt):
    with pytest.raises(TimeIsUp), time_limit(0.05):
        lose_an_interrupt()
        compute()


def test_no_watcher_outlives_a_block_that_ends_near_its_limit():
    before = set(threading.enumerate())
    for k in range(100):
        with contextlib.suppress(TimeIsUp), time_limit(0.001):
            compute(0.012 + k * 1e-4)
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()

"""Building a frame leaves Python's garbage collector as it found it."""

import gc

import pytest

from agentnb import Store
from agentnb.records.garbage import collector_paused


def test_the_collector_is_back_after_a_failure():
    with pytest.raises(ZeroDivisionError), collector_paused():
        _ = 1 / gc.isenabled()
    assert gc.isenabled()


def test_a_collector_that_the_user_turned_off_stays_off():
    gc.disable()
    try:
        assert Store().frames.calls.empty
        assert not gc.isenabled()
    finally:
        gc.enable()

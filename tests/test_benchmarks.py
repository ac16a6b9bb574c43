"""Each case of `benchmarks/everything.py` runs at a tiny size, where it checks its own result."""

import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from agentnb.transcripts.formats import NAMES, format_named, format_of

sys.path.append(str(Path(__file__).parents[1] / "benchmarks"))  # last, as it has a coverage.py

from features import CASES, logs

TINY = 4


@pytest.mark.parametrize(
    ("name", "interface"), [(name, way) for name, case in CASES.items() for way in case.interfaces]
)
def test_a_case_times_one_piece_of_work_and_gets_the_right_result(name, interface):
    if "bubblewrap" in name and sys.platform != "linux":
        pytest.skip("bubblewrap is for Linux")
    finished = []

    @contextmanager
    def timed():
        yield
        finished.append(name)

    CASES[name].run(TINY, interface, timed)
    assert finished == [name]


@pytest.mark.parametrize("name", NAMES)
def test_each_log_format_has_an_input_that_goes_to_its_reader(name):
    assert format_of(logs.FORMATS[name](2)).read is format_named(name).read

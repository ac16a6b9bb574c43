"""The manual's recipe for a benchmark, on tau-bench's own tools, where they are installed."""

import gzip
import re

import pytest
from scenes import PROJECT, shared_data

from agentnb.models import Scripted


@pytest.fixture
def recipe():
    pytest.importorskip("tau_bench", reason="tau-bench is not installed")
    page = (PROJECT / "docs/how-to/replay.md").read_text("utf-8")
    return re.findall(r"```python\n(.*?)```", page, re.DOTALL)[-1]


def stand_in(messages):
    """As the agent, it gives up at once. As the customer, it has no tools, and leaves."""
    return "Is there anything else?" if messages[-1].role == "tool" else "###DONE###"


def test_every_run_replays_and_each_wrong_write_is_refused(recipe, tmp_path, monkeypatch):
    runs = gzip.decompress(shared_data("tau-bench/gpt-4o-airline.json.gz").read_bytes())
    (tmp_path / "gpt-4o-airline.json").write_bytes(runs)
    monkeypatch.chdir(tmp_path)
    names = {"model": Scripted(stand_in)}
    exec(recipe, names)
    replays = [c for c in names["agent"].store.conversations if c.label.endswith("(replay)")]
    assert sum(int(replay.frames.calls.matches.sum()) for replay in replays) == 1164
    assert len(names["tasks"]) == 70
    assert names["study"].effect("refuse", versus="allow").mean == -1

"""A file in each released format opens whole. Never remake one: add a file for a new format."""

import json
import shutil

import pytest
from scenes import PROJECT

from agentnb import Approve, Reply, Store
from agentnb.core.log.database import FORMAT
from agentnb.examples import DRAFT, review_panel, support_desk


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_released_file_reads_as_it_did_and_its_pauses_go_on(version, path):
    kept = PROJECT / "tests" / "formats" / str(version)
    store = Store(shutil.copy(kept.with_suffix(".store"), path))
    for name, columns in json.loads(kept.with_suffix(".json").read_text("utf-8")).items():
        frame = getattr((store.study("study") if name == "samples" else store).frames, name)
        assert {column: list(map(str, frame[column].dropna())) for column in columns} == columns
    assert support_desk(store=store).conversation("desk").last.resume(Approve()).state["refunded"]
    published = review_panel(store=store).conversation("panel").last.resume(Reply("yes"))
    assert published.state["published"] == DRAFT

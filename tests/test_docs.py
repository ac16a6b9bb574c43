"""The manual's examples run, and its tables agree with the code."""

import re

import pytest
from matplotlib import pyplot
from scenes import PROJECT, python

from agentnb import Store

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
EXAMPLE = re.compile(r"(?<!<!-- not run -->\n)^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if EXAMPLE.search(p.read_text("utf-8"))],
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for example in EXAMPLE.findall(page.read_text("utf-8")):
        exec(example, names)
    pyplot.close("all")
    assert len(names) > 2


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name} links to {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [
                    re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings
                ]


def test_the_sites_menu_has_every_page_once():
    listed = re.findall(r'"([^"]+\.md)"', (PROJECT / "zensical.toml").read_text("utf-8"))
    assert sorted(PROJECT / "docs" / name for name in listed) == PAGES[1:]


def test_the_home_page_has_the_readmes_example_which_made_their_picture():
    pages = PROJECT / "README.md", PROJECT / "docs" / "index.md"
    readme, home = (EXAMPLE.findall(page.read_text("utf-8")) for page in pages)
    assert readme == home != []


def test_the_documented_columns_are_the_real_ones():
    sections = (PROJECT / "docs/reference/frames.md").read_text("utf-8").split("\n## ")[1:]
    assert len(sections) == 9
    for section in sections:
        cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
        columns = getattr(Store().frames, section.split()[0]).columns
        assert re.findall(r"`(\w+)`", " ".join(cells)) == [
            c for c in columns[3:] if c not in ("agent", "under")
        ]


def test_the_demo_prints_the_comparison():
    printed = python("import agentnb.examples.__main__").communicate()[0]
    assert re.search(r"half +completed +40.0", printed)

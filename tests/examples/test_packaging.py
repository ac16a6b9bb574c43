"""The package has the tutorials, and no other notebook that lies beside them."""

import tomllib
from pathlib import Path

from scenes import PROJECT


def test_each_tutorial_is_packaged_by_its_name():
    settings = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))
    packaged = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["shared-data"]
    del packaged["docs"]
    tutorials = sorted((PROJECT / "notebooks").glob("[0-9]-*.ipynb"))
    assert [PROJECT / source for source in packaged] == tutorials
    assert [Path(target).name for target in packaged.values()] == [each.name for each in tutorials]

"""What pyproject.toml declares."""

import tomllib

from packaging.requirements import Requirement
from packaging.version import Version

import roca
from tests.support.data import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def test_c4_dask_is_new_enough_to_list_all_workers():
    [dask] = [each for each in map(Requirement, PROJECT["dependencies"]) if each.name == "dask"]
    assert "2025.3.0" not in dask.specifier


def test_c7_the_version_is_that_of_the_changelog_and_tells_old_workers_apart():
    assert PROJECT["version"] == roca.__version__
    assert Version(roca.__version__) > Version("0.2.0")
    assert f"## {roca.__version__}" in (ROOT / "CHANGELOG.md").read_text()

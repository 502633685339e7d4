"""The manual's examples run, and its reference is complete."""

import importlib
import re
import shlex
from pathlib import Path

import pytest

from data_catalog.catalog.file import load_catalog
from flows.cli.main import app
from tests.support.data import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BENCHMARKS = [
    *sorted(path.stem for path in (ROOT / "benchmarks").glob("*.py")),
    "acceptance.__main__",
    "acceptance.peers",
    "items.__main__",
    "items.cost",
    "items.search",
    "label_errors.__main__",
    "labels.__main__",
    "numbers.__main__",
    "pairs.__main__",
    "verdict.__main__",
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def commands(page):
    lines = [line for block in blocks(page, "sh") for line in block.splitlines()]
    return [shlex.split(line, comments=True)[1:] for line in lines if re.match(r"(\.venv/bin/)?roca ", line)]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page):
    exec("\n".join(blocks(page, "python")), {})
    for block in blocks(page, "yaml"):
        Path("example.yaml").write_text(block)
        assert load_catalog("example.yaml").datasets
    for words in commands(page):
        app.parse_args(words, exit_on_error=False)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
    for target, part in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text()):
        titles = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text(), re.MULTILINE)
        assert part in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_first_audit_as_written(roca, prefect_url, shared_cluster_as_local):
    page = ROOT / "docs/first-audit.md"
    exec(blocks(page, "python")[0], {})
    runs = [roca(*words) for words in commands(page)]
    assert [ran.code for ran in runs] == [0] * 5
    assert "probably anticausal" in runs[-1].out


def test_the_reference_names_every_command_and_every_flag_of_audit(roca):
    reference = (ROOT / "docs/reference.md").read_text()
    flags = set(re.findall(r"(?<![\w-])--(?!no-)[a-z-]+", roca("audit", "--help").out))
    assert len(flags) > 30
    assert [flag for flag in flags if f"`{flag}`" not in reference] == []
    assert [name for name in app if not name.startswith("-") and f"`roca {name}" not in reference] == []


def test_the_deployed_catalog_loads():
    assert load_catalog(str(ROOT / "deploy/roca.yaml")).store.startswith("s3://")


@pytest.mark.parametrize("script", BENCHMARKS)
def test_the_benchmarks_that_it_cites_can_be_imported(script):
    assert importlib.import_module(f"benchmarks.{script}").__doc__

"""The store and the catalog that commit cb97ccc wrote open whole, and serve as a baseline."""

import json
import shutil
from pathlib import Path

import jsonschema
import numpy as np
import pandas as pd
import pytest

from data_catalog.catalog.file import load_catalog
from data_catalog.storage.file_info import FileInfo
from data_catalog.storage.locations import Location
from data_catalog.store.root import Store
from tests.support.data import ROOT, picture, save
from tests.support.deliveries import rides
from tests.support.pinned import leaves


@pytest.fixture(autouse=True)
def store(_in_an_empty_folder):
    shutil.copytree(ROOT / "tests/fixtures/store-cb97ccc", ".", dirs_exist_ok=True)
    return Store(Location.of("store"))


def test_it_opens_whole(store, roca):
    schema = json.loads((ROOT / "docs/report.schema.json").read_text())
    entries = load_catalog("roca.yaml").datasets
    for name in ("rides", "stripes"):
        history = store.existing(name)
        for version in history.all():
            stored = json.loads(history.file(version, "report.json").read())
            jsonschema.validate(stored, schema)
            del stored["accepted"]
            assert leaves(stored).items() <= leaves(history.report(version).model_dump(mode="json")).items()
        # With another digest, the entry would be audited again.
        assert history.last_manifest().settings == entries[name].digest()
    assert roca("check", "--json").json == {"sound": True, "findings": []}
    assert roca("suspects", "rides", 1, "--json").json[0]["id"].startswith("ride-1-")
    assert "no longer recorded" in roca("show", "rides", 4).out


def test_its_comparisons_get_their_accounts(store):
    history = store.existing("rides")
    comparison = history.report(history.summary(2)).comparison
    assert comparison.advice
    assert comparison.summary == f"{comparison.account} {comparison.advice}"
    assert all(reading.advice == f"{reading.account} {comparison.advice}" for reading in comparison.readings)


@pytest.mark.parametrize("resolution", ["ns", "ms"])
def test_its_samples_fit_the_next_deliveries_however_those_are_saved(roca, resolution):
    for month, unit in ((5, resolution), (6, "s")):
        data = rides(month).drop(columns="temperature").astype({"wait": f"timedelta64[{unit}]", "member": int})
        save(data.rename(columns=str.upper), f"rides/2026-0{month}/rides.parquet")
    ran = roca("audit", "rides", "--in-process", "--json")
    assert [each["decision"] for each in ran.json["published"]] == ["accept", "accept"]
    assert ran.json["problems"] == ran.json["acceptance"]["moved_columns"] == []
    assert len(ran.json["acceptance"]["baseline"]) == 5


def test_its_hashes_still_tell_rows_that_are_sent_again(roca):
    save(rides(4).drop(columns="temperature"), "rides/2026-05/rides.parquet")
    [cause] = roca("audit", "rides", "--in-process", "--json").json["published"][0]["causes"]
    assert "were in 2026-04 (version 4) already" in cause


def test_its_versions_are_exported_while_their_files_are_untouched(roca):
    file = Path(save(rides(2), "rides/2026-02/rides.parquet"))
    words = ("export", "rides", 2, "--to", "out", "--in-process")
    assert "nothing shows that their rows are the same" in roca(*words).err
    # The fixture lacks the file itself, so its record is given the stamp of this one.
    [record] = Path("store/datasets/rides").glob("v2-*/delivery.json")
    stamps = {"2026-02/rides.parquet": FileInfo.of(Location.of(str(file)).details()).stamp}
    record.write_text(json.dumps(json.loads(record.read_text()) | {"files": stamps}))
    assert roca(*words).code == 0
    good, returned = (pd.read_parquet(f"out/{side}")["ride"] for side in ("good", "returned"))
    assert 0 < len(returned) < 20
    assert sorted([*good, *returned]) == sorted(rides(2)["ride"])


@pytest.mark.model
def test_its_cached_vectors_are_used(roca):
    pytest.importorskip("transformers")
    rng = np.random.default_rng(0)
    for number in range(24):
        kind = ("across", "down")[number % 2]
        Path("stripes", kind).mkdir(parents=True, exist_ok=True)
        Path("stripes", kind, f"{number}.png").write_bytes(picture(kind, rng))
    report = roca("audit", "stripes", "--in-process", "--json").json
    assert (report["embedding"]["computed"], report["embedding"]["cached"]) == (0, 24)


def test_a11_pruning_takes_the_ids_and_thumbnails_out_of_its_pages(roca):
    def pages():
        return "".join(page.read_text() for page in Path("store").rglob("report.html"))

    assert "ride-1-" in pages()
    assert "<img" in pages()
    assert roca("prune", "--references", "--older-than-days", 0).code == 0
    assert "ride-1-" not in pages()
    assert "<img" not in pages()
    assert pages().count("<h3>Gates</h3>") == 4

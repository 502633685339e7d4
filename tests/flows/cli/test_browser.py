"""Each kind of page, in a real browser."""

import contextlib
import os
import re
import shutil
from datetime import timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import roca
from data_catalog.storage.locations import Location
from data_catalog.store.root import Store
from flows.cli.main import main
from roca.report.overview import history_page
from roca.report.status import Status
from tests.support.browser import LAPTOP, Visit, chromium
from tests.support.checker import rows_of
from tests.support.data import ROOT, frame, pictures, save, write_catalog
from tests.support.deliveries import houses, in_kilometres, trips, with_wrong_labels
from tests.support.items import reviews

pytestmark = pytest.mark.server

SMALL = {"bootstraps": 3, "surrogates": 59, "draws": 1}
LONG = "a_very_long_name_without_any_space_" * 4


def labelled_by_three(data):
    return data.assign(by=np.array(["first", "second", LONG])[data.index % 3])


def careless(data):
    return with_wrong_labels(data, data.index % 6 == 2)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture(scope="module")
def store(tmp_path_factory, browser):
    """Ordinary months, new class shares, two faults, a file that cannot be read, and a data set that is healthy."""
    folder = tmp_path_factory.mktemp("pages")
    usual = [trips(month, separation=2.5) for month in range(6)]
    months = [*usual[:3], trips(4, shares=(0.8, 0.1, 0.1), separation=2.5), in_kilometres(usual[4]), careless(usual[5])]
    with contextlib.chdir(folder):
        for number, month in enumerate(months, 1):
            save(labelled_by_three(month).rename(columns={"fare": LONG}), f"in/2026-{number:02}/a.parquet")
        Path("broken.parquet").write_bytes(b"PAR1")
        entry = {"label": "label", "test": SMALL}
        monthly = {"source": "in", "delivery": {"kind": "partition"}, "columns": {"roles": {"by": "labeller"}}}
        datasets = {
            "trips": entry | monthly | {"gates": {"fail_on": "reject", "min_rows": 100}},
            "a-rule": entry | {"source": str(save(frame("causal"), "rule.parquet"))},
            "broken": entry | {"source": "broken.parquet"},
        }
        write_catalog(datasets=datasets)
        with pytest.MonkeyPatch.context() as patch:
            # The command quiets its libraries through the environment.
            patch.setattr(os, "environ", os.environ.copy())
            assert [main(["audit", name, "--in-process"]) for name in datasets] == [3, 0, 2]
    return folder / "roca-store"


def report_of(store, name, version):
    (page,) = store.glob(f"datasets/{name}/v{version}-*/report.html")
    return page


def test_every_page_of_a_store_is_sound_on_a_phone(browser, store):
    visit = Visit(browser)
    assert visit.crawl(store / "index.html") == set(store.rglob("*.html"))
    assert visit.faults == []


def test_each_kind_of_page_and_decision_is_sound_in_the_dark(browser, store):
    visit = Visit(browser, scheme="dark")
    [history] = (store / "datasets/trips").glob("*.html")
    for page in (store / "index.html", history, *(report_of(store, "trips", version) for version in (1, 4, 6))):
        visit.check(page)
    assert visit.faults == []


def test_the_checks_find_a_bad_page(browser):
    Path("bad.html").write_text(
        '<div style="width: 900px; color: #eee">Pale</div><a href="gone.html">A</a><a href="#gone">B</a>'
        '<table style="width: 30px; overflow-wrap: anywhere"><tr><td>Unbreakable</td></tr></table>'
        '<img src="http://127.0.0.1:9/a.png"><script>console.error("Oh")</script>'
    )
    visit = Visit(browser)
    visit.check("bad.html")
    faults = "\n".join(visit.faults)
    for sign in ("sideways", "color-contrast", "gone.html", "missing part", "outside request", "console error: Oh"):
        assert sign in faults
    assert "breaks the word Unbreakable" in faults


def test_clicks_lead_from_the_index_to_a_cause_and_back(browser, store):
    page = Visit(browser, LAPTOP).open(store / "index.html")
    assert page.locator("tbody td:first-child").all_inner_texts() == ["broken", "trips", "a-rule"]
    page.get_by_role("link", name="trips", exact=True).click()
    page.locator("svg a", has_text="2026-04: review").locator("text").click()
    page.get_by_role("link", name="Newer: 2026-05").click()
    page.get_by_role("link", name="Read the full report").click()
    assert "Reject" in page.locator(".decision h2").inner_text()
    assert "kilometres for miles" in page.locator(".decision").inner_text()
    page.get_by_role("link", name="All data sets").click()
    assert page.locator("h1").inner_text() == "Audited data sets"


@pytest.mark.parametrize("version", [1, 4, 5, 6])
def test_the_first_screen_has_one_decision_and_one_thing_to_do(browser, store, version):
    page = Visit(browser, LAPTOP).open(report_of(store, "trips", version))
    direction = page.locator(".direction-line").bounding_box()
    assert direction["y"] + direction["height"] <= LAPTOP["height"]
    assert direction["height"] < 60
    assert page.locator(".decision").inner_text().count("What to do:") == 1
    assert re.search(r"(about|over) \d+%", page.locator(".direction-line").inner_text())


def test_the_listed_rows_download_until_they_are_pruned(browser, store, roca):
    shutil.copytree(store, "copy")
    visit = Visit(browser, LAPTOP)
    page = visit.open(report_of(Path("copy"), "trips", 6))
    assert "--catalog" in page.locator(".decision").inner_text()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    rows = pd.read_csv(download.value.path())
    assert {"labeller", "reason", "label", "distance"} <= set(rows)
    assert (rows["labeller"] == LONG).sum() == 200

    roca("prune", "--older-than-days", 0, "--references", "--store", "copy")
    for file in (report_of(Path("copy"), "trips", 6), "copy/datasets/trips/pages/6.html"):
        visit.check(file)
        assert "Download" not in visit.page.locator("main").inner_text()
    assert visit.faults == []


def test_the_stores_own_pages_carry_what_came_later(browser, store, roca):
    shutil.copytree(store, "roca-store")
    roca("accept", "trips", 6, "--reason", "We <b>relabel</b> them ourselves")
    visit = Visit(browser, LAPTOP)
    page = visit.open("roca-store/index.html")
    page.get_by_role("link", name="2026-06").click()
    text = page.locator("main").inner_text()
    assert "was accepted" in text
    assert "We <b>relabel</b> them ourselves" in text
    assert "newest version" in text
    visit.check("roca-store/datasets/trips/history.html")
    titles = " ".join(page.locator("figcaption").all_inner_texts())
    assert "Which problems came when" in titles
    assert "labels of second" in titles
    assert page.locator(".dates").first.inner_text().split() == [f"2026-0{month}" for month in range(1, 7)]
    assert visit.open("roca-store/datasets/a-rule/history.html").locator("figure").count() == 0
    assert visit.faults == []


def test_late_failed_gates_numbers_a_redelivery_and_the_vendors_page_are_sound(browser, roca):
    prices = houses(0, 300)
    slipped = prices.assign(price=prices["price"].mask(prices.index % 25 == 0, 10 * prices["price"]))
    gates = {"max_age_hours": 1, "min_rows": 1000, "expect": "anticausal"}
    entry = {"source": "in", "label": "price", "delivery": {"kind": "partition"}, "test": SMALL, "gates": gates}
    write_catalog(datasets={"a": entry})
    for data in (slipped, prices):
        os.utime(save(data, "in/1/a.parquet"), (0, 0 if data is slipped else 60))
        ran = roca("audit", "a", "--in-process")
        if data is slipped:
            roca("export", "a", "--to", "out", "--in-process")
    assert sum(line.startswith("roca: ") for line in ran.err.splitlines()) == 3
    visit = Visit(browser)
    assert len(visit.crawl("roca-store/index.html")) == 6
    assert "Late" in visit.open("roca-store/index.html").locator("main").inner_text()
    assert "was replaced" in visit.open("roca-store/datasets/a/pages/1.html").locator("h2").inner_text()
    assert visit.check(next(Path("out/vendor").glob("*.html"))) == set()
    assert visit.faults == []


def test_a_report_has_its_parts_in_order_and_in_plain_words(browser, store):
    page = Visit(browser, LAPTOP).open(report_of(store, "trips", 4))
    assert page.locator("main > h2").all_inner_texts() == [
        "What changed",
        "The labels",
        "The columns",
        "The evidence for the direction",
        "What was left out, and why",
        "How to reproduce it",
    ]
    text = page.locator("main").inner_text()
    assert "The options that were tried" in text
    assert not re.search(r"P\([XY]|\de[+-]\d\d\b", text.partition("Fingerprint")[0])


def test_a_healthy_causal_set_has_no_colour_of_alarm(browser, store):
    for file in (report_of(store, "a-rule", 1), store / "datasets/a-rule/history.html"):
        page = Visit(browser, LAPTOP).open(file)
        assert page.locator(".review, .reject, .failed").count() == 0
        assert page.locator(".accept").count() > 0


def test_a_page_is_dark_in_dark_mode_but_not_in_print(browser, store):
    page = Visit(browser, LAPTOP, "dark").open(report_of(store, "trips", 5))

    def brightness(selector, part):
        colour = page.locator(selector).first.evaluate(f"element => getComputedStyle(element).{part}")
        return np.mean([int(channel) for channel in re.findall(r"\d+", colour)[:3]])

    assert brightness("body", "backgroundColor") < 50
    assert brightness(".picture > svg text", "fill") > 200
    page.emulate_media(media="print")
    assert brightness("body", "backgroundColor") == 255
    assert brightness(".picture > svg text", "fill") < 50


def test_the_pages_from_python_are_sound(browser):
    months = [trips(month) for month in range(4)]
    spoilt = labelled_by_three(careless(trips(5, separation=3)))
    results = {
        "audit": roca.audit(pd.concat([spoilt, spoilt[:9]]), label="label", roles={"by": "labeller"}, **SMALL),
        "comparison": roca.compare(months, in_kilometres(trips(9)), label="label", direction="anticausal"),
        "errors": roca.find_label_errors(spoilt, label="label", roles={"by": "labeller"}),
    }
    visit = Visit(browser)
    for name, result in results.items():
        result.save(f"{name}.html")
        assert visit.check(f"{name}.html") <= {Path(f"{name}.html").resolve()}
    assert visit.faults == []


def test_a_report_on_images_and_the_page_to_check_them_are_sound(browser, audit, roca):
    pytest.importorskip("transformers")
    data = pictures(80)
    data.loc[:3, "label"] = ["down", "across"] * 2
    report = audit(save(data, "a.parquet"), "--label", "label", "--image-size", 28).json
    visit = Visit(browser)
    visit.check(report["location"])
    assert visit.faults == []
    assert visit.page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") >= 16

    drawn = roca("recheck", "a", "--rows", 20, "--json").json
    visit.check(drawn["page"])
    assert visit.faults == []
    assert visit.page.evaluate("document.images[0].naturalWidth") > 0
    assert all((Path(drawn["workbook"]).parent / row["picture"]).is_file() for row in rows_of(drawn["workbook"]))


def test_a_report_on_text_and_its_page_for_the_vendor_are_sound(browser, audit, roca):
    pytest.importorskip("sentence_transformers")
    data = reviews(60)
    data.loc[:3, "text"] += " <script>alert(1)</script>"
    report = audit(save(data, "a.parquet"), "--label", "label", "--text", "text").json
    roca("export", "a", "--to", "out", "--in-process")
    visit = Visit(browser)
    for page in (report["location"], next(Path("out/vendor").glob("*.html"))):
        visit.check(page)
        assert "<script>alert(1)" in visit.page.locator("main").inner_text()
    assert visit.faults == []


def test_a_history_of_200_deliveries_is_sound_and_small(browser, store):
    versions = Store(Location.of(str(store))).dataset("trips").all()
    start = versions[0].created_at
    many = [
        versions[day % len(versions)].model_copy(
            update={"version": day + 1, "delivery": f"day={start + timedelta(days=day):%Y-%m-%d}"}
        )
        for day in range(200)
    ]
    shutil.copytree(store, "copy")
    file = Path("copy/datasets/trips/history.html")
    for version in many:
        (file.parent / "pages" / f"{version.version}.html").touch()
    file.write_text(history_page("trips", many, Status(), start))
    visit = Visit(browser)
    visit.check(file)
    assert visit.faults == []
    assert file.stat().st_size < 1e6


def test_versions_of_release_0_2_0_appear_in_the_history_and_the_index(browser, audit):
    shutil.copytree(ROOT / "tests/fixtures/store-format-1", "roca-store")
    audit(save(frame(), "new.parquet"), "--label", "label")
    visit = Visit(browser)
    visit.check("roca-store/index.html")
    assert "No decision" in visit.page.locator("tr", has_text="orders").inner_text()

    audit("new.parquet", "--label", "label", "--name", "orders")
    assert len(visit.check("roca-store/datasets/orders/history.html")) == 8
    assert visit.page.locator("tbody tr").count() == 3
    assert visit.faults == []

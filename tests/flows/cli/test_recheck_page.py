"""The page on which a person checks rows, in a real browser: from the first key to the verdict."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.support.browser import LAPTOP, PHONE, Visit, chromium
from tests.support.checker import rows_of
from tests.support.data import save
from tests.support.deliveries import houses, trips, with_wrong_labels

pytestmark = pytest.mark.server

HOSTILE = {"early": "</script><b>x", "late": '=1+1, "so"', "on_time": "Müller"}


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


def saved_answers(page):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save the answers").click()
    download.value.save_as("answers.csv")
    return "answers.csv"


@pytest.mark.parametrize("viewport", [PHONE, LAPTOP], ids=["phone", "laptop"])
def test_a_checker_goes_from_the_first_key_to_the_verdict(browser, audit, roca, viewport):
    sound = trips(0, 300)
    data = with_wrong_labels(sound, sound.index % 3 == 0).replace({"label": HOSTILE})
    notes = [f"<img src=x onerror=alert({row})> is a note" for row in data.index]
    save(data.assign(note=notes, annotator=np.resize(["<i>day", "night"], 300)), "trips.parquet")
    audit("trips.parquet", "--label", "label", "--max-label-errors", 0.05)
    drawn = roca("recheck", "trips", "--rows", 24, "--show", "note", "--json").json
    assert rows_of(drawn["workbook"])[0]["note"].startswith("<img")
    visit = Visit(browser, viewport)
    visit.check(drawn["page"])
    page = visit.page
    classes = page.locator("#classes span").all_inner_texts()
    assert sorted(classes[:-1]) == sorted(HOSTILE.values())

    def true_place():
        note = page.locator("#row tr", has_text="note").locator("td").inner_text()
        return classes.index(HOSTILE[sound["label"][notes.index(note)]])

    page.keyboard.press(str((true_place() + 1) % 3 + 1))
    page.keyboard.press("ArrowLeft")
    for _ in range(10):
        page.keyboard.press(str(true_place() + 1))
    page.reload()
    assert "Row 11 of 24. 10 answered." in page.locator("#progress").inner_text()
    page.keyboard.press("ArrowRight")
    for _ in range(13):
        page.locator("#classes button").nth(true_place()).click()
    page.get_by_role("button", name="Go to a skipped row").click()
    assert "Row 11 of 24. 23 answered." in page.locator("#progress").inner_text()

    settled = roca("recheck", "trips", "--answers", saved_answers(page), "--json")
    result = settled.json["result"]
    assert (settled.code, result["verdict"], result["checked"], result["skipped"]) == (3, "breached", 23, 1)
    assert {(each["label"], each["true_class"]) for each in result["confusions"]} <= {
        (HOSTILE[wrong], HOSTILE[true])
        for true, wrong in [("early", "late"), ("late", "on_time"), ("on_time", "early")]
    }
    assert Path(settled.json["record"]) in visit.crawl("roca-store/index.html")
    assert "The limit of 5% is breached" in visit.open(settled.json["record"]).inner_text("main")
    assert visit.faults == []


def test_one_of_many_classes_is_found_by_typing(browser, audit, roca):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 40
    save(
        pd.DataFrame({"x": y + rng.normal(0, 0.3, 400), "z": rng.random(400), "y": [f"kind {n}" for n in y]}),
        "a.parquet",
    )
    audit("a.parquet", "--label", "y")
    visit = Visit(browser)
    visit.check(roca("recheck", "a", "--rows", 20, "--json").json["page"])
    for typed in ("KIND 3", "39"):
        visit.page.keyboard.type(typed)
        visit.page.keyboard.press("Enter")
    assert list(pd.read_csv(saved_answers(visit.page))["answer"].dropna()) == ["kind 3", "kind 39"]
    assert visit.faults == []


def test_a_number_is_typed_in(browser, audit, roca):
    audit(save(houses(0, 300), "houses.parquet"), "--label", "price")
    visit = Visit(browser, PHONE)
    visit.check(roca("recheck", "houses", "--rows", 20, "--json").json["page"])
    for typed in ("2,310.5", "-4"):
        visit.page.keyboard.type(typed)
        visit.page.keyboard.press("Enter")
    result = roca("recheck", "houses", "--answers", saved_answers(visit.page), "--json").json["result"]
    assert (result["checked"], result["wrong"]) == (2, 2)
    visit.crawl("roca-store/index.html")
    assert visit.faults == []

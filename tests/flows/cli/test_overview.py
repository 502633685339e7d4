"""What the index and the history say of deliveries that are late, or could not be read."""

import html
import os
import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from roca.report.overview import DataSetState, index_page
from roca.report.status import Status
from tests.support.data import save, write_catalog
from tests.support.deliveries import in_kilometres, trips

pytestmark = pytest.mark.slow

INDEX = "roca-store/index.html"
HISTORY = "roca-store/datasets/trips/history.html"


def text_of(page):
    body = Path(page).read_text().partition("<body>")[2]
    return " ".join(html.unescape(re.sub("<[^>]+>", "", body)).split())


def catalog(**gates):
    entry = {"source": "in", "label": "label", "delivery": {"kind": "partition"}, "gates": gates}
    write_catalog(datasets={"trips": entry})


def deliver(month, data):
    return save(data, f"in/2026-{month:02}/a.parquet")


def test_each_unreadable_delivery_is_shown_until_it_is_mended(audit):
    catalog()
    files = [deliver(month, trips(month)) for month in (1, 2, 3)]
    for file in files[:2]:
        file.write_bytes(b"PAR1")
    assert audit("trips").code == 2
    for page in (INDEX, HISTORY):
        assert "Not audited: 2026-01" in text_of(page)
        assert "Not audited: 2026-02" in text_of(page)
    assert "1 data set needs attention" in text_of(INDEX)

    for month in (1, 2):
        deliver(month, trips(month))
    assert audit("trips").code == 0
    assert "No data set needs attention" in text_of(INDEX)
    assert "Not audited" not in text_of(HISTORY)


def test_an_entry_that_is_refused_before_any_server_starts_is_shown(roca):
    catalog()
    deliver(1, trips(1)).write_bytes(b"PAR1")
    assert roca("audit", "trips").code == 2
    assert "Not audited" in text_of(INDEX)
    assert "No delivery has been audited yet" in text_of(HISTORY)
    assert "Did you mean" not in roca("history", "trips").err


def test_a_one_off_command_that_fails_leaves_no_trace(audit):
    assert audit(deliver(1, trips(1)), "--label", "typo").code == 2
    assert not Path(INDEX).exists()


def test_a_late_delivery_is_shown_until_one_arrives(audit):
    catalog(max_age_hours=100)
    two_days_ago = time.time() - 48 * 3600
    os.utime(deliver(1, trips(1)), (two_days_ago, two_days_ago))
    assert audit("trips").code == 0
    written = Path(INDEX).stat().st_mtime_ns
    assert audit("trips").code == 0
    assert Path(INDEX).stat().st_mtime_ns == written

    catalog(max_age_hours=24)
    assert audit("trips").code == 3
    assert "Late: The next delivery was due by" in text_of(INDEX)
    deliver(2, trips(2))
    assert audit("trips").code == 0
    assert "Late" not in text_of(INDEX)


def test_an_entry_whose_own_runs_have_stopped_turns_late_too():
    now = datetime.now(UTC)
    standings = [DataSetState("stopped", None, Status(due_at=now + timedelta(hours=1)))]
    assert "Late" not in index_page(standings, now)
    assert "Late" in index_page(standings, now + timedelta(hours=2))


def test_a_backfill_does_not_hide_a_rejection(audit, roca):
    catalog()
    for month in (2, 3, 4):
        deliver(month, trips(month))
    deliver(5, in_kilometres(trips(5)))
    audit("trips")
    deliver(1, trips(1))
    assert audit("trips").json["published"][0]["decision"] == "accept"
    assert "Reject: distance is" in text_of(INDEX)
    assert "2026-05: at fault" in text_of(HISTORY)
    assert "`distance` is" in roca("history", "trips").out
    roca("accept", "trips", 4)
    assert "No data set needs attention" in text_of(INDEX)


def test_a_damaged_neighbour_is_named(audit):
    file = deliver(1, trips(1))
    audit(file, "--label", "label", "--name", "first")
    Path("roca-store/datasets/first/versions/1.json").write_text("{")
    assert audit(file, "--label", "label", "--name", "second").code == 0
    assert "1.json is damaged" in text_of(INDEX)


def test_compare_writes_its_page(roca):
    words = ("compare", deliver(1, trips(1)), deliver(2, in_kilometres(trips(2))), "--label", "label", "--in-process")
    assert roca(*words, "--json", "--html", "out/page.html").json["decision"] == "review"
    assert "The values of distance" in text_of("out/page.html")
    refused = roca(*words, "--html", "out")
    assert refused.code == 2
    assert "Cannot write out" in refused.err

"""What `roca audit` publishes, and what can be read back."""

import html
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from tests.support.data import frame, nights, save, write_catalog


def page_of(report):
    return Path(report["location"]).read_text()


def test_versions_accumulate_and_can_be_read(audit, roca):
    old, new = nights(2)
    first = audit(save(old, "a.parquet"), "--label", "label").json
    first_page = page_of(first)
    assert first["change"] is None

    save(new[(new["label"] == "c0") | (new.index % 3 == 0)], "a.parquet")
    second = audit("a.parquet", "--label", "label", "--method", "paper").json
    assert second["version"] == 2
    assert second["change"] == "cause"
    assert second["verdict"] == second["paper"]["verdict"]
    assert "correct its probabilities" in page_of(second)
    assert page_of(first) == first_page

    assert [version["version"] for version in roca("history", "a", "--json").json] == [1, 2]
    assert "version 1" in roca("show", "a", 1).out
    assert roca("show", "a", 9).code == 2
    assert roca("history", "b").code == 2


def test_a_renamed_column_leaves_the_change_undetermined(audit):
    old, new = nights(2)
    audit(save(old, "a.parquet"), "--label", "label")
    report = audit(save(new.rename(columns={"x0": "z"}), "a.parquet"), "--label", "label").json
    assert report["change"] == "undetermined"
    assert report["comparison"]["column_differences"] == ["'x0' is gone", "'z' is new"]


def test_no_rows_are_stored_if_the_user_says_so(audit):
    assert audit(save(frame(), "a.parquet"), "--label", "label", "--no-keep-sample").code == 0
    assert not Path("roca-store/datasets/a/samples").exists()


def test_an_entry_is_audited_again_only_for_new_settings_or_by_force(audit):
    write_catalog(datasets={"a": {"source": str(save(frame(), "a.parquet")), "label": "label"}})
    assert audit("a").json["version"] == 1
    assert audit("a").json["version"] == 1
    assert audit("a", "--seed", 1).json["version"] == 2
    assert audit("a", "--seed", 1, "--force").json["version"] == 3


def test_the_page_is_self_contained(roca):
    page = page_of(roca("audit", save(frame(), "a.parquet"), "--label", "label", "--in-process", "--json").json)
    assert "<svg" in page
    assert len(page) < 1e6
    assert "<script" not in page
    assert 'src="http' not in page


def test_the_reports_command_reproduces_it(audit, roca):
    save(frame().assign(**{"it's": np.arange(400) % 3}), "a b.parquet")
    flags = ("--label", "label", "--role", "it's=categorical", "--missing-label", "-1", "--seed", 4)
    first = audit("a b.parquet", *flags).json
    command = html.unescape(re.search("<pre>roca (audit.*)</pre>", page_of(first))[1])
    again = roca(*shlex.split(command), "--json", "--in-process").json
    assert again["calibrated"] == first["calibrated"]
    assert again["paper"] == first["paper"]


def test_users_text_stays_text(audit):
    script = "<script>alert(1)</script>"
    markup = "_*$x^$* [a](b)"
    bad_maths = "$\\bad$"
    image = "<img src=x>"
    data = frame(classes=4).replace(
        {"label": {"c0": script, "c1": markup, "c2": script.upper() + "!", "c3": bad_maths}}
    )
    page = page_of(audit(save(data.assign(**{image: 1}), "a.parquet"), "--label", "label").json)
    # A history has charts from its second version on.
    audit("a.parquet", "--label", "label")
    history = Path("roca-store/datasets/a/history.html").read_text()
    assert "<script" not in (page + history).lower()
    assert image not in page
    for text in (script, markup, image):
        assert text in html.unescape(page)
    for text in (markup, bad_maths):
        assert text in html.unescape(history)


@pytest.mark.parametrize(
    ("entry", "flags", "message"),
    [
        ({}, ["--scheduler", "tcp://127.0.0.1:1"], "cannot be combined with --scheduler"),
        ({"source_options": {"token": "${block:vendor}"}}, [], "Leave out --in-process"),
    ],
)
def test_in_process_refuses_what_needs_a_server(audit, entry, flags, message):
    write_catalog(datasets={"a": {"source": str(save(frame(), "a.parquet")), "label": "label"} | entry})
    ran = audit("a", *flags)
    assert ran.code == 2
    assert message in ran.err


def test_in_process_says_that_it_notifies_nobody(audit):
    entry = {"source": str(save(frame(), "a.parquet")), "label": "label", "notify": ["slack-webhook/team"]}
    write_catalog(scheduler="tcp://127.0.0.1:1", datasets={"a": entry})
    ran = audit("a", "--expect", "causal")
    assert ran.code == 3
    assert "Nobody will be notified" in ran.err

import contextlib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_catalog.catalog.editing import add_entry
from data_catalog.catalog.entry import Entry, Overrides, Schedule
from data_catalog.catalog.file import load_catalog
from data_catalog.catalog.jobs import Request, default_name, find_job
from roca.errors import InputError
from tests.support.data import frame, save

ENTRY = "datasets:\n  orders:\n    source: in\n    label: label\n"


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ("    gates:\n      expct: causal", r"line 6: datasets\.orders\.gates\.expct: unknown setting"),
        ("    test: {alpha: 7}", r"line 5: datasets\.orders\.test\.alpha"),
        ("    schedule: {cron: daily}", "not a cron schedule"),
        ("    schedule: {cron: '0 6 * * *', timezone: Mars}", "not a time zone"),
        ("    label: other", r"line 5: datasets\.orders\.label is given twice"),
        ("  ../x: {source: a, label: b}", "line 5: '../x' cannot name"),
        ("    source_options: {secret: hunter2: x}", "line 5: not valid YAML"),
        ("    image: a\n    text: b", "not both"),
    ],
)
def test_mistakes_point_at_the_entry_and_key(more, message):
    Path("roca.yaml").write_text(ENTRY + more)
    with pytest.raises(InputError, match=message) as refusal:
        load_catalog("roca.yaml")
    assert "hunter2" not in str(refusal.value)


def test_overrides_are_laid_over_an_entry():
    Path("roca.yaml").write_text(ENTRY + "    test: {alpha: 0.1, seed: 5}")
    job = find_job(Request("orders", overrides=Overrides.of({"test": {"seed": 0}})))
    assert job.entry.test.alpha == 0.1
    assert job.entry.test.seed == 0


def test_a_rule_across_keys_is_judged_only_once_they_are_merged():
    strict = Overrides.of({"test": {"alpha": 0.001}})
    entry = Entry(source="in", label="y", test={"surrogates": 1999})
    assert entry.overridden(strict).test.alpha == 0.001
    with pytest.raises(InputError, match="at least 1999 surrogates"):
        Entry(source="in", label="y").overridden(strict)


def test_secrets_come_from_the_environment(monkeypatch, tmp_path):
    Path("conf").mkdir()
    Path("conf/c.yaml").write_text(ENTRY + "    source_options: {token: '${VENDOR}'}")
    job = find_job(Request("orders", catalog="conf/c.yaml"))
    with pytest.raises(InputError, match="VENDOR is not set"):
        job.open_source()
    monkeypatch.setenv("VENDOR", "hunter2")
    source = job.open_source()
    assert source.location.url == str(tmp_path / "conf/in")
    assert source.location.options == {"token": "hunter2"}
    assert "hunter2" not in repr(job) + repr(source)


def test_the_digest_of_the_settings_is_the_one_that_release_0_2_stored():
    entry = Entry(source="in", label="label", test={"bootstraps": 5, "surrogates": 99})
    assert entry.digest() == "177d1312f253161825f8a4ea53d4132e4fb14234319eaef1616cefa59cd01e26"


def test_init_writes_entries_that_load_and_keeps_comments(roca):
    save(frame(), "in/a b.parquet")
    assert roca("init", "in/a b.parquet", "--label", "Label").code == 0
    Path("roca.yaml").write_text(Path("roca.yaml").read_text() + "# mine\nscheduler: tcp://127.0.0.1:1\n")
    assert roca("init", "in", "--label", "label", "--role", "x0=ignored").code == 0
    datasets = load_catalog("roca.yaml").datasets
    assert datasets["a-b"].label == "label"
    assert datasets["in"].columns.roles == {"x0": "ignored"}
    assert "# mine" in Path("roca.yaml").read_text()
    assert roca("init", "in", "--label", "label").code == 2


@pytest.mark.parametrize(
    ("source", "name"), [("a/b.csv.gz", "b"), ("a/b/", "b"), ("s3://k:s@a/b/*.parquet", "b"), ("v1.2", "v1.2")]
)
def test_default_names(source, name):
    assert default_name(source) == name


HAND_WRITTEN = """\
# Ask before changing this.
store: "s3://reports/roca"  # shared
datasets:
    # The vendor's nightly drop.
    orders:
        source: 'in/orders'
        label: returned
        gates: &strict {no_flip: yes, min_rows: 1_000}
        notify:
            - slack-webhook/data
    refunds:
        source: in/refunds
        label: "no"
        gates: *strict
"""


def test_adding_an_entry_leaves_a_hand_written_catalog_as_it_was():
    Path("roca.yaml").write_text(HAND_WRITTEN)
    add_entry("roca.yaml", "new", {"source": "in", "label": "y"}, ["A note."])
    added = "    new:\n        # A note.\n        source: in\n        label: y\n"
    assert Path("roca.yaml").read_text() == HAND_WRITTEN + added


def test_an_entry_goes_above_the_next_keys_comment_and_respells_nothing():
    above = "# First.\n%YAML 1.1\n---\ndatasets:\n  a: {source: a, label: y, columns: {missing_values: [-099, -1_0]}}\n"
    below = "\n# Storage\nstore: s\n"
    Path("roca.yaml").write_text(above + below)
    add_entry("roca.yaml", "new", {"source": "in", "label": "z"}, ["A note."])
    assert Path("roca.yaml").read_text() == above + "  new:\n    # A note.\n    source: in\n    label: z\n" + below


def test_a_catalog_whose_meaning_would_change_is_left_alone():
    text = "{datasets: {a: {source: a, label: b, columns: {missing_values: [-099]}}}}"
    Path("roca.yaml").write_text(text)
    with pytest.raises(InputError, match="Add it yourself"):
        add_entry("roca.yaml", "new", {"source": "in", "label": "z"}, [])
    assert Path("roca.yaml").read_text() == text


@pytest.mark.parametrize(
    "text",
    ["store: s\n", "datasets: {}\n", "{datasets: {a: {source: a, label: b}}}", "\ufeffstore: s\r\ndatasets: {}\r\n"],
)
def test_an_entry_can_be_added_to_a_catalog_in_any_style(text):
    Path("roca.yaml").write_bytes(text.encode())
    before = load_catalog("roca.yaml")
    add_entry("roca.yaml", "new", {"source": "in", "label": "y"}, ["A note."])
    after = load_catalog("roca.yaml")
    assert after.store == before.store
    assert after.datasets == before.datasets | {"new": Entry(source="in", label="y")}


AMBIGUOUS_NAMES = ["no", "On", "010", "0o7", "1:30", "1e3", "1E+3", "-_", "+08", "~", "=", "<<", "2026-01-02"]


@given(st.sampled_from(AMBIGUOUS_NAMES) | st.text(min_size=1))
def test_any_column_name_is_read_back_as_it_was_written(tmp_path_factory, name):
    path = str(tmp_path_factory.mktemp("catalog") / "roca.yaml")
    entry = {"source": "in", "label": name, "columns": {"roles": {name: "ignored"}}}
    add_entry(path, "a", entry, [f"Left out: {name!r}"])
    loaded = load_catalog(path).datasets["a"]
    assert loaded.label == name
    assert loaded.columns.roles == {name: "ignored"}


CRON_FIELDS = ["*", "0", "1", "5", "7", "12", "*/5", "1-5", "5-1", "1-5/2", "1/2", "1,5", "L", "LW", "5L", "L5", "5W"]
CRON_FIELDS += ["1#2", "1#2,3", "mon", "FRI-SUN", "mon#1", "jan-mar", "1,L", "?", "H", "*/0", "*,1"]


@pytest.mark.parametrize("place", range(5))
def test_c5_the_catalog_takes_no_schedule_that_prefect_refuses(place):
    from prefect.schedules import Cron

    taken = []
    for field in CRON_FIELDS:
        cron = " ".join(field if each == place else "*" for each in range(5))
        with contextlib.suppress(InputError):
            taken.append(Schedule.checked({"cron": cron}).cron)
    assert len(taken) >= 9
    assert [Cron(cron).cron for cron in taken] == taken

"""A delivery is read whole and once, and nothing beside it is."""

import os
from pathlib import Path

import pytest

from roca.errors import InputError
from tests.support.data import frame, partitioned, save, write_catalog
from tests.support.reading import read

DATA = frame(rows=90, columns=3)
# Its rows repeat by chance.
COARSE = frame(rows=900, columns=4).apply(lambda column: column if column.name == "label" else column > 0)


@pytest.fixture
def lock(monkeypatch):
    """Makes a folder unreadable. Its mode alone would not stop root."""
    scandir = os.scandir

    def lock(folder):
        locked = os.path.abspath(folder)

        def refusing(path="."):
            if isinstance(path, str) and os.path.abspath(path) == locked:
                raise PermissionError(13, "Permission denied", path)
            return scandir(path)

        monkeypatch.setattr(os, "scandir", refusing)

    return lock


def three_folders():
    for number in range(3):
        save(DATA[30 * number : 30 * number + 30], f"in/week/{number}/a.parquet")


@pytest.mark.parametrize("source", ["in", "in/week/*/a.parquet", "in/**/*.parquet", "in/week/{0..2}", "in/week/1"])
def test_a2_a_folder_that_cannot_be_listed_is_named(lock, source):
    three_folders()
    lock("in/week/1")
    with pytest.raises(InputError, match=r"Cannot list .*in/week/1: Permission denied"):
        read(source)


def test_a2_a_folder_that_could_hold_none_of_the_data_does_not_matter(lock):
    three_folders()
    Path("in/lost+found").mkdir()
    lock("in/lost+found")
    assert read("in").summary.rows == 90
    lock("in/week/1")
    assert read("in/week/[02]/*.parquet").summary.rows == 60


def test_a2_a_partition_that_cannot_be_listed_fails_each_run_and_holds_back_no_other(lock, audit, roca):
    partitioned(3)
    lock("in/2")
    for _ in range(2):
        ran = audit("a")
        assert (ran.code, "2: Cannot list" in ran.err) == (2, True)
    assert [version["delivery"] for version in roca("history", "a", "--json").json] == ["1", "3"]


def test_a2_a_link_to_nothing_is_named():
    three_folders()
    Path("in/week/3").symlink_to("unmounted")
    with pytest.raises(InputError, match="week/3: it is a link to nothing"):
        read("in")


@pytest.mark.parametrize(("link", "target"), [("in/part-2.parquet", "../private/a.parquet"), ("in/more", "../private")])
def test_a3_a_link_may_lead_only_to_a_folder_that_is_allowed(link, target, roca):
    save(DATA[:60], "in/part-1.parquet")
    save(DATA[60:], "private/a.parquet")
    Path(link).symlink_to(target)
    for keys in ({}, {"allowed_paths": ["priv"]}):
        with pytest.raises(InputError, match=r"leads outside the source's folder.*--allow-path"):
            read("in", read=keys)
    assert roca("inspect", "in", "--label", "label", "--allow-path", "private", "--json").json["rows"] == 90
    assert read("in", read={"confine_paths": False}).summary.rows == 90

    Path("team").mkdir()
    entry = {"source": "../in", "label": "label", "read": {"allowed_paths": ["../private"]}}
    write_catalog("team/roca.yaml", datasets={"a": entry})
    assert roca("inspect", "a", "--catalog", "team/roca.yaml", "--json").json["rows"] == 90


def test_a3_a_link_among_class_folders_is_refused_before_any_image_is_read():
    Path("secret.png").write_bytes(b"x")
    for label in ("cat", "dog"):
        Path("in", label).mkdir(parents=True)
        Path("in", label, "1.png").write_bytes(b"x")
    Path("in/dog/2.png").symlink_to("../../secret.png")
    with pytest.raises(InputError, match=r"'dog/2\.png' leads outside"):
        read("in")


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_linked_folder_is_read_though_another_link_leads_into_it(names):
    save(DATA[:30], "pool/year/january/1.parquet")
    save(DATA[30:], "pool/year/2.parquet")
    Path("in").mkdir()
    for name, target in zip(names, ("year/january", "year"), strict=True):
        Path("in", name).symlink_to(f"../pool/{target}")
    assert read("in", read={"allowed_paths": ["pool"]}).summary.rows == 90


def test_a3_the_source_itself_may_be_a_link():
    three_folders()
    Path("latest").symlink_to("in")
    Path("latest.parquet").symlink_to("in/week/0/a.parquet")
    assert (read("latest").summary.rows, read("latest.parquet").summary.rows) == (90, 30)


@pytest.mark.parametrize(
    "files",
    [
        {"part-1.csv": DATA, "part-2.csv": DATA},
        {"part-1.csv": DATA[:40], "part-2.csv": DATA[40:], "all.csv": DATA},
        {"train.csv": DATA[:60], "test.csv": DATA[60:], "orders.csv": DATA.sample(frac=1, random_state=0)},
        {"orders.csv": DATA, "preview.csv": DATA[20:40]},
        {"a.csv": DATA, "a (1).csv": DATA[::-1]},
        {"a.csv": DATA[:40], "b.csv": DATA[40:], "all.csv": DATA.assign(source=["a"] * 40 + ["b"] * 50)},
        {"train.csv": DATA[:40], "val.csv": DATA[40:], "train_val.csv": DATA},
        {f"export-{month}.csv": DATA[: 18 * month] for month in range(1, 6)},
        {"part-1.csv": COARSE[:200], "part-2.csv": COARSE[200:500], "all.csv": COARSE[:500], "new.csv": COARSE[500:]},
    ],
)
def test_a10_rows_are_never_doubled(files):
    Path("in").mkdir()
    for name, rows in files.items():
        rows.to_csv(f"in/{name}", index=False)
    with pytest.raises(InputError, match="would count twice"):
        read("in")


def test_a10_a_name_alone_and_rows_that_repeat_by_chance_prove_nothing():
    save(DATA[:40], "in/north.parquet")
    save(DATA[40:], "in/all-others.parquet")
    assert read("in").summary.rows == 90
    save(COARSE[:200], "coarse/north.parquet")
    save(COARSE[200:], "coarse/south.parquet")
    assert read("coarse").summary.rows == 900
    for start in range(0, 900, 30):
        save(COARSE[start : start + 30], f"small/part-{start}.parquet")
    assert read("small").summary.rows == 900


def test_a_file_of_rows_that_is_not_read_keeps_the_delivery_from_being_accepted(audit):
    save(frame(), "in/part-1.parquet")
    Path("in/model.pkl").write_bytes(b"\0\0\0")
    assert audit("in", "--label", "label").json["decision"] == "accept"
    frame(seed=1).to_csv("in/late.txt", index=False)
    [problem] = audit("in", "--label", "label", "--name", "b").json["problems"]
    assert (problem["kind"], problem["names"], problem["decision"]) == ("unread_files", ["late.txt"], "review")

"""`roca export`, and the catalog's export after each audit."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from roca.checks import subject
from roca.table import row_list
from tests.support.checker import fill_in
from tests.support.data import SMALL, pictures, save, write_catalog
from tests.support.deliveries import answered_by_a_crowd, booked, houses, in_kilometres, with_wrong_labels

ROLES = {"trip": "id"}
FARE = {"fare": {"above": 0}}


@pytest.fixture
def export(roca):
    return lambda *words, to="out": roca("export", "a", *words, "--to", to, "--in-process")


def entry(source="in", kind="partition", **keys):
    given = {"source": source, "label": "label", "delivery": {"kind": kind}, "columns": {"roles": ROLES}, "test": SMALL}
    write_catalog(datasets={"a": given | keys})


def unpaid(data, rows):
    return data.assign(fare=data["fare"].mask(data.index.isin(rows), -1.0))


def sides(folder="out"):
    return pd.read_parquet(f"{folder}/good"), pd.read_parquet(f"{folder}/returned")


def vendors_text(folder="out"):
    (page,) = Path(folder).glob("vendor/*.html")
    book = openpyxl.load_workbook(page.with_suffix(".xlsx"))
    return page.read_text() + repr([list(sheet.values) for sheet in book])


def test_the_listed_rows_go_back_with_their_reasons_and_the_vendor_gets_their_values(audit, export):
    data = with_wrong_labels(unpaid(booked(0), range(210, 230)), booked(0).index.isin([5, 6, 7, 215]))
    data = data.assign(note="=1+1", truth="team's secret")
    save(data[:200], "in/1/first.parquet")
    save(data[200:], "in/1/second.parquet")
    entry(rules=FARE, columns={"roles": ROLES | {"truth": "ignored"}})
    report = audit("a").json
    assert report["decision"] == "reject"
    assert report["acceptance"]["advice"].startswith("Take the delivery without the 23 listed rows")
    assert report["acceptance"]["returns"]["gain"]["tested_on"] == "good_rows"

    assert export().code == 0
    good, returned = sides()
    is_bad = data.index.isin([5, 6, 7, *range(210, 230)])
    pd.testing.assert_frame_equal(good, data[~is_bad].reset_index(drop=True))
    pd.testing.assert_frame_equal(returned.drop(columns="reason"), data[is_bad].reset_index(drop=True))
    reasons = returned.set_index("trip")["reason"]
    assert reasons["t0-215"].startswith("fare: breaks its rule (above); ")
    assert reasons["t0-5"] == "label: is probably wrong"

    (workbook,) = Path("out").glob("vendor/*.xlsx")
    book = openpyxl.load_workbook(workbook)
    assert "`fare` must be above 0" in book["Problems"]["B2"].value
    header, first, *_ = book["Rows"].values
    expected = {"id": "t0-210", "file": "1/second.parquet", "row": "11", "labeller": "w2", "fare": "-1", "note": "=1+1"}
    assert expected.items() <= dict(zip(header, first, strict=True)).items()
    assert {cell.data_type for line in book["Rows"] for cell in line if cell.value} == {"s"}
    assert "secret" not in vendors_text()
    assert str(Path.cwd()) not in vendors_text()

    export("--keep-suspects")
    assert len(sides()[1]) == 20


def test_it_covers_more_rows_than_any_list_holds(audit, export, monkeypatch):
    monkeypatch.setattr(row_list, "MAX_LISTED_ROWS", 5)
    monkeypatch.setattr(
        subject.Subject.__init__,
        "__defaults__",
        tuple(5 if each == 100_000 else each for each in subject.Subject.__init__.__defaults__),
    )
    save(with_wrong_labels(unpaid(booked(0), range(40)), booked(0).index % 25 == 24), "in/1/a.parquet")
    entry(rules=FARE)
    suspects = audit("a").json["label_errors"]["suspects"]
    (flags,) = Path("roca-store").rglob("*.flags.parquet")
    assert pq.read_table(flags).num_rows <= 10
    export()
    reasons = sides()[1]["reason"]
    assert reasons.str.contains("breaks its rule").sum() == 40
    assert reasons.str.contains("probably wrong").sum() == suspects > 10


def test_a_fault_of_the_whole_delivery_returns_every_row_until_someone_accepts_it(audit, export, roca):
    for month in range(3):
        save(booked(month), f"in/{month}/a.parquet")
    save(in_kilometres(booked(3)), "in/3/a.parquet")
    entry(export={"to": "training"})
    assert audit("a").json["acceptance"]["returns"]["plan"] == "send_back"
    assert "concerns every row" in export().err
    good, returned = sides()
    assert (len(good), len(returned)) == (0, 400)
    assert returned["reason"].str.contains("distance").all()
    assert list(good) == list(booked(3))
    assert "t0-" not in vendors_text()

    def months():
        return sorted(set(sides("training")[0]["trip"].str[1]))

    assert months() == ["0", "1", "2"]
    # What was exported stays, though its source has gone.
    shutil.rmtree("in/0")
    roca("accept", "a", 4)
    assert audit("a").code == 0
    assert months() == ["0", "1", "2", "3"]
    assert export("--all", to="again").out.count("no longer holds 0") == 1
    assert "holds the export of 3" in export(2).err


@pytest.mark.parametrize(
    ("spoil", "reason", "rows"),
    [
        (lambda data: pd.concat([data, data[:60]]), "trip: repeats that of an earlier row", 60),
        (lambda data: with_wrong_labels(data, data.index % 8 == 2), "was given by w2", 100),
    ],
    ids=["repeats", "labeller"],
)
def test_problems_that_flag_no_cell_have_their_rows_too(audit, export, spoil, reason, rows):
    save(spoil(booked(0)), "in/1/a.parquet")
    entry()
    assert audit("a").json["acceptance"]["returns"]["plan"] == "leave_out"
    export()
    assert sides()[1]["reason"].str.contains(reason).sum() == rows


def test_an_override_keeps_the_listed_rows_out_unless_it_vouches_for_them(audit, export, roca):
    save(unpaid(booked(0), range(9)), "in/1/a.parquet")
    entry(rules=FARE)
    audit("a")
    assert "left out until" in export("--all").out
    roca("accept", "a", 1)
    export("--all")
    assert len(sides()[1]) == 9
    roca("accept", "a", 1, "--with-rows")
    export("--all")
    assert list(map(len, sides())) == [400, 0]


def test_a_changed_source_and_a_folder_of_other_files_are_refused(audit, export):
    file = Path("in/1/a.csv")
    file.parent.mkdir(parents=True)
    booked(0).assign(label=booked(0)["label"][1:]).to_csv(file, index=False)
    entry()
    audit("a")
    save(booked(1), "theirs/good/mine.parquet")
    for folder, cause in (
        ("theirs", "not part of an export"),
        ("in/out", "within the source"),
        ("roca.yaml", "is a file"),
    ):
        ran = export(to=folder)
        assert (ran.code, cause in ran.err) == (2, True)
    assert Path("theirs/good/mine.parquet").exists()

    content, stat = file.read_text(), file.stat()
    file.write_text(content)
    assert export(to="rewritten").code == 0
    file.write_text(content.replace("north", "south", 5))
    for _ in range(2):
        ran = export()
        assert (ran.code, "changed since" in ran.err) == (2, True)
        os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert not list(Path("out").rglob("*"))


def test_checked_labels_replace_the_vendors_only_on_request(audit, export, roca):
    truth = booked(0)
    save(with_wrong_labels(truth, truth.index % 20 == 0), "in/1/a.parquet")
    entry()
    audit("a")
    drawn = roca("recheck", "a", "--rows", 100, "--show", "trip", "--json").json
    labels = truth.set_index("trip")["label"]
    roca("recheck", "a", "--answers", fill_in(drawn["workbook"], lambda row: labels[row["trip"]]))
    export()
    _, returned = sides()
    found = set(returned[returned["reason"].str.contains("was checked")]["trip"])
    assert len(found) >= 5
    assert (returned["label"].to_numpy() != labels[returned["trip"]].to_numpy()).sum() == 20

    export("--checked-labels")
    good, _ = sides()
    assert set(good[good["label"] != good["label_as_delivered"]]["trip"]) == found
    assert good["label"].tolist() == labels[good["trip"]].tolist()


def test_words_among_numbers_and_labels_that_gold_refutes_go_back(audit, export):
    data = houses(0, 300).assign(truth=lambda data: data["price"].where(data.index < 50))
    data["price"] = (data["price"] + 50 * data.index.isin([3, 4])).astype(str).mask(data.index.isin([100, 101]), "Ask")
    Path("in/1").mkdir(parents=True)
    data.to_csv("in/1/a.csv", index=False)
    entry(label="price", columns={"roles": {"truth": "gold", "price": "numeric"}}, rules={"truth": {"max": 2000}})
    audit("a")
    export("--keep-suspects")
    good, returned = sides()
    assert good["price"].dtype == float
    assert [returned["reason"].str.contains(text).sum() for text in ("is no number", "was checked")] == [2, 2]
    assert "truth" not in vendors_text()


def test_all_versions_read_as_one_table_and_no_other_store_may_touch_them(audit, roca):
    def deliver(month, data):
        Path(f"in/{month}").mkdir(parents=True)
        data.to_csv(f"in/{month}/a.csv", index=False)

    entry(export={"to": "out"})
    deliver(1, booked(1).assign(trip=range(400), remark=None))
    audit("a")
    shutil.rmtree("in/1")
    deliver(2, booked(2).assign(remark="fine").rename(columns={"fare": "Fare"}))
    audit("a")
    good, returned = sides()
    assert (len(good) + len(returned), good["fare"].count(), good["trip"][0]) == (800, len(good), "0")
    assert "another store" in audit("a", "--store", "fresh").err
    assert len(sides()[0]) == len(good)


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_spellings_are_evened_out_only_on_request(audit, export, ending):
    first, second = (booked(month).assign(member=lambda data: data.index % 3 == 0) for month in (0, 1))
    untidy = second.assign(label=second["label"].str.upper(), member=second["member"].map({True: "yes", False: "no"}))
    for month, data in enumerate([first, untidy.rename(columns={"fare": "Fare"})]):
        Path(f"in/{month}").mkdir(parents=True)
        getattr(data, f"to_{ending}")(f"in/{month}/a.{ending}", index=False)
    entry()
    assert audit("a").json["decision"] == "accept"
    assert "--one-spelling" in export("--all").err
    assert sides()[0]["label"].nunique() == 6
    assert "--one-spelling" not in export("--all", "--one-spelling").err
    good, _ = sides()
    expected = pd.concat([first, second], ignore_index=True)
    pd.testing.assert_frame_equal(good.drop(columns="member"), expected.drop(columns="member"))
    assert good["member"].astype(str).str.lower().eq("true").tolist() == expected["member"].tolist()
    assert good["member"].nunique() == 2


def test_the_consensus_can_replace_each_answer(audit, export):
    truth = booked(0, rows=150).drop(columns=["labeller", "trip"])
    answers = answered_by_a_crowd(truth, skills=(0.9, 0.9, 0.85))
    save(answers, "in/1/a.parquet")
    entry(columns={"roles": {"item": "item"}})
    audit("a")
    export("--checked-labels")
    good, returned = sides()
    assert len(good) + len(returned) == len(answers)
    assert set(good["item"]).isdisjoint(returned["item"])
    assert good.groupby("item")["label"].nunique().max() == 1
    assert (good["label"] != good["label_as_delivered"]).sum() > 20


def test_a_version_that_an_earlier_release_stored_is_audited_again_for_its_rows(audit, export):
    save(unpaid(booked(0), range(9)), "in/1/a.parquet")
    entry(rules=FARE)
    audit("a")
    next(Path("roca-store").rglob("reasons.parquet")).unlink()
    assert export().code == 0
    assert len(sides()[1]) == 9
    assert sorted(path.name for path in Path("out").iterdir()) == ["export.json", "good", "returned", "vendor"]


@pytest.mark.model
def test_images_go_by_reference_or_in_their_shards(roca, audit):
    pytest.importorskip("transformers")
    data = pictures(60)
    data.loc[3, "image"] = b"no image"
    for number, (image, label) in enumerate(data.to_numpy()):
        for name, content in (
            (f"folders/{label}/{number}.png", image),
            (f"loose/{number:02}.png", image),
            (f"loose/{number:02}.cls", label.encode()),
            (f"loose/{number:02}.extra", b"kept"),
        ):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content)
    with tarfile.open("shard.tar", "w") as shard:
        for file in sorted(Path("loose").iterdir()):
            shard.add(file, file.name)
    for source, label in (("folders", "label"), ("shard.tar", "cls")):
        audit(source, "--label", label, "--name", label, "--image-size", 28, "--max-unreadable", 0.1)
        assert roca("export", label, "--to", label, "--in-process").code == 0

    good, returned = sides("label")
    assert str(Path("folders/down/3.png").resolve()) in set(returned["image"])
    assert all(Path(path).is_file() for path in good["image"])
    good, _ = sides("cls")
    (copy,) = Path("cls/good-shards").iterdir()
    with tarfile.open(copy) as shard:
        assert [name for name in shard.getnames() if name.endswith("png")] == [image["path"] for image in good["image"]]
        assert "03.png" not in shard.getnames()
        assert shard.extractfile("00.extra").read() == b"kept"


# The command, in a process that dies at the given call of a method of `Location`.
DYING = """
import itertools, os, sys
from data_catalog.storage.locations import Location
from flows.cli.main import main
method, fatal, *words = sys.argv[1:]
plain, calls = getattr(Location, method), itertools.count(1)
setattr(Location, method, lambda *given: os.kill(os.getpid(), 9) if next(calls) == int(fatal) else plain(*given))
main(words)
"""


@pytest.mark.server
def test_a_kill_leaves_nothing_half_written(audit, export, s3_server, bucket, monkeypatch):
    data = unpaid(booked(0), range(9))
    for number in range(4):
        save(data[100 * number : 100 * (number + 1)], f"in/1/{number}.parquet")
    entry(rules=FARE)
    audit("a")
    entry(rules=FARE, export={"to": str(bucket), "options": s3_server.options})

    def kill(method, call, to):
        words = ["export", "a", "--to", to, "--in-process"]
        assert subprocess.run([sys.executable, "-c", DYING, method, str(call), *words]).returncode == -9

    kill("open_for_writing", 4, "out")
    assert list(Path("out").rglob("*.draft"))
    assert not list(Path("out").rglob("*.parquet"))
    assert export().code == 0
    assert list(map(len, sides())) == [391, 9]
    assert not list(Path("out").glob("_*"))

    # An object store cannot move a folder. Among the moves of the good files, a reader gets an error.
    kill("move", 6, str(bucket))
    bucket.fs.invalidate_cache()
    assert not (bucket / "export.json").exists()
    with pytest.raises(pa.ArrowInvalid, match="unfinished-export"):
        pq.read_table((bucket / "good").path, filesystem=bucket.fs)
    assert export(to=str(bucket)).code == 0
    assert pq.read_table((bucket / "good").path, filesystem=bucket.fs).num_rows == 391
    assert sorted(child.name for child in bucket.children()) == ["export.json", "good", "returned", "vendor"]


def test_from_delivery_to_acceptance_through_the_flows_on_s3(roca, audit_as_flow, scheduler, s3_server, bucket):
    def deliver(month, data):
        for name, rows in (("a", data[:200]), ("b", data[200:])):
            (bucket / f"in/{month}/{name}.parquet").write(rows.to_parquet(index=False))

    def read(folder):
        return pq.read_table((bucket / folder).path, filesystem=bucket.fs).to_pandas()

    options = s3_server.options
    given = {"source": f"{bucket}/in", "source_options": options, "label": "label", "rules": FARE}
    given |= {"delivery": {"kind": "partition"}, "columns": {"roles": ROLES}}
    given |= {"export": {"to": f"{bucket}/training", "options": options}}
    write_catalog(store=f"{bucket}/store", store_options=options, datasets={"a": given})
    sound = booked(1)
    deliver(1, unpaid(sound, range(300, 331)))
    assert audit_as_flow("a").code == 3
    assert not (bucket / "training/good").children()

    assert roca("export", "a", "--to", "out", "--scheduler", scheduler).code == 0
    assert sides()[1]["trip"].tolist() == sound["trip"][300:331].tolist()

    deliver(1, sound)
    ran = audit_as_flow("a")
    assert (ran.code, ran.json["decision"], ran.json["unresolved"]) == (0, "accept", [])
    assert {"version": 1, "asked": 31, "mended": 31}.items() <= ran.json["acceptance"]["redelivery"].items()
    pd.testing.assert_frame_equal(read("training/good"), sound)
    assert b"This delivery was replaced" in (bucket / "store/datasets/a/pages/1.html").read()

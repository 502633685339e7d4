"""Which files of a folder are the data, and what is said of the others."""

import bz2
import gzip
import io
import lzma
import os
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pytest

from data_catalog.sources.image_classes import find_folder_classes
from roca.errors import InputError
from tests.support.data import frame, save
from tests.support.reading import assert_reads_as, read, reading_of, warning_about

DATA = frame(rows=60, columns=3)
CSV = DATA.to_csv(index=False).encode()
PARQUET = DATA.to_parquet(index=False)
# Until they are embedded, images are known by their first bytes alone.
IMAGE = b"\x89PNG and so on"


def write(files, folder="d"):
    for name, content in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(content)
    return folder


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def tarred(files):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        for name, member in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(member)
            archive.addfile(info, io.BytesIO(member))
    return content.getvalue()


def saved_by(writer, *arguments):
    content = io.BytesIO()
    writer(content, *arguments)
    return content.getvalue()


ARROW = saved_by(lambda file: pyarrow.feather.write_feather(DATA, file))
COMPETITION = {
    "train.csv": CSV,
    "test.csv": DATA.drop(columns="label").to_csv(index=False).encode(),
    "gender_submission.csv": DATA[["label"]].to_csv().encode(),
}
SAME_ROWS = {
    "parquet without an ending": {"000000_0": PARQUET, "manifest": b"{}", "DONE": b""},
    "pandas' name for gzip in parquet": {"df.parquet.gzip": PARQUET},
    "arrow without an ending": {"export": ARROW},
    "workbook without an ending": {"export": saved_by(lambda file: DATA.to_excel(file, index=False))},
    "unknown ending": {"a.export": CSV, "README.txt": b"Read me"},
    "gzip without a name": {"part": gzip.compress(CSV)},
    "bz2": {"part.bz2": bz2.compress(CSV)},
    "xz": {"a.csv.xz": lzma.compress(CSV)},
    "zstd": {"a.csv.zst": pa.compress(CSV, "zstd", asbytes=True)},
    "zip": {"a.zip": zipped({"a/a.csv": CSV, "__MACOSX/a/._a.csv": b"\0", "README.md": b"Read me"})},
    "zipped parquet": {"a.parquet.zip": zipped({"a.parquet": PARQUET})},
    "unpacked beside its archive": {"a.csv": CSV, "a.csv.gz": gzip.compress(CSV), "a.csv.zip": zipped({"a.csv": CSV})},
    "shards of one series": {"p-1.csv": DATA[:9].to_csv(index=False).encode(), "p-2": DATA[9:].to_parquet(index=False)},
    "hugging face": {"data-00000-of-00001.arrow": ARROW, "cache-0a1b2c.arrow": ARROW, "state.json": b"{}"},
    "competition": COMPETITION,
    "zipped competition": {"download.zip": zipped(COMPETITION)},
}


@pytest.mark.parametrize("layout", SAME_ROWS)
def test_a_known_layout_gives_the_rows_once(layout):
    assert_reads_as(read(write(SAME_ROWS[layout])), DATA)


def test_what_is_left_out_is_named_on_the_terminal(roca):
    save(DATA.assign(when=["2026-01-01", "2026-01-02"] * 30), "d/train.parquet")
    write({"sample_submission.csv": CSV})
    printed = " ".join(roca("audit", "d", "--label", "label", "--in-process", "--bootstraps", 2).out.split())
    assert "'sample_submission.csv': a competition's submission" in printed
    assert "'when': timestamps" in printed


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.csv": CSV, "a.parquet": PARQUET}, r"'a.csv', 'a.parquet' look like one table.*'\*.csv'"),
        ({"csv/a.csv": CSV, "parquet/a.parquet": PARQUET}, r"two formats.*'\*\*/\*.csv'"),
        ({"a.csv": CSV, "a.parquet/part-0.snappy.parquet": PARQUET}, "two formats"),
        ({"a.csv": CSV, "solution.csv": DATA[["label"]].to_csv().encode()}, "a.csv and solution.csv differ.*glob"),
        ({"a.csv": CSV, "stores.csv": b"x0,city,size\n1,Rome,3\n"}, "a.csv and stores.csv differ.*glob"),
        ({"a.avro": b"Obj\x01\x04\x16avro.schema\0\0\0"}, "a.avro: it is in none of the formats"),
        ({"a.zip": zipped({"t/a.parquet": PARQUET, "t/_delta_log/0.json": b"{}"})}, "Delta format. Unpack"),
        ({"a.tar": tarred({"a.csv": CSV})}, "Unpack it"),
    ],
)
def test_files_that_are_not_one_table_are_named(files, message):
    with pytest.raises(InputError, match=message):
        read(write(files))


@pytest.mark.parametrize("name", ["more.txt", "more.orc", "more.zip", "_late"])
def test_a_data_file_is_never_skipped_in_silence(name):
    other = "_late/a.csv" if name == "_late" else name
    (warning,) = read(write({"a.csv": CSV, "notes.txt": b"Sent on Monday", other: CSV})).warnings
    assert name in warning
    assert "notes.txt" not in warning


@pytest.mark.parametrize(
    "names",
    [
        ["bank.csv", "bank-full.csv"],
        ["train.csv", "test.csv", "iris.csv"],
        ["strain_a.csv", "submissions.csv"],
        ["county.txt", "state.txt"],
    ],
)
def test_files_that_hold_different_rows_are_read_whatever_their_names(names):
    files = {name: DATA[number :: len(names)].to_csv(index=False).encode() for number, name in enumerate(names)}
    dataset = read(write(files))
    assert (dataset.summary.rows, dataset.warnings) == (60, [])


def test_braces_name_shards_that_must_all_exist(bucket):
    for number in range(4):
        (bucket / f"s-0{number + 8}.parquet".replace("01", "1")).write(DATA[20 * number :][:20].to_parquet(index=False))
    assert_reads_as(read(bucket / "s-{08..10}.parquet"), DATA)
    assert read(bucket / "s-{08,10}.*").summary.rows == 40
    with pytest.raises(InputError, match=r"s-12\.parquet: it does not exist"):
        read(bucket / "s-{08..12}.parquet")
    with pytest.raises(InputError, match="100,000"):
        read(bucket / "s-{0..999999999}.parquet")


def test_links_neither_double_the_rows_nor_loop():
    save(DATA[:30], "d/2026/a.parquet")
    save(DATA[30:], "elsewhere/b.parquet")
    for link, target in {"latest": "2026", "loop": ".", "up": "..", "x": "../elsewhere", "y": "../elsewhere"}.items():
        os.symlink(target, f"d/{link}")
    os.symlink("2026/a.parquet", "d/0.parquet")
    assert_reads_as(read("d", read={"allowed_paths": ["elsewhere"]}), DATA)
    assert_reads_as(read("d/[2lxy][!o]*"), DATA[:30])


@pytest.mark.parametrize(
    ("classes", "warns"),
    [
        ({"train/cat": "cat", "train/dog": "dog", "val/cat": "cat"}, False),
        ({"cat/train": "cat", "cat/test": "cat", "dog/train": "dog", "dog/test": "dog"}, False),
        ({"train/n1/images": "n1", "train/n2/images": "n2", "test/images": None}, True),
        ({"set/train/cat": "cat", "set/train/dog": "dog", "set/test": None}, True),
        ({"cat": "cat", "dog": "dog", "test": None}, True),
        ({"train/cat": "cat", "train/dog": "dog", "test/unknown": None}, True),
        ({"train/cat": "cat", "train/dog": "dog", "test/cat": "cat"}, False),
        ({"photos": "photos", "drawings": "drawings", "subject1": "subject1"}, False),
        ({"bus": "bus", "train": "train", "car": "car"}, False),
        ({"valid": "valid", "invalid": "invalid"}, False),
        ({"control": "control", "test": "test"}, False),
        ({"2026-01/cat": "cat", "2026-02/dog": "dog"}, False),
        ({"cat/batch_1": "cat", "cat/batch_2": "cat", "dog/batch_1": "dog"}, True),
        ({"cat": "cat", "cat/more": "cat", "dog": "dog"}, True),
        ({"day1": "day1", "day2": "day2"}, False),
        ({"north/cat": "cat", "south/dog": "dog"}, True),
        ({"label=cat/site=1": "cat", "label=dog/site=1": "dog"}, False),
    ],
)
def test_an_image_has_the_class_that_a_person_sees(classes, warns):
    found = find_folder_classes([f"{folder}/a.png" for folder in classes], level=None)
    assert found.by_folder == classes
    assert bool(found.warnings) == warns


def images_in(*folders):
    return {f"{folder}/{folder[-1]}{number}.png": IMAGE for folder in folders for number in range(12)}


def test_splits_are_no_classes_unless_the_user_says_so():
    write(images_in("train", "test"))
    with pytest.raises(InputError, match="--class-level"):
        read("d")
    assert list(read("d", read={"class_level": 1}).summary.classes) == ["test", "train"]


@pytest.mark.parametrize("pack", [None, zipped, tarred])
def test_class_folders_read_the_same_in_an_archive(pack):
    files = images_in("a/_background_", "a/cat", "a/dog", "a/_trash") | {"a/cat/_DSC1.JPG": IMAGE, "a/README": b"Hi"}
    dataset = read(write({"download": pack(files)} if pack is tarred else {"a.zip": pack(files)} if pack else files))
    assert dataset.summary.classes == {"_background_": 12, "cat": 13, "dog": 12}
    assert dataset.summary.columns["image"] == "image"


def test_a_table_without_the_label_leaves_the_classes_to_the_folders():
    dataset = read(write(images_in("cat", "dog") | {"metadata.csv": b"file_name,caption\ncat/t0.png,A cat\n"}))
    assert dataset.summary.classes == {"cat": 12, "dog": 12}
    assert list(dataset.summary.left_out.files) == ["metadata.csv"]
    with pytest.raises(InputError, match="no column 'label'"):
        read(write({"metadata.csv": b"file_name,class\ncat/t0.png,tabby\n"}))


@pytest.mark.parametrize(("name", "keys"), [("{}.png", {}), ("{}", {"image": "file"})])
def test_a_table_may_name_its_images_without_their_folder(name, keys):
    rows = "".join(f"{name.format(number)},{number % 5},{number % 2}\n" for number in range(24))
    images = {f"{split}/{number}.png": IMAGE for split in ("train", "test") for number in range(24)}
    reading = reading_of(write(images | {"train.csv": f"file,width,label\n{rows}".encode()}), **keys)
    assert reading.dataset().summary.columns["file"] == "image"
    (part,) = reading.split().parts
    assert pa.concat_tables(part.tables())["file"][3].as_py() == "train/3.png"
    if not keys:
        assert warning_about(read("d/train.csv"), "'file' names image files that were not found")


def test_a_tar_shard_gives_its_arrays_and_not_its_index():
    files = {}
    for number, label in enumerate(DATA["label"]):
        files[f"{number}.cls"] = label.encode()
        files[f"{number}.npy"] = saved_by(np.save, DATA.iloc[[number], :3].to_numpy(float))
        files[f"{number}.objects.npy"] = saved_by(np.save, np.array([{}]))
        files[f"{number}.pth"] = b"a pickle"
    dataset = read(write({"0.tar": tarred(files), "0.parquet": PARQUET}), label="cls")
    assert_reads_as(dataset, DATA[["label"]].assign(vector=list(DATA.iloc[:, :3].to_numpy(float))))
    assert dataset.summary.left_out.files == {"0.parquet": "the index of a tar shard"}
    assert warning_about(dataset, "'objects.npy', 'pth' were not read")


def test_hard_links_in_a_tar_have_their_content():
    write({f"{number:02}.npy": saved_by(np.save, np.array([number, 1])) for number in range(30)}, "in")
    write({"00.cls": b"a", "01.cls": b"b"}, "in")
    for number in range(2, 30):
        os.link(f"in/0{number % 2}.cls", f"in/{number:02}.cls")
    with tarfile.open("a.tar.gz", "w:gz") as archive:
        archive.add("in")
    assert read("a.tar.gz", label="cls").summary.classes == {"a": 15, "b": 15}

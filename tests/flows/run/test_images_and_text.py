"""Real encoders, in this process and on real workers."""

import io
import itertools
import json
import os
import shutil
import tarfile
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from roca.embeddings.settings import DEFAULT_ENCODERS
from roca.runtime.devices import has_gpu
from tests.support.data import frame, picture, pictures, save, write_catalog
from tests.support.storage_proxy import storage_proxy

pytestmark = pytest.mark.model

pytest.importorskip("transformers")
SMALL = ("--label", "label", "--image-size", 28)


def write_tar(path, members):
    Path(path).parent.mkdir(exist_ok=True)
    with tarfile.open(path, "w") as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))


def samples(rows):
    for key, row in enumerate(rows.itertuples()):
        yield f"./v1.0/{key}.png", row.image
        yield f"./v1.0/{key}.json", json.dumps({"label": row.label}).encode()
        yield f"./v1.0/{key}.meta.pkl", b"never unpickled"


def test_every_layout_gives_the_same_audit(audit, roca):
    data = pictures(80).sort_values("label", kind="stable", ignore_index=True)
    paths = [f"{row.label}/{row.Index:03}.png" for row in data.itertuples()]
    for path, content in zip(paths, data["image"], strict=True):
        Path("folders", path).parent.mkdir(parents=True, exist_ok=True)
        Path("folders", path).write_bytes(content)
    save(data.assign(other=range(80)), "bytes.parquet")
    save(data.assign(image=[{"bytes": content, "path": None} for content in data["image"]]), "hub.parquet")
    data.assign(image=[f"folders/{path}" for path in paths]).to_csv("paths.csv", index=False)
    # Both shards use the same keys.
    write_tar("tars/0.tar", samples(data[:40]))
    write_tar("tars/1.tar", samples(data[40:]))
    reports = [
        audit(source, *SMALL).json for source in ("bytes.parquet", "hub.parquet", "paths.csv", "folders", "tars")
    ]
    assert {report["verdict"] for report in reports} == {"anticausal"}
    shares = [report["calibrated"]["cluster_share"] for report in reports]
    assert shares == pytest.approx([shares[0]] * 5, abs=0.01)
    assert [report["embedding"]["computed"] for report in reports] == [80, 0, 0, 80, 0]
    assert reports[0]["dataset"]["columns"] == {"image": "image", "label": "label", "other": "ignored"}
    assert reports[0]["embedding"]["model"] == "facebook/dinov2-small"
    assert len(reports[0]["embedding"]["revision"]) == 40
    assert all(Path(report["location"]).read_text().count("data:image/jpeg") == 16 for report in reports)
    assert roca("inspect", "tars", "--label", "label", "--json").json["columns"]["image"] == "image"
    assert audit(save(data.sample(frac=1, random_state=0), "shuffled.parquet"), *SMALL).json["verdict"] == "anticausal"


def test_a10_tables_of_images_are_not_doubled_either(audit):
    data = pictures(40)
    for name, rows in {"part-1": data[:20], "part-2": data[20:], "all": data}.items():
        save(rows, f"in/{name}.parquet")
    ran = audit("in", *SMALL)
    assert (ran.code, "'all.parquet' are also in" in ran.err) == (2, True)


def test_only_what_is_new_is_embedded(audit, audit_as_flow, roca):
    save(pictures(300).assign(second=["a", "a", "b", "b"] * 75), "in/0.parquet")
    assert audit_as_flow("in", *SMALL).json["embedding"]["computed"] == 300
    relabelled = audit("in", "--label", "second", "--image-size", 28, "--no-examples").json
    assert relabelled["embedding"]["computed"] == 0
    assert "data:image/jpeg" not in Path(relabelled["location"]).read_text()
    # What a killed run leaves: some chunks, and not others.
    min(Path("roca-store/cache/embeddings").glob("*/*.parquet"), key=lambda path: path.stat().st_size).unlink()
    save(pictures(40, seed=1), "in/1.parquet")
    assert audit("in", *SMALL).json["embedding"].items() >= {"computed": 44 + 40, "cached": 256}.items()
    save(pictures(120, seed=2).query("label == 'down'").drop(columns="label"), "new.parquet")
    words = ("compare", "in/0.parquet", "new.parquet", *SMALL, "--direction", "anticausal")
    found = roca(*words, "--json", "--in-process").json
    assert found["change"] == "cause"
    assert found["class_shares"]["down"] > 0.9


@pytest.mark.parametrize("source", ["photos", "photos/list.csv"])
def test_images_on_s3_are_fetched_together_and_only_while_they_are_new(audit, bucket, s3_server, source):
    data = pictures(40)
    paths = [f"{row.label}/{row.Index:02}.png" for row in data.itertuples()]
    for path, content in zip(paths, data["image"], strict=True):
        (bucket / "photos" / path).write(content)
    if source.endswith(".csv"):
        (bucket / source).write(data.assign(image=paths).to_csv(index=False).encode())
    fetched = []
    two_at_once = threading.Barrier(2, timeout=30)

    def note(method, path):
        if method == "GET" and path.endswith(".png"):
            fetched.append(path)
            two_at_once.wait()

    def embedded():
        fetched.clear()
        return audit("a", "--force", "--image-size", 28, "--no-examples").json["embedding"]["computed"], len(fetched)

    with storage_proxy(s3_server.endpoint, note) as url:
        options = s3_server.options | {"endpoint_url": url}
        write_catalog(datasets={"a": {"source": f"{bucket}/{source}", "source_options": options, "label": "label"}})
        assert embedded() == (40, 40)
        assert embedded() == (0, 0)
        (bucket / "photos" / paths[0]).write(data["image"][2])
        chunk = 20 if source == "photos" else 40
        assert embedded() == (chunk, chunk)


def test_a_local_image_is_read_again_though_it_keeps_its_size_and_time(audit):
    rng = np.random.default_rng(0)
    for number in range(30):
        label = ("across", "down")[number % 2]
        Path("in", label).mkdir(parents=True, exist_ok=True)
        Path("in", label, f"{number}.bmp").write_bytes(picture(label, rng, "BMP"))
    audit("in", *SMALL)
    changed = Path("in/across/0.bmp")
    before = changed.stat()
    changed.write_bytes(changed.read_bytes()[:-3] + b"new")
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert audit("in", *SMALL).json["embedding"]["computed"] == 15


def test_unreadable_images_are_counted_and_named(audit):
    data = pictures(60)
    data.loc[[3, 7], "image"] = [data["image"][3][:60], None]
    report = audit(save(data, "a.parquet"), *SMALL, "--clustering", "spice").json
    assert report["dataset"]["rows"] == 58
    assert report["dataset"]["left_out"]["rows"] == {"could not be embedded": 2}
    assert list(report["dataset"]["left_out"]["files"]) == ["a.parquet, row 4", "a.parquet, row 8"]
    assert report["paper"]["agreement"] > 0.9
    refused = audit("a.parquet", *SMALL, "--max-unreadable", 0.01)
    assert refused.code == 2
    assert "2 of 60 images cannot be read" in refused.err


def test_cuda_without_a_gpu_worker_does_not_hang(audit_as_flow):
    ran = audit_as_flow(save(pictures(30), "a.parquet"), *SMALL, "--device", "cuda")
    assert ran.code == 2
    assert "--resources GPU=1" in ran.err


def test_ambiguous_and_cut_sources_are_refused(roca):
    data = pictures(30)
    assert "--image" in roca("inspect", save(data.assign(mask=data["image"]), "a.parquet"), "--label", "label").err
    write_tar("a.tar", samples(data))
    Path("a.tar").write_bytes(Path("a.tar").read_bytes()[: 1024 * 75])
    assert "damaged or incomplete" in roca("inspect", "a.tar", "--label", "label").err


def test_text(audit):
    words = {
        "food": ("soup", "bread", "cheese", "pasta", "cake", "salad"),
        "sport": ("tennis", "rugby", "golf", "hockey", "rowing", "judo"),
        "music": ("piano", "violin", "flute", "drums", "guitar", "cello"),
        "animals": ("cats", "dogs", "horses", "sheep", "rabbits", "goats"),
    }
    rows = [
        (f"<b>I like</b> {a} more than {b}", label)
        for label, names in words.items()
        for a, b in itertools.permutations(names, 2)
    ]
    save(pd.DataFrame(rows, columns=["review", "label"]), "a.parquet")
    report = audit("a.parquet", "--label", "label", "--text", "review").json
    assert report["verdict"] == "anticausal"
    assert report["dataset"]["columns"]["review"] == "text"
    assert "&lt;b&gt;I like" in Path(report["location"]).read_text()


def test_faults_are_found_in_images(audit):
    def deliver(name, data):
        return audit(save(data, f"{name}.parquet"), *SMALL, "--name", "photos").json

    def faults(report):
        assert report["decision"] == "reject"
        return [problem["kind"] for problem in report["problems"]]

    for seed in range(3):
        assert deliver(seed, pictures(60, seed))["decision"] == "accept"
    new = pictures(60, 9)
    assert faults(deliver("swapped", new.assign(label=new["label"].to_numpy()[::-1]))) == ["swapped_classes"]
    assert faults(deliver("resent", pictures(60, 1)[::-1])) == ["resent"]
    assert faults(deliver("doubled", pd.concat([new[:40], new[:20]]))) == ["duplicates"]
    unlabelled = deliver("unlabelled", new.drop(columns="label"))
    assert [problem["kind"] for problem in unlabelled["problems"]] == ["no_labels"]


def test_faults_are_found_in_text(audit):
    def reviews(seed):
        words = {"good": ["lovely", "superb", "delightful"], "bad": ["awful", "broken", "dreadful"]}
        labels = ["good", "bad"] * 30
        texts = [f"Order {seed}{n} was {words[label][n % 3]}" for n, label in enumerate(labels)]
        return pd.DataFrame({"text": texts, "label": labels})

    def deliver(name, data):
        return audit(save(data, f"{name}.parquet"), "--label", "label", "--text", "text", "--name", "reviews").json

    for seed in (1, 2, 3):
        assert deliver(seed, reviews(seed))["decision"] == "accept"
    [problem] = deliver("swapped", reviews(4).assign(label=["bad", "good"] * 30))["problems"]
    assert problem["kind"] == "swapped_classes"
    [problem] = deliver("resent", reviews(2)[::-1])["problems"]
    assert problem["kind"] == "resent"


def test_a3_a_table_that_names_images_outside_its_folder(audit):
    data = pictures(40)
    Path("private").mkdir()
    for row in data.itertuples():
        Path(f"private/{row.Index}.png").write_bytes(row.image)
    Path("vendor").mkdir()
    Path("vendor/link").symlink_to("../private")
    folders = itertools.cycle(["../private", "link", Path("private").absolute()])
    data.assign(image=[f"{next(folders)}/{row}.png" for row in data.index]).to_csv("vendor/a.csv", index=False)
    entry = {"source": "vendor/a.csv", "label": "label", "embedding": {"image_size": 28}}
    write_catalog(datasets={"a": entry})
    refused = audit("a")
    assert (refused.code, "--allow-path" in refused.err) == (2, True)
    anywhere = audit("a", "--no-confine-paths", "--name", "anywhere").json
    assert "data:image/jpeg" not in Path(anywhere["location"]).read_text()

    write_catalog(datasets={"a": entry | {"read": {"allowed_paths": ["private"]}}})
    assert "data:image/jpeg" in Path(audit("a").json["location"]).read_text()
    assert "Nothing has changed" in audit("a").err

    Path("private/0.png").write_bytes(pictures(2, seed=9)["image"][0])
    assert audit("a").json["version"] == 2
    (chunk, *_) = sorted(Path("roca-store/cache/embeddings").glob("*/*"), key=lambda file: -file.stat().st_mtime)
    chunk.write_bytes(b"cut short")
    assert f"{chunk.name} is damaged" in audit("a", "--force").err


def test_a_model_that_cannot_work_is_refused_before_any_shard_is_read(audit_as_flow):
    Path("a.parquet").write_bytes(b"damaged")
    ran = audit_as_flow("a.parquet", "--label", "label", "--image", "image", "--encoder", DEFAULT_ENCODERS["text"])
    assert ran.code == 2
    assert f"Cannot use {DEFAULT_ENCODERS['text']!r} as an encoder of image data" in ran.err


def test_other_vectors_are_neither_reused_nor_compared(audit):
    texts = [f"Order {number} was {word}" for number in range(20) for word in ("lovely", "awful")]
    save(pd.DataFrame({"text": texts, "label": ["good", "bad"] * 20}), "a.parquet")
    flags = ("--label", "label", "--text", "text", "--name", "a")
    audit("a.parquet", *flags)
    prompted = audit(shutil.copy("a.parquet", "b.parquet"), *flags, "--prompt", "Review: ").json
    assert prompted["embedding"]["cached"] == 0
    assert prompted["comparison"]["column_differences"] == ["the encoder changed"]
    assert prompted["acceptance"]["baseline"] == []


def test_an_overflow_that_the_first_release_cached_is_computed_again(audit):
    audit(save(pictures(30), "a.parquet"), *SMALL)
    (chunk,) = Path("roca-store/cache/embeddings").glob("*/*")
    pd.read_parquet(chunk).assign(problem="the encoder gave no finite vector").to_parquet(chunk)
    assert audit("a.parquet", *SMALL).json["embedding"]["computed"] == 30


@pytest.mark.skipif(has_gpu(), reason="there is a GPU")
def test_a_gpu_is_claimed_only_where_torch_finds_one(audit, monkeypatch):
    on_a_table = audit(save(frame(), "table.parquet"), "--label", "label", "--device", "cuda")
    assert on_a_table.code == 2
    assert "needs a GPU" in on_a_table.err
    monkeypatch.setattr("flows.cli.session.has_gpu", lambda: True)
    assert "no CUDA device" in audit(save(pictures(30), "a.parquet"), *SMALL).err
    assert "claims one" in audit("table.parquet", "--label", "label", "--device", "cuda").err

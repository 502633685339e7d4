"""Damage, copies and shortcuts through the command, with real encoders."""

import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.support.data import save, write_catalog

pytestmark = pytest.mark.model

pytest.importorskip("transformers")
from PIL import Image, ImageEnhance, ImageFilter, ImageOps  # noqa: E402

from tests.support.items import opened, reviews, saved, scenes, with_first  # noqa: E402

IMAGES = ("--label", "label", "--image-size", 42, "--name", "a")
TEXTS = ("--label", "label", "--text", "text", "--name", "a")
BLACK = saved(Image.new("RGB", (96, 96)))


def said(report):
    return [(problem["kind"], problem["decision"], problem["rows"]) for problem in report["problems"]]


def blurred(file):
    return saved(opened(file).filter(ImageFilter.GaussianBlur(2)))


def cropped(file):
    return saved(ImageOps.crop(opened(file), 2))


def test_images_against_their_baseline(audit, audit_as_flow, roca):
    for seed in range(3):
        assert said(audit(save(scenes(100, seed), f"{seed}.parquet"), *IMAGES).json) == []
    new = scenes(100, 9)

    damaged = with_first(with_first(new, 30, blurred), 15, lambda file: BLACK)
    report = audit(save(damaged, "damaged.parquet"), *IMAGES).json
    assert said(report) == [("damaged_images", "reject", 15)] * 2
    assert [problem["sentence"][:27] for problem in report["problems"]] == [
        "15 images (15%) are blank, ",
        "15 images (15%) are blurred",
    ]
    flags = roca("suspects", "a", "--kind", "damaged_images", "--json").json
    assert [(flag["row"], flag["reason"]) for flag in flags] == [
        (row, "is blank" if row <= 15 else "is blurred") for row in range(1, 31)
    ]
    assert Path(report["location"]).read_text().partition('id="flags"')[0].count("<img") == 12

    all_black = audit(save(with_first(new, 100, lambda file: BLACK), "black.parquet"), *IMAGES).json
    assert said(all_black)[0] == ("damaged_images", "reject", 100)

    resent = pd.concat([with_first(scenes(100, 1), 20, cropped)[:20], new[20:]])
    report = audit_as_flow(save(resent, "resent.parquet"), *IMAGES).json
    assert said(report) == [("resent", "reject", 20)]
    assert "in version 2: were they sent twice?" in report["problems"][0]["sentence"]
    pairs = roca("suspects", "a", "--kind", "copies", "--json").json
    assert [(pair["row"], pair["original_file"], pair["original_row"]) for pair in pairs] == [
        (row, "1.parquet", row) for row in range(1, 21)
    ]
    assert Path(report["location"]).read_text().partition('id="flags"')[0].count("<img") == 8

    # Pruning spares the signatures, and a source that is gone costs only its thumbnails.
    roca("prune", "--older-than-days", 0)
    assert "<img" not in Path(report["location"]).read_text()
    Path("1.parquet").unlink()
    report = audit("resent.parquet", *IMAGES).json
    assert said(report) == [("resent", "reject", 20)]
    assert Path(report["location"]).read_text().count("It is no longer in its source.") == 4


def test_texts_against_their_baseline(audit):
    for seed in range(3):
        assert said(audit(save(reviews(100, seed), f"{seed}.parquet"), *TEXTS).json) == []
    new = reviews(100, 9)
    edited = with_first(reviews(100, 0), 30, lambda text: text.replace(" was ", " is ").upper())[:30]
    assert said(audit(save(pd.concat([edited, new[30:]]), "edited.parquet"), *TEXTS).json)[0] == (
        "resent",
        "reject",
        30,
    )

    twice = pd.concat([edited[:10], reviews(100, 0)[:10], new[20:]])
    assert ("resent", "reject", 20) in said(audit(save(twice, "twice.parquet"), *TEXTS).json)
    other = reviews(70, 8)
    padded = pd.concat([other, with_first(other, 30, lambda text: text.replace(" was ", " is "))[:30]])
    assert said(audit(save(padded, "padded.parquet"), *TEXTS).json) == [("duplicates", "review", 30)]

    other = reviews(70, 7)
    padded = pd.concat([other, with_first(other, 30, lambda text: text.replace(" was ", " is "))[:30]])
    with_one_leak = padded.assign(split=["train"] * 99 + ["test"])
    assert ("duplicates", "review", 30) in said(audit(save(with_one_leak, "split.parquet"), *TEXTS).json)

    things = iter(
        f"{who} {what} {who}."
        for who in ("the bank", "an admiral", "our teacher", "a goalkeeper")
        for what in ("raised the rates of interest again in March for", "sold four hundred acres of woodland to")
    )
    strangers = audit(save(with_first(new, 8, lambda text: next(things)), "strangers.parquet"), *TEXTS).json
    assert strangers["problems"][0]["names"] == ["text", "text.distance"]


def test_a_first_delivery_has_its_blank_empty_and_unreadable_items_flagged(audit, roca):
    data = with_first(with_first(scenes(80), 5, lambda file: BLACK), 2, lambda file: b"no image")
    assert said(audit(save(data, "a.parquet"), *IMAGES).json) == [("damaged_images", "review", rows) for rows in (2, 3)]
    texts = with_first(reviews(60), 9, lambda text: " ").assign(key=range(100, 160))
    report = audit(save(texts, "b.parquet"), *TEXTS, "--role=key=id").json
    assert ("damaged_text", "review", 9) in said(report)
    assert [flag["id"] for flag in roca("suspects", "a", "--kind", "flags", "--json").json] == [
        *map(str, range(100, 109))
    ]


def test_rules_hold_for_the_properties_of_images(audit):
    data = with_first(scenes(40), 1, lambda file: saved(opened(file).resize((60, 96)), "PNG"))
    entry = {"source": str(save(data, "a.parquet")), "label": "label", "embedding": {"image_size": 42}}
    write_catalog(datasets={"a": entry | {"rules": {"image.width": {"min": 64}, "image.format": {"one_of": ["JPEG"]}}}})
    assert said(audit("a").json) == [("rule", "reject", 1)] * 2
    write_catalog(datasets={"a": entry | {"rules": {"image": {"required": True}}}})
    assert "such as image.width" in audit("a").err


def test_copies_in_another_split_and_in_a_second_source(audit):
    data = scenes(60)
    for number, row in enumerate(data.itertuples()):
        file = Path("in", "test" if number < 20 else "train", row.label, f"{number}.jpg")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(cropped(data["image"][number + 20]) if number < 4 else row.image)
    save(pd.concat([with_first(data[50:53], 3, cropped), scenes(10, 5)])[["image"]], "ours.parquet")
    entry = {"source": "in", "label": "label", "embedding": {"image_size": 42}}
    write_catalog(datasets={"a": entry})
    report = audit("a").json
    assert said(report) == [("duplicates", "review", 4)]
    files = sorted(Path("in").rglob("*.jpg"))
    pd.DataFrame({"image": files, "label": [file.parent.name for file in files]}).to_csv("list.csv", index=False)
    assert said(audit("list.csv", *IMAGES[:4]).json) == [("duplicates", "review", 4)]

    write_catalog(datasets={"a": entry | {"distinct_from": "ours.parquet"}})
    report = audit("a").json
    assert (report["version"], report["copies"]["across_splits"], report["copies"]["of_second_source"]) == (2, 4, 3)
    assert "no longer in its source" not in Path(report["location"]).read_text()
    save(reviews(20), "ours.parquet")
    assert "distinct_from: `ours.parquet` holds no images" in audit("a", "--force").err


@pytest.mark.parametrize(
    ("name", "spoil", "words"),
    [
        ("format", lambda file: saved(opened(file), "PNG"), "have the format `"),
        ("brightness", lambda file: saved(ImageEnhance.Brightness(opened(file)).enhance(0.6)), "er, so"),
    ],
)
def test_a_shortcut_is_a_leak_until_it_is_accepted(audit, roca, name, spoil, words):
    def deliver(seed, ascending=True):
        data = with_first(scenes(80, seed).sort_values("label", ascending=ascending), 40, spoil)
        return audit(save(data, f"{seed}.parquet"), *IMAGES).json

    [problem] = deliver(0)["problems"]
    assert (problem["kind"], problem["names"]) == ("leak", [f"image.{name}"])
    assert words in problem["sentence"]
    assert "makes the direction look anticausal" in problem["sentence"]
    roca("accept", "a", 1, "--reason", "They are like that.")
    report = deliver(1)
    assert (report["problems"], [leak["kind"] for leak in report["health"]["leaks"]]) == ([], ["shortcut"])
    assert "leak" in [problem["kind"] for problem in deliver(2, ascending=False)["problems"]]


def test_what_an_earlier_release_stored_stays_valid_and_is_said_to_be_unchecked(audit):
    audit(save(scenes(60), "0.parquet"), *IMAGES)
    [chunk] = Path("roca-store/cache/embeddings").glob("*/*")
    measured = pq.read_table(chunk)
    pq.write_table(measured.select(["vector", "problem"]), chunk)
    [sample] = Path("roca-store/datasets/a/samples").glob("*.parquet")
    pq.write_table(pq.read_table(sample).drop_columns("roca.properties"), sample)
    shutil.rmtree("roca-store/datasets/a/rows")

    unchecked = " ".join(audit(save(scenes(60, 1), "1.parquet"), *IMAGES).json["acceptance"]["not_checked"])
    assert "too few properties of that column, or none" in unchecked
    assert "no signatures are stored for them: near copies of the items in version 1" in unchecked
    assert audit("0.parquet", *IMAGES).json["embedding"]["computed"] == 0
    assert pq.read_table(chunk).equals(measured)


def test_a_snapshot_repeats_its_items_by_nature(audit):
    for rows in (60, 64, 68, 72, 76):
        assert said(audit(save(reviews(80)[:rows], "table.parquet"), *TEXTS).json) == []


def test_a_comparison_finds_damage_and_copies(roca):
    save(scenes(80), "old.parquet")
    new = pd.concat([with_first(scenes(80), 10, cropped)[:10], with_first(scenes(70, 1), 12, blurred)])
    words = ("compare", "old.parquet", save(new, "new.parquet"), *IMAGES[:4], "--direction", "anticausal")
    assert said(roca(*words, "--json", "--in-process").json) == [
        ("resent", "review", 10),
        ("damaged_images", "review", 12),
    ]

"""Signatures, and the search for their originals."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roca.checks.copies.collecting import training_and_held_out
from roca.checks.copies.pairs import find_originals, find_within
from roca.media.image_signatures import image_signatures
from roca.media.measuring import measure
from roca.media.originals import HeldOriginals
from roca.media.search import LIKENESS, find_nearest
from roca.media.signatures import DIGITS, packed, unpacked

pytest.importorskip("PIL")
from PIL import Image, ImageOps
from sklearn.datasets import load_digits

from roca.embeddings.images import decode
from roca.media.glimpse import Glimpse
from tests.support.items import opened, reviews, saved, scenes


def signatures_of(kind, items):
    return measure(kind, list(items) if kind == "text" else [Glimpse.of(decode(item), 0) for item in items])[1]


def originals_of(kind, new, earlier):
    """By the number of each copy, that of its original."""
    table = pa.table({"file": ["a"] * len(earlier), "row": range(len(earlier)), kind: signatures_of(kind, earlier)})
    pairs = find_originals([HeldOriginals("before", table)], kind, signatures_of(kind, new)).pairs
    return dict(zip(pairs["own"].to_pylist(), pairs["original_row"].to_pylist(), strict=True))


@pytest.mark.parametrize(
    ("kind", "edit"),
    [
        ("image", lambda file: saved(opened(file), quality=40)),
        ("image", lambda file: saved(opened(file).resize((50, 70)), "PNG")),
        ("image", lambda file: saved(opened(file).crop((5, 0, 96, 91)))),
        ("image", lambda file: saved(ImageOps.crop(opened(file), 5))),
        ("image", lambda file: saved(ImageOps.mirror(opened(file)))),
        ("text", str.upper),
        ("text", lambda text: text.replace(",", " -").replace("a", "á")),
        ("text", lambda text: text.replace(" was ", " is ")),
    ],
)
def test_edited_copies_find_their_originals_and_fresh_items_none(kind, edit):
    items = (scenes if kind == "image" else reviews)(240).iloc[:, 0].tolist()
    found = originals_of(kind, [*map(edit, items[:40]), *items[160:]], items[:160])
    assert len(found) >= 38
    assert all(own == original for own, original in found.items())


def test_texts_of_one_template_are_no_copies_unless_they_are_the_same():
    texts = [f"Your order {number} has left our depot today" for number in np.random.default_rng(0).permutation(9000)]
    found = originals_of("text", [*texts[:5], *texts[500:1000]], texts[:500])
    assert {own: own for own in range(5)}.items() <= found.items()
    assert len(found) < 20


def test_the_work_for_an_item_stays_bounded_where_all_share_their_keys():
    class Counting(type(LIKENESS["text"])):
        compared = 0

        def roughly(self, first, second):
            self.compared += len(first)
            return super().roughly(first, second)

    likeness = Counting()
    nearest = find_nearest(likeness, np.ones((100, DIGITS), np.uint8), np.ones((20_000, DIGITS), np.uint8))
    assert (nearest.similarity[0] == 1).all()
    assert likeness.compared <= 100 * 128


@given(st.integers(0, 9), st.integers(0, 9))
def test_digits_come_back_from_any_slice(start, count):
    digits = np.random.default_rng(0).integers(16, size=(20, DIGITS), dtype=np.uint8)
    signatures = packed(digits, np.zeros(20, bool))
    assert (unpacked(signatures[start : start + count]) == digits[start : start + count]).all()


def test_stored_signatures_keep_their_meaning():
    text = signatures_of("text", ["The parcel came late, and the box was wet."])[0].as_py()
    image = image_signatures(np.random.default_rng(0).random((1, 32, 32)))[0].as_py()
    assert (text.hex()[:24], image.hex()[:24]) == ("7c66c51d482eb888218f290b", "776945968777573c67766688")


def test_a_short_text_is_a_copy_only_of_the_same_letters():
    assert originals_of(
        "text", ["ok!", "今天天气很好", "thanks again", "no"], ["thanks a gin", "OK", "今天天气很好。"]
    ) == {0: 1, 1: 2}


def test_several_edits_of_one_original_all_find_it_and_each_other():
    texts = reviews(60)["text"].tolist()
    edits = [text.replace(" was ", f" {word} ") for word in ("is", "got", "felt") for text in texts[:10]]
    assert originals_of("text", edits, texts) == {own: own % 10 for own in range(30)}
    located = pa.table({"file": ["a"] * 31, "row": range(31), "text": signatures_of("text", [*edits, edits[0]])})
    within = find_within(located, "text", "here")
    assert (within.repeated, within.pairs["own"].to_pylist()) == (1, list(range(10, 30)))


def test_handwritten_digits_are_alike_but_no_copies():
    digits = [saved(Image.fromarray(np.uint8(15 * image)).resize((32, 32))) for image in load_digits().images]
    order = np.random.default_rng(0).permutation(len(digits))
    earlier, fresh = ([digits[number] for number in own] for own in (order[:1200], order[1200:]))
    found = originals_of("image", [*(saved(opened(file), quality=70) for file in earlier[:50]), *fresh], earlier)
    assert sum(own < 50 for own in found) >= 48
    assert sum(own >= 50 for own in found) <= 0.005 * len(fresh)


def test_blank_images_and_texts_without_letters_have_no_signature():
    assert signatures_of("text", ["", "?!" * 30]).null_count == 2
    assert image_signatures(np.ones((1, 32, 32))).null_count == 1


def test_the_split_is_told_by_a_column_or_else_by_the_path():
    files = ["train/cat/1.png", "test/train/1.png", "data/validation-0001.parquet", "contest/strain.csv", "test.csv"]
    splits = pa.chunked_array([[None, None, None, None, "train"]], pa.string())
    training, held_out = training_and_held_out(splits, pa.array(files))
    assert (training.tolist(), held_out.tolist()) == ([0, 4], [1, 2])

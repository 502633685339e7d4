"""The properties of single images and texts."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roca.media.measuring import measure

Image = pytest.importorskip("PIL.Image")
from PIL import ImageEnhance, ImageFilter  # noqa: E402

from roca.embeddings.images import decode  # noqa: E402
from roca.media.glimpse import Glimpse  # noqa: E402
from tests.support.items import opened, saved, scenes  # noqa: E402


def of_images(files):
    return pa.Table.from_struct_array(measure("image", [Glimpse.of(decode(file), len(file)) for file in files])[0])


def of_text(text):
    return measure("text", [text])[0][0].as_py()


def noisy(image):
    pixels = np.asarray(image) + np.random.default_rng(0).normal(0, 30, (*image.size, 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


@pytest.mark.parametrize(
    ("name", "side", "spoil"),
    [
        ("sharpness", -1, lambda image: image.filter(ImageFilter.GaussianBlur(2))),
        ("highlights", -1, lambda image: ImageEnhance.Brightness(image).enhance(0.3)),
        ("shadows", 1, lambda image: Image.blend(image, Image.new("RGB", image.size, "white"), 0.7)),
        ("colourfulness", -1, lambda image: image.convert("L")),
        ("noise", 1, noisy),
        ("flatness", 1, lambda image: image.crop((0, 0, 96, 400))),
        ("size", -1, lambda image: image.resize((40, 40))),
    ],
)
def test_damage_parts_every_image_from_every_sound_one(name, side, spoil):
    sound = scenes(12)["image"]
    damaged = [saved(spoil(opened(file))) for file in sound]
    assert (side * of_images(damaged)[name].to_numpy()).min() > (side * of_images(sound)[name].to_numpy()).max()


@given(st.integers(1, 1500), st.integers(1, 70), st.sampled_from(["RGB", "L", "RGBA", "P"]))
def test_an_image_of_any_shape_has_finite_properties(width, height, mode):
    [found] = of_images([saved(Image.effect_noise((width, height), 40).convert(mode), "PNG")]).to_pylist()
    assert (found.pop("format"), found["width"], found["height"]) == ("PNG", width, height)
    assert np.isfinite(list(found.values())).all()


def test_a_turned_photo_is_measured_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    [found] = of_images([saved(Image.new("RGB", (60, 40)), exif=exif)]).to_pylist()
    assert (found["width"], found["height"], found["format"]) == (40, 60, "JPEG")


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("  five. ", "length", 5),
        ("x" * 20_000, "length", 20_000),
        (" ", "empty", 1),
        ('<p class="a">Fine</p>', "markup", 2),
        ("3 < 4 and 5 > 2 <3", "markup", 0),
        ("Tom &amp; Jerry%20too", "escapes", 2),
        ("“café”".encode().decode("cp1252", "replace"), "broken_characters", 3),
        ("Привет".encode().decode("latin-1"), "broken_characters", 3),
        ("«\xa0C'est la liberté\xa0»", "broken_characters", 0),
        ("Use List<String> for <name>", "markup", 0),
        ("Não é fácil: «déjà vu», größer, Ångström, SÃO", "broken_characters", 0),
        ("buy it now buy it now", "repetition", 0.25),
        ("It broke in the mid", "unfinished", 1),
        ("It broke 😀", "unfinished", 0),
        ("Привет, Bob", "script", "Cyrillic"),
        ("これは本です", "script", "Han"),
        ("Grüße", "script", "Latin"),
        ("12 + 3", "script", "none"),
        ("AB c1", "capitals", 0.4),
    ],
)
def test_a_property_of_a_text(text, name, expected):
    assert of_text(text)[name] == pytest.approx(expected)


@given(st.lists(st.none() | st.text(max_size=60), min_size=1, max_size=6))
def test_what_a_text_gets_does_not_depend_on_its_neighbours(texts):
    together = [each.to_pylist() for each in measure("text", texts)]
    assert together == [[measure("text", [text])[part][0].as_py() for text in texts] for part in (0, 1)]

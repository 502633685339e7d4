"""Needs neither Prefect nor Dask."""

import io
import json
import struct
import zlib

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from PIL import Image  # noqa: E402
from transformers import AutoImageProcessor, AutoModel, Dinov2Config, Dinov2Model, ViTImageProcessorPil  # noqa: E402

from roca.embeddings.batches import embed_all  # noqa: E402
from roca.embeddings.encoders import ImageEncoder, load_encoder  # noqa: E402
from roca.embeddings.images import Unreadable, decode  # noqa: E402
from roca.embeddings.settings import EmbeddingSettings, identify  # noqa: E402
from roca.errors import InputError  # noqa: E402
from tests.support.data import pictures  # noqa: E402

GREY = np.tile(np.arange(0, 256, 8, dtype=np.uint8), (16, 1))


def saved(image, form, **options):
    file = io.BytesIO()
    image.save(file, form, **options)
    return file.getvalue()


def rotated():
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(Image.fromarray(GREY).rotate(90, expand=True), "JPEG", exif=exif, quality=98)


@pytest.mark.parametrize(
    "content",
    [
        saved(Image.fromarray(GREY), "PNG"),
        saved(Image.fromarray(GREY).convert("RGB").quantize(64), "PNG"),
        saved(Image.fromarray(GREY).convert("RGBA"), "PNG"),
        saved(Image.fromarray(GREY).convert("CMYK"), "JPEG", quality=98),
        saved(Image.fromarray(GREY.astype(np.uint16) * 257), "PNG"),
        rotated(),
    ],
    ids=["grey", "palette", "rgba", "cmyk", "16-bit", "exif"],
)
def test_every_mode_decodes_to_the_same_picture(content):
    assert np.abs(np.asarray(decode(content), int) - GREY[..., None]).max() <= 4


def test_transparent_pixels_are_white_whatever_they_hide():
    assert decode(saved(Image.new("RGBA", (4, 4), (9, 9, 9, 0)), "PNG")).getpixel((0, 0)) == (255, 255, 255)


def test_damaged_and_huge_images_are_refused():
    whole = saved(Image.effect_noise((64, 64), 50), "PNG")
    header = b"IHDR" + struct.pack(">II", 12_000, 12_000) + whole[24:29]
    huge = whole[:12] + header + struct.pack(">I", zlib.crc32(header)) + whole[33:]
    for content, reason in ((whole[:900], "truncated"), (b"text", "not an image"), (huge, "over the limit")):
        with pytest.raises(Unreadable, match=reason):
            decode(content)


@pytest.fixture
def local_model(tmp_path):
    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)).save_pretrained(
        tmp_path / "m"
    )
    ViTImageProcessorPil().save_pretrained(tmp_path / "m")
    return identify("image", EmbeddingSettings(encoder=str(tmp_path / "m"), image_size=28))


def test_the_default_encoder_gives_what_transformers_gives():
    identity, contents = identify("image", EmbeddingSettings()), list(pictures(2)["image"])
    inputs = AutoImageProcessor.from_pretrained(identity.model, backend="pil")(
        [decode(c) for c in contents], return_tensors="pt"
    )
    expected = AutoModel.from_pretrained(identity.model)(**inputs).pooler_output.detach().numpy()
    assert np.array(list(embed_all(load_encoder(identity, "cpu"), contents))) == pytest.approx(expected, abs=1e-3)
    assert load_encoder(identity, "cpu") is load_encoder(identity, "cpu")


def test_the_batch_shrinks_when_memory_runs_out_and_order_is_kept(local_model):
    class Cramped(ImageEncoder):
        def embed(self, prepared):
            if len(prepared) > 3:
                raise torch.OutOfMemoryError
            return super().embed(prepared)

    good = list(pictures(10)["image"])
    outcomes = list(embed_all(Cramped(local_model, "cpu"), [b"bad", *good, None]))
    assert (outcomes[0], outcomes[-1]) == ("not an image in a known format", "missing")
    assert np.array(outcomes[1:-1]) == pytest.approx(
        np.array(list(embed_all(ImageEncoder(local_model, "cpu"), good))), abs=1e-4
    )


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_half_precision_on_the_gpu_agrees_with_the_cpu(local_model):
    contents, encoder = list(pictures(40)["image"]), load_encoder(local_model, "auto")
    assert (encoder.device.type, encoder.dtype) == ("cuda", torch.float16)
    expected = np.array(list(embed_all(ImageEncoder(local_model, "cpu"), contents)))
    assert np.array(list(embed_all(encoder, contents))) == pytest.approx(expected, abs=0.03)


def test_a_models_own_code_is_never_run(tmp_path):
    (tmp_path / "own.py").write_text("open('ran', 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(InputError, match="never runs"):
        load_encoder(identify("image", EmbeddingSettings(encoder=str(tmp_path))), "cpu")
    assert not (tmp_path / "ran").exists()


def test_without_the_extra_the_error_gives_the_command(monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install "\.\[embeddings\]"'):
        identify("text", EmbeddingSettings())

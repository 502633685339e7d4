"""Decoding images, and embedding them. Needs neither Prefect nor Dask."""

import io
import json
import struct
import threading
import zlib

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from PIL import ExifTags, Image, ImageOps  # noqa: E402
from transformers import AutoImageProcessor, AutoModel, Dinov2Config, Dinov2Model, ViTImageProcessorPil  # noqa: E402

from roca.embeddings.batches import embed_all  # noqa: E402
from roca.embeddings.encoders import ImageEncoder, load_encoder  # noqa: E402
from roca.embeddings.images import Unreadable, decode  # noqa: E402
from roca.embeddings.settings import EmbeddingSettings, identify  # noqa: E402
from roca.errors import InputError  # noqa: E402
from tests.support.data import pictures  # noqa: E402

pytestmark = pytest.mark.model

# A ramp from black on the left to white on the right.
GREY = np.tile(np.arange(0, 256, 8, dtype=np.uint8), (16, 1))


def saved(image, file_format, **options):
    """The bytes of the image as a file."""
    file = io.BytesIO()
    image.save(file, file_format, **options)
    return file.getvalue()


def rotated():
    """GREY stored on its side, with the EXIF tag that tells a viewer to turn it back."""
    turn_clockwise = 6
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = turn_clockwise
    return saved(Image.fromarray(GREY).rotate(90, expand=True), "JPEG", exif=exif, quality=98)


def with_claimed_size(png, width, height):
    """The PNG with another size in its header, and a checksum to match."""
    signature_and_length = png[:12]
    depth_and_methods = png[24:29]
    later_chunks = png[33:]
    header = b"IHDR" + struct.pack(">II", width, height) + depth_and_methods
    checksum = struct.pack(">I", zlib.crc32(header))
    return signature_and_length + header + checksum + later_chunks


def vectors_of(encoder, contents, batch_size=None):
    return np.array([encoded.vector for encoded in embed_all(encoder, contents, batch_size)])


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
    pixels = np.asarray(decode(content), int)
    assert np.abs(pixels - GREY[..., None]).max() <= 4


def test_transparent_pixels_are_white_whatever_they_hide():
    dark_but_transparent = saved(Image.new("RGBA", (4, 4), (9, 9, 9, 0)), "PNG")
    assert decode(dark_but_transparent).getpixel((0, 0)) == (255, 255, 255)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_damaged_and_huge_images_are_refused():
    whole = saved(Image.effect_noise((64, 64), 50), "PNG")
    with pytest.raises(Unreadable, match="truncated"):
        decode(whole[:900])
    with pytest.raises(Unreadable, match="not an image"):
        decode(b"text")
    with pytest.raises(Unreadable, match="over the limit"):
        decode(with_claimed_size(whole, 12_000, 12_000))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_an_image_is_turned_as_pillow_would(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    content = saved(Image.effect_noise((8, 5), 50), "PNG", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB")
    assert np.array_equal(decode(content), expected)


def test_bad_tags_cost_no_picture_and_a_damaged_avif_is_unreadable():
    assert decode(saved(Image.fromarray(GREY), "PNG", exif=b"Exif\0\0not a TIFF header")).size == GREY.shape[::-1]
    # The resolution is text, where a fraction belongs.
    tags = struct.pack("<HHII", 274, 3, 1, 3) + struct.pack("<HHI4s", 282, 2, 3, b"72")
    wrong_type = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    assert decode(saved(Image.fromarray(GREY), "JPEG", exif=wrong_type)).getpixel((0, 0))[0] > 200
    whole = saved(Image.effect_noise((64, 64), 50), "AVIF")
    pixels_start = whole.index(b"mdat") + 4
    for damaged in (whole[:-200], whole[:pixels_start].ljust(len(whole), b"\xff")):
        with pytest.raises(Unreadable):
            decode(damaged)


@pytest.fixture
def local_model(tmp_path):
    """The identity of a tiny, untrained image encoder in a folder."""
    folder = tmp_path / "model"
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=32, num_hidden_layers=1, num_attention_heads=2)
    Dinov2Model(config).save_pretrained(folder)
    ViTImageProcessorPil().save_pretrained(folder)
    return identify("image", EmbeddingSettings(encoder=str(folder), image_size=28))


def test_the_default_encoder_gives_what_transformers_gives():
    identity = identify("image", EmbeddingSettings())
    contents = list(pictures(2)["image"])
    processor = AutoImageProcessor.from_pretrained(identity.model, backend="pil")
    model = AutoModel.from_pretrained(identity.model)
    inputs = processor([decode(content) for content in contents], return_tensors="pt")
    expected = model(**inputs).pooler_output.detach().numpy()
    encoder = load_encoder(identity, "cpu")
    assert vectors_of(encoder, contents) == pytest.approx(expected, abs=1e-3)
    assert load_encoder(identity, "cpu") is encoder


def test_the_batch_shrinks_when_memory_runs_out_and_order_is_kept(local_model):
    class Cramped(ImageEncoder):
        def forward(self, tensors):
            if len(tensors["pixel_values"]) > 3:
                raise torch.OutOfMemoryError
            return super().forward(tensors)

    good = list(pictures(10)["image"])
    expected = vectors_of(ImageEncoder(local_model, "cpu"), good)
    first, *vectors, last = embed_all(Cramped(local_model, "cpu"), [b"bad", *good, None])
    assert first == "not an image in a known format"
    assert last == "missing"
    assert np.array([each.vector for each in vectors]) == pytest.approx(expected, abs=1e-4)


def test_the_cpu_takes_over_when_not_even_one_input_fits(local_model):
    class Full(ImageEncoder):
        def forward(self, tensors):
            if self.device.type != "cpu":
                raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")
            return super().forward(tensors)

    contents = list(pictures(6)["image"])
    encoder = Full(local_model, "meta")
    assert vectors_of(encoder, contents) == pytest.approx(
        vectors_of(ImageEncoder(local_model, "cpu"), contents), abs=1e-4
    )
    assert encoder.device.type == "cpu"


def test_texts_are_tokenised_by_length_in_another_thread_and_keep_their_order(monkeypatch):
    encoder = load_encoder(identify("text", EmbeddingSettings()), "cpu")
    texts = [f"{number} " + "word " * (40 * (number % 2)) for number in range(8)]
    alone = np.concatenate([vectors_of(encoder, [text]) for text in texts])
    collate = encoder.collate
    batches = []

    def watched(prepared):
        batches.append((threading.get_ident(), {len(text) for text in prepared}))
        return collate(prepared)

    monkeypatch.setattr(encoder, "collate", watched)
    assert vectors_of(encoder, texts, batch_size=4) == pytest.approx(alone, abs=1e-4)
    assert [len(lengths) for _, lengths in batches] == [1, 1]
    assert threading.get_ident() not in [thread for thread, _ in batches]


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_half_precision_on_the_gpu_agrees_with_the_cpu(local_model):
    contents = list(pictures(40)["image"])
    encoder = load_encoder(local_model, "auto")
    assert encoder.device.type == "cuda"
    assert encoder.dtype == torch.float16
    expected = vectors_of(ImageEncoder(local_model, "cpu"), contents)
    assert vectors_of(encoder, contents) == pytest.approx(expected, abs=0.03)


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

"""The embedding stage on a device, against a plain transformers loop."""

import functools
import io
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
import transformers
from PIL import Image

from benchmarks.gpu.tools import best_seconds, gpu_memory_limited
from benchmarks.images import random_jpegs
from roca.embeddings.batches import embed_all
from roca.embeddings.encoder import Embedder, Tensors
from roca.embeddings.encoders import load_encoder
from roca.embeddings.image_encoder import ImageEncoder
from roca.embeddings.model_files import FIRST_RECIPE

PLAIN_BATCH_SIZE = 32
# Each loop is timed this often, and its best time counts.
TIMINGS = 2
# Half precision keeps about three digits. As a share of a vector's length.
TOLERANCE = 0.02
DECODING_THREADS = (1, 2, 4, 8, 16)


@dataclass(frozen=True)
class LocalModel:
    """An `EncoderIdentity`, which itself needs pydantic."""

    model: str
    kind: str = "image"
    revision: str = ""
    image_size: int | None = None
    prompt: str | None = None
    recipe: int = FIRST_RECIPE


def random_model(folder: str) -> LocalModel:
    """Save a model with the shape and the processor of facebook/dinov2-small."""
    transformers.logging.disable_progress_bar()
    torch.manual_seed(0)
    config = transformers.Dinov2Config(hidden_size=384, num_attention_heads=6, image_size=518, patch_size=14)
    transformers.Dinov2Model(config).save_pretrained(folder)
    processor = transformers.BitImageProcessorPil(
        size={"shortest_edge": 256},
        crop_size={"height": 224, "width": 224},
        image_mean=[0.485, 0.456, 0.406],
        image_std=[0.229, 0.224, 0.225],
    )
    processor.save_pretrained(folder)
    return LocalModel(folder)


def plain_loop(local: LocalModel, device: str) -> Callable[[list[bytes]], np.ndarray]:
    """Load the model into the loop that anyone would write, with the processor that transformers chooses."""
    processor = transformers.AutoImageProcessor.from_pretrained(local.model)
    model = transformers.AutoModel.from_pretrained(local.model).to(device).eval()

    @torch.inference_mode()
    def embed(files: list[bytes]) -> np.ndarray:
        vectors = []
        for start in range(0, len(files), PLAIN_BATCH_SIZE):
            batch = [Image.open(io.BytesIO(file)).convert("RGB") for file in files[start : start + PLAIN_BATCH_SIZE]]
            inputs = processor(batch, return_tensors="pt").to(device)
            vectors.append(model(**inputs).pooler_output.cpu().numpy())
        return np.vstack(vectors)

    return embed


def _vectors(encoder: Embedder, files: list[bytes], threads: int | None = None) -> np.ndarray:
    return np.array([encoded.vector for encoded in embed_all(encoder, files, threads=threads)])


def _assert_close(vectors: np.ndarray, expected: np.ndarray) -> None:
    errors = np.linalg.norm(vectors - expected, axis=1) / np.linalg.norm(expected, axis=1)
    assert errors.max() < TOLERANCE, errors.max()


def check(local: LocalModel, device: str) -> None:
    files = random_jpegs(4)
    encoder = load_encoder(local, device)
    assert encoder.device.type == device
    assert encoder.dtype == (torch.float16 if device == "cuda" else torch.float32)
    _assert_close(_vectors(encoder, files), plain_loop(local, "cpu")(files))
    print("Embedding: the vectors are those of the plain loop on the CPU")


def check_without_memory(local: LocalModel) -> None:
    files = random_jpegs(256)
    encoder = ImageEncoder(local, "cuda")
    expected = _vectors(encoder, files)
    with gpu_memory_limited(spare_bytes=128 << 20):
        _assert_close(_vectors(encoder, files), expected)
    assert encoder.device.type == "cuda"
    assert encoder.most_that_fit < len(files)
    with gpu_memory_limited(spare_bytes=0):
        _assert_close(_vectors(encoder, files[:4]), expected[:4])
    print(f"Embedding: batches shrink when memory runs short. With none to spare, it ran on {encoder.device.type}")


def measure(local: LocalModel, device: str, count: int) -> None:
    files = random_jpegs(count)
    plain = count / best_seconds(functools.partial(plain_loop(local, device), files), TIMINGS)
    ours = count / best_seconds(functools.partial(_vectors, load_encoder(local, device), files), TIMINGS)
    print(f"Embedding: {ours:,.1f} images/s, the plain loop {plain:,.1f}: {ours / plain:.2f}×")


class _WithoutModel(ImageEncoder):
    def forward(self, tensors: Tensors) -> np.ndarray:
        return np.zeros((len(tensors["pixel_values"]), 1), np.float32)


def measure_decoding(local: LocalModel, count: int) -> None:
    """All that comes before the model, in a GPU's batches. The photos have about the size of ImageNet's."""
    encoder = _WithoutModel(local, "cpu")
    encoder.batch_size = 256
    files = random_jpegs(count, size=(500, 375))
    for threads in DECODING_THREADS:
        if threads <= (os.cpu_count() or 1):
            rate = count / best_seconds(functools.partial(_vectors, encoder, files, threads), TIMINGS)
            print(f"Decoding without the model, {threads} at a time: {rate:,.0f} images/s")

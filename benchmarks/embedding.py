"""The embedding stage against a plain transformers loop: python -m benchmarks.embedding [MODEL] [SIZE] [IMAGES]

Needs only torch, transformers and Pillow beside the `roca` folder. It uses a GPU if there is one.
"""

import io
import sys
import time
from collections.abc import Callable

import numpy as np
import torch
from PIL import Image
from transformers import AutoImageProcessor, AutoModel

from roca.embeddings.batches import embed_all
from roca.embeddings.encoders import load_encoder
from roca.embeddings.settings import EmbeddingSettings, identify


def jpegs(count: int) -> list[bytes]:
    files = [io.BytesIO() for _ in range(count)]
    for file, pixels in zip(files, np.random.default_rng(0).integers(256, size=(count, 16, 16, 3)), strict=True):
        Image.fromarray(pixels.astype(np.uint8)).resize((256, 256)).save(file, "JPEG")
    return [file.getvalue() for file in files]


def main(model_name: str = "facebook/dinov2-small", size: str = "112", count: str = "192") -> None:
    side, images, device = int(size), jpegs(int(count)), "cuda" if torch.cuda.is_available() else "cpu"
    processor = AutoImageProcessor.from_pretrained(model_name, backend="pil")
    model = AutoModel.from_pretrained(model_name).to(device).eval()
    sizing = {"size": {"shortest_edge": round(side * 256 / 224)}, "crop_size": {"height": side, "width": side}}
    encoder = load_encoder(identify("image", EmbeddingSettings(encoder=model_name, image_size=side)), device)

    @torch.inference_mode()
    def plain(files: list[bytes]) -> np.ndarray:
        vectors = []
        for start in range(0, len(files), 32):
            batch = [Image.open(io.BytesIO(file)).convert("RGB") for file in files[start : start + 32]]
            inputs = processor(batch, return_tensors="pt", **sizing).to(device)
            vectors.append(model(**inputs).last_hidden_state[:, 0].cpu().numpy())
        return np.vstack(vectors)

    def ours(files: list[bytes]) -> np.ndarray:
        return np.array(list(embed_all(encoder, files)))

    def rate(loop: Callable[[list[bytes]], np.ndarray]) -> float:
        started = time.perf_counter()
        loop(images)
        return len(images) / (time.perf_counter() - started)

    print(f"Largest difference between the vectors: {np.abs(plain(images[:32]) - ours(images[:32])).max():.1e}")
    plain_rate, our_rate = np.max([(rate(plain), rate(ours)) for _ in range(2)], axis=0)
    print(f"{device}: plain loop {plain_rate:.1f} images/s, RoCA {our_rate:.1f}: {our_rate / plain_rate:.2f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])

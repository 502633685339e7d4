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

# From the bytes of image files to vectors of shape (images, dimensions).
Embedder = Callable[[list[bytes]], np.ndarray]
BATCH_SIZE = 32
# Each loop is timed this often, in turn with the other, and its best rate counts.
TIMINGS = 2


def random_jpegs(count: int) -> list[bytes]:
    """Make JPEG files of 256 × 256 pixels, by enlarging small grids of random colours."""
    grids = np.random.default_rng(0).integers(256, size=(count, 16, 16, 3))
    files = []
    for pixels in grids:
        image = Image.fromarray(pixels.astype(np.uint8)).resize((256, 256))
        file = io.BytesIO()
        image.save(file, "JPEG")
        files.append(file.getvalue())
    return files


def plain_embedder(model_name: str, side: int, device: str) -> Embedder:
    """Load the model into the loop that anyone would write with transformers."""
    processor = AutoImageProcessor.from_pretrained(model_name, backend="pil")
    model = AutoModel.from_pretrained(model_name).to(device).eval()
    # The usual preparation resizes to 256 and crops to 224. Other sizes keep that ratio.
    resize = {"shortest_edge": round(side * 256 / 224)}
    crop = {"height": side, "width": side}

    @torch.inference_mode()
    def embed(files: list[bytes]) -> np.ndarray:
        vectors = []
        for start in range(0, len(files), BATCH_SIZE):
            batch = [Image.open(io.BytesIO(file)).convert("RGB") for file in files[start : start + BATCH_SIZE]]
            inputs = processor(batch, return_tensors="pt", size=resize, crop_size=crop).to(device)
            class_tokens = model(**inputs).last_hidden_state[:, 0]
            vectors.append(class_tokens.cpu().numpy())
        return np.vstack(vectors)

    return embed


def roca_embedder(model_name: str, side: int, device: str) -> Embedder:
    """Load the model into RoCA's embedding stage."""
    settings = EmbeddingSettings(encoder=model_name, image_size=side)
    encoder = load_encoder(identify("image", settings), device)

    def embed(files: list[bytes]) -> np.ndarray:
        return np.array(list(embed_all(encoder, files)))

    return embed


def images_per_second(embed: Embedder, images: list[bytes]) -> float:
    started = time.perf_counter()
    embed(images)
    return len(images) / (time.perf_counter() - started)


def main(model_name: str = "facebook/dinov2-small", size: str = "112", count: str = "192") -> None:
    """Print how far the two loops' vectors differ, and how fast each is. The arguments are the command line's words."""
    side = int(size)
    images = random_jpegs(int(count))
    device = "cuda" if torch.cuda.is_available() else "cpu"
    embed_plainly = plain_embedder(model_name, side, device)
    embed_with_roca = roca_embedder(model_name, side, device)

    first_batch = images[:BATCH_SIZE]
    difference = np.abs(embed_plainly(first_batch) - embed_with_roca(first_batch)).max()
    print(f"Largest difference between the vectors: {difference:.1e}")

    plain_rate = 0.0
    roca_rate = 0.0
    for _ in range(TIMINGS):
        plain_rate = max(plain_rate, images_per_second(embed_plainly, images))
        roca_rate = max(roca_rate, images_per_second(embed_with_roca, images))
    print(f"{device}: plain loop {plain_rate:.1f} images/s, RoCA {roca_rate:.1f}: {roca_rate / plain_rate:.2f}×")


if __name__ == "__main__":
    main(*sys.argv[1:])

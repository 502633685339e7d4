"""Test and time the code for GPUs: python -m benchmarks.gpu [--device cpu] [--images N] [--rows N]

It needs torch, transformers with Pillow, and NumPy. It downloads nothing: the model has the shape of the default image
encoder, and random weights. With `--device cpu` it tries the same code where there is no GPU.
"""

import argparse
import sys
import tempfile

import torch

from benchmarks.gpu import embedding, kmeans


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--images", type=int, default=8192)
    parser.add_argument("--rows", type=int, default=1_000_000)
    chosen = parser.parse_args()
    if chosen.device == "cuda" and not torch.cuda.is_available():
        sys.exit("torch finds no GPU. --device cpu runs the same code without one.")
    print(f"On {torch.cuda.get_device_name() if chosen.device == 'cuda' else 'the CPU'}")

    kmeans.check(chosen.device)
    kmeans.measure(chosen.device, chosen.rows)
    with tempfile.TemporaryDirectory() as folder:
        model = embedding.random_model(folder)
        embedding.check(model, chosen.device)
        embedding.measure(model, chosen.device, chosen.images)
        embedding.measure_decoding(model, chosen.images)
        if chosen.device == "cuda":
            kmeans.check_without_memory()
            embedding.check_without_memory(model)


if __name__ == "__main__":
    main()

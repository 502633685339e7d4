"""How decoding scales with the cores, with the model left out: python -m benchmarks.decoding"""

import tempfile

from benchmarks.gpu.embedding import measure_decoding, random_model

IMAGES = 4096

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        measure_decoding(random_model(folder), IMAGES)

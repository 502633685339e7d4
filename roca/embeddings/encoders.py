"""Load an encoder, and refuse by name a model that cannot be one."""

import functools
import importlib.util
import logging
import threading

import numpy as np
import torch
import transformers

from roca.embeddings.encoder import Embedder, Tensors
from roca.embeddings.image_encoder import ImageEncoder
from roca.embeddings.model_files import ModelChoice
from roca.embeddings.text_encoder import TextEncoder
from roca.errors import InputError
from roca.runtime.devices import has_gpu, is_out_of_memory
from roca.text import one_line

# As a share of a vector's length. A GPU need not add in the same order twice.
_REPEAT_TOLERANCE = 0.02
_LOG = logging.getLogger(__name__)
_loading = threading.Lock()


def load_encoder(identity: ModelChoice, device: str) -> Embedder:
    """The encoder on "cpu", "cuda" or "auto". A process loads it once, and its threads share it."""
    with _loading:
        return _load_where_it_fits(identity, _resolve_device(device))


@functools.lru_cache(maxsize=1)
def _load_where_it_fits(identity: ModelChoice, device: str) -> Embedder:
    if device == "cuda":
        try:
            return _load_encoder(identity, device)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
        _LOG.warning("The GPU has no memory for %s, so it runs on the CPU.", identity.model)
        torch.cuda.empty_cache()
    return _load_encoder(identity, "cpu")


def _load_encoder(identity: ModelChoice, device: str) -> Embedder:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        encoder = ImageEncoder(identity, device) if identity.kind == "image" else TextEncoder(identity, device)
        _try_out(encoder)
    except Exception as error:
        if isinstance(error, MemoryError) or is_out_of_memory(error):
            raise
        # A model of the wrong kind fails in any way.
        size = f" at --image-size {identity.image_size}" if identity.image_size else ""
        raise InputError(
            f"Cannot use {identity.model!r} as an encoder of {identity.kind} data{size}: {_reason(error)}"
        ) from None
    return encoder


def _try_out(encoder: Embedder) -> None:
    prepared = [encoder.prepare(example) for example in encoder.examples()]
    vectors = forward_without_overflow(encoder, encoder.collate(prepared))
    if vectors.ndim != 2 or len(vectors) != len(prepared) or not np.isfinite(vectors).all():
        raise ValueError("it gives no finite vector for each input")
    if np.array_equal(vectors[0], vectors[1]):
        raise ValueError("it gives the same vector for different inputs")
    (alone,) = encoder.forward(encoder.collate(prepared[:1]))
    if np.linalg.norm(alone - vectors[0]) > _REPEAT_TOLERANCE * np.linalg.norm(alone):
        raise ValueError("it gives other vectors on each call, or in each batch")


def forward_without_overflow(encoder: Embedder, tensors: Tensors) -> np.ndarray:
    """A model that overflows in half precision goes on in full. Such a fault is the device's, and not the input's."""
    vectors = encoder.forward(tensors)
    if encoder.dtype == torch.float32 or np.isfinite(vectors).all():
        return vectors
    encoder.load(torch.float32)
    return encoder.forward(tensors)


def _resolve_device(device: str) -> str:
    if device == "auto":
        return "cuda" if has_gpu() else "cpu"
    if device == "cuda" and not has_gpu():
        raise InputError("--device cuda was asked for, but torch finds no CUDA device that it supports on this worker.")
    return device


def _reason(error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return "it needs its own code, which RoCA never runs"
    for package in ("timm", "torchvision"):
        if package in str(error).lower() and not importlib.util.find_spec(package):
            return f"it needs another package, in the build that suits your torch: pip install {package}"
    return one_line(error)

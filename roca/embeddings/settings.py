"""Which encoder to use, and how. Importable without the extra."""

import hashlib
import importlib.util
import os
from pathlib import Path
from typing import Literal

from pydantic import Field

from roca.devices import Device
from roca.errors import InputError
from roca.settings import Frozen, Settings

DEFAULT_ENCODERS = {"image": "facebook/dinov2-small", "text": "sentence-transformers/all-MiniLM-L6-v2"}


class EmbeddingSettings(Settings):
    encoder: str | None = Field(None, description="A model's hub name, or a local folder.")
    image_size: int | None = Field(
        None, ge=16, le=2048, description="The side that images are scaled to, in pixels. Default: the encoder's own."
    )
    device: Device = Field("auto", description="Where encoders and k-means run.")
    batch_size: int | None = Field(None, ge=1, le=4096, description="Inputs per batch: 32 on a CPU, 256 on a GPU.")
    max_unreadable: float = Field(0.05, ge=0, le=1, description="The share of unreadable inputs that fails the audit.")
    examples: bool = Field(True, description="Show thumbnails or excerpts in the report.")


class EncoderIdentity(Frozen):
    """Everything that decides the vectors."""

    kind: Literal["image", "text"]
    model: str
    revision: str = Field(description="The hub commit, or a digest of the local folder.")
    image_size: int | None


def require_extra(purpose: str) -> None:
    if not all(importlib.util.find_spec(package) for package in ("torch", "transformers", "PIL")):
        raise InputError(f'{purpose} needs the embeddings extra. In the RoCA folder, run: pip install ".[embeddings]"')


def identify(kind: Literal["image", "text"], settings: EmbeddingSettings) -> EncoderIdentity:
    """Pin the model to a revision, so that every worker loads the same one."""
    require_extra(f"Auditing {kind} data")
    model = settings.encoder or DEFAULT_ENCODERS[kind]
    if os.path.isdir(model):
        model = os.path.abspath(model)
        revision = _folder_digest(Path(model))
    else:
        revision = _hub_revision(model)
    size = settings.image_size if kind == "image" else None
    return EncoderIdentity(kind=kind, model=model, revision=revision, image_size=size)


def _folder_digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        if path.is_file():
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _hub_revision(model: str) -> str:
    from huggingface_hub import hf_hub_download

    try:
        # The hub's cache names each snapshot's folder after its commit.
        return Path(hf_hub_download(model, "config.json")).parent.name
    except (OSError, ValueError) as error:
        reason = str(error).strip().splitlines()[0]
        raise InputError(f"The encoder {model!r} is not a folder, and the hub did not give it: {reason}") from None

"""Which encoder to use, and how. Importable without the extra."""

import contextlib
import hashlib
import importlib.util
import json
import os
import re
from pathlib import Path
from typing import Literal

from pydantic import Field

from roca.embeddings.model_files import FIRST_RECIPE
from roca.errors import InputError
from roca.runtime.devices import Device
from roca.settings import Frozen, Settings
from roca.text import one_line

DEFAULT_ENCODERS = {"image": "facebook/dinov2-small", "text": "sentence-transformers/all-MiniLM-L6-v2"}
_RECIPE = 2
# These models need a prefix, which their cards name and their files do not.
_E5 = re.compile(r"(^|[/_-])e5-(small|base|large)(?!.*instruct)")
_E5_PROMPT = "query: "
_INSTALL = 'In the RoCA folder, run: pip install ".[embeddings]"'


class EmbeddingSettings(Settings):
    encoder: str | None = Field(None, description="A model's hub name, or a local folder.")
    image_size: int | None = Field(
        None, ge=16, le=2048, description="The side that images are scaled to, in pixels. Default: the encoder's own."
    )
    prompt: str | None = Field(None, description="What is put before each text. Default: the encoder's own.")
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
    prompt: str | None = Field(None, description="What was put before each text, if not by the model's own files.")
    recipe: int = Field(FIRST_RECIPE, description="Rises when RoCA gets other vectors from the same model.")

    @property
    def vector_space(self) -> str:
        """Only vectors of one space may be mixed or compared. A model's name has no part in it: a folder may move.

        It names a folder of the cache, so it must not change for vectors that stay valid.
        """
        fields = self.model_dump_json(include={"kind", "revision", "image_size"})
        return f"{fields}{self.recipe}" + ("" if self.prompt is None else f" {self.prompt}")


def require_extra(purpose: str) -> None:
    if not all(importlib.util.find_spec(package) for package in ("torch", "transformers", "PIL")):
        raise InputError(f"{purpose} needs the embeddings extra. {_INSTALL}")


def identify(kind: Literal["image", "text"], settings: EmbeddingSettings) -> EncoderIdentity:
    """Pin the model to a revision, so that every worker loads the same one."""
    require_extra(f"Auditing {kind} data")
    model = settings.encoder or DEFAULT_ENCODERS[kind]
    if os.path.isdir(model):
        model = os.path.abspath(model)
        config = Path(model, "config.json")
        revision = _folder_digest(Path(model))
    else:
        config = _config_from_hub(model)
        # The hub's cache names each snapshot's folder after its commit.
        revision = config.parent.name
    if kind == "image":
        recipe = FIRST_RECIPE if _model_type(config) == "dinov2" else _RECIPE
        return EncoderIdentity(kind=kind, model=model, revision=revision, image_size=settings.image_size, recipe=recipe)
    if not importlib.util.find_spec("sentence_transformers"):
        raise InputError(f"Auditing text data needs sentence-transformers. {_INSTALL}")
    prompt = _E5_PROMPT if settings.prompt is None and _E5.search(model) else settings.prompt
    recipe = FIRST_RECIPE if model == DEFAULT_ENCODERS["text"] else _RECIPE
    return EncoderIdentity(kind=kind, model=model, revision=revision, image_size=None, prompt=prompt, recipe=recipe)


def _model_type(config: Path) -> object:
    with contextlib.suppress(OSError, ValueError, AttributeError):
        return json.loads(config.read_bytes()).get("model_type")
    return None


def _folder_digest(folder: Path) -> str:
    """Subfolders count too, since they hold a text model's pooling."""
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*")):
        is_hidden = any(name.startswith(".") for name in path.relative_to(folder).parent.parts)
        if path.is_file() and not is_hidden:
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _config_from_hub(model: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, "config.json"))
    except Exception as error:
        raise InputError(
            f"The encoder {model!r} is not a folder, and the hub did not give it: {one_line(error)}"
        ) from None

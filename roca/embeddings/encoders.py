"""Pretrained encoders from transformers: how each prepares an input, and where its vector is."""

import functools
import inspect
import os
import threading
from typing import Any

import numpy as np
import torch
import transformers
from PIL import ImageOps

from roca.embeddings.images import Unreadable, decode
from roca.embeddings.settings import EncoderIdentity
from roca.errors import InputError

MAX_TOKENS = 256
_MAX_ASPECT = 8
_loading = threading.Lock()


class Encoder:
    """`prepare` runs in threads, one input at a time. `embed` takes a batch of what it gave."""

    def __init__(self, identity: EncoderIdentity, device: str) -> None:
        self.device = torch.device(device)
        self.dtype = torch.float16 if self.device.type == "cuda" else torch.float32
        self.batch_size = 256 if self.device.type == "cuda" else 32
        self._origin: dict[str, Any] = {"trust_remote_code": False}
        if not os.path.isdir(identity.model):
            self._origin["revision"] = identity.revision
        # Other weight formats are pickles.
        model = transformers.AutoModel.from_pretrained(identity.model, use_safetensors=True, **self._origin)
        # CLIP and its relatives hold a tower for each kind of input.
        tower = getattr(model, "vision_model" if identity.kind == "image" else "text_model", None)
        if tower is None and model.config.is_encoder_decoder:
            tower = model.get_encoder()
        self.model = (model if tower is None else tower).to(self.device, self.dtype).eval()

    def prepare(self, content: Any) -> Any:
        raise NotImplementedError

    def embed(self, prepared: list[Any]) -> np.ndarray:
        raise NotImplementedError

    def _to_device(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.pin_memory().to(self.device, non_blocking=True) if self.device.type == "cuda" else tensor


class ImageEncoder(Encoder):
    def __init__(self, identity: EncoderIdentity, device: str) -> None:
        super().__init__(identity, device)
        self._processor = transformers.AutoImageProcessor.from_pretrained(identity.model, backend="pil", **self._origin)
        self._sizing = _sizing(self._processor, identity.image_size)
        stretches = (
            identity.image_size and "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters
        )
        self._options = {"interpolate_pos_encoding": True} if stretches else {}
        normalises = getattr(self._processor, "do_normalize", False)
        mean, deviation = (self._processor.image_mean, self._processor.image_std) if normalises else (0.0, 1.0)
        self._mean, self._deviation = (torch.tensor(v, device=self.device).reshape(-1, 1, 1) for v in (mean, deviation))
        self._scale = self._processor.rescale_factor if self._processor.do_rescale else 1.0

    def prepare(self, content: bytes) -> np.ndarray:
        image = decode(content)
        if max(image.size) > _MAX_ASPECT * min(image.size):
            # Scaling a sliver by its short side would take gigabytes, for a part that the crop then discards.
            image = ImageOps.fit(image, tuple(min(side, _MAX_ASPECT * min(image.size)) for side in image.size))  # type: ignore[arg-type]
        # Pixels stay bytes until they are on the device: a quarter of the traffic, and less work for the CPU.
        return self._processor(image, do_rescale=False, do_normalize=False, **self._sizing)["pixel_values"][0]

    @torch.inference_mode()
    def embed(self, prepared: list[Any]) -> np.ndarray:
        pixels = self._to_device(torch.from_numpy(np.stack(prepared))).float()
        pixels = ((pixels * self._scale - self._mean) / self._deviation).to(self.dtype)
        states = self.model(pixel_values=pixels, **self._options).last_hidden_state.float()
        # Not `pooler_output`: a classifier's checkpoint has no pooler, and gets a random one.
        embeddings = getattr(self.model, "embeddings", None)
        if states.ndim == 4:
            vectors = states.mean(dim=(2, 3))
        elif hasattr(embeddings, "cls_token") or hasattr(embeddings, "class_embedding"):
            vectors = states[:, 0]
        else:
            vectors = states.mean(dim=1)
        return vectors.cpu().numpy()


def _sizing(processor: Any, side: int | None) -> dict[str, Any]:
    """The processor's own scaling and cropping, in proportion, for another side length."""
    if side is None:
        return {}
    square, shortest = {"height": side, "width": side}, processor.size.get("shortest_edge")
    if getattr(processor, "do_center_crop", False):
        scaled = round(side * (shortest or processor.size["height"]) / processor.crop_size["height"])
        return {"size": {"shortest_edge": scaled}, "crop_size": square}
    return {"size": {"shortest_edge": side} if shortest else square}


class TextEncoder(Encoder):
    def __init__(self, identity: EncoderIdentity, device: str) -> None:
        super().__init__(identity, device)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(identity.model, **self._origin)
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self._max_tokens = min(MAX_TOKENS, self._tokenizer.model_max_length)

    def prepare(self, content: str) -> str:
        if not content.strip():
            raise Unreadable("empty")
        # No token is this long, so the cut never reaches into the tokens that count.
        return content.strip()[: 40 * self._max_tokens]

    @torch.inference_mode()
    def embed(self, prepared: list[Any]) -> np.ndarray:
        tokens = self._tokenizer(
            prepared, padding=True, truncation=True, max_length=self._max_tokens, return_tensors="pt"
        )
        mask = self._to_device(tokens["attention_mask"])
        states = self.model(input_ids=self._to_device(tokens["input_ids"]), attention_mask=mask).last_hidden_state
        return ((states.float() * mask[..., None]).sum(dim=1) / mask.sum(dim=1, keepdim=True)).cpu().numpy()


def load_encoder(identity: EncoderIdentity, device: str) -> Encoder:
    """Loads once per process."""
    with _loading:
        return _load(identity, device)


@functools.lru_cache(maxsize=1)
def _load(identity: EncoderIdentity, device: str) -> Encoder:
    if device == "auto":
        device = "cuda" if torch.cuda.is_available() else "cpu"
    elif device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, but torch finds no CUDA device on this worker.")
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return (ImageEncoder if identity.kind == "image" else TextEncoder)(identity, device)
    except (OSError, ValueError, TypeError, ImportError) as error:
        reason = "it needs its own code, which RoCA never runs" if "trust_remote_code" in str(error) else error
        first_line = str(reason).strip().splitlines()[0]
        raise InputError(
            f"Cannot load {identity.model!r} as an encoder of {identity.kind} data: {first_line}"
        ) from None

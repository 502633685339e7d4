"""Pretrained encoders from transformers: how each prepares an input, and where its vector is."""

import functools
import inspect
import os
import threading
from typing import Generic, TypeVar

import numpy as np
import torch
import transformers
from PIL import Image, ImageOps

from roca.embeddings.images import Unreadable, decode
from roca.embeddings.settings import EncoderIdentity
from roca.errors import InputError

# An input as it is stored, and as the model takes it.
Content = TypeVar("Content")
Prepared = TypeVar("Prepared")

MAX_TOKENS = 256
# No token is this long, so a cut at this many characters a token never reaches into the tokens that count.
_MAX_TOKEN_CHARACTERS = 40
# An image's long side is cropped to this many times its short side.
_MAX_ASPECT = 8
_GPU_BATCH_SIZE = 256
_CPU_BATCH_SIZE = 32
_loading = threading.Lock()


class Encoder(Generic[Content, Prepared]):
    """A pretrained model that turns inputs into vectors, in two stages."""

    def __init__(self, identity: EncoderIdentity, device: str) -> None:
        self.device = torch.device(device)
        on_gpu = self.device.type == "cuda"
        self.dtype = torch.float16 if on_gpu else torch.float32
        self.batch_size = _GPU_BATCH_SIZE if on_gpu else _CPU_BATCH_SIZE
        self.model = _load_model(identity).to(self.device, self.dtype).eval()

    def prepare(self, content: Content) -> Prepared:
        """Make one input ready for `embed`, or raise `Unreadable`. It runs in several threads at once."""
        raise NotImplementedError

    def embed(self, prepared: list[Prepared]) -> np.ndarray:
        """The float32 vectors of a batch of what `prepare` gave: (inputs, dimensions)."""
        raise NotImplementedError

    def _to_device(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.device.type == "cuda":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor


def _loading_options(identity: EncoderIdentity) -> dict[str, str | bool]:
    """The arguments for every `from_pretrained`: never the model's own code, and from the hub one fixed commit."""
    options: dict[str, str | bool] = {"trust_remote_code": False}
    if not os.path.isdir(identity.model):
        options["revision"] = identity.revision
    return options


def _load_model(identity: EncoderIdentity) -> torch.nn.Module:
    """Load the model, and keep the part of it that encodes this kind of input."""
    # Other weight formats are pickles.
    model = transformers.AutoModel.from_pretrained(identity.model, use_safetensors=True, **_loading_options(identity))
    # CLIP and its relatives hold a tower for each kind of input.
    tower = getattr(model, "vision_model" if identity.kind == "image" else "text_model", None)
    if tower is not None:
        return tower
    if model.config.is_encoder_decoder:
        return model.get_encoder()
    return model


class ImageEncoder(Encoder[bytes, np.ndarray]):
    """Embeds the bytes of image files."""

    def __init__(self, identity: EncoderIdentity, device: str) -> None:
        super().__init__(identity, device)
        processor = transformers.AutoImageProcessor.from_pretrained(
            identity.model, backend="pil", **_loading_options(identity)
        )
        self._processor = processor
        self._size_options = _size_options(processor, identity.image_size)

        # At another size than it was trained on, a model may need to be told to stretch its position embeddings.
        self._model_options = {}
        if identity.image_size and "interpolate_pos_encoding" in inspect.signature(self.model.forward).parameters:
            self._model_options["interpolate_pos_encoding"] = True

        # The processor's own arithmetic, which `embed` does on the device.
        normalises = getattr(processor, "do_normalize", False)
        self._scale = processor.rescale_factor if processor.do_rescale else 1.0
        self._mean = self._per_channel(processor.image_mean if normalises else 0.0)
        self._deviation = self._per_channel(processor.image_std if normalises else 1.0)

    def _per_channel(self, values: float | list[float]) -> torch.Tensor:
        return torch.tensor(values, device=self.device).reshape(-1, 1, 1)

    def prepare(self, content: bytes) -> np.ndarray:
        """Decode, scale and crop an image: (channels, height, width)."""
        image = _crop_sliver(decode(content))
        # Pixels stay bytes until they are on the device: a quarter of the traffic, and less work for the CPU.
        processed = self._processor(image, do_rescale=False, do_normalize=False, **self._size_options)
        return processed["pixel_values"][0]

    @torch.inference_mode()
    def embed(self, prepared: list[np.ndarray]) -> np.ndarray:
        pixels = self._to_device(torch.from_numpy(np.stack(prepared))).float()
        pixels = ((pixels * self._scale - self._mean) / self._deviation).to(self.dtype)
        # Not `pooler_output`: a classifier's checkpoint has no pooler, and gets a random one.
        states = self.model(pixel_values=pixels, **self._model_options).last_hidden_state.float()
        return self._pool(states).cpu().numpy()

    def _pool(self, states: torch.Tensor) -> torch.Tensor:
        """One vector for each image, from the model's last layer."""
        if states.ndim == 4:
            # A convolutional network gives (images, channels, height, width).
            return states.mean(dim=(2, 3))
        # A transformer gives (images, tokens, dimensions), with its class token first if it has one.
        embeddings = getattr(self.model, "embeddings", None)
        if hasattr(embeddings, "cls_token") or hasattr(embeddings, "class_embedding"):
            return states[:, 0]
        return states.mean(dim=1)


def _crop_sliver(image: Image.Image) -> Image.Image:
    """Cut a very long or tall image down to its middle.

    Scaling a sliver by its short side would take gigabytes, for a part that the crop then discards.
    """
    longest_side = _MAX_ASPECT * min(image.size)
    if max(image.size) <= longest_side:
        return image
    return ImageOps.fit(image, (min(image.width, longest_side), min(image.height, longest_side)))


def _size_options(processor: "transformers.BaseImageProcessor", side: int | None) -> dict[str, dict[str, int]]:
    """The processor's own scaling and cropping, in proportion, for another side length."""
    if side is None:
        return {}
    square = {"height": side, "width": side}
    shortest_edge = processor.size.get("shortest_edge")
    if getattr(processor, "do_center_crop", False):
        side_before_crop = shortest_edge or processor.size["height"]
        scaled = round(side * side_before_crop / processor.crop_size["height"])
        return {"size": {"shortest_edge": scaled}, "crop_size": square}
    if shortest_edge:
        return {"size": {"shortest_edge": side}}
    return {"size": square}


class TextEncoder(Encoder[str, str]):
    """Embeds a text as the mean of its first tokens' states."""

    def __init__(self, identity: EncoderIdentity, device: str) -> None:
        super().__init__(identity, device)
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(identity.model, **_loading_options(identity))
        # GPT and its relatives have no token for padding. Any will do, since the mask hides it.
        self._tokenizer.pad_token = self._tokenizer.pad_token or self._tokenizer.eos_token
        self._max_tokens = min(MAX_TOKENS, self._tokenizer.model_max_length)

    def prepare(self, content: str) -> str:
        """Trim the text, and cut off what the tokenizer would only discard."""
        text = content.strip()
        if not text:
            raise Unreadable("empty")
        return text[: _MAX_TOKEN_CHARACTERS * self._max_tokens]

    @torch.inference_mode()
    def embed(self, prepared: list[str]) -> np.ndarray:
        tokens = self._tokenizer(
            prepared, padding=True, truncation=True, max_length=self._max_tokens, return_tensors="pt"
        )
        # Both are (texts, tokens). The mask is 0 for padding.
        mask = self._to_device(tokens["attention_mask"])
        token_ids = self._to_device(tokens["input_ids"])
        states = self.model(input_ids=token_ids, attention_mask=mask).last_hidden_state.float()
        sums = (states * mask[..., None]).sum(dim=1)
        token_counts = mask.sum(dim=1, keepdim=True)
        return (sums / token_counts).cpu().numpy()


def load_encoder(identity: EncoderIdentity, device: str) -> Encoder:
    """The encoder on "cpu", "cuda" or "auto". A process loads it once, and its threads share it."""
    with _loading:
        return _load_encoder(identity, device)


@functools.lru_cache(maxsize=1)
def _load_encoder(identity: EncoderIdentity, device: str) -> Encoder:
    device = _resolve_device(device)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        if identity.kind == "image":
            return ImageEncoder(identity, device)
        return TextEncoder(identity, device)
    except (OSError, ValueError, TypeError, ImportError) as error:
        raise InputError(
            f"Cannot load {identity.model!r} as an encoder of {identity.kind} data: {_one_line_reason(error)}"
        ) from None


def _resolve_device(device: str) -> str:
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("--device cuda was asked for, but torch finds no CUDA device on this worker.")
    return device


def _one_line_reason(error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return "it needs its own code, which RoCA never runs"
    return str(error).strip().splitlines()[0]

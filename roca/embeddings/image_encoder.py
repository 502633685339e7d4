"""Embed images with a model of transformers or timm, through its own processor and its own pooled output."""

import inspect
import io
import re
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image, ImageOps

from roca.embeddings.encoder import Embedder, Tensors
from roca.embeddings.images import decode
from roca.embeddings.model_files import FIRST_RECIPE, ModelChoice
from roca.errors import quote_names
from roca.media.glimpse import Glimpse

# An image's long side is cropped to this many times its short side.
_MAX_ASPECT = 8
_UNUSED_WEIGHT = re.compile("mask_token|num_batches_tracked|text_|logit_")

# What the processor gives for one image, by the name of the model's argument.
Inputs = dict[str, np.ndarray]


class ImageEncoder(Embedder[bytes, Inputs]):
    """Embeds the bytes of image files."""

    def __init__(self, identity: ModelChoice, device: str) -> None:
        super().__init__(identity, device)
        self._processor = transformers.AutoImageProcessor.from_pretrained(
            identity.model, backend="pil", **self._loading_options
        )
        self._processor_options = _resize(self._processor, identity.image_size)
        # DINOv2's pixels stay bytes until they are on the device: a quarter of the traffic, and less for the CPU.
        self._scales_late = identity.recipe == FIRST_RECIPE
        if self._scales_late:
            self._processor_options |= {"do_rescale": False, "do_normalize": False}

    def _load_model(self, dtype: torch.dtype) -> torch.nn.Module:
        # Other weight formats are pickles.
        model, loading = transformers.AutoModel.from_pretrained(
            self.identity.model, use_safetensors=True, dtype=dtype, output_loading_info=True, **self._loading_options
        )
        missing = sorted(name for name in loading["missing_keys"] if not _UNUSED_WEIGHT.search(name))
        # A classifier's checkpoint has no pooler, and gets a random one.
        self._has_pooler = not any("pooler" in name for name in missing)
        if random := [name for name in missing if "pooler" not in name]:
            raise ValueError(f"its checkpoint lacks the weights {quote_names(random, most=2)}")
        self._config = model.config
        if self._config.model_type == "vit_mae":
            self._config.mask_ratio = 0.0
        return model

    def prepare(self, content: bytes) -> Inputs:
        return self._inputs(decode(content))

    def inspect(self, content: bytes) -> tuple[Inputs, Glimpse]:
        image = decode(content)
        return self._inputs(image), Glimpse.of(image, len(content))

    def _inputs(self, image: Image.Image) -> Inputs:
        processed = self._processor(_crop_sliver(image), **self._processor_options)
        return {name: np.asarray(values[0]) for name, values in processed.items()}

    def collate(self, prepared: list[Inputs]) -> Tensors:
        tensors = {name: torch.from_numpy(np.stack([own[name] for own in prepared])) for name in prepared[0]}
        if self.device.type == "cuda":
            return {name: tensor.pin_memory() for name, tensor in tensors.items()}
        return tensors

    @torch.inference_mode()
    def forward(self, tensors: Tensors) -> np.ndarray:
        inputs = {name: tensor.to(self.device, non_blocking=True) for name, tensor in tensors.items()}
        pixels = inputs["pixel_values"].float()
        inputs["pixel_values"] = (self._scaled(pixels) if self._scales_late else pixels).to(self.dtype)
        # CLIP and its relatives hold a tower for each kind of input, and a projection after it.
        forward = getattr(self.model, "get_image_features", self.model.forward)
        outputs = forward(**inputs, **self._model_options(forward, len(pixels)))
        return self._pooled(outputs).float().flatten(1).cpu().numpy()

    def _scaled(self, pixels: torch.Tensor) -> torch.Tensor:
        """The processor's own arithmetic."""
        processor = self._processor
        if processor.do_rescale:
            pixels = pixels * processor.rescale_factor
        if not processor.do_normalize:
            return pixels
        mean = torch.tensor(processor.image_mean, device=self.device).reshape(-1, 1, 1)
        deviation = torch.tensor(processor.image_std, device=self.device).reshape(-1, 1, 1)
        return (pixels - mean) / deviation

    def _model_options(self, forward: Any, images: int) -> dict[str, object]:
        options: dict[str, object] = {}
        config = self._config
        # At another size than it was trained on, a model may need to be told to stretch its position embeddings.
        if self.identity.image_size and "interpolate_pos_encoding" in inspect.signature(forward).parameters:
            options["interpolate_pos_encoding"] = True
        if config.model_type == "vit_mae":
            # It shuffles the patches by this noise, and draws some if it is given none.
            patches = ((self.identity.image_size or config.image_size) // config.patch_size) ** 2
            options["noise"] = torch.arange(patches, device=self.device).float().repeat(images, 1)
        return options

    def _pooled(self, outputs: "transformers.utils.ModelOutput") -> torch.Tensor:
        if self._has_pooler and outputs.get("pooler_output") is not None:
            return outputs.pooler_output
        states = outputs.last_hidden_state
        if states.ndim == 4:
            # A convolutional network gives (images, channels, height, width).
            return states.mean(dim=(2, 3))
        # A transformer gives (images, tokens, dimensions), with its class token first if it has one.
        has_class_token = hasattr(getattr(self.model, "embeddings", None), "cls_token")
        return states[:, 0] if has_class_token else states.mean(dim=1)

    def examples(self) -> list[bytes]:
        files = []
        for image in (Image.linear_gradient("L").resize((96, 64)), Image.radial_gradient("L").resize((64, 80))):
            file = io.BytesIO()
            image.save(file, "PNG")
            files.append(file.getvalue())
        return files


def _crop_sliver(image: Image.Image) -> Image.Image:
    """Cut a very long or tall image down to its middle.

    Scaling a sliver by its short side would take gigabytes, for a part that the crop then discards.
    """
    longest_side = _MAX_ASPECT * min(image.size)
    if max(image.size) <= longest_side:
        return image
    return ImageOps.fit(image, (min(image.width, longest_side), min(image.height, longest_side)))


def _resize(processor: "transformers.BaseImageProcessor", side: int | None) -> dict[str, object]:
    """Keep the processor's own scaling and cropping, in proportion, for another side length. Gives its options."""
    if side is None:
        return {}
    if hasattr(processor, "data_config"):
        import timm

        # timm's processor takes no options.
        config = processor.data_config | {"input_size": (3, side, side)}
        processor.val_transforms = timm.data.create_transform(**config, is_training=False)
        return {}
    if hasattr(processor, "max_num_patches"):
        return {"max_num_patches": (side // processor.patch_size) ** 2}
    square = {"height": side, "width": side}
    shortest_edge = processor.size.get("shortest_edge")
    if getattr(processor, "do_center_crop", False):
        side_before_crop = shortest_edge or processor.size["height"]
        scaled = round(side * side_before_crop / processor.crop_size["height"])
        return {"size": {"shortest_edge": scaled}, "crop_size": square}
    if shortest_edge:
        return {"size": {"shortest_edge": side}}
    return {"size": square}

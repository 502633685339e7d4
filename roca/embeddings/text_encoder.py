"""Embed text through sentence-transformers, so that a model's pooling, prompts and further layers are its own."""

import json
import threading
from typing import TYPE_CHECKING

import numpy as np
import torch

from roca.embeddings.encoder import Embedder, Tensors
from roca.embeddings.images import Unreadable
from roca.embeddings.model_files import FIRST_RECIPE, ModelChoice, model_file

if TYPE_CHECKING:
    from sentence_transformers.sentence_transformer.modules import Transformer

MAX_TOKENS = 512
# What the tokenizer would only discard is cut off first.
MAX_CHARACTERS = 10_240
# A model's prompts for these tasks, where it has no default one.
_TASKS = ("classification", "Classification", "clustering", "Clustering")
_MODULES_WITHOUT_OWN_WEIGHTS = ("Transformer", "CLIPModel", "Pooling", "Normalize", "Dropout")


class TextEncoder(Embedder[str, str]):
    batches_sorted_together = 16

    def __init__(self, identity: ModelChoice, device: str) -> None:
        super().__init__(identity, device)
        # A fast tokenizer cannot be set up by two threads at once.
        self._tokenising = threading.Lock()

    def _load_model(self, dtype: torch.dtype) -> torch.nn.Module:
        from sentence_transformers import SentenceTransformer

        self._refuse_pickled_modules()
        weights = {"use_safetensors": True, "dtype": dtype}
        model = SentenceTransformer(
            self.identity.model,
            device="cpu",
            model_kwargs=weights,
            **self._loading_options,
        )
        for later_module in list(model)[1:]:
            later_module.to(dtype)
        if self.identity.recipe == FIRST_RECIPE:
            # This model's stored vectors lack its last step, which scales them to unit length.
            del model[-1]
        # GPT and its relatives have no token for padding. Any will do, since the mask hides it.
        if getattr(model.tokenizer, "pad_token", "") is None:
            model.tokenizer.pad_token = model.tokenizer.eos_token
        _limit_length(model[0])
        own_prompts = [model.prompts[name] for name in (model.default_prompt_name, *_TASKS) if name in model.prompts]
        self._prompt = self.identity.prompt if self.identity.prompt is not None else next(iter(own_prompts), None)
        return model

    def _refuse_pickled_modules(self) -> None:
        listing = model_file(self.identity, "modules.json")
        for module in json.loads(listing.read_text()) if listing else []:
            kind = module["type"].rpartition(".")[2]
            weights = f"{module['path']}/model.safetensors".lstrip("/")
            is_known = module["type"].startswith("sentence_transformers.")
            if is_known and kind not in _MODULES_WITHOUT_OWN_WEIGHTS and not model_file(self.identity, weights):
                raise ValueError(f"its module {module['path']!r} has no weights in safetensors")

    def prepare(self, content: str) -> str:
        text = content.strip()
        if not text:
            raise Unreadable("empty")
        return text[:MAX_CHARACTERS]

    def length(self, prepared: str) -> int:
        return len(prepared)

    def collate(self, prepared: list[str]) -> Tensors:
        with self._tokenising:
            return dict(self.model.preprocess(prepared, prompt=self._prompt))  # type: ignore[operator]

    @torch.inference_mode()
    def forward(self, tensors: Tensors) -> np.ndarray:
        from sentence_transformers.util import batch_to_device

        # The model writes into the dict that it is given, and a batch may be tried again.
        vectors = self.model(batch_to_device(dict(tensors), self.device))["sentence_embedding"]
        return vectors[:, : self.model.truncate_dim].float().cpu().numpy()

    def examples(self) -> list[str]:
        return ["The parcel came late.", "Forty-two apples, and a much longer sentence about what became of them."]


def _limit_length(module: "Transformer") -> None:
    """The library knows the length that a text model takes, but not that of the text tower of CLIP or SigLIP."""
    if not hasattr(module, "processing_kwargs"):
        return
    config = module.config.get_text_config()
    positions = getattr(config, "max_position_embeddings", None) or MAX_TOKENS
    # Some models give a negative number for no limit.
    length = min(limit for limit in (module.max_seq_length or MAX_TOKENS, positions, MAX_TOKENS) if limit > 0)
    # SigLIP pools its last position, and was trained on text that is padded to the full length.
    padding = {"padding": "max_length"} if config.model_type.startswith("siglip") else {}
    module.processing_kwargs["text"] = {"max_length": length, **padding, **module.processing_kwargs.get("text", {})}

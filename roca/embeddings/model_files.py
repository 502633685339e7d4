"""What an encoder needs to know of its model. Like the encoders, it imports no library but theirs."""

import contextlib
import os
from pathlib import Path
from typing import Protocol

# Cached vectors are keyed by their recipe. The default encoders keep the first, so that theirs stay valid.
FIRST_RECIPE = 1


class ModelChoice(Protocol):
    """The fields of an `EncoderIdentity`."""

    @property
    def kind(self) -> str: ...

    @property
    def model(self) -> str: ...

    @property
    def revision(self) -> str: ...

    @property
    def image_size(self) -> int | None: ...

    @property
    def prompt(self) -> str | None: ...

    @property
    def recipe(self) -> int: ...

    def __hash__(self) -> int: ...


def model_file(identity: ModelChoice, name: str) -> Path | None:
    """A file of the model, or None if it has no such file."""
    if os.path.isdir(identity.model):
        path = Path(identity.model, name)
        return path if path.is_file() else None
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    with contextlib.suppress(EntryNotFoundError):
        return Path(hf_hub_download(identity.model, name, revision=identity.revision))
    return None

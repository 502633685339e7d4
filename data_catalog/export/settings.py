"""What a user can set about an export. Importable without NumPy, as `roca --help` needs."""

from typing import Any

from pydantic import Field

from roca.settings import Settings


class ExportSettings(Settings):
    to: str = Field(min_length=1, description="A folder or a URL.")
    # fsspec's storage options.
    options: dict[str, Any] = Field(default_factory=dict, repr=False)
    checked_labels: bool = False
    keep_suspects: bool = False
    one_spelling: bool = False

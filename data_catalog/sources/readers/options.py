"""Settings for files that do not say how they were written."""

import codecs
from typing import Literal

from pydantic import Field, field_validator

from data_catalog.secrets.redaction import redact
from roca.settings import Settings


class ReadSettings(Settings):
    encoding: str = Field("utf-8", description="The encoding of text files.")
    separator: str | None = Field(
        None,
        min_length=1,
        max_length=1,
        description="The separator of a CSV file, where it is not found. It may be 'tab' or 'space'.",
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark of a CSV file, where it is ambiguous."
    )
    header_row: int | None = Field(None, ge=1, description="The row that holds the column names, counted from 1.")
    header: bool = Field(
        True, description="Whether a row holds the column names. If none does, they are 0, 1 and so on."
    )
    backslash_escapes: bool | None = Field(
        None, description="Whether a backslash escapes the next character of a CSV file, where that is not found."
    )
    quotes: bool = Field(True, description="Whether double quotes enclose the cells of a CSV file.")
    sheet: str | None = Field(None, description="The sheet of a workbook.")
    class_level: int | None = Field(
        None, ge=1, description="The level of folders that holds the classes of images, counted from 1."
    )
    table: str | None = Field(None, description="The table or view of a database, as NAME or SCHEMA.NAME.")
    query: str | None = Field(None, description="A SELECT statement, in place of a table.")
    skip_bad_shards: bool = Field(False, description="Leave out shards that cannot be read, and name them.")
    allowed_paths: tuple[str, ...] = Field(
        (), description="A folder outside the source's that its links and its paths to images may lead to."
    )
    # None stands for True. The digest of an entry's settings tells the two apart, and is stored.
    confine_paths: bool | None = Field(
        None, description="Whether to refuse a file outside the source's folder and the allowed ones. Default: yes."
    )

    @field_validator("allowed_paths")
    @classmethod
    def _without_secrets(cls, folders: tuple[str, ...]) -> tuple[str, ...]:
        if any(not folder or redact(folder) != folder for folder in folders):
            raise ValueError("each must be a folder, without credentials. It is read with those of the source")
        return folders

    @field_validator("separator", mode="before")
    @classmethod
    def _spelled_out(cls, separator: object) -> object:
        # A tab is hard to type in a shell.
        if separator == "space":
            return " "
        return "\t" if separator in ("tab", "\\t") else separator

    @field_validator("encoding")
    @classmethod
    def _known(cls, encoding: str) -> str:
        try:
            "".encode(encoding)
            return codecs.lookup(encoding).name
        except LookupError:
            raise ValueError(f"{encoding!r} is not a known text encoding") from None

    @property
    def codec(self) -> str:
        """Python's name for the encoding, such that a byte-order mark is dropped."""
        return "utf-8-sig" if self.encoding == "utf-8" else self.encoding

"""Read the store's own files. One that is not what RoCA wrote is Damaged, whatever its parser says."""

import json
from typing import TypeVar

import pyarrow as pa
from pydantic import BaseModel

from data_catalog.storage.errors import Damaged
from data_catalog.storage.locations import Location
from data_catalog.store.parquet import parse_parquet
from roca.errors import InputError
from roca.report.model import SCHEMA_VERSION

Model = TypeVar("Model", bound=BaseModel)


def read_model(model: type[Model], file: Location) -> Model | None:
    """Gives None if there is no such file."""
    stored = file.read_if_present()
    if stored is None:
        return None
    try:
        content = json.loads(stored)
        stored_format = content.get("schema_version", SCHEMA_VERSION)
        if stored_format <= SCHEMA_VERSION:
            return model.model_validate(content)
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise damaged(file) from None
    raise InputError(
        f"{file} is in store format {stored_format}, and this RoCA reads formats up to {SCHEMA_VERSION}. Upgrade RoCA."
    )


def read_required(model: type[Model], file: Location) -> Model:
    content = read_model(model, file)
    if content is None:
        raise Damaged(f"{file} is missing.")
    return content


def read_table(file: Location) -> pa.Table | None:
    """Gives None if there is no such file."""
    stored = file.read_if_present()
    try:
        return None if stored is None else parse_parquet(stored)
    except (pa.ArrowException, OSError, ValueError):
        raise damaged(file) from None


def damaged(file: Location) -> Damaged:
    return Damaged(f"{file} is damaged: it is not what RoCA wrote.")

"""The scorecard's folder of real data sets, and its stored results."""

import csv
import io

import pandas as pd
from pydantic import ValidationError

from data_catalog.locations import Location
from data_catalog.sources.listing import list_source
from roca.errors import InputError
from roca.scorecard.cases import Case, RealSet
from roca.scorecard.scoring import Score, cache_key, score
from roca.settings import first_problem


def read_manifest(folder: Location) -> list[RealSet]:
    manifest = folder / "manifest.csv"
    try:
        sets = [RealSet.model_validate(row) for row in csv.DictReader(io.StringIO(manifest.read().decode("utf-8-sig")))]
    except UnicodeError:
        raise InputError(f"{manifest} is not UTF-8 text.") from None
    except ValidationError as error:
        raise InputError(f"{manifest}: {first_problem(error)}") from None
    if missing := [entry.name for entry in sets if not (folder / f"{entry.name}.parquet").exists()]:
        raise InputError(f"{manifest} lists {missing[0]!r}, but there is no {missing[0]}.parquet beside it.")
    return sets


def data_file(case: Case, folder: Location | None) -> Location | None:
    return folder / f"{case.name}.parquet" if folder and case.simulation is None else None


def result_file(case: Case, data: Location | None, out: Location) -> Location:
    return out / "results" / f"{cache_key(case, list_source(data).shards[0].stamp if data else '')}.json"


def score_and_store(case: Case, data: Location | None, result: Location) -> Score:
    real = pd.read_parquet(io.BytesIO(data.read())) if data else None
    if real is not None and "label" not in real:
        raise InputError(f"{data} has no column 'label'.")
    scored = score(case, real)
    result.write(scored.model_dump_json().encode())
    return scored

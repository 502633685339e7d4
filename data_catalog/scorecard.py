"""The scorecard's folder of real data sets, and its stored results."""

import csv
import io

import pandas as pd
from pydantic import ValidationError

from data_catalog.sources.listing import list_source
from data_catalog.storage.locations import Location
from roca.errors import InputError
from roca.scorecard.cases import Case, RealSet
from roca.scorecard.scoring import Score, cache_key, score
from roca.settings import first_problem


def read_manifest(folder: Location) -> list[RealSet]:
    """Read the folder's `manifest.csv`, and check that each set in it has its file."""
    manifest = folder / "manifest.csv"
    try:
        text = manifest.read().decode("utf-8-sig")
        real_sets = [RealSet.model_validate(row) for row in csv.DictReader(io.StringIO(text))]
    except UnicodeError:
        raise InputError(f"{manifest} is not UTF-8 text.") from None
    except ValidationError as error:
        raise InputError(f"{manifest}: {first_problem(error)}") from None

    for real_set in real_sets:
        file_name = f"{real_set.name}.parquet"
        if not (folder / file_name).exists():
            raise InputError(f"{manifest} lists {real_set.name!r}, but there is no {file_name} beside it.")
    return real_sets


def data_file(case: Case, folder: Location | None) -> Location | None:
    """The file of the case's real set, or None for a simulated case."""
    if folder is None or not case.is_real:
        return None
    return folder / f"{case.name}.parquet"


def result_file(case: Case, data: Location | None, out: Location) -> Location:
    """Where the case's score is stored. The name changes with the case, its data and the code."""
    data_stamp = ""
    if data is not None:
        data_stamp = list_source(data).shards[0].stamp
    return out / "results" / f"{cache_key(case, data_stamp)}.json"


def score_and_store(case: Case, data: Location | None, result: Location) -> Score:
    """Run the case, on the real set in `data` if it has one, and write its score to `result`."""
    real = None if data is None else _read_real_set(data)
    case_score = score(case, real)
    result.write(case_score.model_dump_json().encode())
    return case_score


def _read_real_set(file: Location) -> pd.DataFrame:
    frame = pd.read_parquet(io.BytesIO(file.read()))
    if "label" not in frame:
        raise InputError(f"{file} has no column 'label'.")
    return frame

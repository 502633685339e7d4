"""Tell which number a person's answer means, whichever decimal mark they use."""

from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from roca.errors import InputError, quote_names
from roca.table.values import parse_either_way


def numbers_meant(answers: Iterable[str], labels: Sequence[str]) -> dict[str, str]:
    """An answer such as 1,250 is read in the way that brings it nearer to the size of the labels at large."""
    distinct = list(dict.fromkeys(answers))
    # An apostrophe keeps a spreadsheet from running a cell as a formula.
    with_point, with_comma = parse_either_way(pa.array([text.removeprefix("'") for text in distinct], pa.string()))
    known, _ = parse_either_way(pa.array(labels, pa.string()))
    low, high = np.nanquantile(np.abs(known), [0.01, 0.99])

    def misfit(numbers: np.ndarray) -> np.ndarray:
        sizes = np.abs(numbers)
        with np.errstate(divide="ignore", invalid="ignore"):
            ratios = np.fmax(np.fmax(sizes / high, low / sizes), 1)
        return np.where(np.isnan(numbers), np.inf, np.minimum(ratios, np.finfo(float).max))

    numbers = np.where(misfit(with_comma) < misfit(with_point), with_comma, with_point)
    if unknown := [text for text, number in zip(distinct, numbers, strict=True) if np.isnan(number)]:
        raise InputError(
            f"These answers are no numbers: {quote_names(unknown)}. To skip a row, leave its answer empty."
        )
    return dict(zip(distinct, pa.array(numbers).cast(pa.string()).to_pylist(), strict=True))

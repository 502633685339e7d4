"""The result of `roca.find_label_errors`."""

import pandas as pd
from pydantic import ConfigDict, Field

from roca.label_errors.result import LabelErrorSummary
from roca.showable import Showable


class LabelErrors(Showable, LabelErrorSummary):
    """What `roca.find_label_errors` found. It is frozen, and `model_dump_json()` gives all but the rows as JSON.

    `print` and a notebook show a summary, and `save(path)` writes a page.

    Attributes
    ----------
    rate : float or None
        The estimated share of wrong labels. It is None where the features leave too much in doubt to tell a wrong
        label from a surprising one. Then no row is suspect.
    interval : (float, float) or None
    rows : DataFrame
        In the input's order and with its index: `label`, `suggested`, `error_probability` and `suspect`. Without a
        rate, the probabilities assume one of 5%, and only rank the rows. A row without a label, or in a class of
        under three rows, has no probability.
    suspects, surprising : int
        How many rows are suspect, and how many have another label than the suggested one.
    mistakes
        Which classes are mistaken for which, commonest first.
    labellers
        Each one's rate, its interval and whether it stands out, if a column has the role "labeller".
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    rows: pd.DataFrame = Field(exclude=True)

    def __repr__(self) -> str:
        rate = "None" if self.rate is None else f"{self.rate:.3f}"
        return f"LabelErrors(rate={rate}, suspects={self.suspects}, scored={self.scored})"

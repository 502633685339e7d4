"""How far a number may lie from the true one, and still count as right. Importable without NumPy."""

import math
from dataclasses import dataclass
from typing import Self

from roca.errors import InputError
from roca.text import readable

# A number that went through a float32 or a spreadsheet differs from itself by this share.
_ROUNDING = 2e-7


@dataclass(frozen=True)
class Tolerance:
    amount: float = 0
    # Whether the amount is a share of the true value.
    is_relative: bool = False

    @classmethod
    def of(cls, given: object) -> Self:
        """From a number in the label's units, or from text such as "5%". With None, a label must be exact."""
        text = "0" if given is None else str(given).strip()
        try:
            amount = float(text.removesuffix("%"))
        except ValueError:
            amount = math.nan
        if not 0 <= amount < math.inf:
            raise InputError(f"a tolerance is a number such as 0.5, or a share such as 5%, and not {text!r}")
        return cls(amount / 100, is_relative=True) if text.endswith("%") else cls(amount)

    def __str__(self) -> str:
        return f"{100 * self.amount:.12g}%" if self.is_relative else f"{self.amount:.12g}"

    @property
    def phrase(self) -> str:
        """It follows "a label is right if it"."""
        if not self.amount:
            return "is exactly the true value"
        return f"lies within {self if self.is_relative else readable(self.amount, 12)} of the true value"

    def allows(self, label: float, truth: float) -> bool:
        reach = self.amount * abs(truth) if self.is_relative else self.amount
        return abs(label - truth) <= reach + _ROUNDING * abs(truth)

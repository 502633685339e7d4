"""The units that people mix up, and their names in a sentence."""

from typing import NamedTuple

import numpy as np

# The logarithm of a factor.
_HINT_TOLERANCE = 0.06
OTHER_UNITS = "other units"

# A value in the first unit is this many times the same value in the second.
UNITS = (
    (1.609344, "kilometres", "miles"),
    (2.204623, "pounds", "kilograms"),
    (2.54, "centimetres", "inches"),
    (3.28084, "feet", "metres"),
    (3.785412, "litres", "gallons"),
    (10.76391, "square feet", "square metres"),
    (60, "seconds", "minutes"),
    (100, "hundredths", "whole units"),
    (1000, "thousandths", "whole units"),
    (3600, "seconds", "hours"),
)


class _Temperature(NamedTuple):
    """new = factor * old + offset"""

    factor: float
    offset: float
    hint: str


TEMPERATURES = (
    _Temperature(1.8, 32, "Fahrenheit for Celsius"),
    _Temperature(1 / 1.8, -32 / 1.8, "Celsius for Fahrenheit"),
    _Temperature(1, 273.15, "kelvins for Celsius"),
    _Temperature(1, -273.15, "Celsius for kelvins"),
)


def unit_hint(factor: float) -> str:
    for ratio, smaller, larger in UNITS:
        if abs(np.log(factor / ratio)) < _HINT_TOLERANCE:
            return f"{smaller} for {larger}"
        if abs(np.log(factor * ratio)) < _HINT_TOLERANCE:
            return f"{larger} for {smaller}"
    return OTHER_UNITS

"""Tell a label that holds a quantity from one that holds classes, and from ids or codes."""

import math
import re

from roca.settings import ColumnSettings
from roca.table.column_profile import ColumnProfile
from roca.table.labels import MANY_VALUES, are_scattered, has_fractions, is_numeric
from roca.table.precedent import Precedent

_NAME_OF_A_CODE = re.compile(r"(^|[^a-z])(id|key|code|zip|zipcode|postcode|class|sku)$", re.IGNORECASE)
_CAMEL_CASE_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# Numbered classes start at 0 or 1, and take at least this share of the numbers up to their highest.
_DENSE = 0.5
# Evenly spread numbers have a mean in the middle of their range, and a deviation of 1/√12 of it, within this share.
_EVEN_TOLERANCE = 0.04


def is_to_be_cut(label: str, column: ColumnProfile, columns: ColumnSettings, precedent: Precedent) -> bool:
    """Whether a label that has no cut yet needs one."""
    role = columns.roles.get(label)
    has_many_values = len(column.counts) > MANY_VALUES or not column.counts_complete
    if role == "categorical" or not is_numeric(column) or not has_many_values:
        return False
    if role == "numeric":
        return True
    if label in precedent.cuts or _NAME_OF_A_CODE.search(_CAMEL_CASE_HUMP.sub("_", label)):
        return False
    return has_fractions(column) or (are_scattered(column) and not _look_like_codes(column))


def _look_like_codes(column: ColumnProfile) -> bool:
    """Ids and numbered classes fill their range, or lie evenly in it. Quantities thin out towards its ends."""
    numbers = column.numbers
    width = numbers.high - numbers.low
    if numbers.low in (0, 1) and len(column.counts) >= _DENSE * width:
        return True
    off_centre = abs((numbers.mean - numbers.low) / width - 1 / 2)
    off_even = abs(numbers.deviation / width - 1 / math.sqrt(12))
    return max(off_centre, off_even) < _EVEN_TOLERANCE

"""What a column's name says of its values."""

import re

_CAMEL_CASE_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ID = re.compile(r"(^|[\W_])(id|uuid|guid|key|idx|index)\s*$")
_NUMBERED_THING = (
    "cust|customer|client|user|member|acct|account|order|invoice|txn|transaction|patient|subject|emp|employee|student"
    "|person|passenger|product|item|record|row|case|policy|claim|loan|ticket|session|device|serial|phone|card|contract"
    "|booking|application|sample|reference"
)
_SERIAL_ENDING = r"(id|no|nr|num|number|ref|#)\W*$"
# Only beside values that all differ do these say enough.
_SERIAL = re.compile(
    rf"({_NUMBERED_THING})[\W_]?{_SERIAL_ENDING}|^(id[\W_]|(sku|serial|account|phone|ticket|invoice)$)"
)
_LIKE_A_SERIAL = re.compile(r"(?<!pa)(?<!val)id$|(^|[\W_])(no|nr|number|ref)\W*$")
_CODE = re.compile(r"(zip|postcode|postal|code|fips|sku|phone|(^|[\W_])(class|type|category|group|icd\d*))$")
_DATE = re.compile(r"(^|[\W_])date($|[\W_])")
_LABELLER = re.compile(r"(assignment:|_)?((annotator|labell?er|rater)([\W_]?(id|name))?|worker[\W_]?id)")
_TIME = re.compile(r"time|date|epoch|created|updated|modified|(^|[\W_])(ts|dt|utc|day|seen)($|[\W_])|[\W_](at|on)$")


def _words(name: str) -> str:
    return _CAMEL_CASE_HUMP.sub("_", name).lower().strip()


def names_an_id(name: str) -> bool:
    """Such as "id", "user_key" or "customerID"."""
    return _ID.search(_words(name)) is not None


def names_a_serial_number(name: str) -> bool:
    """Such as "CUSTOMERID" or "order_no"."""
    return _SERIAL.search(_words(name)) is not None


def ends_like_a_serial_number(name: str) -> bool:
    """Such as "flatid", but also "hybrid"."""
    return _LIKE_A_SERIAL.search(_words(name)) is not None


def names_a_code(name: str) -> bool:
    """Such as "zip", or any name of an identifier."""
    return _CODE.search(_words(name)) is not None or names_an_id(name) or names_a_serial_number(name)


def names_a_time(name: str) -> bool:
    return _TIME.search(_words(name)) is not None


def names_a_date(name: str) -> bool:
    return _DATE.search(_words(name)) is not None


def names_a_labeller(name: str) -> bool:
    """Such as "annotator" or "WorkerId". A bare "worker" may well be a feature."""
    return _LABELLER.fullmatch(_words(name)) is not None

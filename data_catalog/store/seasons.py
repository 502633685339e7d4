"""Find the version of the same season a year earlier."""

import contextlib
import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from roca.report.model import VersionSummary

# Such as 2026-03, day=2026-03-14, 20260314 or year=2026/month=3.
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:[-_./](?:month=)?(\d\d?)(?:[-_./](?:day=)?(\d\d?))?|(\d\d)(\d\d)?)(?!\d)")
_YEAR = timedelta(days=365.25)
_NEAR = timedelta(days=20)


def date_of(delivery: str | None, audited: datetime) -> datetime:
    """The date in a delivery's name, or else that of its audit."""
    if found := _DATE.search(delivery or ""):
        year, *rest = (int(part) for part in found.groups() if part)
        with contextlib.suppress(ValueError):
            return datetime(year, rest[0], rest[1] if rest[1:] else 1, tzinfo=UTC)
    return audited


def same_season(versions: Sequence[VersionSummary], date: datetime) -> VersionSummary | None:
    """Of two that are equally near, the first in `versions` is taken."""

    def gap(version: VersionSummary) -> timedelta:
        return abs(date_of(version.delivery, version.created_at) - (date - _YEAR))

    return min((version for version in versions if gap(version) <= _NEAR), key=gap, default=None)

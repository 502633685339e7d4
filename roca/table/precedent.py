"""What earlier deliveries settle about how the next one is read, so that a column means the same in all of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from roca.settings import RoleOverride
from roca.table.labels import MIN_CLASS_ROWS, MIN_ROWS
from roca.table.roles import COPIES_LABEL, ON_REQUEST, UNINFORMATIVE
from roca.table.summary import DataSummary, DurationUnit, LabelCut

_FAR_MORE_ROWS = 3
# A key that fewer rows than this would be expected to have can be absent by chance, if it is rare.
_FEW_ROWS = 7
_RARELY_FILLED = 0.1


@dataclass(frozen=True)
class Precedent:
    """The default is that of a first delivery."""

    roles: Mapping[str, RoleOverride] = field(default_factory=dict)
    # Identifiers, free text and the like, with the reason for which each was left out.
    left_out: Mapping[str, str] = field(default_factory=dict)
    # Every column that an earlier delivery had.
    columns: frozenset[str] = frozenset()
    # Columns that may be in another delivery only, and so need not be in this one to have a role.
    elsewhere: frozenset[str] = frozenset()
    most_rows: int = 0
    # For each column that was the label, the thirds of its numbers, or None if it held classes.
    cuts: Mapping[str, LabelCut | None] = field(default_factory=dict)
    # Whether a known column that is gone or cannot be read is left for the decision to name, in place of an error.
    tolerates_faults: bool = False
    # By column, the rows of each class or category, as it was spelled.
    values: Mapping[str, Mapping[str, int]] = field(default_factory=dict)
    durations: Mapping[str, DurationUnit] = field(default_factory=dict)
    # The largest magnitude in each column of the last delivery that may hold the ticks of durations.
    sizes: Mapping[str, float] = field(default_factory=dict)
    # For each column of the last delivery, the share of the earlier rows that had a value in it.
    filled: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def of(cls, earlier: Sequence[DataSummary], overridden: Collection[str] = ()) -> Self:
        """From the summaries of earlier deliveries, oldest first. The newest that says something of a column counts.

        The roles of `overridden` columns were the user's. They are not inherited, so that the user can take them back.
        """
        roles: dict[str, RoleOverride] = {}
        left_out: dict[str, str] = {}
        for summary in earlier:
            for name, role in summary.columns.items():
                reason = summary.left_out.columns.get(name)
                if name in overridden or reason in (*UNINFORMATIVE, ON_REQUEST):
                    continue
                roles.pop(name, None)
                left_out.pop(name, None)
                if role in ("numeric", "categorical"):
                    roles[name] = role
                elif reason:
                    left_out[name] = reason
        columns = frozenset(name for summary in earlier for name in summary.columns)
        most_rows = max((summary.rows for summary in earlier), default=0)
        cuts = {summary.label: summary.label_cut for summary in earlier if summary.label and shows_kind(summary)}
        return cls(
            roles=roles,
            left_out=left_out,
            columns=columns,
            most_rows=most_rows,
            cuts=cuts,
            tolerates_faults=bool(earlier),
            durations={name: unit for summary in earlier for name, unit in summary.durations.items()},
        )

    def why_left_out(self, name: str, rows: int, has_classes: bool) -> str | None:
        """The reason for which a column stays left out, unless this delivery is better placed to judge it."""
        reason = self.left_out.get(name)
        if reason == COPIES_LABEL:
            return None if has_classes else reason
        # Among few rows, a column of many categories passes for an identifier.
        return None if rows > _FAR_MORE_ROWS * self.most_rows else reason

    def optional_columns(self, rows: int) -> list[str]:
        """Those that are filled so rarely that a delivery of so many rows may lack them, as JSON lacks a key."""
        return [name for name, share in self.filled.items() if share < min(_RARELY_FILLED, _FEW_ROWS / rows)]

    def with_columns(self, names: Collection[str]) -> Self:
        """The same, knowing also of these columns, which another delivery has."""
        return replace(self, elsewhere=frozenset(names))


NO_PRECEDENT = Precedent()


def shows_kind(summary: DataSummary) -> bool:
    """A few rows of prices look like classes, and must not settle what the label is."""
    grouped = sum(rows for rows in summary.classes.values() if rows >= MIN_CLASS_ROWS)
    return summary.label_cut is not None or grouped >= MIN_ROWS

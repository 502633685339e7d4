"""What earlier deliveries settle about how the next one is read, so that a column means the same in all of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from roca.features.roles import COPIES_LABEL, ON_REQUEST, UNINFORMATIVE
from roca.features.summary import DataSummary, LabelCut
from roca.settings import RoleOverride

_FAR_MORE_ROWS = 3


@dataclass(frozen=True)
class Precedent:
    """The default is that of a first delivery."""

    roles: Mapping[str, RoleOverride] = field(default_factory=dict)
    # Identifiers, free text and the like, with the reason for which each was left out.
    left_out: Mapping[str, str] = field(default_factory=dict)
    # Every column that an earlier delivery had.
    columns: frozenset[str] = frozenset()
    most_rows: int = 0
    # For each column that was the label, how it was cut into classes, or None if it held classes.
    cuts: Mapping[str, LabelCut | None] = field(default_factory=dict)
    # Whether a known column that is gone or cannot be read is left for the decision to name, in place of an error.
    tolerates_faults: bool = False

    @classmethod
    def of(cls, earlier: Sequence[DataSummary], *, overridden: Collection[str] = (), tolerates_faults: bool) -> Self:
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
        cuts = {summary.label: summary.label_cut for summary in earlier if summary.label}
        return cls(
            roles=roles,
            left_out=left_out,
            columns=columns,
            most_rows=most_rows,
            cuts=cuts,
            tolerates_faults=tolerates_faults,
        )

    def why_left_out(self, name: str, rows: int, has_classes: bool) -> str | None:
        """The reason for which a column stays left out, unless this delivery is better placed to judge it."""
        reason = self.left_out.get(name)
        if reason == COPIES_LABEL:
            return None if has_classes else reason
        # Among few rows, a column of many categories passes for an identifier.
        return None if rows > _FAR_MORE_ROWS * self.most_rows else reason

    def with_columns(self, names: Collection[str]) -> Self:
        """The same, knowing also of these columns, which another delivery has."""
        return replace(self, columns=self.columns | frozenset(names))


NO_PRECEDENT = Precedent()

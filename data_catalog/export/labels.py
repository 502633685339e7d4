"""What people have found of the labels: a re-check's answers, and the consensus of several answers for an item."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from data_catalog.store.rechecks import RecheckStore
from roca.recheck.classes import NO_CLASS
from roca.returns.reasons import CHECKED, REFUTED, SUSPECT, Reason, Reasons
from roca.table.items import Crowd
from roca.table.parts import name_in
from roca.table.places import ROW_BITS
from roca.table.row_set import RowSet
from roca.table.values import DECIMAL_MARK, is_list, kind_of, plain_array

_DOUBTS = (CHECKED, SUSPECT, "labeller", "label_errors")


@dataclass(frozen=True)
class CheckedLabels:
    label: str
    # They rise.
    places: np.ndarray
    texts: np.ndarray

    def of_part(self, number: int) -> Self:
        is_own = self.places >> ROW_BITS == number
        return replace(self, places=self.places[is_own], texts=self.texts[is_own])

    def put_into(self, table: pa.Table, places: np.ndarray) -> pa.Table:
        """The vendor's labels stay, in a column of their own."""
        name = name_in(table, self.label)
        if name not in table.column_names:
            return table
        field = table.field(name)
        given = plain_array(table, name)
        is_replaced = np.isin(places, self.places)
        checked = pa.array(self.texts[np.searchsorted(self.places, places[is_replaced])], pa.string())
        if kind_of(field) == "untyped" and field.metadata[DECIMAL_MARK] == b",":
            checked = pc.replace_substring_regex(checked, r"^(-?\d+)\.(\d+)$", r"\1,\2")
        labels = _replaced(given, is_replaced, checked)
        table = table.append_column(field.with_name(f"{name}_as_delivered"), table[name])
        return table.set_column(table.column_names.index(name), field.with_type(labels.type), labels)


def _replaced(given: pa.Array, is_replaced: np.ndarray, checked: pa.Array) -> pa.Array:
    """A tool gives a label as a list of one, and an average of whole ratings is a fraction."""
    if is_list(given.type):
        given = pa.array([own[0] if own else None for own in given.to_pylist()], given.type.value_type)
    try:
        return pc.replace_with_mask(given, is_replaced, checked.cast(given.type))
    except pa.ArrowInvalid:
        return pc.replace_with_mask(given.cast(pa.float64()), is_replaced, checked.cast(pa.float64()))


@dataclass(frozen=True)
class Checks:
    """By the rows' places. A checker outranks the consensus."""

    # Those that are to replace the vendor's.
    labels: dict[int, str]
    confirmed: list[int]
    refuted: list[int]

    @classmethod
    def of(cls, stored: RecheckStore, crowd: Crowd | None, replaces: bool) -> Self:
        labels = {}
        if crowd and replaces:
            labels = dict(
                zip(crowd.places.tolist(), crowd.agreed_labels().take(crowd.answers.item).to_pylist(), strict=True)
            )
        checks = cls(labels, confirmed=[], refuted=[])
        for place, answer, is_wrong in stored.checked_rows():
            places = [place] if crowd is None else crowd.places_of_item_at(place)
            is_mended = is_wrong and replaces and answer != NO_CLASS
            if is_mended:
                labels |= dict.fromkeys(places, answer)
            (checks.refuted if is_wrong and not is_mended else checks.confirmed).extend(places)
        return checks

    def applied_to(self, reasons: Reasons, label: str | None) -> Reasons:
        """A label that a person has checked is no longer in doubt, one way or the other."""
        checked = RowSet.of(np.unique(np.array([*self.confirmed, *self.refuted], np.int64)))
        kept = [
            replace(each, rows=each.rows.without(checked)) if each.kind in _DOUBTS else each for each in reasons.reasons
        ]
        refuted = Reason(
            CHECKED,
            None,
            label,
            REFUTED,
            RowSet.of(np.unique(np.array(self.refuted, np.int64))),
        )
        return replace(reasons, reasons=[reason for reason in (*kept, refuted) if reason.rows])

    def as_labels(self, label: str) -> CheckedLabels:
        places = sorted(self.labels)
        return CheckedLabels(
            label, np.array(places, np.int64), np.array([self.labels[place] for place in places], object)
        )

"""Give every table of a delivery its canonical names and values, before anything is counted or compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from roca.errors import quote_names
from roca.settings import Case
from roca.table.canonical import by_key, spelling_key, tidy
from roca.table.durations import with_durations_in
from roca.table.exports import without_withdrawn_labels
from roca.table.parts import with_note
from roca.table.summary import DurationUnit
from roca.table.values import as_categories, as_text, is_list, plain_array, respelt, untyped_field


@dataclass(frozen=True)
class Respelling:
    case: Case | None
    label: str | None
    # The name to use, by its key.
    names: Mapping[str, str]
    # The keys of columns that one table may hold under several names, each in other rows.
    merged: frozenset[str] = frozenset()
    # By column, what to put for a value. With None, the cell is missing.
    values: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    durations: Mapping[str, DurationUnit] = field(default_factory=dict)

    def name_of(self, column: str) -> str:
        return self.names.get(spelling_key(column, self.case), column)

    def apply(self, table: pa.Table) -> pa.Table:
        table = self._renamed(table)
        present = set(table.column_names)
        if self.label is not None and self.label in present:
            table = _without_lists_of_one(without_withdrawn_labels(table, self.label), self.label)
        for name in present & self.durations.keys():
            table = with_durations_in(table, name, self.durations[name])
        for name in present & self.values.keys():
            text = as_text(table, name) if name == self.label else as_categories(table, name)
            table = table.set_column(table.schema.get_field_index(name), name, respelt(text, self.values[name]))
        return table

    def _renamed(self, table: pa.Table) -> pa.Table:
        spellings = by_key(table.column_names, self.case)
        renames = {}
        for key in (key for key in spellings if key in self.names):
            first, *others = spellings[key]
            if others and key not in self.merged:
                continue
            if others:
                table = _coalesced(table, spellings[key])
            if first != self.names[key]:
                renames[first] = self.names[key]
        if not renames:
            return table
        fields = [own.with_name(renames.get(own.name, own.name)) for own in table.schema]
        table = pa.Table.from_arrays(table.columns, schema=pa.schema(fields, table.schema.metadata))
        if visible := [name for name, known in renames.items() if tidy(name) != tidy(known)]:
            known = quote_names((renames[name] for name in visible), most=3)
            return with_note(table, f"The columns {quote_names(visible, most=3)} were read as {known}.")
        return table


def _coalesced(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """Join the columns in the first, as where the rows of a JSON file spell a key in two ways."""
    first, *others = names
    own = table.field(first)
    columns = [plain_array(table, name) for name in names]
    if any(column.type != columns[0].type for column in columns):
        own = untyped_field(first)
        columns = [as_text(table, name) for name in names]
    joined = pc.coalesce(*columns)
    table = table.set_column(table.schema.get_field_index(first), own.with_type(joined.type), joined)
    return table.drop_columns(others)


def _without_lists_of_one(table: pa.Table, label: str) -> pa.Table:
    """Labelling tools give a list even where there is one choice. Longer lists stay, to be refused."""
    if not is_list(table.field(label).type):
        return table
    lists = plain_array(table, label)
    lengths = pc.list_value_length(lists)
    if (pc.max(lengths).as_py() or 0) > 1:
        return table
    has_class = pc.equal(lengths, 1).fill_null(False)
    places = pc.if_else(has_class, pc.subtract(pc.cumulative_sum(has_class.cast(pa.int64())), 1), None)
    return table.set_column(table.schema.get_field_index(label), label, lists.flatten().take(places))

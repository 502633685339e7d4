"""Good and returned rows together are the delivery, however it was saved and whichever rows go back."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_catalog.export.splitting import SIDES, Output, PartOrder, Recipe, survey_part, write_part
from data_catalog.sources.file_source import FileSource
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.reading import DeliveryReader
from data_catalog.sources.settings import DeliverySettings, ReadingSettings
from data_catalog.storage.locations import Location
from roca.returns.reasons import Reason, Reasons
from roca.table.places import Atlas, Span
from roca.table.row_set import RowSet

ROWS = st.fixed_dictionaries(
    {
        "number": st.none() | st.floats(allow_nan=False),
        "reason": st.none() | st.text(max_size=4),
        "nested": st.fixed_dictionaries({"tags": st.lists(st.integers(0, 9), max_size=2)}),
    }
)


def split(folder, marks, numeric=()):
    """`marks` has, for each reason, the rows that have it. Gives the two sides as tables."""
    source = FileSource(Location.of(str(folder / "in")), DeliverySettings(), ReadSettings())
    parts = DeliveryReader(source.whole(), ReadingSettings(), needs="nothing").parts()
    spans = [[Span(part.name, sum(table.num_rows for table in part.tables()))] for part in parts]
    places = Atlas((), spans).places
    found = [
        Reason("rule", None, None, text, RowSet.of(places(np.array(sorted(rows), int)))) for text, rows in marks.items()
    ]
    reasons = Reasons.of_table(Reasons(found, spans).as_table())
    orders = [
        PartOrder(part, number, spans[number][0].rows, reasons.of_part(number), None)
        for number, part in enumerate(parts)
    ]
    recipe = Recipe("", numeric, missing=(), images=None, read=ReadSettings())
    output = Output.of(Location.of(str(folder / "out")), "v1", [survey_part(order, recipe) for order in orders])
    files = [name for order in orders for name in write_part(order, recipe, output).files]
    return [
        pa.concat_tables(
            [
                output.schema_of(side).empty_table(),
                *(pq.read_table(output.draft(name).path) for name in files if name.startswith(side)),
            ]
        )
        for side in SIDES
    ]


@given(st.lists(ROWS, min_size=1, max_size=80), st.integers(1, 40), st.data())
def test_every_row_is_on_exactly_one_side_as_it_came(rows, shards, data):
    rows = [row | {"key": number} for number, row in enumerate(rows)]
    some = st.sets(st.integers(0, len(rows) - 1))
    marks = {"first": data.draw(some), "second": data.draw(some)}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "in").mkdir()
        # Each shard gets the types of its own rows, so they differ. Many small ones are bundled.
        for number, own in enumerate(np.array_split(rows, min(shards, len(rows)))):
            pq.write_table(pa.Table.from_pylist(list(own)), folder / "in" / f"{number:02}.parquet")
        good, returned = split(folder, marks)
    reasons = ["; ".join(text for text in marks if row["key"] in marks[text]) for row in rows]
    assert good.to_pylist() == [row for row, reason in zip(rows, reasons, strict=True) if not reason]
    assert returned.to_pylist() == [
        row | {"roca_reason": reason} for row, reason in zip(rows, reasons, strict=True) if reason
    ]


@pytest.mark.parametrize(
    ("cells", "good", "returned"),
    [
        (["1", "2", "3"], [1, 2], [3]),
        (["1.5", "NA", "3"], [1.5, None], [3.0]),
        (["1.5", "2", "broken"], [1.5, 2.0], ["broken"]),
        (["007", "12", "3"], ["007", "12"], ["3"]),
        (["$5", "$6", "$7"], ["$5", "$6"], ["$7"]),
        (["1.5", "12345678901234567891", "3"], ["1.5", "12345678901234567891"], ["3"]),
    ],
)
def test_text_becomes_numbers_only_where_nothing_is_lost(tmp_path, cells, good, returned):
    (tmp_path / "in").mkdir()
    pyarrow.csv.write_csv(pa.table({"name": list("abc"), "size": cells}), tmp_path / "in/a.csv")
    sides = split(tmp_path, {"the last": {2}}, numeric=["size"])
    assert [side["size"].to_pylist() for side in sides] == [good, returned]

"""What is fetched from storage, and what is kept of it on the local disk."""

import io
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_catalog.catalog.jobs import Request, find_job
from data_catalog.storage import ranges, scratch
from data_catalog.storage.locations import Location
from data_catalog.storage.ranges import Range, RangeFile
from data_catalog.storage.scratch import Scratch
from data_catalog.store.runs import Marker, marker_file
from roca.errors import InputError
from roca.runtime.executor import map_here
from tests.support.data import frame, partitioned, write_catalog
from tests.support.reading import reading_of
from tests.support.slow_link import slow_link

CONTENT = np.random.default_rng(0).bytes(1000)
places = st.integers(0, 1100)


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """The folder that holds this process's scratch folders."""
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


@pytest.fixture(scope="module")
def link(s3_server):
    with slow_link(s3_server.endpoint, seconds=0) as link:
        yield link


@given(
    groups=st.none() | st.lists(st.lists(st.builds(Range, places, places), max_size=4), max_size=3),
    reads=st.lists(st.tuples(places, st.integers(-1, 400)), max_size=12),
    memory=st.sampled_from([50, 5000]),
    keeps=st.booleans(),
)
def test_any_reads_give_the_files_bytes_whatever_was_expected(groups, reads, memory, keeps):
    sizes = {
        "BLOCK_BYTES": 64,
        "SMALL_FILE_BYTES": 32,
        "_FIRST_BLOCK_BYTES": 8,
        "_GAP_BYTES": 4,
        "MEMORY_BYTES": memory,
    }
    kept = Scratch()
    with pytest.MonkeyPatch.context() as patch:
        for name, size in sizes.items():
            patch.setattr(ranges, name, size)
        file = RangeFile(lambda start, end: CONTENT[start:end], len(CONTENT), kept if keeps else None, "key")
        if groups is not None:
            file.expect(groups)
        plain = io.BytesIO(CONTENT)
        for position, size in reads:
            assert file.seek(position) == plain.seek(position)
            assert file.read(size) == plain.read(size)
    kept.clear()


def test_a_file_that_has_shrunk_ends_early():
    file = RangeFile(lambda start, end: CONTENT[:10][start:end], len(CONTENT), None, "key")
    assert file.read() == CONTENT[:10]


def upload_wide_file(bucket, group_rows):
    x = np.random.default_rng(0).standard_normal((40, 100_000), np.float32)
    table = pa.table({f"x{number}": column for number, column in enumerate(x)} | {"label": x[0] > 0})
    pq.write_table(table, "wide.parquet", row_group_size=group_rows, use_dictionary=False, data_page_size=1 << 16)
    (bucket / "wide.parquet").write(Path("wide.parquet").read_bytes())
    return table, os.path.getsize("wide.parquet")


def one_pass(source, without=()):
    parts = reading_of(source).delivery.split(map_here).parts
    return pa.concat_tables(table for part in parts for table in part.without(without).tables())


@pytest.mark.parametrize("group_rows", [5000, 100_000])
@pytest.mark.parametrize("fits_in_memory", [True, False])
def test_a_pass_fetches_a_parquet_file_once(bucket, s3_server, link, monkeypatch, group_rows, fits_in_memory):
    table, size = upload_wide_file(bucket, group_rows)
    monkeypatch.setattr(ranges, "BLOCK_BYTES", 1 << 20)
    if not fits_in_memory:
        monkeypatch.setattr(ranges, "MEMORY_BYTES", 12 << 20)
    source = Location.of(f"{bucket}/wide.parquet", s3_server.options | {"endpoint_url": link.url})
    link.reset()
    assert one_pass(source).equals(table)
    assert size <= link.received.value <= 1.1 * size
    # Fewer than the file has pages, unless each column chunk is a single one.
    assert link.requests.value < (40 if fits_in_memory else 150 if group_rows > 5000 else 900)

    link.reset()
    assert one_pass(source, without=table.column_names[:-1]).column_names == ["label"]
    assert link.received.value < 0.1 * size


@pytest.mark.parametrize("fits_in_memory", [True, False])
def test_later_passes_fetch_nothing_until_the_file_changes(bucket, s3_server, link, monkeypatch, fits_in_memory):
    table, _ = upload_wide_file(bucket, 100_000)
    if not fits_in_memory:
        monkeypatch.setattr(ranges, "MEMORY_BYTES", 0)
    kept = Scratch()
    source = replace(
        Location.of(f"{bucket}/wide.parquet", s3_server.options | {"endpoint_url": link.url}), scratch=kept
    )
    (part,) = reading_of(source).delivery.split(map_here).parts
    list(part.tables())
    link.reset()
    assert pa.concat_tables(part.tables()).equals(table)
    assert link.requests.value == 0

    reversed_rows = table[::-1]
    pq.write_table(reversed_rows, "wide.parquet", use_dictionary=False, data_page_size=1 << 16)
    (bucket / "wide.parquet").write(Path("wide.parquet").read_bytes())
    assert one_pass(source).equals(reversed_rows)
    kept.clear()


def test_an_audit_on_workers_fetches_its_source_once_and_leaves_no_copy(audit_as_flow, bucket, s3_server, link):
    content = frame(rows=3000, columns=20).to_parquet()
    (bucket / "in/0.parquet").write(content)
    options = s3_server.options | {"endpoint_url": link.url}
    write_catalog(datasets={"a": {"source": f"{bucket}/in", "source_options": options, "label": "label"}})
    link.reset()
    assert audit_as_flow("a").json["dataset"]["rows"] == 3000
    assert link.received.value < 1.2 * len(content)
    copies = Path(tempfile.gettempdir()).glob("roca-scratch-*/*")
    assert content not in [copy.read_bytes() for copy in copies if copy.stat().st_size == len(content)]


def is_kept(folder):
    folder.keep("more", b"rows")
    return folder.read("more") is not None


def test_scratch_is_private_limited_and_cleared(temporary, monkeypatch):
    kept = Scratch()
    kept.keep("https://host/a?token=secret", b"rows")
    assert kept.read("https://host/a?token=secret", 1, 2) == b"ow"
    assert Scratch().read("https://host/a?token=secret") is None
    (folder,) = temporary.glob("roca-scratch-*")
    assert folder.stat().st_mode & 0o077 == 0

    monkeypatch.setenv(scratch.LIMIT_VARIABLE, "0")
    assert not is_kept(kept)
    monkeypatch.setenv(scratch.LIMIT_VARIABLE, "plenty")
    with pytest.raises(InputError, match="ROCA_SCRATCH_GIB"):
        kept.keep("more", b"rows")
    kept.clear()
    assert not folder.exists()


def test_a_full_or_missing_disk_keeps_nothing(temporary, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(scratch, "_FREE_BYTES", 1 << 60)
        assert not is_kept(Scratch())
    monkeypatch.setattr(tempfile, "tempdir", str(temporary / "gone"))
    assert not is_kept(Scratch())


def test_a_later_run_removes_what_a_killed_one_kept(temporary):
    killed = Scratch()
    at_work = Scratch()
    killed.keep("a", b"rows")
    (folder,) = temporary.glob("roca-scratch-*")
    at_work.keep("a", b"rows")
    os.utime(folder, (0, 0))
    Scratch().keep("a", b"rows")
    assert killed.read("a") is None
    assert at_work.read("a") == b"rows"


def test_the_next_run_removes_what_a_killed_run_of_its_data_set_kept(audit):
    partitioned(1)
    killed = Marker(dataset="a", is_over=True)
    marker_file(find_job(Request("a")).open_store(), killed).write(killed.model_dump_json().encode())
    Scratch(killed.id).keep("a", b"rows")
    assert audit("a").code == 0
    assert Scratch(killed.id).read("a") is None

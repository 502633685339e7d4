"""A staged piece comes back as it was put, from each kind of storage."""

import numpy as np
import psutil
import pytest

from data_catalog.storage.errors import Missing
from data_catalog.storage.locations import Location
from data_catalog.store.staging import StoreStaging
from roca.blocks.rows import EncodedRows


def test_slices_come_back_as_one_piece_until_the_run_is_cleared(root):
    rng = np.random.default_rng(0)
    x = np.asfortranarray(rng.standard_normal((9, 3), np.float32))
    rows = EncodedRows(x, y=rng.integers(5, size=9, dtype=np.int32), l1_norms=np.abs(x).sum(axis=1))
    staging = StoreStaging(root)
    piece = staging.put("run", 0, [rows[:1], rows[1:7], rows[7:]])

    loaded = piece.load()
    np.testing.assert_array_equal(loaded.x, rows.x, strict=True)
    np.testing.assert_array_equal(loaded.y, rows.y, strict=True)
    np.testing.assert_array_equal(loaded.l1_norms, rows.l1_norms, strict=True)
    staging.clear("run")
    with pytest.raises(Missing):
        piece.load()


def test_loaded_pieces_keep_no_file_open(tmp_path):
    rows = EncodedRows(np.ones((2, 3), np.float32), y=np.zeros(2, np.int32), l1_norms=np.ones(2, np.float32))
    piece = StoreStaging(Location.of(str(tmp_path))).put("run", 0, [rows])
    loaded = piece.load()
    assert piece.location.path not in [file.path for file in psutil.Process().open_files()]
    assert loaded.x.sum() == 6

"""Read many small files of one file system at a time, so that their requests overlap."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from data_catalog.storage.drivers import ONE_AT_A_TIME, REQUESTS_AT_ONCE, S3
from data_catalog.storage.errors import Missing
from data_catalog.storage.locations import Location


def read_many(files: Sequence[Location]) -> list[bytes | None]:
    """Each file's content, or None if it does not exist."""
    if not files:
        return []
    first = files[0]
    if first.protocol in ONE_AT_A_TIME:
        return [file.read_if_present() for file in files]
    fs = first.fs
    if not fs.async_impl:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            return list(pool.map(Location.read_if_present, files))

    outcomes: dict[str, bytes | BaseException] = {}
    if first.protocol in S3:
        from data_catalog.storage.s3_objects import get_objects

        outcomes |= get_objects(files)
    if rest := [file.path for file in files if file.path not in outcomes]:
        fetched = fs.cat_ranges(rest, None, None, batch_size=REQUESTS_AT_ONCE, on_error="return")
        outcomes.update(zip(rest, fetched, strict=True))
    return [_content(file, outcomes[file.path]) for file in files]


def _content(file: Location, outcome: bytes | BaseException) -> bytes | None:
    if not isinstance(outcome, BaseException):
        return bytes(outcome)
    with contextlib.suppress(Missing), file.explained("read"):
        raise outcome
    return None

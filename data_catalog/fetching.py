"""Read many small files of one file system at a time, so that their requests overlap."""

import contextlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor

from data_catalog.drivers import ONE_AT_A_TIME, REQUESTS_AT_ONCE, S3
from data_catalog.locations import Location
from data_catalog.storage_errors import Missing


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

    by_path = {file.path: file for file in files}
    contents: dict[str, bytes] = {}

    def take(outcomes: Iterable[tuple[str, bytes | BaseException]]) -> None:
        for path, outcome in outcomes:
            if isinstance(outcome, BaseException):
                with contextlib.suppress(Missing), by_path[path].explained("read"):
                    raise outcome
            else:
                contents[path] = bytes(outcome)

    if first.protocol in S3:
        from data_catalog.signed_gets import get_signed

        take(get_signed(fs, first.options, list(by_path)).items())
    if rest := [path for path in by_path if path not in contents]:
        take(zip(rest, fs.cat_ranges(rest, None, None, batch_size=REQUESTS_AT_ONCE, on_error="return"), strict=True))
    return [contents.get(file.path) for file in files]

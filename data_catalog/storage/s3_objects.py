"""Fetch many small objects from S3 with obstore, which spends a fifth of the time that s3fs does on each request.

Whatever does not come at the first try is left to s3fs, which knows how to retry and what an error means.
"""

import functools
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from obstore.exceptions import BaseError, PermissionDeniedError
from obstore.store import S3Store

from data_catalog.storage.drivers import REQUESTS_AT_ONCE
from data_catalog.storage.errors import Refused
from data_catalog.storage.locations import Location
from data_catalog.storage.s3_options import native_options

# The options of s3fs that `native_options` passes on, or that have no bearing on a request.
_UNDERSTOOD = {
    *("key", "secret", "token", "profile", "anon", "endpoint_url", "requester_pays"),
    *("use_listings_cache", "max_concurrency", "client_kwargs", "config_kwargs"),
    *("region_name", "aws_access_key_id", "aws_secret_access_key", "aws_session_token", "max_pool_connections"),
}


def get_objects(files: Sequence[Location]) -> dict[str, bytes | PermissionError]:
    """Give by path the content of each object that came, and the refusal of each that must not be asked for again."""
    fs = files[0].fs
    if not {*fs.storage_options, *fs.client_kwargs, *fs.config_kwargs} <= _UNDERSTOOD:
        return {}
    a_file_by_bucket = {file.path.partition("/")[0]: file for file in files}
    try:
        stores = {bucket: _store_of(bucket, file) for bucket, file in a_file_by_bucket.items()}
    except Refused:
        # Credentials may read objects without being allowed to ask for their bucket's region.
        return {}

    def get(path: str) -> bytes | PermissionError | None:
        bucket, _, key = path.partition("/")
        try:
            return bytes(stores[bucket].get(key).bytes())
        except PermissionDeniedError as error:
            return PermissionError("Access Denied") if "<Code>AccessDenied</Code>" in str(error) else None
        except (BaseError, OSError, ValueError):
            return None

    paths = [file.path for file in files]
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return {path: outcome for path, outcome in zip(paths, pool.map(get, paths), strict=True) if outcome is not None}


def _store_of(bucket: str, file: Location) -> S3Store:
    with file.explained("read"):
        return _connected(bucket, **native_options(file.parent))


@functools.lru_cache(maxsize=4)
def _connected(bucket: str, **options: Any) -> S3Store:
    """A store keeps its connections from one batch to the next."""
    return S3Store(bucket, retry_config={"max_retries": 0}, **options)

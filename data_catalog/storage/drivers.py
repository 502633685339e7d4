"""From a URL to the fsspec driver that serves it."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import parse_qs, unquote

import fsspec

from data_catalog.secrets.redaction import USER_INFO, redact
from roca.errors import InputError

AZURE = ("abfs", "abfss", "az")
GCS = ("gs", "gcs")
S3 = ("s3", "s3a")
WEB = ("http", "https")
POSTGRESQL = ("postgresql", "postgres")
# A fourth slash starts an absolute path.
SQLITE_PREFIX = "sqlite:///"
# The extra of RoCA's package that brings each protocol's driver.
_EXTRAS = dict.fromkeys(S3, "s3") | dict.fromkeys(GCS, "gcs") | dict.fromkeys(AZURE, "azure")
# Their drivers hold one connection, which threads cannot share.
ONE_AT_A_TIME = ("ftp", "sftp", "ssh", "smb")
REQUESTS_AT_ONCE = 64
_CONNECT_SECONDS = 30
_SILENT_SECONDS = 120


def protocol_of(url: str) -> str | None:
    """What stands before `://`, or None for a plain path."""
    protocol, separator, _ = url.partition("://")
    return protocol if separator else None


def split_credentials(url: str) -> tuple[str, dict[str, str]]:
    """Take S3's keys, or Azure's SAS token, out of a URL. Gives the rest, and the storage options that they make."""
    protocol = protocol_of(url)
    if protocol in S3 and (keys := USER_INFO.search(url)):
        return redact(url), {"key": unquote(keys["user"]), "secret": unquote(keys["password"] or "")}
    address, _, query = url.partition("?")
    if protocol in AZURE and "sig" in parse_qs(query):
        return address, {"sas_token": query}
    return url, {}


def connect(url: str, options: Mapping[str, Any]) -> tuple[fsspec.AbstractFileSystem, str]:
    """Find the URL's file system, and the URL's path on it."""
    protocol = protocol_of(url)
    _require_driver("file" if protocol is None else protocol)
    # A cached listing would hide what other writers have just published.
    options = {"use_listings_cache": False, **options}
    if protocol in WEB:
        options["client_kwargs"] = {"timeout": _limit_on_silence(), **options.get("client_kwargs", {})}
    if protocol in S3:
        # With more concurrency, s3fs asks for each file's size before it reads the file.
        options = {"max_concurrency": 1, **options}
        options["config_kwargs"] = {"max_pool_connections": REQUESTS_AT_ONCE, **options.get("config_kwargs", {})}
    return fsspec.core.url_to_fs(url, **options)


def _limit_on_silence() -> object:
    """By default, aiohttp would cut off any download after five minutes, however well it is going."""
    from aiohttp import ClientTimeout

    return ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS, sock_read=_SILENT_SECONDS)


def _require_driver(protocol: str) -> None:
    """Raise, with what to do about it, if fsspec cannot speak the protocol."""
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError as error:
        hint = f'pip install ".[{_EXTRAS[protocol]}]" in the RoCA folder' if protocol in _EXTRAS else error
        raise InputError(f"{protocol}:// needs another package: {hint}") from None
    except ValueError:
        raise InputError(f"{protocol}:// is not a known kind of storage.") from None

"""Fetch many small objects from S3 by plain signed requests.

botocore spends over a millisecond of Python on each request, which holds a process to about 500 objects a second. This
is only a short cut: whatever it does not get is left to the driver, which knows how to retry and what an error means.
The exception is a plain refusal, which must not be asked for again.
"""

import asyncio
import contextlib
import functools
import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote
from urllib.request import getproxies

import aiohttp
from botocore.credentials import ReadOnlyCredentials
from fsspec.asyn import sync
from fsspec.implementations.http import HTTPFileSystem
from yarl import URL

from data_catalog.drivers import REQUESTS_AT_ONCE
from data_catalog.signing import GetSigner

# Any other option, or a proxy, may change how a request must be sent.
_PLAIN_OPTIONS = {"key", "secret", "token", "profile", "anon", "endpoint_url", "client_kwargs"}
_PLAIN_CLIENT_OPTIONS = {"endpoint_url", "region_name"}
_TIMEOUT = aiohttp.ClientTimeout(total=None, sock_connect=5, sock_read=15)
_DEFAULT_REGION = "us-east-1"
# Other replies of status 403, such as a wrong signature or an expired token, may be this short cut's own fault.
_REFUSAL = re.compile(rb"<Code>(AccessDenied|AllAccessDisabled|InvalidAccessKeyId|InvalidObjectState)</Code>")

# By path, an object's content or the refusal to give it.
Outcomes = dict[str, bytes | PermissionError]


def get_signed(fs: Any, options: Mapping[str, Any], paths: Sequence[str]) -> Outcomes:
    """Those of the objects that came, or were refused, at the first try. `fs` is s3fs's file system."""
    is_plain = options.keys() <= _PLAIN_OPTIONS and options.get("client_kwargs", {}).keys() <= _PLAIN_CLIENT_OPTIONS
    if not is_plain or getproxies().keys() & {"http", "https"}:
        return {}
    outcomes: Outcomes = {}
    with contextlib.suppress(Exception):
        addresses = {bucket: _address_of(fs, bucket) for bucket in {path.partition("/")[0] for path in paths}}
        sync(fs.loop, _get_all, fs, addresses, paths, outcomes)
    return outcomes


@functools.cache
def _web(loop: asyncio.AbstractEventLoop) -> HTTPFileSystem:
    """It keeps its connections from one batch to the next, and closes them at exit."""
    return HTTPFileSystem(loop=loop, client_kwargs={"timeout": _TIMEOUT, "auto_decompress": False})


def _address_of(fs: Any, bucket: str) -> str:
    """The driver knows whether the bucket's name belongs in the host or in the path."""
    return str(fs.url(f"{bucket}/key")).partition("?")[0].removesuffix("key")


async def _signer(fs: Any) -> GetSigner | None:
    if fs.anon:
        return None
    if fs.key:
        credentials = ReadOnlyCredentials(fs.key, fs.secret, fs.token)
    else:
        credentials = await (await fs.session.get_credentials()).get_frozen_credentials()
    region = (await fs.get_s3()).meta.region_name
    return GetSigner(credentials, _DEFAULT_REGION if region in (None, "aws-global") else region)


async def _get_all(fs: Any, addresses: Mapping[str, str], paths: Sequence[str], outcomes: Outcomes) -> None:
    signer = await _signer(fs)
    session = await _web(fs.loop).set_session()
    remaining = iter(paths)

    async def get_in_turn() -> None:
        for path in remaining:
            bucket, _, key = path.partition("/")
            url = URL(addresses[bucket] + quote(key), encoded=True)
            headers = {"accept-encoding": "identity"}
            if signer:
                headers |= signer.headers(url, datetime.now(UTC))
            async with session.get(url, headers=headers, allow_redirects=False) as reply:
                content = await reply.read()
            if reply.status != HTTPStatus.OK:
                if refusal := _REFUSAL.search(content):
                    outcomes[path] = PermissionError(refusal[1].decode())
                # The others will often fare alike, as when the bucket lies in another region.
                return
            outcomes[path] = content

    await asyncio.gather(*(get_in_turn() for _ in range(REQUESTS_AT_ONCE)), return_exceptions=True)

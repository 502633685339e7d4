"""The settings of s3fs, for the libraries that bring an S3 client of their own: obstore and deltalake."""

import re
from typing import Any

from fsspec.asyn import sync

from data_catalog.storage.locations import Location

_DEFAULT_REGION = "us-east-1"
_AMAZON = re.compile(r"https://s3([.-][a-z]{2}(-[a-z]+)+-\d)?\.amazonaws\.com/?")
_regions: dict[str, str] = {}


def native_options(location: Location) -> dict[str, str]:
    """They are read from the connected driver, so they hold fsspec's configuration and AWS's own files too."""
    fs = location.fs
    endpoint = fs.s3.meta.endpoint_url
    options = {} if fs.anon else _credentials(fs)
    if not options:
        options["aws_skip_signature"] = "true"
    if _AMAZON.fullmatch(endpoint):
        options["aws_region"] = _region_of(location)
    else:
        options["aws_region"] = fs.s3.meta.region_name or _DEFAULT_REGION
        options["aws_endpoint_url"] = endpoint
        options["aws_allow_http"] = str(endpoint.startswith("http://")).lower()
    if fs.req_kw.get("RequestPayer"):
        options["aws_request_payer"] = "true"
    return options


def _credentials(fs: Any) -> dict[str, str]:
    key = fs.key or fs.client_kwargs.get("aws_access_key_id")
    secret = fs.secret or fs.client_kwargs.get("aws_secret_access_key")
    token = fs.token or fs.client_kwargs.get("aws_session_token")
    if not key and (found := sync(fs.loop, fs.session.get_credentials)):
        key, secret, token = sync(fs.loop, found.get_frozen_credentials)[:3]
    named = {"aws_access_key_id": key, "aws_secret_access_key": secret, "aws_session_token": token}
    return {name: value for name, value in named.items() if value}


def _region_of(location: Location) -> str:
    """Unlike Amazon's own client, these libraries do not follow a redirect to the bucket's region."""
    bucket, _, prefix = location.path.partition("/")
    if bucket not in _regions:
        reply = location.fs.call_s3("list_objects_v2", Bucket=bucket, Prefix=f"{prefix.rstrip('/')}/", MaxKeys=1)
        _regions[bucket] = reply["ResponseMetadata"]["HTTPHeaders"].get("x-amz-bucket-region", _DEFAULT_REGION)
    return _regions[bucket]

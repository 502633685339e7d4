"""Signatures are held to botocore's."""

from datetime import UTC, datetime
from urllib.parse import quote

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import ReadOnlyCredentials
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from data_catalog.signing import GetSigner

ADDRESSES = [
    "https://photos.s3.eu-west-1.amazonaws.com/",
    "https://storage.example.com:443/photos/",
    "http://127.0.0.1:9000/photos/",
    "http://[::1]:9000/photos/",
]
KEYS = st.text(st.characters(codec="utf-8"), min_size=1) | st.sampled_from(["a//b.png", "a/../b.png", "a?b#c.png"])


@settings(max_examples=200)
@given(st.sampled_from(ADDRESSES), KEYS, st.sampled_from([None, "", "a/token+="]))
def test_the_headers_are_those_of_botocore(address, key, token):
    credentials = ReadOnlyCredentials("key", "a/secret", token)
    request = AWSRequest("GET", address + quote(key))
    S3SigV4Auth(credentials, "s3", "eu-west-1").add_auth(request)
    url = URL(request.url, encoded=True)
    signer = GetSigner(credentials, "eu-west-1")
    # The key of an earlier day must not be used again.
    signer.headers(url, datetime(2020, 1, 1, tzinfo=UTC))

    headers = signer.headers(url, datetime.fromisoformat(request.headers["X-Amz-Date"]))

    del headers["host"]
    assert headers == {name.lower(): value for name, value in request.headers.items()}

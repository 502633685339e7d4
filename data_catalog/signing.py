"""Sign S3's GET requests by AWS Signature Version 4.

botocore's signer serves every kind of request, and so takes as long as sending one. These differ only in their path.
"""

import hashlib
import hmac
from datetime import datetime

from botocore.credentials import ReadOnlyCredentials
from yarl import URL

_ALGORITHM = "AWS4-HMAC-SHA256"
_EMPTY_BODY = hashlib.sha256().hexdigest()


class GetSigner:
    def __init__(self, credentials: ReadOnlyCredentials, region: str) -> None:
        self._credentials = credentials
        self._region = region
        self._keys_by_scope: dict[str, bytes] = {}

    def headers(self, url: URL, now: datetime) -> dict[str, str]:
        """The headers that authorise a GET of a URL with no query. `now` is in UTC."""
        time = f"{now:%Y%m%dT%H%M%SZ}"
        day = time.partition("T")[0]
        # In alphabetical order, as the signature needs them.
        headers = {"host": url.host_port_subcomponent or "", "x-amz-content-sha256": _EMPTY_BODY, "x-amz-date": time}
        if self._credentials.token:
            headers["x-amz-security-token"] = self._credentials.token
        names = ";".join(headers)
        lines = "".join(f"{name}:{value.strip()}\n" for name, value in headers.items())
        request = f"GET\n{url.raw_path}\n\n{lines}\n{names}\n{_EMPTY_BODY}"
        scope = f"{day}/{self._region}/s3/aws4_request"
        statement = f"{_ALGORITHM}\n{time}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        signature = _mac(self._key(scope), statement).hex()
        credential = f"{self._credentials.access_key}/{scope}"
        authorization = f"{_ALGORITHM} Credential={credential}, SignedHeaders={names}, Signature={signature}"
        return headers | {"authorization": authorization}

    def _key(self, scope: str) -> bytes:
        if scope not in self._keys_by_scope:
            key = f"AWS4{self._credentials.secret_key}".encode()
            for part in scope.split("/"):
                key = _mac(key, part)
            self._keys_by_scope[scope] = key
        return self._keys_by_scope[scope]


def _mac(key: bytes, text: str) -> bytes:
    return hmac.digest(key, text.encode(), "sha256")

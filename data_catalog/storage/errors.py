"""The four kinds of failure of storage, and which of them each library's error is."""

import errno
import re
import ssl
from collections.abc import Iterator
from http import HTTPStatus

from roca.errors import InputError, Unavailable


class Missing(InputError):
    """There is no such file, folder or bucket."""


class Refused(InputError):
    """Storage understood the request and will not serve it, so another try is pointless."""


class StorageUnavailable(Unavailable):
    """Storage failed in a way that may pass, so the work is worth another try."""


class Damaged(InputError):
    """Storage gave the bytes, but they are not what they should be. Only a file's reader can tell."""


StorageError = Missing | Refused | StorageUnavailable

# Their errors need not be OSErrors. They are known by name because any of them may be absent.
_STORAGE_PACKAGES = ("botocore", "aiobotocore", "aiohttp", "gcsfs", "google", "azure", "huggingface_hub")
_REFUSING_ERRNOS = {errno.EROFS, errno.EISDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.EINVAL, errno.EEXIST}
_REFUSING_ERRNOS |= {errno.ENOTSUP, errno.ENOSYS, errno.EXDEV}
_REFUSING_CLASS_NAME = re.compile("Credential|Authentication|Validation|InvalidUrl|InvalidURL|TooManyRedirects")
# For these two statuses, gcsfs raises a built-in error that keeps only the text.
_GCS_REFUSAL = re.compile("(Forbidden|Bad Request): ")
_PASSING_STATUSES = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)


def classify(error: BaseException) -> type[StorageError] | None:
    """The kind of failure, or None if the error does not come from storage.

    The deepest cause decides, since drivers wrap what the server said: adlfs in a RuntimeError, and fsspec's HTTP
    driver even a refusal in a FileNotFoundError.
    """
    # S3 reports a stalled upload with the status 400.
    if getattr(error, "errno", None) == errno.ETIMEDOUT:
        return StorageUnavailable
    cause = _deepest_from_storage(error)
    return None if cause is None else _kind_of(cause)


def describe(error: BaseException) -> str:
    """Say what went wrong, in the library's words. They may hold secrets."""
    is_wrapper = isinstance(error, FileNotFoundError) or not _is_from_storage(error)
    cause = (_deepest_from_storage(error) or error) if is_wrapper else error
    text = getattr(cause, "strerror", None) or str(cause)
    if classify(error) is Missing:
        return "the bucket does not exist" if "bucket" in text.lower() else "it does not exist"
    return text or type(cause).__name__


def _deepest_from_storage(error: BaseException) -> BaseException | None:
    causes = [cause for cause in _causes(error) if _is_from_storage(cause)]
    return causes[-1] if causes else None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__


def _is_from_storage(error: BaseException) -> bool:
    package, _, _ = type(error).__module__.partition(".")
    return isinstance(error, OSError) or package in _STORAGE_PACKAGES or bool(_GCS_REFUSAL.match(str(error)))


def _kind_of(error: BaseException) -> type[StorageError]:
    status = _http_status(error)
    if status in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE) or isinstance(error, FileNotFoundError | NotADirectoryError):
        return Missing
    if status:
        is_server_fault = status >= HTTPStatus.INTERNAL_SERVER_ERROR and status != HTTPStatus.NOT_IMPLEMENTED
        return StorageUnavailable if is_server_fault or status in _PASSING_STATUSES else Refused
    is_refusal = (
        isinstance(error, PermissionError | FileExistsError | ssl.SSLCertVerificationError)
        or getattr(error, "errno", None) in _REFUSING_ERRNOS
        or _REFUSING_CLASS_NAME.search(type(error).__name__)
        or _GCS_REFUSAL.match(str(error))
    )
    return Refused if is_refusal else StorageUnavailable


def _http_status(error: BaseException) -> int | None:
    """The status of a reply that was no success, wherever the library keeps it."""
    response = getattr(error, "response", None)
    if isinstance(response, dict):
        found = [response.get("ResponseMetadata", {}).get("HTTPStatusCode")]
    else:
        found = [getattr(response, "status_code", None)]
    found += [vars(error).get(name) for name in ("status", "status_code", "code")]
    return next((status for status in found if isinstance(status, int) and status >= HTTPStatus.MULTIPLE_CHOICES), None)

"""Make sense of the errors that the many storage libraries raise."""

import errno
import re
from collections.abc import Mapping

from data_catalog.redaction import remove_secrets

# Their errors need not be OSErrors. They are known by name because any of them may be absent.
_STORAGE_PACKAGES = ("botocore", "aiohttp", "gcsfs", "google", "azure")

_PERMANENT_ERRNOS = {
    errno.EROFS,
    errno.ENOTDIR,
    errno.EISDIR,
    errno.ENOSPC,
    errno.ENAMETOOLONG,
    errno.EINVAL,
    errno.EEXIST,
}
_PERMANENT_HTTP_STATUSES = (400, 401, 403, 404)
_PERMANENT_CLASS_NAME = re.compile("Credential|Authentication|Validation")


def is_storage_error(error: Exception) -> bool:
    """Whether the error comes from storage, and not from the code that uses it."""
    package, _, _ = type(error).__module__.partition(".")
    return isinstance(error, OSError) or package in _STORAGE_PACKAGES


def is_permanent(error: Exception) -> bool:
    """Whether another try would fail in the same way."""
    return (
        isinstance(error, FileNotFoundError | PermissionError)
        or getattr(error, "errno", None) in _PERMANENT_ERRNOS
        or getattr(error, "status", None) in _PERMANENT_HTTP_STATUSES
        or _PERMANENT_CLASS_NAME.search(type(error).__name__) is not None
    )


def describe(error: Exception, url: str, options: Mapping[str, object]) -> str:
    """Say what went wrong in one line, without the secrets of the URL or of its storage options."""
    text = getattr(error, "strerror", None) or str(error)
    text = remove_secrets(text, url, options)
    if isinstance(error, FileNotFoundError):
        return "the bucket does not exist" if "bucket" in text.lower() else "it does not exist"
    one_line = " ".join(text.split())
    return one_line or type(error).__name__

"""Hide the values that were substituted for `${NAME}`, wherever they turn up."""

import re
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote

from data_catalog.secrets.redaction import MIN_SECRET_LENGTH, redact
from roca.errors import InputError, Unavailable
from roca.text import printable

# A shorter value may be an ordinary word too, so it is hidden only where it stands as in an address.
_UNMISTAKABLE_LENGTH = 8
_ENDINGS = re.compile(r"\.[a-z]{2,7}(\.(gz|bz2|xz|zst|zip))?$", re.IGNORECASE)


@dataclass(frozen=True)
class Secret:
    value: str
    # What is shown in its place, such as "${TOKEN}".
    reference: str

    def __repr__(self) -> str:
        return self.reference

    def spellings(self) -> Iterator["Secret"]:
        """Yield each form in which a library, or a path derived from it, might quote the value."""
        for spelling in (self.value, quote(self.value), quote(self.value, safe=""), redact(self.value)):
            yield Secret(spelling, self.reference)
        folder, _, file_name = redact(self.value).rpartition("/")
        _, _, below_protocol = folder.partition("://")
        if "/" in below_protocol:
            yield Secret(folder, f"{self.reference}/..")
        if folder.startswith("http") and below_protocol:
            yield Secret(file_name, self.reference)


# All that this process has substituted.
_substituted: set[Secret] = set()


def remember(secrets: Iterable[Secret]) -> None:
    _substituted.update(secrets)


def hide(text: str, secrets: Iterable[Secret] | None = None) -> str:
    """Put each secret's reference in place of its value. By default, the secrets are all that this process knows."""
    known = list(_substituted if secrets is None else secrets)
    references = {
        spelling.value: spelling.reference
        for secret in known
        for spelling in secret.spellings()
        if len(spelling.value) >= MIN_SECRET_LENGTH
    }
    if not references:
        return text
    # Longest first, because one secret may hold another.
    pattern = "|".join(_pattern(value) for value in sorted(references, key=len, reverse=True))
    return re.sub(pattern, lambda found: references[found[0]], text)


def hide_in_name(file_name: str, secrets: Iterable[Secret]) -> str:
    """The name keeps its endings, which tell the format."""
    shown = hide(file_name, secrets)
    endings = _ENDINGS.search(file_name)
    return shown + endings[0] if endings and not shown.endswith(endings[0]) else shown


def _pattern(value: str) -> str:
    if len(value) >= _UNMISTAKABLE_LENGTH:
        return re.escape(value)
    return rf"(?<![^/=:@?&._-]){re.escape(value)}(?![^\W_])"


def showable(text: object) -> str:
    """Text that is fit for a log or a terminal: without secrets, and without control characters."""
    return printable(hide(str(text)))


def showable_error(error: Exception) -> Exception:
    """The error itself or, if its traceback is not fit for a log, a stand-in of the same kind."""
    logged = "".join(traceback.format_exception(error)).replace("\n", " ")
    if showable(logged) == logged:
        return error
    if isinstance(error, InputError | Unavailable):
        return type(error)(showable(error))
    return RuntimeError(showable(f"{type(error).__name__}: {error}")).with_traceback(error.__traceback__)

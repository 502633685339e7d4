"""Keep the secrets of a URL, and of its storage options, out of messages."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl, quote, unquote

# The `user:password@` or `user@` of a URL.
USER_INFO = re.compile(
    r"""
    (?<=://)
    (?P<user> [^/@:]* )
    (?:
        :
        (?:
            (?! \d{1,5}/ )                  # Digits and a slash are a port,
          | (?= \d{1,5}/[\w+/=]{16,}@ )     # unless a key follows.
        )
        (?P<password>
            [^@]*                           # It may hold slashes, as AWS keys do,
            (?: @[^/@]*(?=@) )*             # or an @.
        )
    )?
    @
    """,
    re.VERBOSE,
)

# Under these protocols a query may be a signature. Under the others, a ? belongs to the path.
_URL_WITH_QUERY = re.compile(r"^(?:https?|abfss?|az)://[^?]*(?P<query>\?.*)$")
_PASSWORD_PARAMETER = re.compile(r"[?&](ssl)?password=(?P<value>[^&]*)", re.IGNORECASE)
_DATABASE_URL = re.compile(r"(jdbc:)?postgres(ql)?(\+\w+)?://")
_FIRST_PARAMETER = re.compile(r"\?\w+=")
# As in libpq's other form, "host=db password=...", which is no source, but may be typed as one.
_PASSWORD_KEYWORD = re.compile(r"(?<=\s)password=('[^']*'|\S+)")
_KEY_IN_OPTION = re.compile(r"\b(sig|AccountKey)=(?P<value>[^&;]+)")
# Masking anything shorter would blot out parts of ordinary words.
MIN_SECRET_LENGTH = 4
# Storage options whose names start like this hold no secret, and help to explain a failure.
PUBLIC_OPTIONS = ("endpoint", "region")


def redact(url: str) -> str:
    """Take the password and the signed query out of a URL."""
    if _DATABASE_URL.match(url):
        return _without_database_password(url)
    url = _PASSWORD_KEYWORD.sub("", url)
    with_query = _URL_WITH_QUERY.match(url)
    if with_query:
        url = url[: with_query.start("query")]

    user_info = USER_INFO.search(url)
    if user_info is None:
        return url
    # In abfs://container@account, what stands before the @ is no secret.
    if url.startswith(("abfs", "az:")) and not user_info["password"]:
        return url
    return url[: user_info.start()] + url[user_info.end() :]


def split_database_url(url: str) -> tuple[str, dict[str, str]]:
    """Take the user and the password out, as they were typed. Either may hold an "@" or a "/"."""
    scheme, _, rest = url.partition("://")
    parameters = _FIRST_PARAMETER.search(rest)
    at = rest.rfind("@", 0, parameters.start() if parameters else None)
    user, _, password = rest[: max(at, 0)].partition(":")
    given = {name: value for name, value in (("user", user), ("password", password)) if value}
    return f"{scheme}://{rest[at + 1 :]}", given


def _without_database_password(url: str) -> str:
    """The user and the other parameters stay, since they are needed to connect again."""
    address, given = split_database_url(url)
    without = _PASSWORD_PARAMETER.sub("", address)
    if "?" in address and "?" not in without:
        without = without.replace("&", "?", 1)
    return without.replace("://", f"://{given['user']}@", 1) if "user" in given else without


def remove_secrets(text: str, url: str, options: Mapping[str, object]) -> str:
    """Mask each secret of this URL or its storage options in a library's message."""
    secrets = [*_secrets_in_options(options), *_secrets_in_url(url)]
    # Longest first, because one secret may hold another.
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= MIN_SECRET_LENGTH:
            text = text.replace(secret, "***")
    return text


def _secrets_in_options(options: Mapping[str, object]) -> Iterator[str]:
    for name, value in options.items():
        if isinstance(value, Mapping):
            yield from _secrets_in_options(value)
        elif isinstance(value, str) and not name.startswith(PUBLIC_OPTIONS):
            yield value
            yield quote(value, safe="")
            # A library may quote a SAS token's signature, or a connection string's key, on its own.
            yield from (found["value"] for found in _KEY_IN_OPTION.finditer(value))


def _secrets_in_url(url: str) -> Iterator[str]:
    """Yield the password and the query, in each form in which a library might quote them."""
    user_info = USER_INFO.search(url)
    if user_info:
        password = user_info["password"] or ""
        yield password
        yield unquote(password)
        yield user_info.group()
    if _DATABASE_URL.match(url):
        password = split_database_url(url)[1].get("password", "")
        yield from (password, unquote(password), quote(unquote(password), safe=""))
    for parameter in _PASSWORD_PARAMETER.finditer(url):
        yield parameter["value"]
        yield unquote(parameter["value"])

    with_query = _URL_WITH_QUERY.match(url)
    if with_query:
        query = with_query["query"]
        yield query
        for _, value in parse_qsl(query.removeprefix("?")):
            yield value

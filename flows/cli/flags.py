"""Flags that are made from the keys of a catalog entry, so that a setting is declared once."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, TypeVar, get_origin

from cyclopts import Group, Parameter
from pydantic.fields import FieldInfo

from data_catalog.catalog.entry import EntrySettings, Overrides
from roca.errors import InputError
from roca.settings import Settings, flag_name

# A value such as -1 is not a flag, and one such as [a] is not JSON.
_REPEATED = Parameter(negative="", negative_iterable=(), allow_leading_hyphen=True, json_list=False)


@dataclass(frozen=True)
class _Key:
    """A key of an entry, at its top or in one of its sections."""

    section: str | None
    name: str
    field: FieldInfo

    @property
    def is_mapping(self) -> bool:
        return get_origin(self.field.annotation) is dict

    @property
    def is_repeated(self) -> bool:
        return get_origin(self.field.annotation) in (dict, tuple)

    @property
    def flag(self) -> str:
        return f"--{flag_name(self.name)}"


class Flags:
    """A group of flags. Each is an attribute, which is None where the flag was not given."""

    keys: ClassVar[list[_Key]]


F = TypeVar("F", bound=Flags)


def flags_for(*paths: str, title: str, order: int = 0) -> Callable[[type[F]], type[F]]:
    """Give a class a flag for each key ("label", "test.seed") and for each key of a section ("test").

    The help shows them under the title, and the groups in rising order.
    """

    def add_flags(flags: type[F]) -> type[F]:
        flags.keys = [key for path in paths for key in _keys_at(path)]
        flags.__annotations__ = {key.name: _annotation(key) for key in flags.keys}
        for key in flags.keys:
            setattr(flags, key.name, None)
        flattened = Parameter(name="*", group=Group(title, sort_key=order))
        return flattened(dataclass(kw_only=True)(flags))

    return add_flags


def _keys_at(path: str) -> list[_Key]:
    first, _, second = path.partition(".")
    field = EntrySettings.model_fields[first]
    if not isinstance(field.default, Settings):
        return [_Key(None, first, field)]
    fields = type(field.default).model_fields
    names = [second] if second else fields
    return [_Key(first, name, fields[name]) for name in names]


def _annotation(key: _Key) -> object:
    described = Parameter(name=key.flag, help=_help(key))
    if key.is_repeated:
        return Annotated[list[str] | None, _REPEATED, described]
    kind: Any = key.field.annotation
    return Annotated[kind | None, described]


def _help(key: _Key) -> str:
    description = key.field.description
    default = key.field.default
    if key.is_repeated:
        return f"{description} May be repeated."
    if default in (None, ""):
        return f"{description}"
    if isinstance(default, bool):
        default = "yes" if default else "no"
    return f"{description} Default: {default}."


def overrides_from(*groups: Flags | None) -> Overrides:
    """The keys that the given flags set."""
    values: dict[str, Any] = {}
    for flags in groups:
        if flags is None:
            continue
        for key in flags.keys:
            value = getattr(flags, key.name)
            if value is None:
                continue
            section = values.setdefault(key.section, {}) if key.section else values
            section[key.name] = _as_mapping(key, value) if key.is_mapping else value
    return Overrides.of(values)


def _as_mapping(key: _Key, pairs: list[str]) -> dict[str, str]:
    mapping = {}
    for pair in pairs:
        name, _, value = pair.rpartition("=")
        if not name:
            raise InputError(f"{key.flag} cannot take {pair!r}. It takes {key.field.description}")
        mapping[name] = value
    return mapping

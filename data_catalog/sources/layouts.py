"""Choose, by their names, the files of a source that are shards of one table."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from data_catalog.sources.formats import TAR, format_of, has_sure_ending, is_zip
from data_catalog.sources.listing import Shard
from data_catalog.sources.names import COMPRESSED, ending_of, is_image, stem_of
from roca.errors import InputError, quote_names
from roca.table.shard_fit import series_of

_NOTE_ENDINGS = re.compile(
    r"md|rst|log|out|err|pdf|docx?|pptx?|html?|xml|ya?ml|toml|ini|cfg|py|ipynb|r|sh|sql|names|svg|ico"
    r"|crc|md5|sha\d*|sig|asc|lock|done|ok|ready|metadata|manifest|idx"
)
_NOTE_NAMES = re.compile(
    r"(readme|licen[cs]e|notice|citation|changelog|makefile|index|schema|metadata|dataset_(infos?|dict)"
    r"|success|done|(md5|sha\d+|check)sums?|.*manifest)",
    re.IGNORECASE,
)
_UNFINISHED_OR_OLD = re.compile(r"(\.(tmp|temp|part|partial|crdownload|inprogress|bak|old|orig)|~)$", re.IGNORECASE)
_HUGGING_FACE_CACHE = re.compile(r"(^|/)cache-[0-9a-f]+(_\d+_of_\d+)?\.arrow$")
_SUBMISSION = re.compile(r"(^|[/_ -])submission[^a-z/][^/]*$", re.IGNORECASE)
_SAMPLE_SUBMISSION = re.compile(r"sample[_ -]?submission[^/]*$", re.IGNORECASE)
_TRAINING = re.compile(r"(^|[/_ -])train(ing)?[^a-z/][^/]*$", re.IGNORECASE)
_COMPRESSED_COPY = "taken for a compressed copy"


@dataclass(frozen=True)
class Layout:
    data: list[Shard]
    # The tables that a known layout has beside its data, with what each is.
    beside: dict[str, str]

    def why_left_out(self, name: str) -> str:
        return self.beside.get(name, "not a data format")

    @property
    def warnings(self) -> list[str]:
        """Where the names hint that rows were not counted."""
        copies = [name for name, reason in self.beside.items() if reason == _COMPRESSED_COPY]
        if not copies:
            return []
        return [f"{quote_names(copies, most=3)} was {_COMPRESSED_COPY} of the file beside it, and not read."]


def find_layout(shards: Sequence[Shard]) -> Layout:
    """The shards that hold rows: the tables, or else the images, or else files whose endings say less.

    Beside a table, images are what its paths point to.
    """
    tables = [shard for shard in shards if has_sure_ending(shard.name)]
    images = [shard for shard in shards if is_image(shard.name)]
    if images and not tables:
        return Layout(images, {})
    others = [shard for shard in shards if not has_sure_ending(shard.name) and may_hold_rows(shard)]
    if not tables:
        named = [shard for shard in others if format_of(shard.name)]
        tables = named or [shard for shard in others if is_zip(shard.name)] or others
        others = [shard for shard in others if not format_of(shard.name)]
    if not tables:
        return Layout([shard for shard in shards if format_of(shard.name)], {})
    beside = _known_companions([table.name for table in tables])
    chosen = {table.name for table in tables} - beside.keys()
    chosen |= _of_the_same_series(others, chosen)
    return Layout([shard for shard in shards if shard.name in chosen], beside)


def data_shards(shards: Sequence[Shard]) -> list[Shard]:
    return find_layout(shards).data


def may_hold_rows(shard: Shard) -> bool:
    """Whether only its content could tell that it is no table."""
    name = posixpath.basename(shard.name)
    is_note = _NOTE_ENDINGS.fullmatch(ending_of(name)) or _NOTE_NAMES.fullmatch(stem_of(name))
    is_marker = shard.size == 0 and not format_of(name)
    return shard.is_source or not (is_note or is_marker or is_image(name) or _UNFINISHED_OR_OLD.search(name))


def _of_the_same_series(others: Sequence[Shard], tables: set[str]) -> set[str]:
    """Such as "part-2.txt" or "part-3" beside "part-1.csv". With a table's very number, a file only describes it."""
    stems = {stem_of(name) for name in tables}
    numbered = {series_of(stem) for stem in stems if re.search(r"\d", posixpath.basename(stem))}
    unlike = [shard.name for shard in others if stem_of(shard.name) not in stems]
    return {name for name in unlike if series_of(stem_of(name)) in numbered}


def _known_companions(names: Sequence[str]) -> dict[str, str]:
    known = set(names)
    tar_stems = {stem_of(name) for name in names if format_of(name) is TAR}
    has_training_rows = any(_TRAINING.search(name) for name in names)
    beside = {}
    for name in names:
        unpacked = re.sub(r"(?i)\.zip$", "", COMPRESSED.sub("", name))
        if _HUGGING_FACE_CACHE.search(name):
            beside[name] = "a cache of Hugging Face"
        elif _SAMPLE_SUBMISSION.search(name) or (has_training_rows and _SUBMISSION.search(name)):
            beside[name] = "a competition's submission"
        elif unpacked != name and unpacked in known:
            beside[name] = _COMPRESSED_COPY
        elif ending_of(name) == "parquet" and stem_of(name) in tar_stems:
            beside[name] = "the index of a tar shard"
    # On their own, they are what the user asked for.
    return beside if len(beside) < len(names) else {}


def refuse_twins(data: Sequence[Shard]) -> None:
    """Raise if one table seems to be there in two formats. Only the user knows which of them counts."""
    by_table: dict[str, dict[str, str]] = defaultdict(dict)
    for shard in data:
        if known := format_of(shard.name):
            kind = ending_of(shard.name) if has_sure_ending(shard.name) else known.name
            by_table[_table_of(shard.name)].setdefault(kind, shard.name)
    for names in by_table.values():
        if len(names) > 1:
            first = next(iter(names.values()))
            pattern = ("**/*" if "/" in first else "*") + first.removeprefix(stem_of(first))
            raise InputError(
                f"{quote_names(names.values())} look like one table in two formats. "
                f"Choose one with a glob, such as {pattern!r}."
            )


def _table_of(name: str) -> str:
    """It is "a" for "a.csv", for "csv/a.csv", and for Spark's "a.parquet/part-0.parquet"."""
    pieces: list[str] = []
    for piece in name.split("/"):
        if format_of(piece):
            return "/".join([*pieces, re.sub(r"\.(snappy|zstd|gz)$", "", stem_of(piece))])
        if not has_sure_ending(f".{piece}"):
            pieces.append(piece)
    return name

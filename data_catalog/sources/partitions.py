"""Recognise a source whose folders are its deliveries, such as `2026-01/` or `year=2026/month=1/`."""

import re
from collections.abc import Sequence
from dataclasses import replace

from data_catalog.sources.file_source import FileSource
from data_catalog.sources.layouts import data_shards
from data_catalog.sources.listing import Shard, list_source
from data_catalog.sources.names import is_image
from data_catalog.sources.protocol import Delivery, Source
from data_catalog.sources.reading import DeliveryReader
from data_catalog.sources.settings import DeliverySettings, ReadingSettings
from data_catalog.sources.tables.lakehouse import LakehouseSource
from roca.errors import InputError
from roca.table.summary import DataSummary

_PARTITIONS_READ = 5
_PERIOD = r"(date|dt|ds|year|quarter|month|week|day|hour|period|batch|delivery|drop)"
_DATE = r"(19|20)\d\d([-_.]?([01]\d([-_.]?[0-3]\d)?|[qw]\d\d?))?"
_NAMES_A_PERIOD = re.compile(
    rf"([a-z]+_)*{_PERIOD}[-_= ]?\d.*"  # month=1, order_date=2026-01-31, batch_7
    rf"|([a-z]+[-_= ])*{_DATE}([t_ ]\d.*)?",  # 2026, 2026-01, orders_20260131, 2026-Q1
    re.IGNORECASE,
)
# Below a year, a bare number is a month or a day.
_BARE_NUMBER = re.compile(r"\d\d?")


def typical_delivery(source: Source, settings: ReadingSettings) -> tuple[DeliverySettings, DataSummary]:
    """How the source divides into deliveries, and what one of them holds."""
    if isinstance(source, FileSource | LakehouseSource):
        if isinstance(source, FileSource):
            depth = partition_depth(list_source(source.location).shards, settings.label)
        else:
            files = source.current_version(source.location, source.read).files
            paths = [[f"{field}={value}" for field, value in file.partition.items()] for file in files]
            depth = _levels_of_periods(paths, settings.label)
        if depth:
            delivery = DeliverySettings(kind="partition", depth=depth)
            partitions = replace(source, delivery=delivery).find_arrivals(None, again=False).pending
            return delivery, _middle_in_size(partitions[-_PARTITIONS_READ:], settings)
    return DeliverySettings(kind="snapshot"), DeliveryReader(source.whole(), settings).dataset().summary


def _middle_in_size(partitions: Sequence[Delivery], settings: ReadingSettings) -> DataSummary:
    summaries = []
    errors = []
    for partition in partitions:
        try:
            summaries.append(DeliveryReader(partition, settings).dataset().summary)
        except InputError as error:
            # One bad partition is for the audit to report.
            errors.append(InputError(f"{partition.name}: {error}"))
    if not summaries:
        raise errors[-1]
    return sorted(summaries, key=lambda summary: summary.rows)[(len(summaries) - 1) // 2]


def partition_depth(shards: Sequence[Shard], label: str) -> int:
    """How many levels of folders name a period for every data file. It is 0 where the source is one table."""
    data = data_shards(shards)
    paths = [shard.name.split("/")[:-1] for shard in data]
    if any(is_image(shard.name) for shard in data):
        # An image's own folder is its class.
        paths = [path[:-1] for path in paths]
    return _levels_of_periods(paths, label)


def _levels_of_periods(paths: Sequence[Sequence[str]], label: str) -> int:
    depth = 0
    for level in zip(*paths, strict=False):
        if not all(_names_a_period(folder, label, is_below_another=depth > 0) for folder in set(level)):
            break
        depth += 1
    return depth


def _names_a_period(folder: str, label: str, is_below_another: bool) -> bool:
    if folder.startswith(f"{label}="):
        return False
    return bool(_NAMES_A_PERIOD.fullmatch(folder) or (is_below_another and _BARE_NUMBER.fullmatch(folder)))

"""Reach what a delivery's images or texts may be copies of: the entry's second source, and earlier deliveries."""

import contextlib
from dataclasses import dataclass, field, replace

from data_catalog.secrets.redaction import redact
from data_catalog.sources.kinds import find_delivery
from data_catalog.sources.protocol import Source, read_unchanged
from data_catalog.sources.reading import DeliveryReader
from data_catalog.store.examples import example_of
from data_catalog.store.originals import originals_in
from flows.run.embedding import embed
from flows.run.intake import Intake
from roca.errors import InputError
from roca.findings.picture import Example
from roca.media.originals import HeldOriginals
from roca.runtime.executor import Executor
from roca.text import named


@dataclass(frozen=True)
class SecondSource:
    name: str
    reading: DeliveryReader

    @classmethod
    def of(cls, intake: Intake, delivered: DeliveryReader) -> "SecondSource":
        """Raises an `InputError` unless it holds what the delivery holds."""
        assert intake.second_source, "the entry names one"
        job, source = intake.second_source
        name = named(redact(str(intake.job.entry.distinct_from)))
        media = delivered.head.media
        if media is None:
            raise InputError("distinct_from finds copies of images or text, and the delivery holds neither.")
        try:
            reading = DeliveryReader(source.whole(), job.entry, needs="nothing")
            own = reading.head.media
        except InputError as error:
            raise InputError(f"distinct_from: {error}") from None
        if own is None or own.role != media.role:
            raise InputError(f"distinct_from: {name} holds no {media.role}s.")
        return cls(name, reading)

    def originals(self, executor: Executor, intake: Intake) -> HeldOriginals:
        """The cache spares later runs the decoding."""
        with read_unchanged(self.reading.delivery):
            parts = embed(executor, self.reading, intake.job.entry.embedding, intake.store).parts
            return originals_in(self.name, parts, executor.map)


@dataclass(frozen=True)
class OriginalFetcher:
    """Shows the original of a copy, as long as its source still holds it unchanged."""

    intake: Intake
    # By the name that a pair gives. The delivery itself is under None.
    readers: dict[str | None, DeliveryReader | None] = field(default_factory=dict)

    def __call__(self, name: str | None, file: str, row: int | None) -> Example | None:
        with contextlib.suppress(InputError, OSError):
            if name not in self.readers:
                self.readers[name] = None
                self.readers[name] = self._reader_of_version(name)
            if reading := self.readers[name]:
                return example_of(reading, file, row)
        return None

    def _reader_of_version(self, title: str | None) -> DeliveryReader | None:
        history = self.intake.history
        version = next((each for each in history.all() if each.title == title), None)
        record = history.delivery(version) if version else None
        if version is None or record is None:
            return None
        source = self._source(history.report(version).dataset.source)
        delivery = find_delivery(source, record.files, record.settings, version.delivery)
        return (
            DeliveryReader(delivery, self.intake.job.entry, needs="nothing")
            if delivery.stamps == record.files
            else None
        )

    def _source(self, address: str) -> Source:
        if address == str(self.intake.source):
            return self.intake.source
        # The entry's credentials belong to its own source, and are sent to no other.
        job = self.intake.job
        entry = job.entry.model_copy(update={"source": address, "source_options": {}})
        return replace(job, entry=entry).open_source(scratch=self.intake.scratch)

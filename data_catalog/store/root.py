"""The store as a whole: its data sets by name, and its caches."""

import contextlib
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from data_catalog.storage.errors import StorageUnavailable
from data_catalog.storage.locations import Location
from data_catalog.store.history import History
from roca.errors import InputError, suggest

MAX_NAME_LENGTH = 100
PROBE_PREFIX = ".probe-"
_NAME = re.compile(r"[^\W_][\w.-]*(?<!\.)")


def is_name(name: str) -> bool:
    return len(name) <= MAX_NAME_LENGTH and bool(_NAME.fullmatch(name))


def check_name(name: str) -> str:
    if not is_name(name):
        raise InputError(
            f"{name!r} cannot name a data set. Use up to {MAX_NAME_LENGTH} letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit."
        )
    return name


@dataclass(frozen=True)
class Store:
    root: Location

    @property
    def embeddings(self) -> Location:
        return self.root / "cache" / "embeddings"

    @property
    def known_images(self) -> Location:
        return self.root / "cache" / "known-images"

    @property
    def staging(self) -> Location:
        return self.root / "cache" / "staging"

    @property
    def runs(self) -> Location:
        return self.root / "cache" / "runs"

    def dataset(self, name: str) -> History:
        return History(name, self.root / "datasets" / check_name(name))

    def names(self) -> list[str]:
        return [child.name for child in (self.root / "datasets").children() if is_name(child.name)]

    def existing(self, name: str) -> History:
        history = self.dataset(name)
        if not history.latest_number():
            others = [other for other in self.names() if other != name]
            raise InputError(f"The store {self.root} has no data set {name!r}. {suggest(name, others)}")
        return history

    @contextlib.contextmanager
    def probed(self) -> Iterator[Location]:
        """Fail now unless a file can be created as a record is. Yields that file, and removes it afterwards."""
        probe = self.root / f"{PROBE_PREFIX}{uuid.uuid4().hex}"
        try:
            probe.create(b"probe")
        except InputError as error:
            message = str(error).replace(str(probe), f"to the store {self.root}")
            needs = "hard links" if self.root.is_local else "conditional writes"
            raise InputError(f"{message.rstrip('.')}. A store must be writable, and support {needs}.") from None
        try:
            yield probe
        finally:
            with contextlib.suppress(StorageUnavailable):
                probe.remove()

    def check_visible(self, file: Location) -> None:
        """Run on a worker, with a file of the store that exists."""
        with contextlib.suppress(InputError):
            if file.exists():
                return
        raise InputError(
            f"It cannot reach the store {self.root}. "
            "Use storage that every worker shares, such as S3, and give the workers its credentials."
        )

"""Read a checker's answers. A file is taken whole or not at all."""

import re
from collections.abc import Iterator

from data_catalog.recheck.forms import ANSWER, KEY
from data_catalog.sources.kinds import open_source
from data_catalog.sources.readers.options import ReadSettings
from data_catalog.sources.settings import DeliverySettings
from data_catalog.storage.locations import Location
from data_catalog.store.rechecks import StoredPlan
from roca.errors import InputError, quote_names
from roca.runtime.executor import map_here
from roca.table.parts import find_column
from roca.table.values import as_categories, as_text

_KEY = re.compile(r"(?P<token>r[0-9a-f]{8})-(?P<number>[1-9][0-9]{0,8})")


class OtherPlan(InputError):
    """The answers belong to the plan that has this token."""

    def __init__(self, file: Location, token: str) -> None:
        super().__init__(f"{file} holds answers for another delivery.")
        self.token = token


def key_of(plan: StoredPlan, number: int) -> str:
    return f"{plan.token}-{number + 1}"


def read_answers(file: Location, plan: StoredPlan | None, settings: ReadSettings) -> dict[int, str]:
    """The true labels, by the rows' numbers in the plan."""
    if file.name.lower().endswith(".html"):
        raise InputError(f'{file} is the page itself. Press "Save the answers" on it, and give the file that it saves.')
    given: list[tuple[int, str]] = []
    for key, answer in _lines(file, settings):
        found = _KEY.fullmatch(key.lower())
        if found and (plan is None or found["token"] != plan.token):
            raise OtherPlan(file, found["token"])
        if not found or not plan or int(found["number"]) > len(plan.rows):
            raise InputError(f"{file} has the key {key[:40]!r}, which is not of a row that was drawn.")
        if answer is not None:
            given.append((int(found["number"]) - 1, answer))
    if not given or not plan:
        raise InputError(f"{file} holds no answer. They belong in the column {ANSWER!r}.")
    meant = plan.sample().meant(answer for _, answer in given)
    answers = {number: meant[answer] for number, answer in given}
    if twice := {key_of(plan, number) for number, answer in given if answers[number] != meant[answer]}:
        raise InputError(f"{file} has two different answers for {quote_names(sorted(twice))}.")
    return answers


def _lines(file: Location, settings: ReadSettings) -> Iterator[tuple[str, str | None]]:
    """Those that have a key or an answer."""
    for part in open_source(file, DeliverySettings(), settings, ANSWER).whole().split(map_here).parts:
        for table in part.tables():
            try:
                key, answer = (find_column(name, table.column_names) for name in (KEY, ANSWER))
            except InputError as error:
                raise InputError(f"{file} is no file of answers. {error}") from None
            pairs = zip(as_categories(table, key).to_pylist(), as_text(table, answer).to_pylist(), strict=True)
            yield from ((key or "", answer) for key, answer in pairs if key or answer)

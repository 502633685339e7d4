"""Work out a delivery's `Respelling`: from what is known before it is read, and then from its profile."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from roca.errors import InputError, quote_names
from roca.settings import Case, ColumnSettings
from roca.spelling import case_setting, role_setting
from roca.table.canonical import Counts, are_booleans, by_key, choose_spellings, common_twins, spelling_key, tidy
from roca.table.column_profile import ColumnProfile
from roca.table.durations import spell_durations, unit_that_fits
from roca.table.exports import tool_of
from roca.table.precedent import Precedent
from roca.table.profile import Profile
from roca.table.respelling import Respelling
from roca.table.summary import DurationUnit
from roca.table.values import MISSING_TOKENS

# What programs write for a missing value. "NA" may be a class too, and "." or "?" one among punctuation marks.
_NO_LABEL = {".", "?", "#n/a", "<na>", "nan", "null", "\\n", "no_label", "no label", "unlabeled", "unlabelled"}
_NO_CATEGORY = {"na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"}
_NUMBER = re.compile(r"[+-]?[\d.,]*\d")
_PUNCTUATION = re.compile(r"\W+")
# A list of one class, or of none, as a CSV file spells it.
_SPELT_LIST = re.compile(r"""\[\s*(?:'([^']*)'|"([^"]*)")?\s*\]""")
_LONGER_LIST = re.compile(r"""\[\s*('[^']*'|"[^"]*")[,\s]+['"]""")
_MOSTLY_DISTINCT = 0.5
_CHANGES_QUOTED = 3
_COLUMNS_NOTED = 5


def known_names(precedent: Precedent, given: Iterable[str], case: Case | None) -> dict[str, str]:
    """By key, the earlier deliveries' names, or else those that were `given`. Two that share a key both stay."""
    return _unique_by_key(given, case, precedent.columns) | _unique_by_key(precedent.columns, case)


def _unique_by_key(names: Iterable[str], case: Case | None, others: Collection[str] = ()) -> dict[str, str]:
    spellings = by_key(set(names), case)
    taken = {spelling_key(name, case) for name in others}
    return {key: own.pop() for key, own in spellings.items() if len(own) == 1 and key not in taken}


def with_merged_columns(respelling: Respelling, profile: Profile) -> Respelling:
    """Make one column of those whose names are alike, unless a row fills two of them."""
    merged = {}
    for key, names in by_key(profile.columns, respelling.case).items():
        filled = [profile.columns[name].present for name in names]
        if len(names) > 1 and key not in profile.filled_twice:
            merged[key] = respelling.names.get(key, names[filled.index(max(filled))])
    return replace(respelling, names={**respelling.names, **merged}, merged=frozenset(merged))


@dataclass(frozen=True)
class ValueRules:
    columns: ColumnSettings
    precedent: Precedent
    # Beside images or text, a column is read only if it has a role.
    has_media: bool

    def with_values(self, respelling: Respelling, profile: Profile) -> Respelling:
        values: dict[str, Mapping[str, str | None]] = {}
        durations = {}
        classes: Counter[str] = Counter()
        if (label := respelling.label) in profile.columns:
            counts = _counts_of(profile.columns[label])
            values[label] = self._label_spellings(label, counts)
            for text, rows in counts.items():
                if name := values[label].get(text, text):
                    classes[name] += rows
        tool = tool_of(profile.columns)
        for name, column in profile.columns.items():
            role = self.columns.roles.get(name)
            is_unread = self.has_media or name in self.precedent.left_out or (tool and tool.why_left_out(name))
            if name == label or role in ("ignored", "id", "item", "time", "vector") or (role is None and is_unread):
                continue
            if role in ("prediction", "gold"):
                values[name] = choose_spellings(_counts_of(column), classes, self.columns.case)
            elif role in (None, "numeric") and (unit := self._duration_unit(name, column)):
                durations[name] = unit
            elif self._holds_categories(name, column, profile.rows):
                values[name] = self._category_spellings(name, _counts_of(column))
        return replace(respelling, values={name: own for name, own in values.items() if own}, durations=durations)

    def _duration_unit(self, name: str, column: ColumnProfile) -> DurationUnit | None:
        role = self.columns.roles.get(name) or self.precedent.roles.get(name)
        is_spelt = role != "categorical" and spell_durations(_counts_of(column), is_numeric=role == "numeric")
        if not column.seconds.count and not is_spelt:
            return None
        if name in self.precedent.durations:
            return self.precedent.durations[name]
        # Earlier deliveries may have held the ticks of a resolution that was not recorded.
        seconds = max(column.seconds.high, -column.seconds.low) if column.seconds.count else 0
        earlier_size = self.precedent.sizes.get(name)
        return unit_that_fits(seconds, earlier_size) if seconds and earlier_size else "s"

    def _holds_categories(self, name: str, column: ColumnProfile, rows: int) -> bool:
        counts = _counts_of(column)
        if column.counts_complete and sum(counts.values()) == column.present and are_booleans(counts, None):
            return True
        role = self.columns.roles.get(name) or self.precedent.roles.get(name)
        if role:
            return role in ("categorical", "labeller")
        return not column.is_numeric(rows) and len(counts) < _MOSTLY_DISTINCT * column.present

    def _category_spellings(self, name: str, counts: Counts) -> dict[str, str | None]:
        known = self.precedent.values.get(name, {})
        # One export writes a mark where another leaves the cell empty.
        marks = [text for text in counts if known and text not in known and text.lower() in _NO_CATEGORY]
        return {**self._spellings(name, counts, known), **dict.fromkeys(marks)}

    def _label_spellings(self, label: str, counts: Counts) -> dict[str, str | None]:
        known = self.precedent.values.get(label, {})
        meant: dict[str, str | None] = {text: text for text in counts}
        if self.columns.roles.get(label) != "categorical" and not known.keys() >= counts.keys():
            # A stored delivery may spell its classes as lists.
            as_stored = {name: text for text, name in _unlisted(known).items() if name and name not in known}
            meant = _without_marks(_unlisted(counts), known)
            meant = {text: as_stored.get(name or "", name) for text, name in meant.items()}
        declared = {spelling_key(text, self.columns.case): text for text in self.columns.missing_labels}
        classes: Counter[str] = Counter()
        for text, name in meant.items():
            if name is not None and spelling_key(name, self.columns.case) not in declared:
                classes[name] += counts[text]
        spellings = self._spellings(label, classes, known)
        for text, name in meant.items():
            if name is not None:
                meant[text] = spellings.get(name, name) if name in classes else None
        return {text: name for text, name in meant.items() if name != text and text not in self.columns.missing_labels}

    def _spellings(self, name: str, counts: Counts, known: Counts) -> dict[str, str]:
        if self.columns.case is None and (twins := common_twins(counts)):
            raise InputError(
                f"In column {name!r}, {twins[0]!r} and {twins[1]!r} differ only in case, and both are common. If they "
                f"mean the same, use {case_setting('ignore')}. If they do not, use {case_setting('keep')}."
            )
        return choose_spellings(counts, known, self.columns.case, self.columns.roles.get(name) == "categorical")


def _counts_of(column: ColumnProfile) -> dict[str, int]:
    return {text: rows for text, rows in column.counts.items() if text is not None}


def _unlisted(texts: Collection[str]) -> dict[str, str | None]:
    """Each label's class. A list of one class stands for it, unless there are longer lists, which are to be refused."""
    lists = {text: _SPELT_LIST.fullmatch(text.strip()) for text in texts}
    if any(_LONGER_LIST.match(text.strip()) for text in texts):
        return {text: text for text in texts}
    return {text: (found[1] or found[2] or None) if found else text for text, found in lists.items()}


def _without_marks(labels: Mapping[str, str | None], known: Counts) -> dict[str, str | None]:
    """Put None for the labels that only say that there is none. A class of earlier deliveries is no such mark."""
    words = {text: spelling_key(name) for text, name in labels.items() if name is not None}
    classes = [word for word in words.values() if word not in (*MISSING_TOKENS, *_NO_LABEL)]
    marks = {"", *_NO_LABEL}
    # The earlier deliveries' spelling decides, since it is the one that is kept.
    are_answers = not {"yes", "y"}.isdisjoint(map(spelling_key, known or classes))
    if len(classes) > 1 and (all(map(_NUMBER.fullmatch, classes)) or are_booleans(classes, None)):
        # "None" may be a count of nothing, and "N/A" a third answer beside yes and no.
        marks |= set(MISSING_TOKENS) - {"none"} - ({"n/a"} if are_answers else set())
    elif not classes or any(map(_PUNCTUATION.fullmatch, classes)):
        marks -= {".", "?"}
    marks -= {spelling_key(name) for name in known}
    return {text: None if words.get(text) in marks else name for text, name in labels.items()}


def describe_changes(respelling: Respelling) -> list[str]:
    """A sentence for each column in which a value was changed in a way that can be seen."""
    sentences = []
    for name, values in respelling.values.items():
        missing = [text for text, spelling in values.items() if spelling is None]
        visible = [text for text, spelling in values.items() if spelling and tidy(spelling) != tidy(text)]
        if visible:
            spellings = quote_names((str(values[text]) for text in visible), _CHANGES_QUOTED)
            sentences.append(f"In column {name!r}, {quote_names(visible, _CHANGES_QUOTED)} was read as {spellings}.")
        if missing:
            sentence = f"In column {name!r}, {quote_names(missing, _CHANGES_QUOTED)} was read as missing."
            if name == respelling.label:
                sentence += f" If that is a class, use {role_setting(name, 'categorical')}."
            sentences.append(sentence)
    return sentences[:_COLUMNS_NOTED]

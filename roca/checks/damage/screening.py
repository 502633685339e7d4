"""Hold the properties of the sample's images or texts against the baseline's, and settle what the scan flags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from roca.checks.cells.piles import piled_value
from roca.checks.cells.signs import Cells, Sign
from roca.checks.cells.tails import Swelling, past, recurring_values, spread_of_rare_values, swollen_tail
from roca.checks.cells.track import MIN_CELLS, Track
from roca.checks.cells.wariness import CALM, wariness
from roca.checks.damage.kinds import DAMAGES, DISTANCE, HIGH, Damage
from roca.media.measuring import MediaKind
from roca.study.baseline import MIN_ROWS, Baseline
from roca.study.batch import Batch
from roca.study.stack import StackedColumns, stack_columns
from roca.study.usual import Excess
from roca.table.census import census_of_sample
from roca.table.dataset import Dataset
from roca.table.properties import described_columns, property_name, property_roles
from roca.table.summary import LeftOut

# The number of zeros that a p-value starts with. A delivery is tried for some twenty kinds of damage.
_SURPRISE = 2.1
_VAGUE_SURPRISE = 4
_PILE_WARINESS = 1.8
# A vague sign is the echo of another if so many of its rows have that one too.
_ECHO = 0.15
_COMMON = 0.05
_MOST_ANCHORS = 4000
_ROWS_AT_A_TIME = 2048


@dataclass(frozen=True)
class Suspicion:
    damage: Damage
    sign: Sign
    # What the sample shows. It is None for a limit that every delivery is held to, which the scan's count settles.
    excess: Excess | None
    # The share of such items in each earlier delivery, by its name.
    earlier: dict[str, float]
    earlier_rows: int


@dataclass(frozen=True)
class Screened:
    column: str
    kind: MediaKind
    suspicions: Sequence[Suspicion]
    # Whether earlier deliveries told what is usual.
    is_compared: bool
    # Earlier unit vectors, where the scan needs the distance to them.
    anchors: np.ndarray | None = None


def screen_items(dataset: Dataset, baseline: Baseline, seed: int) -> list[Screened]:
    """`baseline` holds only deliveries that can be compared with this one."""
    new = replace(Batch.without_rows(dataset.summary, "", {}), sample=dataset.sample, properties=dataset.properties)
    return [
        _Screener(column, kind, baseline, new, seed).screen() for column, kind in described_columns(new.summary).items()
    ]


def distances_to(anchors: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """One less the cosine to the nearest anchor."""
    pieces = (vectors[start : start + _ROWS_AT_A_TIME] for start in range(0, len(vectors), _ROWS_AT_A_TIME))
    return 1 - np.concatenate([(piece.astype(np.float32) @ anchors.T).max(axis=1) for piece in pieces])


class _Screener:
    def __init__(self, column: str, kind: MediaKind, baseline: Baseline, new: Batch, seed: int) -> None:
        self._column = column
        self._kind = kind
        self._baseline = baseline
        self._roles = property_roles({column: kind})
        self._earlier = [batch for batch in baseline.batches if self._roles.keys() <= batch.properties.keys()]
        self._stack: StackedColumns | None = None
        if sum(batch.sample.num_rows for batch in self._earlier) >= MIN_ROWS and new.sample.num_rows >= MIN_CELLS:
            self._stack = stack_columns(
                [self._as_table(batch) for batch in self._earlier], None, self._as_table(new), seed
            )

    def screen(self) -> Screened:
        limited = (self._held_to_limit(damage) for damage in DAMAGES[self._kind] if damage.limit is not None)
        # What is the nature of the data must not hide other damage of the same items.
        found = {each.damage: each for each in limited if min(each.earlier.values(), default=0) < _COMMON}
        stack = self._stack
        if stack is None:
            return Screened(self._column, self._kind, list(found.values()), is_compared=False)
        cells = Cells(pa.table({name: stack.columns[name] for name in self._roles}))
        marks = {damage: stack.is_new & suspicion.sign.marks(cells) for damage, suspicion in found.items()}
        anchors = None
        tracks = {damage: track for damage in DAMAGES[self._kind] if (track := self._track(stack, damage))}
        numeric = {track.name: track for track in tracks.values() if track.is_numeric}
        # The more the earlier deliveries differ from each other, the more surprising a sign must be.
        caution = max(1, wariness(numeric.values(), has_usual_range=True) / CALM)
        for damage, track in tracks.items():
            others = [own for other, own in marks.items() if other != damage]
            is_explained = np.any([np.zeros(len(stack.y), bool), *others], axis=0)
            swelling = _own_swelling(damage, track, is_explained, caution)
            if swelling is None:
                continue
            marks[damage] = stack.is_new & swelling.marks
            shares = self._shares(stack, swelling.marks)
            found[damage] = Suspicion(damage, swelling.sign, swelling.excess, shares, len(track.old))
            if damage.property == DISTANCE:
                anchors = _anchors(stack.columns[self._column], track.old)
        return Screened(self._column, self._kind, list(found.values()), is_compared=True, anchors=anchors)

    def _as_table(self, batch: Batch) -> Batch:
        """The properties as a table's columns, beside the label and the vectors."""
        summary = batch.summary
        roles = {name: role for name, role in summary.columns.items() if name in (self._column, summary.label)}
        roles = {name: role for name, role in roles.items() if name in batch.sample.column_names}
        columns = {name: batch.sample[name] for name in roles} | {name: batch.properties[name] for name in self._roles}
        summary = summary.model_copy(update={"columns": roles | self._roles, "left_out": LeftOut()})
        sample = pa.table(columns)
        return replace(batch, sample=sample, summary=summary, census=census_of_sample(sample, summary))

    def _trusted(self, name: str) -> list[Batch]:
        """Damage of one kind shows in other properties too, so wholly sound deliveries come first."""
        for suspect in (self._column, name):
            unsuspected = {batch.name for batch in self._baseline.unsuspected_in(suspect)}
            if trusted := [batch for batch in self._earlier if batch.name in unsuspected]:
                return trusted
        return []

    def _held_to_limit(self, damage: Damage) -> Suspicion:
        assert damage.limit is not None, "it has a limit"
        name = property_name(self._column, damage.property)
        side = 1 if damage.shows_as == HIGH else -1
        sign = past(name, side, damage.limit, *((0, 0) if side > 0 else (damage.limit, 1)))
        marks = {
            batch.short_name: sign.marks(Cells(pa.table({name: batch.properties[name]})))
            for batch in self._trusted(name)
        }
        shares = {delivery: float(own.mean()) for delivery, own in marks.items()}
        return Suspicion(damage, sign, None, shares, sum(map(len, marks.values())))

    def _track(self, stack: StackedColumns, damage: Damage) -> Track | None:
        name = property_name(self._column, damage.property)
        trusted = {batch.name for batch in self._trusted(name)}
        suspected = [place for place, batch in enumerate(self._earlier) if batch.name not in trusted]
        if damage.property == DISTANCE and self._column not in stack.columns:
            return None
        values = np.zeros(len(stack.y)) if damage.property == DISTANCE else stack.columns[name]
        track = Track.of(name, values, stack, stack.weights_to_match(~stack.is_new, stack.is_new), suspected)
        if not track.earlier or len(track.new) < MIN_CELLS:
            return None
        return _with_distances(track, stack.columns[self._column]) if damage.property == DISTANCE else track

    def _shares(self, stack: StackedColumns, marks: np.ndarray) -> dict[str, float]:
        return {
            batch.short_name: float(marks[stack.delivery == place].mean()) for place, batch in enumerate(self._earlier)
        }


def _own_swelling(damage: Damage, track: Track, is_explained: np.ndarray, caution: float) -> Swelling | None:
    """That of the rows which no other damage explains."""
    swelling = _swelling(damage, track, caution)
    if swelling is None or not is_explained.any():
        return swelling
    if damage.is_vague and is_explained[track.new][swelling.marks[track.new]].mean() >= _ECHO:
        return None
    rest = track.without(is_explained)
    return _swelling(damage, rest, caution) if len(rest.new) >= MIN_CELLS else None


def _swelling(damage: Damage, track: Track, caution: float) -> Swelling | None:
    surprise = caution * (_VAGUE_SURPRISE if damage.is_vague else _SURPRISE)
    if damage.shows_as == "rare":
        return spread_of_rare_values(track, damage.share, surprise)
    if damage.shows_as == "recurring":
        return recurring_values(track, surprise)
    if damage.shows_as == "pile":
        return _pile(track)
    return swollen_tail(track, damage.shows_as, damage.noticeable, surprise)


def _pile(track: Track) -> Swelling | None:
    suspect = piled_value(track, _PILE_WARINESS)
    if suspect is None:
        return None
    [sign] = suspect.signs
    marks = sign.marks(Cells(pa.table({track.name: track.values})))
    return Swelling(sign, track.excess(marks), marks)


def _with_distances(track: Track, vectors: np.ndarray) -> Track | None:
    """Each earlier group is held against the others, as the new delivery is against them all."""
    if len(track.earlier) < 2:
        return None
    distances = np.full(len(vectors), np.nan)
    for rows, rest in zip([*track.earlier, track.new], [*track.rests(), track.old], strict=True):
        distances[rows] = distances_to(_anchors(vectors, rest), vectors[rows])
    return replace(track, values=distances)


def _anchors(vectors: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return vectors[rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ANCHORS)).astype(int)]].astype(np.float32)


def suspicions_in(screened: Sequence[Screened]) -> Iterator[tuple[Screened, int, Suspicion]]:
    return ((own, number, each) for own in screened for number, each in enumerate(own.suspicions))

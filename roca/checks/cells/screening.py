"""Hold the sample's cells against the baseline's, and so settle what the scan looks for."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from roca.checks.cells.contradictions import Contradictions
from roca.checks.cells.digits import grid_step
from roca.checks.cells.explaining import explained, with_exchanges
from roca.checks.cells.far import Bounds
from roca.checks.cells.numbers import NumberScreen
from roca.checks.cells.pairs import unpaired_columns
from roca.checks.cells.piles import piled_value
from roca.checks.cells.relations import CategoryTerm, NumberTerm, Relations, Term
from roca.checks.cells.repeats import repeating_columns
from roca.checks.cells.series import out_of_order
from roca.checks.cells.signs import Cells, Empty, NoNumber, Piled, Sign
from roca.checks.cells.spellings import misspelt_column, own_misspellings, stranger_sign
from roca.checks.cells.spikes import spiking_columns
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import MIN_CELLS, Track
from roca.checks.cells.wariness import CALM, are_one_group, nearly_all_have_moved, wariness
from roca.runtime.seeding import stream
from roca.study.baseline import MIN_FOR_USUAL_RANGE, MIN_ROWS, Baseline
from roca.study.batch import Batch
from roca.study.clocks import find_clocks
from roca.study.stack import StackedColumns, stack_columns
from roca.table.arrays import MISSING, is_missing, is_vector
from roca.table.census import census_of_sample
from roca.table.dataset import Dataset
from roca.table.values import as_categories, parse_numbers

# The model of the rows takes so many encoded columns.
MAX_RELATED = 400
_MAX_EXPLAINED = 12
_TIMES_AS_UNUSABLE = 1.5
_MISLEADING = 0.002
# Samples whose shares of their deliveries differ by less than this factor have neighbours that are as near.
_ALIKE = 1.25
# Gaps are listed where they are rare, or more common than usual.
_RARELY_EMPTY = 0.01


@dataclass(frozen=True)
class Screening:
    # The limits of each numeric column that has any.
    bounds: dict[str, Bounds] = field(default_factory=dict)
    suspects: Sequence[Suspect] = ()
    # The census judges these. The scan only lists their cells.
    counted: Sequence[Sign] = ()
    # The features for which the model of the rows had no room.
    unrelated: int = 0


def screen(dataset: Dataset, baseline: Baseline, seed: int) -> Screening:
    """`baseline` holds only deliveries that can be compared with this one."""
    summary = dataset.summary
    numeric_label = [summary.label] if summary.label and summary.label_cut else []
    stack = None
    if sum(batch.sample.num_rows for batch in baseline.batches) >= MIN_ROWS:
        new = Batch.of(dataset, census_of_sample(dataset.sample, summary))
        stack = stack_columns(baseline.batches, None, new, seed)
    if stack is None:
        return _against_own_bulk(dataset, [*numeric_label, *summary.features])
    screening = _Screener(stack, baseline, new, seed).screen()
    # What was suspected in every earlier delivery has nothing sound to be held against.
    names = [name for name in summary.features if not baseline.unsuspected_in(name)]
    names += [
        name for name in numeric_label if not any(each.holds_numbers(name) for each in baseline.unsuspected_in(name))
    ]
    alone = _against_own_bulk(dataset, names)
    return replace(screening, bounds=screening.bounds | alone.bounds, suspects=[*screening.suspects, *alone.suspects])


def _against_own_bulk(dataset: Dataset, names: Sequence[str]) -> Screening:
    sample = dataset.training_sample
    bounds = {}
    suspects = []
    for name in names:
        if dataset.summary.columns[name] in ("numeric", "label"):
            numbers = parse_numbers(sample, name).numbers
            numbers = numbers[~np.isnan(numbers)]
            if len(numbers) >= MIN_ROWS and (own := Bounds.of_own_bulk(numbers)):
                bounds[name] = own
        elif dataset.summary.columns[name] == "categorical":
            suspects.append(own_misspellings(name, Counter(as_categories(sample, name).drop_null().to_pylist())))
    return Screening(bounds, [suspect for suspect in suspects if suspect])


def _sampled_share(batch: Batch) -> float:
    return min(batch.sample.num_rows / max(batch.summary.rows, 1), 1)


class _Screener:
    def __init__(self, stack: StackedColumns, baseline: Baseline, new: Batch, seed: int) -> None:
        self._stack = stack
        self._baseline = baseline
        self._new = new
        self._seed = seed
        self._cells = Cells(new.sample)
        self._weights = stack.weights_to_match(~stack.is_new, stack.is_new)
        plain = {name: values for name, values in stack.columns.items() if not is_vector(values)}
        self._plain = list(plain)
        clocks = find_clocks(baseline.batches, new)
        tracks = (self._track(name, values) for name, values in plain.items() if name not in clocks)
        self._tracks = {track.name: track for track in tracks if track.earlier and len(track.new) >= MIN_CELLS}
        self._wariness = wariness(self._tracks.values(), baseline.has_usual_range)
        self._numeric_label = self._track_of_numeric_label()
        if self._numeric_label:
            self._tracks = {self._numeric_label.name: self._numeric_label} | self._tracks
        numeric = [track for track in self._tracks.values() if track.is_numeric]
        self._bounds = {track.name: own for track in numeric if track.is_settled and (own := Bounds.of(track))}
        self._steps = {track.name: grid_step(track.old_values) for track in numeric}

    def screen(self) -> Screening:
        direct = self._by_own_cells()
        # The checks of the labels tell whether a numeric one fits its row, and its neighbours.
        sound = [
            track for name, track in self._tracks.items() if name not in direct and track is not self._numeric_label
        ]
        direct |= {each.column: each for each in unpaired_columns(sound, self._wariness, stream(self._seed, "pairs"))}
        direct = {each.column: each for each in self._by_order(sound)} | direct
        model, unrelated = self._model()
        suspects = list(direct.values())
        if model:
            faulty = {*direct, *(name for name in model.relations.terms if self._would_mislead(model, name))}
            suspects += self._repairable_label(model, direct, faulty)
            faulty |= {suspect.column for suspect in suspects}
            suspects += model.suspects([suspect.column for suspect in suspects], faulty)
            faulty |= {suspect.column for suspect in suspects}
            suspects[:_MAX_EXPLAINED] = [self._explained(each, model, faulty) for each in suspects[:_MAX_EXPLAINED]]
        suspects = [suspect for suspect in suspects if not self._is_too_faint(suspect)]
        if any(suspect.is_indirect for suspect in suspects) and nearly_all_have_moved(self._tracks.values()):
            suspects = [suspect for suspect in suspects if suspect.is_clear or not suspect.is_indirect]
        return Screening(self._bounds, with_exchanges(suspects, self._cells), self._counted_signs(), unrelated)

    def _by_own_cells(self) -> dict[str, Suspect]:
        """The signs that a cell shows whatever its row holds."""
        numeric = NumberScreen(self._cells, self._wariness, self._new.summary.rows / self._new.sample.num_rows)
        found = []
        for name, track in self._tracks.items():
            if track.is_numeric:
                found.append(numeric.suspect(track, self._bounds.get(name), self._steps[name]))
            elif pile := piled_value(track, self._wariness):
                found.append(pile)
            elif earlier := self._categories(name):
                found.append(misspelt_column(name, earlier, self._new.census.columns[name].categories))
        suspects = numeric.unless_the_world_moved([suspect for suspect in found if suspect])
        return {suspect.column: suspect for suspect in suspects}

    def _by_order(self, tracks: Sequence[Track]) -> list[Suspect]:
        """A denser sample than the earlier ones has more repeats by nature."""
        shares = [_sampled_share(batch) for batch in self._baseline.batches]
        is_denser = _sampled_share(self._new) > _ALIKE * min(shares)
        repeats = [] if is_denser else repeating_columns(tracks, is_thinned=_sampled_share(self._new) < 1)
        return [*repeats, *spiking_columns(tracks, self._bounds), *out_of_order(tracks)]

    def _is_too_faint(self, suspect: Suspect) -> bool:
        """A faint sign must mark some rows, and in a restless stream not merely those of one group."""
        if suspect.is_whole or suspect.is_clear or not suspect.is_faint:
            return False
        new = np.flatnonzero(self._stack.is_new)
        rows = new[suspect.marks(self._cells)]
        others = {name: track for name, track in self._tracks.items() if name != suspect.column}
        track = self._tracks[suspect.column]
        if not len(rows) or (self._baseline.has_usual_range and len(track.earlier) < MIN_FOR_USUAL_RANGE):
            return True
        return max(self._wariness, track.restlessness) > CALM and are_one_group(rows, new, others)

    def _track(self, name: str, values: np.ndarray) -> Track:
        trusted = {batch.name for batch in self._baseline.unsuspected_in(name)}
        suspected = [place for place, batch in enumerate(self._baseline.batches) if batch.name not in trusted]
        is_sparser = _ALIKE * _sampled_share(self._new) < min(map(_sampled_share, self._baseline.batches))
        return replace(Track.of(name, values, self._stack, self._weights, suspected), is_sparser=is_sparser)

    def _track_of_numeric_label(self) -> Track | None:
        """No class shares may excuse its moves, since they are its own thirds."""
        label = self._new.label
        if label is None or self._new.summary.label_cut is None:
            return None
        track = replace(self._track(label, self._stack.numbers), weights=np.zeros(len(self._weights)))
        return track if track.earlier and len(track.new) >= MIN_CELLS else None

    def _categories(self, name: str) -> list[Mapping[str, int]]:
        censuses = [batch.census for batch in self._baseline.unsuspected_in(name) if name in batch.census.columns]
        return [counts for census in censuses if (counts := census.columns[name].categories)]

    def _would_mislead(self, model: Contradictions, name: str) -> bool:
        """Whether more of its cells than usual tell nothing, so that their rows would seem to fit badly."""
        is_unusable = ~model.relations.terms[name].is_usable(model.tracks[name].values)
        is_new = self._stack.is_new
        return bool(is_unusable[is_new].mean() > _TIMES_AS_UNUSABLE * is_unusable[~is_new].mean() + _MISLEADING)

    def _model(self) -> tuple[Contradictions | None, int]:
        """Also gives the number of columns for which it has no room."""
        tracks = dict(self._tracks)
        terms: list[Term] = []
        label = self._new.label
        stack = self._stack
        if label and label not in tracks:
            track = self._track(label, np.array([*stack.classes, MISSING], object)[stack.y])
            if track.earlier and len(track.new) >= stack.is_new.sum() / 2:
                tracks = {label: track} | tracks
        for name, track in tracks.items():
            if not track.is_numeric:
                terms.append(CategoryTerm.of(track))
            elif bounds := self._bounds.get(name):
                terms.append(NumberTerm(name, bounds.scores, bounds.limits))
        room = int(np.searchsorted(np.cumsum([term.width for term in terms]), MAX_RELATED, side="right"))
        if not terms:
            return None, 0
        relations = Relations(terms[:room], tracks, stack.groups)
        return Contradictions(relations, tracks, label if label in tracks else None, self._wariness), len(terms) - room

    def _repairable_label(self, model: Contradictions, direct: Collection[str], faulty: set[str]) -> list[Suspect]:
        """A label that fits its row badly may follow a new function. Only a round factor marks a fault of recording."""
        label = self._numeric_label
        if label is None or label.name in direct or label.name not in model.relations.terms:
            return []
        if not any(misfit.has_more_bad_fits(self._wariness) for misfit in model.misfits([label.name], faulty)):
            return []
        suspect = Suspect(label.name, "does not fit the rest of its row", [])
        repair = self._explained(suspect, model, faulty).repair
        return [suspect] if repair and repair.is_round else []

    def _explained(self, suspect: Suspect, model: Contradictions, faulty: set[str]) -> Suspect:
        name = suspect.column
        if name not in model.relations.terms or any(isinstance(sign, Piled) for sign in suspect.signs):
            return suspect
        for misfit in model.misfits([name], faulty):
            predictor = model.relations.predictor(name, faulty)
            return explained(suspect, misfit, predictor, self._cells, self._steps.get(name), self._tracks)
        return suspect

    def _counted_signs(self) -> list[Sign]:
        signs: list[Sign] = []
        for name in self._plain:
            is_empty = is_missing(self._stack.columns[name])
            usual = is_empty[~self._stack.is_new].mean()
            if usual < _RARELY_EMPTY or is_empty[self._stack.is_new].mean() > usual:
                signs.append(Empty(name))
            if self._stack.columns[name].dtype == object and (earlier := self._categories(name)):
                signs.append(stranger_sign(name, earlier))
        was_numeric = self._baseline.batches[-1].summary.columns_with("numeric")
        columns = self._new.summary.columns
        return signs + [NoNumber(name) for name in was_numeric if name in columns and name not in self._plain]

"""Find the columns whose cells contradict their rows more often than usual."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from roca.checks.cells.misfit import Misfit
from roca.checks.cells.relations import Relations
from roca.checks.cells.suspect import Suspect
from roca.checks.cells.track import MIN_CELLS, Track
from roca.checks.cells.wariness import CALM, FEW_COLUMNS

_MOST_NAMED = 4
_TRIED = 3
# These compare two columns' costs.
_STANDS_OUT = 3
_AS_COSTLY = 0.7


@dataclass(frozen=True)
class Contradictions:
    relations: Relations
    tracks: Mapping[str, Track]
    label: str | None
    # Each sign must be this many times as strong as among random cuts of one table.
    wariness: float

    def misfits(self, names: list[str], without: Collection[str]) -> list[Misfit]:
        """Gaps, strangers and the usual codes fit no row, and are left out."""
        misfits = []
        for name, predicted in self.relations.predict(names, without).items():
            term = self.relations.terms[name]
            track = self.tracks[name]
            track = track.without(term.is_exempt(track.values))
            if len(track.new) >= MIN_CELLS and track.earlier:
                misfits.append(Misfit.of(track, term, self.relations.encoded(name), predicted))
        return misfits

    def suspects(self, named: Collection[str], misleading: Collection[str]) -> list[Suspect]:
        """A damaged column makes its partners look wrong too. So the worst is set aside, and the rest tried again.

        Those that are `named` already are not tried, and the `misleading` ones predict no other.
        """
        without = set(misleading)
        names = [name for name in self.relations.terms if name not in named]
        found: list[Suspect] = []
        costs = []
        while names and len(found) < _MOST_NAMED:
            unusual = [(misfit, suspect) for misfit in self.misfits(names, without) if (suspect := self._judge(misfit))]
            if not unusual:
                break
            unusual.sort(key=lambda each: -each[0].cost)
            names = [suspect.column for _, suspect in unusual]
            if len(unusual) > FEW_COLUMNS:
                unusual[:_TRIED] = sorted(
                    unusual[:_TRIED], key=lambda each: self._left_without(each[1].column, names, without)
                )
            worst = unusual[0][1]
            if worst.column != self.label:
                worst = replace(worst, partners=self._rivals([misfit for misfit, _ in unusual], without))
                found.append(replace(worst, leans_on_labels=self._leans_on_labels(worst.column, without)))
                costs.append(unusual[0][0].cost)
            if len(found) > FEW_COLUMNS and self.wariness > CALM:
                return found[:1] if costs[0] >= _STANDS_OUT * max(costs[1:]) else []
            without.add(worst.column)
            names.remove(worst.column)
        return found

    def _judge(self, misfit: Misfit) -> Suspect | None:
        name = misfit.track.name
        if misfit.has_moved(self.wariness):
            return Suspect(name, "has moved without the rest of its row", [], is_indirect=True, is_whole=True)
        has_bad_fits = misfit.has_more_bad_fits(self.wariness)
        if misfit.has_come_loose(self.wariness) and not (has_bad_fits and misfit.keeps_most_of_its_tie):
            ending = ": was it joined to the wrong rows?"
            return Suspect(
                name, "no longer follows the rest of its row", [], ending=ending, is_indirect=True, is_whole=True
            )
        if has_bad_fits:
            return Suspect(name, "does not fit the rest of its row", [], is_faint=True, is_indirect=True)
        return None

    def _left_without(self, name: str, unusual: list[str], without: Collection[str]) -> int:
        """How many of the others stay unusual once this column no longer predicts them."""
        others = [other for other in unusual if other != name]
        return sum(self._judge(misfit) is not None for misfit in self.misfits(others, {*without, name}))

    def _rivals(self, worst_first: list[Misfit], without: Collection[str]) -> list[str]:
        """Where two columns have only each other to go by, either may be the wrong one."""
        if len(worst_first) < 2:
            return []
        worst, second = worst_first[:2]
        rival = second.track.name
        if rival == self.label or second.cost < _AS_COSTLY * worst.cost:
            return []
        return [] if any(map(self._judge, self.misfits([worst.track.name], {*without, rival}))) else [rival]

    def _leans_on_labels(self, name: str, without: Collection[str]) -> bool:
        if self.label is None or self.label in without:
            return False
        return not any(map(self._judge, self.misfits([name], {*without, self.label})))

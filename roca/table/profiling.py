"""Profile all parts of a delivery in their canonical form. Only a delivery that needs respelling is read again."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from roca.runtime.executor import Map
from roca.settings import ColumnSettings
from roca.table.column_profile import ColumnProfile
from roca.table.parts import Part
from roca.table.places import Rewrite, RewrittenPart
from roca.table.profile import Outline, Profile, profile_part, whole_outlines
from roca.table.quantities import LabelNumbers
from roca.table.respelling import Respelling
from roca.table.respelling_rules import ValueRules, with_merged_columns
from roca.table.shard_fit import ShardFit
from roca.table.summary import LabelCut


@dataclass(frozen=True)
class Profiled:
    stored: Sequence[Part]
    respelling: Respelling
    rewrites: Sequence[Rewrite]
    # Where the label is a number, the profile counts its thirds.
    cut: LabelCut | None
    profile: Profile
    # Where each part starts among the rows that count, and where the last one ends: (parts + 1,).
    offsets: np.ndarray
    fit: ShardFit

    @property
    def parts(self) -> list[Part]:
        return [RewrittenPart(part, self.rewrites) for part in self.stored]


@dataclass(frozen=True)
class Profiler:
    parts: Sequence[Part]
    # With the roles that are inherited.
    columns: ColumnSettings
    rules: ValueRules
    run: Map
    keep_unlabelled: bool = False

    def canonical(self, respelling: Respelling, cut: LabelCut | None) -> Profiled:
        profiled = self.once(respelling, cut)
        for refine in (with_merged_columns, self.rules.with_values):
            refined = refine(profiled.respelling, profiled.profile)
            if refined != profiled.respelling:
                profiled = self.once(refined, cut)
        return profiled

    def without_classes(self, names: Iterable[str]) -> "Profiler":
        """They count as missing labels, since their rows must not shape the encoding either."""
        missing_labels = (*self.columns.missing_labels, *names)
        return replace(self, columns=self.columns.model_copy(update={"missing_labels": missing_labels}))

    def once(self, respelling: Respelling, cut: LabelCut | None) -> Profiled:
        label = respelling.label
        rewrites: list[Rewrite] = [respelling]
        if label and cut:
            alike = [name for name, role in self.columns.roles.items() if role in ("prediction", "gold")]
            rewrites.append(LabelNumbers([label, *alike], self.columns.missing_labels))
        parts = [RewrittenPart(part, rewrites) for part in self.parts]
        merged = Profile()
        offsets = [0]

        def outlines() -> Iterator[Outline]:
            for profile in self.run(profile_part, parts, label, self.columns, self.keep_unlabelled, cut):
                merged.merge(profile)
                offsets.append(merged.rows)
                yield from profile.outlines

        fit = ShardFit(label, respelling.case)
        for outline in whole_outlines(outlines()):
            fit.add(outline)
        merged.notes += fit.warnings
        for name in self.rules.precedent.optional_columns(max(merged.rows, 1)):
            merged.columns.setdefault(name, ColumnProfile())
        return Profiled(self.parts, respelling, rewrites, cut, merged, np.array(offsets), fit)

"""What `report.json` holds. docs/report.schema.json is generated from it."""

import importlib.metadata
import platform
import posixpath
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal, Self, get_origin

from pydantic import ConfigDict, Field, JsonValue, create_model

from roca import __version__, registry
from roca.checks.base import Background, Section
from roca.checks.labels import gates as label_gates
from roca.decision import gates as acceptance_gates
from roca.decision.assessment import with_problems
from roca.decision.comparison import DecidedChange
from roca.decision.precedence import settled_by_recheck
from roca.decision.result import Assessment, ErrorScore, Override
from roca.embeddings.settings import EncoderIdentity
from roca.findings.certainty import decided_direction
from roca.findings.gate import DECISION_GATE, LABEL_GATE, GateResult, failed, gate_problems
from roca.findings.problem import Decision, gravest_first
from roca.gates import Gates
from roca.recheck.result import Recheck
from roca.registry import CheckResults
from roca.returns.result import Redelivery, Returns
from roca.settings import AuditSettings, Direction, Frozen, Interval, Verdict, as_direction
from roca.shift.findings import Change
from roca.study.reference import Reference
from roca.table.summary import DataSummary

SCHEMA_VERSION = 1
# The version of a report that has not been published.
UNSTORED = 0
CLASSES_IN_HISTORY = 20
_PACKAGES = ("numpy", "scipy", "scikit-learn", "pyarrow", "pandas", "dask", "prefect")
_EMBEDDING_PACKAGES = ("torch", "transformers", "pillow")


def _recorded_settings() -> type[Frozen]:
    """The keys of `AuditSettings` without its rules, which are for what users type and may differ between releases."""
    fields: dict[str, Any] = {}
    for name, field in AuditSettings.model_fields.items():
        kind = str if get_origin(field.annotation) is Literal else field.annotation
        fields[name] = (kind, Field(field.default, description=field.description))
    return create_model(
        "RecordedSettings",
        __base__=Frozen,
        __config__=ConfigDict(extra="allow"),
        __doc__="The settings of the checks, as they were when the audit ran.",
        __module__=__name__,
        **fields,
    )


if TYPE_CHECKING:
    RecordedSettings = AuditSettings
else:
    RecordedSettings = _recorded_settings()


class ReportedData(DataSummary):
    name: str
    source: str
    delivery: str | None = Field(
        description="The partition, or the new files, where a delivery is not the whole source."
    )
    shards: int


class Embedding(EncoderIdentity):
    computed: int = Field(description="Inputs that this run embedded.")
    cached: int = Field(description="Inputs whose vectors were in the cache.")


class Report(CheckResults):
    settings: RecordedSettings
    schema_version: int = SCHEMA_VERSION
    version: int
    created_at: datetime
    location: str = Field(description="Where the page was published.")
    dataset: ReportedData
    seed: int
    embedding: Embedding | None
    reference: Reference | None
    change: Change | None = Field(description="Null where no comparison ran.")
    comparison: DecidedChange | None
    not_compared: str | None = Field(description="Why no comparison ran.")
    not_tested: str | None = Field(
        None, description="Why the direction was not tested. Then the verdict is inconclusive, and the tests are null."
    )
    gates: list[GateResult]
    accepted: Override | None = Field(None, description="Filled in on reading, from the record of `roca accept`.")
    recheck: Recheck | None = Field(None, description="Filled in on reading, from the record of `roca recheck`.")
    entry: dict[str, JsonValue] = Field(
        description="The settings that differ from the defaults, as in a catalog entry."
    )
    packages: dict[str, str]
    place: list[str] = Field(
        default_factory=list, description="The arguments with which `roca audit` finds the source and the store again."
    )

    @property
    def is_stored(self) -> bool:
        """False where it only dresses a result of `roca.audit` for its page."""
        return self.version != UNSTORED

    @property
    def title(self) -> str:
        if not self.is_stored:
            return "The audit"
        data = self.dataset
        name = f"{data.name} {data.delivery}" if data.delivery else data.name
        return f"{name}, version {self.version}"

    @property
    def details(self) -> str:
        """Where a reader finds what the page leaves out."""
        return "report.json" if self.is_stored else "the result's attributes"

    @property
    def store_flags(self) -> list[str]:
        flags = zip(self.place[1::2], self.place[2::2], strict=True)
        return [word for flag, value in flags if flag in ("--catalog", "--store") for word in (flag, value)]

    @property
    def folder(self) -> str:
        """That of a stored version, within its data set's."""
        return posixpath.basename(posixpath.dirname(self.location))

    @property
    def background(self) -> Background:
        return Background(
            dataset=self.dataset,
            reference=self.reference,
            not_tested=self.not_tested,
            borderline=self.settings.method == "calibrated" and bool(self.calibrated and self.calibrated.is_shaky),
            problems=self.problems,
            accepted=self.accepted is not None,
            is_learnable=self.health is not None and self.health.quick_score.beats_chance,
            anticausal_probability=self.anticausal_probability if self.settings.method == "calibrated" else None,
            direction=self._direction(),
            unlabelled_data=self.semi_supervised.outcome if self.semi_supervised else "not_run",
            recheck=self.recheck,
        )

    def _direction(self) -> Direction | None:
        """The one to act on. Where no deliveries were pooled, as under the paper's test, that is the verdict's."""
        whole = self.data_set_direction
        if whole and (whole.declared or whole.deliveries):
            return whole.direction
        return as_direction(self.verdict) or (self.reference.direction if self.reference else None)

    @property
    def flipped(self) -> bool:
        """Whether the verdict is the opposite of the earlier deliveries' direction."""
        return self.reference is not None and {self.verdict, self.reference.direction} == {"causal", "anticausal"}

    @property
    def given_roles(self) -> dict[str, str]:
        """The roles that the user gave to columns."""
        columns = self.entry.get("columns")
        roles = columns.get("roles") if isinstance(columns, dict) else None
        return {name: str(role) for name, role in roles.items()} if isinstance(roles, dict) else {}

    @property
    def shows_examples(self) -> bool:
        """Whether its page may hold what rows contain, their ids included."""
        embedding = self.entry.get("embedding")
        return not isinstance(embedding, dict) or embedding.get("examples") is not False

    def as_reference(self) -> Reference:
        """The version with its direction. A verdict that is undecided or borderline must not hide a later flip."""
        own = Reference(
            version=self.version, direction=as_direction(self.verdict), borderline=self.background.borderline
        )
        inherited = self.reference
        if (
            inherited
            and inherited.direction
            and (own.direction is None or (own.borderline and not inherited.borderline))
        ):
            return inherited.model_copy(update={"version": self.version})
        return own

    def sections(self) -> dict[str, Section[Any]]:
        """The sections that the version has, in the order of the page, by the field that each one shows."""
        kind = "none" if self.not_tested else "number" if self.dataset.label_cut else "classes"
        shown = {check.name: check.section for check in registry.CHECKS if check.section and kind in check.targets}
        return dict(sorted(shown.items(), key=lambda item: item[1].rank))

    def held_to(self, gates: Gates, age: Sequence[GateResult] = ()) -> Self:
        """The version under these gates, which need not be those that it was published under.

        `age` is the gate of no one delivery, which `roca accept` does not waive.
        """
        if self.recheck and gates.max_label_errors is None:
            gates = gates.model_copy(update={LABEL_GATE: self.recheck.limit})
        results = []
        for check in registry.CHECKS:
            if check.gates:
                results += check.gates(gates, getattr(self, check.name), self.background)
        decided = self.with_gates([*results, *age])
        results += acceptance_gates.evaluate(gates, decided.decision)
        return decided.model_copy(update={"gates": [*map(self._unless_waived, results), *age]})

    def with_gates(self, results: list[GateResult]) -> Self:
        """Make the gates' results part of the decision, in place of any earlier ones."""
        report = self.model_copy(update={"gates": results})
        problems = [problem for problem in self.problems if problem.kind != "gate"] + gate_problems(results)
        if self.acceptance and gravest_first(problems) != self.problems:
            return report._with_assessment(with_problems(self.acceptance, problems, self.comparison))
        return report

    def rechecked(self, recheck: Recheck) -> Self:
        """The version as a re-check leaves it. Its limit takes the place of the gate's."""
        report = self.model_copy(update={"recheck": recheck})
        if recheck.limit is None:
            return report
        if recheck.verdict == "met" and self.acceptance:
            settled = with_problems(self.acceptance, list(map(settled_by_recheck, self.problems)), self.comparison)
            report = report._with_assessment(settled)
        results = [gate for gate in self.gates if gate.name not in (LABEL_GATE, DECISION_GATE)]
        results += label_gates.evaluate(Gates(max_label_errors=recheck.limit), self.label_errors, report.background)
        report = report.with_gates(results)
        failed_on_review = self.decision == "review" and DECISION_GATE in [gate.name for gate in failed(self.gates)]
        results += acceptance_gates.evaluate(Gates(fail_on="review") if failed_on_review else Gates(), report.decision)
        return report.model_copy(update={"gates": results})

    def _with_assessment(self, assessment: Assessment) -> Self:
        comparison = self.comparison and DecidedChange.of(self.comparison, assessment)
        return self.model_copy(update={"acceptance": assessment, "comparison": comparison})

    def _unless_waived(self, gate: GateResult) -> GateResult:
        if self.accepted is None or gate.status != "failed":
            return gate
        waived = f"The version was accepted all the same: {self.accepted.reason}"
        return GateResult.of(gate.name, True, f"{gate.detail} {waived}")


class Judgement(Frozen):
    """The fields of a version's summary that a re-check can change."""

    passed: bool
    decision: Decision | None
    cause: str | None
    failed_gates: list[GateResult]
    advice: str | None = None


class RecheckRecord(Frozen):
    """What a re-check has shown so far, and what that makes of its version."""

    schema_version: int = SCHEMA_VERSION
    # It does not pass to another version that was given the same number.
    folder: str
    concluded_at: datetime
    # The answers that replaced an earlier one.
    corrections: int
    # The limit, if it was given to the command and is not a gate's.
    given_limit: float | None = None
    # The version whose rows were checked, if this one only repeats them.
    carried_from: int | None = None
    result: Recheck
    before: Judgement
    after: Judgement


class LabellerMark(Frozen):
    # The share of their labels that are wrong, or else surprising.
    rate: float
    stands_out: bool


class VersionSummary(Frozen):
    """One line of a data set's history."""

    schema_version: int = SCHEMA_VERSION
    version: int
    folder: str
    created_at: datetime
    delivery: str | None
    rows: int
    fingerprint: str
    verdict: Verdict
    # As `Report.as_reference` gives it.
    direction: Direction | None
    anticausal_probability: float | None = None
    p_value: float | None = Field(description="Null where the direction was not tested.")
    cluster_share: float | None
    class_shares: dict[str, float] = Field(description="Of the 20 largest classes.")
    change: Change | None
    passed: bool
    decision: Decision | None = None
    cause: str | None = Field(None, description="The first of the problems that call for a review or a rejection.")
    failed_gates: list[GateResult] = Field(default_factory=list)
    accuracy: float | None = Field(None, description="The model's, measured or estimated.")
    usual_accuracy: Interval | None = None
    error: ErrorScore | None = Field(None, description="It takes the accuracy's place where the label is a number.")
    label_error_rate: float | None = None
    gold_error_rate: float | None = None
    moved_columns: list[str] = Field(default_factory=list, description="The 20 that moved furthest beyond the usual.")
    faulty_columns: list[str] = Field(default_factory=list, description="The first 20 that a problem names.")
    advice: str | None = None
    returns: Returns | None = None
    redelivery: Redelivery | None = None
    problem_kinds: dict[str, Decision] = Field(default_factory=dict, description="The gravest of each kind.")
    labellers: dict[str, LabellerMark] = Field(default_factory=dict, description="The 20 worst.")
    store_flags: list[str] = Field(default_factory=list, description="With these, a command finds the store.")
    # These are filled in on reading, since the records of `roca accept` and `roca recheck` come later.
    accepted: Override | None = None
    recheck: RecheckRecord | None = None

    @property
    def judgement(self) -> Judgement:
        return Judgement(**{name: getattr(self, name) for name in Judgement.model_fields})

    def with_recheck(self, record: RecheckRecord | None) -> Self:
        """With None, it is the summary as it was published."""
        judgement = record.after if record else self.recheck.before if self.recheck else self.judgement
        return self.model_copy(update={**dict(judgement), "recheck": record})

    @property
    def is_turned_down(self) -> bool:
        return self.accepted is None and (self.decision == "reject" or not self.passed)

    @property
    def tops_up(self) -> int | None:
        """The version of which it holds only some rows again."""
        return self.redelivery.version if self.redelivery and not self.redelivery.is_whole else None

    @property
    def checked_error_rate(self) -> float | None:
        """By a re-check, or else by gold rows."""
        return self.recheck.result.rate if self.recheck else self.gold_error_rate

    @property
    def is_tested(self) -> bool:
        return self.p_value is not None

    @property
    def follows_probability(self) -> bool:
        """Whether the verdict is the one that the probability gives. Under the paper's test it need not be."""
        probability = self.anticausal_probability
        return probability is not None and self.verdict == (decided_direction(probability) or "inconclusive")

    def share_of(self, name: str) -> float | None:
        """None without labels, and where the class may only have been too small to be recorded."""
        is_complete = 0 < len(self.class_shares) < CLASSES_IN_HISTORY
        return self.class_shares.get(name, 0.0 if is_complete else None)

    @property
    def name(self) -> str:
        """The delivery's own name, or else the day of its audit."""
        return self.delivery or f"{self.created_at:%Y-%m-%d}"

    @property
    def title(self) -> str:
        """What a sentence calls it."""
        return f"{self.delivery} (version {self.version})" if self.delivery else f"version {self.version}"


def package_versions(embedded: bool) -> dict[str, str]:
    names = _PACKAGES + _EMBEDDING_PACKAGES if embedded else _PACKAGES
    versions = {"roca": __version__, "python": platform.python_version()}
    for name in names:
        for found in importlib.metadata.distributions(name=name):
            versions[name] = found.version
    return versions

"""What a check consists of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import pyarrow as pa

from roca.checks.subject import Example, Subject
from roca.findings.gate import GateResult
from roca.runtime.executor import Executor, Kept
from roca.settings import Direction, TrialOutcome
from roca.shift.reference import Reference
from roca.table.summary import DataSummary

R = TypeVar("R")
T = TypeVar("T")
# Starts slow work on a worker. It runs once, however many checks need it.
Preparation = Callable[["Context"], Kept[T]]


@dataclass(frozen=True)
class Output(Generic[R]):
    """A check's result, and what it adds to the version beside that."""

    result: R
    warnings: Sequence[str] = ()
    # Each is stored as NAME.parquet.
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    # Lists of the delivery's own rows. They are stored with its sample, and like it can be kept out or pruned.
    rows: Mapping[str, pa.Table] = field(default_factory=dict)
    # For the check's section of the page, in groups that the check numbers.
    examples: Mapping[int, list[Example]] = field(default_factory=dict)


@dataclass(frozen=True)
class Background:
    """What a section or a gate may know of a version, beside its own check's result."""

    dataset: DataSummary
    reference: Reference | None
    # Why the direction was not tested, if it was not.
    not_tested: str | None = None
    # Whether another seed could change the verdict.
    borderline: bool = False
    rejected: bool = False
    # By `roca accept`.
    accepted: bool = False
    # Whether the quick model predicts the labels clearly better than chance.
    is_learnable: bool = False
    # None unless the verdict follows from it.
    anticausal_probability: float | None = None
    # That of the whole data set, as declared or pooled.
    direction: Direction | None = None
    unlabelled_data: TrialOutcome = "not_run"


class Line(NamedTuple):
    """One line of the summary in the terminal and in Prefect's artifact."""

    title: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Section(Generic[R]):
    """How a result is shown."""

    # Sections and summary lines appear in rising rank.
    rank: int
    # A Jinja template below roca/checks. It gets `result`, `report`, `figures`, `examples`, `rows` and `variables`.
    # It is None where another section shows the result.
    template: str | None
    # Whether it stands at the top of the page, beside the other cards.
    is_card: bool = False
    summarise: Callable[[R, Background], list[Line]]
    # Gives inline SVG by name.
    draw: Callable[[R, Background], Mapping[str, str]] | None = None
    variables: Callable[[R], Mapping[str, object]] | None = None


@dataclass(frozen=True, kw_only=True)
class Check(Generic[R]):
    # The field of the report that holds its result.
    name: str
    run: Callable[["Context"], Output[R]]
    section: Section[R]
    # Started before any check runs, so that it overlaps with those that come earlier.
    prepare: Preparation[Any] | None = None
    # Work for one worker, started when an earlier check leaves the workers idle.
    meanwhile: Preparation[Any] | None = None
    # Such a check neither runs nor is shown where the delivery is unfit for the tests of direction.
    needs_classes: bool = False
    # Takes the entry's gates, of which it reads its own. It may be given a stored result, in a later run.
    gates: Callable[[Any, R, Background], list[GateResult]] | None = None


class Context:
    """One audit while its checks run."""

    def __init__(self, executor: Executor, subject: Subject, checks: Sequence[Check[Any]] = ()) -> None:
        self._checks = checks
        self.executor = executor
        self.subject = subject
        self.outputs: dict[str, Output[Any]] = {}
        self._prepared: dict[Preparation[Any], Kept[Any]] = {}
        self._shared: dict[Callable[[Context], Any], Any] = {}

    def prepared(self, preparation: Preparation[T]) -> Kept[T]:
        if preparation not in self._prepared:
            self._prepared[preparation] = preparation(self)
        return self._prepared[preparation]

    def occupy_workers(self) -> None:
        """Call it before steps that keep only this process busy."""
        for check in self._checks:
            if check.meanwhile:
                self.prepared(check.meanwhile)

    def shared(self, work: Callable[["Context"], T]) -> T:
        """The result of work that several checks need in this process. It is done for the first that asks."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return self._shared[work]

    def result_of(self, check: Check[R]) -> R:
        """The result of a check that is listed earlier."""
        return self.outputs[check.name].result

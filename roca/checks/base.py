"""What a check consists of."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

import pyarrow as pa

from roca.checks.inquiry import Draw, Inquiry
from roca.checks.subject import Subject
from roca.findings.flags import Flagged
from roca.findings.gate import GateResult
from roca.findings.picture import Example
from roca.findings.problem import Kind, Problem, is_at_fault
from roca.recheck.result import Recheck
from roca.runtime.executor import Executor, Kept
from roca.settings import Direction, TrialOutcome
from roca.study.reference import Reference
from roca.study.study import Study
from roca.table.row_set import RowSet
from roca.table.scan import Scan, Scanner, Tally, scan_rows
from roca.table.summary import DataSummary
from roca.table.target import ANY_TARGET, TargetKind

R = TypeVar("R")
T = TypeVar("T")
Counted = TypeVar("Counted", bound=Tally)
# It starts slow work on a worker. Through `Context.shared` it runs once, however many checks need it.
Preparation = Callable[["Context"], Kept[T]]


@dataclass(frozen=True)
class Output(Generic[R]):
    """A check's result, and what it adds to the version beside that."""

    result: R
    warnings: Sequence[str] = ()
    # Those that need no baseline. The others come from the check's judge.
    problems: Sequence[Problem] = ()
    # Each is stored as NAME.parquet.
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    # Lists of flagged rows. They are stored with the sample, and like it can be kept out or pruned.
    rows: Mapping[str, pa.Table] = field(default_factory=dict)
    # Cells that are listed if a problem stands on which they bear.
    flags: Sequence[Flagged] = ()
    # The rows whose label is probably wrong.
    suspects: RowSet = field(default_factory=RowSet)
    # Those whose label is known to be wrong.
    refuted: RowSet = field(default_factory=RowSet)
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
    problems: Sequence[Problem] = ()
    # Whether someone has run `roca accept` on it.
    accepted: bool = False
    # Whether the quick model predicts the labels clearly better than chance.
    is_learnable: bool = False
    # None unless the verdict follows from it.
    anticausal_probability: float | None = None
    # That of the whole data set, as declared or pooled.
    direction: Direction | None = None
    unlabelled_data: TrialOutcome = "not_run"
    recheck: Recheck | None = None

    @property
    def rejected(self) -> bool:
        return is_at_fault(self.problems)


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
    # It is None where another section shows the result on the page.
    template: str | None
    # Whether it stands at the top of the page, beside the other cards.
    is_card: bool = False
    summarise: Callable[[R, Background], list[Line]]
    # Gives inline SVG by name.
    draw: Callable[[R, Background], Mapping[str, str]] | None = None
    variables: Callable[[R], Mapping[str, object]] | None = None


@dataclass(frozen=True, kw_only=True)
class Check(Generic[R]):
    """One question about a delivery. Its parts are listed in the order in which they run, and each is optional."""

    # A check with a section or gates needs a field of this name in `CheckResults`.
    name: str
    # The kinds of target that it can measure. With any other, its result is None, and only its judge runs.
    targets: Collection[TargetKind] = ANY_TARGET
    # It raises an `InputError` for mistaken settings, before any slow work starts.
    validate: Callable[[Subject], object] | None = None
    # It starts before the scan, so that it overlaps with the other checks' preparations.
    prepare: Preparation[Any] | None = None
    # Each makes a scanner for the one pass over all rows, if it needs one. `context.shared(maker)` gives it again.
    scanners: Sequence[Callable[["Context"], Scanner[Any] | None]] = ()
    # This work for one worker starts when an earlier check leaves the workers idle.
    meanwhile: Preparation[Any] | None = None
    # It measures the delivery on its own, and hands slow work to the executor.
    run: Callable[["Context"], Output[R]] | None = None
    # It takes the place of `run` where the result comes from the study.
    examine: Callable[[Study], R] | None = None
    # It holds the delivery against its baseline. A comparison runs this too, though its target is of the kind "none".
    judge: Callable[[Inquiry], list[Problem]] | None = None
    # It takes the entry's gates, of which it reads its own. It may be given a stored result, in a later run.
    gates: Callable[[Any, R, Background], list[GateResult]] | None = None
    pictures: Mapping[Kind, Draw] = field(default_factory=dict)
    section: Section[R] | None = None

    def result_in(self, inquiry: Inquiry) -> R | None:
        return inquiry.results.get(self.name)


class Context:
    """One audit while its checks run."""

    def __init__(self, executor: Executor, subject: Subject, checks: Sequence[Check[Any]] = ()) -> None:
        self.executor = executor
        self.subject = subject
        self.checks = checks
        # These checks can measure the subject's kind of target.
        self.measuring = [check for check in checks if subject.dataset.target.kind in check.targets]
        self.outputs: dict[str, Output[Any]] = {}
        # It is closed when the checks end, whether they fail or not.
        self.cleanup = ExitStack()
        self._shared: dict[Callable[[Context], Any], Any] = {}

    def shared(self, work: Callable[["Context"], T]) -> T:
        """The result of work that several checks need, such as a preparation. It is done for the first that asks."""
        if work not in self._shared:
            self._shared[work] = work(self)
        return self._shared[work]

    def occupy_workers(self) -> None:
        """Call it before steps that keep only this process busy."""
        for check in self.measuring:
            if check.meanwhile:
                self.shared(check.meanwhile)

    @cached_property
    def _scanners(self) -> list[Scanner[Any]]:
        makers = dict.fromkeys(maker for check in self.measuring for maker in check.scanners)
        return [scanner for maker in makers if (scanner := self.shared(maker))]

    @cached_property
    def scan(self) -> Scan:
        """The one pass over all rows. It begins when a check first needs it."""
        scanners = self._scanners
        self.executor.say(f"Scanning {self.subject.dataset.summary.rows:,} rows")
        return self.executor.step("scan", scan_rows, self.subject.dataset, scanners, self.executor.map)

    def tally_of(self, scanner: Scanner[Counted]) -> Counted:
        return next(tally for own, tally in zip(self._scanners, self.scan.tallies, strict=True) if own is scanner)

    @property
    def problems(self) -> list[Problem]:
        """Those in the outputs of the checks that have run."""
        return [problem for output in self.outputs.values() for problem in output.problems]

    def result_of(self, check: Check[R]) -> R:
        """The result of a check that is listed earlier."""
        return self.outputs[check.name].result

"""The scorecard as Markdown and as a picture. Right, wrong and undecided are always counted apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from roca.scorecard.baselines import NOT_RUN, ROWS, SECONDS
from roca.scorecard.cases import BASELINES, CLEAN, ERRORS, NOISY, PAPER, RESEEDED, Case
from roca.scorecard.scoring import Score

Scored = Sequence[tuple[Case, Score]]
TESTS = {"paper": "Paper's test", "calibrated": "Calibrated test"}
OUTCOMES = ("right", "wrong", "undecided")
_SHORT = {"anticausal": "A", "causal": "C", "inconclusive": "?", "no_signal": "–", "unknown": "?", "not_run": "not run"}


def outcome(case: Case, verdict: str) -> str:
    return "right" if verdict == case.truth else "wrong" if verdict in ("causal", "anticausal") else "undecided"


def _tally(scored: Scored, test: str) -> dict[str, int]:
    counts = Counter(outcome(case, score.verdicts[test]) for case, score in scored)
    return {name: counts[name] for name in OUTCOMES}


def _by_group(scored: Scored) -> dict[str, Scored]:
    groups = defaultdict(list)
    for case, score in scored:
        groups[case.group].append((case, score))
    return dict(groups)


def counts(scored: Scored) -> dict[str, dict[str, dict[str, int]]]:
    groups = _by_group(scored)
    return {name: {test: _tally(groups[name], test) for test in TESTS} for name in groups if name != BASELINES}


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join("| " + " | ".join(map(str, row)) + " |" for row in [header, ["---"] * len(header), *rows])


def _slashed(tally: dict[str, int]) -> str:
    return " / ".join(map(str, tally.values()))


def _mark(case: Case, verdict: str) -> str:
    return f"**{_SHORT[verdict]}**" if outcome(case, verdict) == "wrong" else _SHORT[verdict]


def markdown(scored: Scored) -> str:
    groups = _by_group(scored)
    overview = []
    for name, tests in counts(scored).items():
        wrong = [score for case, score in groups[name] if outcome(case, score.verdicts["calibrated"]) == "wrong"]
        overview.append((name, *map(_slashed, tests.values()), sum(not (s.borderline or s.warned) for s in wrong)))
    sections = [
        "# Scorecard",
        "Written by `roca scorecard`. Counts are right / wrong / undecided. In the grids, A is anticausal, C causal, "
        "? inconclusive or unknown, and – no signal. A wrong answer is bold.",
        "![Right, wrong and undecided by group](scorecard.svg)",
        _table(("Data", *TESTS.values(), "Calibrated: wrong with no warning"), overview),
    ]
    if CLEAN in groups:
        sections += _real_sets(groups)
    if any(score.gain is not None for _, score in scored):
        sections += _gains(groups)
    if PAPER in groups:
        sections += _paper_grid(groups[PAPER])
    if BASELINES in groups:
        sections += _baselines(groups[BASELINES])
    return "\n\n".join(sections) + "\n"


def _real_sets(groups: dict[str, Scored]) -> list[str]:
    rows = [
        (
            case.name,
            case.truth,
            *(f"{_mark(case, s.verdicts[t])} {s.p_values[t]:.3f}" for s in (clean, noisy) for t in TESTS),
        )
        for (case, clean), (_, noisy) in zip(groups[CLEAN], groups[NOISY], strict=True)
    ]
    header = ("Set", "Truth", *(f"{test}, {labels}" for labels in ("clean", "30% errors") for test in TESTS.values()))
    sections = ["## The real sets", "Each cell is a verdict and its p-value.", _table(header, rows)]
    if RESEEDED in groups:
        seen = Counter(
            (first.borderline, first.verdicts["calibrated"] != second.verdicts["calibrated"])
            for (_, first), (_, second) in zip(groups[CLEAN], groups[RESEEDED], strict=True)
        )
        sections.append(
            f"With another seed, {seen[True, True]} of the {seen[True, True] + seen[True, False]} borderline verdicts "
            f"changed, and {seen[False, True]} of the {seen[False, True] + seen[False, False]} others."
        )
    return sections


def _gains(groups: dict[str, Scored]) -> list[str]:
    gains = defaultdict(list)
    for name, scored in groups.items():
        for case, score in scored if name != PAPER else ():
            for test, verdict in (*score.verdicts.items(), ("truth", case.truth)) if score.gain is not None else ():
                source = "real" if case.simulation is None else "simulated"
                gains[source, TESTS.get(test, "The true direction"), verdict].append((score.gain, score.helps))
    rows = [
        (
            *key,
            len(values),
            f"{100 * np.mean([gain for gain, _ in values]):+.1f}",
            sum(bool(helps) for _, helps in values),
        )
        for key, values in sorted(gains.items())
    ]
    header = ("Data", "By", "Verdict", "Sets", "Mean gain, points", "Sets where it clearly helped")
    return ["## Does the verdict predict a gain from unlabelled data?", _table(header, rows)]


def _paper_grid(scored: Scored) -> list[str]:
    header = ("Set", "Truth", *(f"{kind[:4]} {rate:.0%}" if kind else "clean" for kind, rate in ERRORS))
    sections = ["## The paper's Tables 1 and 3"]
    for test, title in TESTS.items():
        rows: dict[str, list[str]] = {}
        for case, score in scored:
            cell = f"{_mark(case, score.verdicts[test])} {score.p_values[test]:.3f}"
            rows.setdefault(case.name, [case.name, case.truth]).append(cell)
        sections += [f"### {title}: {_slashed(_tally(scored, test))}", _table(header, rows.values())]
    return sections


def _baselines(scored: Scored) -> list[str]:
    names = list(scored[0][1].verdicts)
    halves = [[pair for pair in scored if bool(pair[0].errors) == noisy] for noisy in (False, True)]
    totals = [
        (
            name,
            *("not run" if half[0][1].verdicts[name] == "not_run" else _slashed(_tally(half, name)) for half in halves),
        )
        for name in names
    ]
    rows = [
        (case.name, case.truth, *(f"{_mark(case, clean.verdicts[n])}, {_mark(case, noisy.verdicts[n])}" for n in names))
        for (case, clean), (_, noisy) in zip(*halves, strict=True)
    ]
    return [
        "## The paper's baselines",
        f"Each run has default settings, {ROWS:,} rows and {SECONDS} s of processor time. Past that, on a numerical "
        f"failure, or with no directed edge at the label, the answer is unknown. {', '.join(NOT_RUN)} have no "
        "installable Python package and were not run.",
        _table(("Baseline", "Clean", "30% symmetric errors"), totals),
        _table(("Set (clean, 30% errors)", "Truth", *names), rows),
    ]


def picture(scored: Scored) -> str:
    from matplotlib.figure import Figure

    from roca.report.plots import BLUE, GREY, ORANGE, styled, to_svg

    groups = counts(scored)
    with styled():
        figure = Figure(figsize=(10, 1 + 0.28 * len(groups)), layout="constrained")
        for axes, (test, title) in zip(figure.subplots(1, 2, sharey=True), TESTS.items(), strict=True):
            numbers = np.array([list(tests[test].values()) for tests in groups.values()])
            shares = numbers / numbers.sum(axis=1, keepdims=True)
            for i, (name, colour) in enumerate(zip(OUTCOMES, (BLUE, ORANGE, GREY), strict=True)):
                bars = axes.barh(list(groups), shares[:, i], left=shares[:, :i].sum(axis=1), color=colour, label=name)
                axes.bar_label(bars, [n or "" for n in numbers[:, i]], label_type="center", color="white", fontsize=8)
            axes.set(title=title, xticks=[], xlim=(0, 1), ylim=(len(groups) - 0.5, -0.5))
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower right", ncols=3)
        return to_svg(figure)

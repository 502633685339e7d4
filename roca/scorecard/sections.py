"""The sections of the scorecard's Markdown. Each is a list of blocks: headings, paragraphs and tables."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from roca.scorecard.baselines import MAX_ROWS, MAX_SECONDS, NOT_INSTALLABLE
from roca.scorecard.cases import BASELINES, PAPER, PAPER_LABEL_ERRORS, AddedErrors, Case
from roca.scorecard.scoring import Score
from roca.scorecard.tally import TEST_TITLES, Scored, outcome, tally

_VERDICT_SYMBOLS = {
    "anticausal": "A",
    "causal": "C",
    "inconclusive": "?",
    "no_signal": "–",
    "unknown": "?",
    "not_run": "not run",
}


def overview(groups: dict[str, Scored]) -> list[str]:
    """The title, the legend, the picture, and a row of counts for each group that the two tests ran on."""
    header = ["Data", *TEST_TITLES.values(), "Calibrated: wrong with no warning"]
    rows = []
    for name, scored in groups.items():
        if name != BASELINES:
            tallies = [_tally_text(scored, test) for test in TEST_TITLES]
            rows.append([name, *tallies, _count_wrong_without_warning(scored)])
    return [
        "# Scorecard",
        "Written by `roca scorecard`. Counts are right / wrong / undecided. In the grids, A is anticausal, C causal, "
        "? inconclusive or unknown, and – no signal. A wrong answer is bold. A real set that the model was fitted on "
        "is scored by one that was fitted without it.",
        "![Right, wrong and undecided by group](scorecard.svg)",
        _table(header, rows),
    ]


def _count_wrong_without_warning(scored: Scored) -> int:
    wrong = [score for case, score in scored if outcome(case, score.verdicts["calibrated"]) == "wrong"]
    return sum(not (score.borderline or score.warned) for score in wrong)


def real_sets(clean: Scored, noisy: Scored) -> list[str]:
    """Both tests' verdicts on each real set. `clean` and `noisy` hold the same sets in the same order."""
    header = ["Set", "Truth"]
    for labels in ("clean", "30% errors"):
        header += [f"{title}, {labels}" for title in TEST_TITLES.values()]
    rows = []
    for (case, clean_score), (_, noisy_score) in zip(clean, noisy, strict=True):
        row = [case.name, case.truth]
        for score in (clean_score, noisy_score):
            row += [_symbol_and_figure(case, score, test) for test in TEST_TITLES]
        rows.append(row)
    legend = "Beside each verdict stands the paper's p-value, or the calibrated test's probability of anticausal."
    return ["## The real sets", legend, _table(header, rows)]


def seed_stability(clean: Scored, reseeded: Scored) -> list[str]:
    """How many calibrated verdicts change with the seed, among the borderline ones and among the others."""
    borderline_changed = []
    others_changed = []
    for (_, first), (_, second) in zip(clean, reseeded, strict=True):
        changed = first.verdicts["calibrated"] != second.verdicts["calibrated"]
        if first.borderline:
            borderline_changed.append(changed)
        else:
            others_changed.append(changed)
    return [
        f"With another seed, {sum(borderline_changed)} of the {len(borderline_changed)} borderline verdicts "
        f"changed, and {sum(others_changed)} of the {len(others_changed)} others."
    ]


class _GainRow(NamedTuple):
    """The sets that one row of the table of gains covers. Rows are sorted by these fields."""

    data: str
    judge: str
    verdict: str


def gains(groups: dict[str, Scored]) -> list[str]:
    """The mean gain from unlabelled data, by the verdict of each test and by the true direction."""
    scores_by_row = defaultdict(list)
    for name, scored in groups.items():
        # Its clean real sets are in another group too, and would count twice.
        if name == PAPER:
            continue
        for case, score in scored:
            if score.gain is not None:
                for row in _gain_rows(case, score):
                    scores_by_row[row].append(score)

    header = ["Data", "By", "Verdict", "Sets", "Mean gain, points", "Sets where it clearly helped"]
    rows = []
    for row in sorted(scores_by_row):
        scores = scores_by_row[row]
        mean_points = 100 * np.mean(np.array([score.gain for score in scores]))
        helped = sum(1 for score in scores if score.helps)
        rows.append([row.data, row.judge, row.verdict, len(scores), f"{mean_points:+.1f}", helped])
    return ["## Does the verdict predict a gain from unlabelled data?", _table(header, rows)]


def _gain_rows(case: Case, score: Score) -> list[_GainRow]:
    """The rows that a case counts in: one for each test, and one for its true direction."""
    data = "real" if case.is_real else "simulated"
    rows = [_GainRow(data, judge=title, verdict=score.verdicts[test]) for test, title in TEST_TITLES.items()]
    rows.append(_GainRow(data, judge="The true direction", verdict=case.truth))
    return rows


def paper_grid(scored: Scored) -> list[str]:
    """A grid for each test, of the paper's sets by label errors. Each set's cases come in the order of the columns."""
    header = ["Set", "Truth", *(_column_title(errors) for errors in PAPER_LABEL_ERRORS)]
    blocks = ["## The paper's Tables 1 and 3"]
    for test, title in TEST_TITLES.items():
        rows_by_set: dict[str, list[str]] = {}
        for case, score in scored:
            row = rows_by_set.setdefault(case.name, [case.name, case.truth])
            row.append(_symbol_and_figure(case, score, test))
        blocks.append(f"### {title}: {_tally_text(scored, test)}")
        blocks.append(_table(header, rows_by_set.values()))
    return blocks


def _column_title(errors: AddedErrors) -> str:
    if errors.kind is None:
        return "clean"
    abbreviation = errors.kind[:4]
    return f"{abbreviation} {errors.rate:.0%}"


def baselines(scored: Scored) -> list[str]:
    """Each baseline's counts, and its answers on each of the paper's sets, without and with label errors."""
    _, first_score = scored[0]
    names = list(first_score.verdicts)
    clean = [(case, score) for case, score in scored if not case.errors]
    noisy = [(case, score) for case, score in scored if case.errors]

    totals = [[name, _baseline_total(clean, name), _baseline_total(noisy, name)] for name in names]
    answers = []
    for (case, clean_score), (_, noisy_score) in zip(clean, noisy, strict=True):
        cells = [f"{_symbol(case, clean_score, name)}, {_symbol(case, noisy_score, name)}" for name in names]
        answers.append([case.name, case.truth, *cells])
    return [
        "## The paper's baselines",
        f"Each run has default settings, {MAX_ROWS:,} rows and {MAX_SECONDS} s of processor time. Past that, on a "
        "numerical failure, or with no directed edge at the label, the answer is unknown. "
        f"{', '.join(NOT_INSTALLABLE)} have no installable Python package and were not run.",
        _table(["Baseline", "Clean", "30% symmetric errors"], totals),
        _table(["Set (clean, 30% errors)", "Truth", *names], answers),
    ]


def _baseline_total(scored: Scored, name: str) -> str:
    # A library that does not import is missing from every case alike.
    _, first_score = scored[0]
    if first_score.verdicts[name] == "not_run":
        return "not run"
    return _tally_text(scored, name)


def _tally_text(scored: Scored, method: str) -> str:
    """Write the counts of a test or a baseline as "right / wrong / undecided"."""
    return " / ".join(str(count) for count in tally(scored, method).values())


def _symbol(case: Case, score: Score, method: str) -> str:
    """Abbreviate the verdict of a test or a baseline, in bold if it is wrong."""
    verdict = score.verdicts[method]
    symbol = _VERDICT_SYMBOLS[verdict]
    return f"**{symbol}**" if outcome(case, verdict) == "wrong" else symbol


def _symbol_and_figure(case: Case, score: Score, test: str) -> str:
    symbol = _symbol(case, score, test)
    if test == "paper":
        return f"{symbol} {score.p_values[test]:.3f}"
    return symbol if score.anticausal_probability is None else f"{symbol} {score.anticausal_probability:.0%}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    rule = ["---"] * len(header)
    lines = []
    for row in [header, rule, *rows]:
        cells = " | ".join(str(cell) for cell in row)
        lines.append(f"| {cells} |")
    return "\n".join(lines)

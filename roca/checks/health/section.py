"""How the delivery's health is shown."""

from collections import Counter

from roca.checks.base import Background, Line, Section
from roca.checks.health.result import Health
from roca.checks.leaks.result import WithoutLeaks
from roca.checks.rows.result import Duplicates, NearDuplicates
from roca.findings.picture import Bar, Picture
from roca.table.summary import DataSummary
from roca.text import counted, listed, percent, rounded

# A column that explains less of the label is not named as one of the strongest.
_WORTH_NAMING = 0.02
_COLUMNS_NAMED = 3
_CLASSES_PICTURED = 20
_VERDICTS = {"inconclusive": "is inconclusive", "no_signal": "finds no signal"}


def score_sentence(health: Health) -> str:
    score = health.quick_score
    model = "Your model" if score.is_users_model else "A quick model of this delivery alone"
    if health.without_leaks:
        model = "Without the leaks, a quick model"
    if score.error is not None and score.error_without_features is not None:
        return (
            f"{model} is off by {rounded(score.error)} on average on held-out rows, against "
            f"{rounded(score.error_without_features)} for always guessing the median."
        )
    return (
        f"{model} is right on {percent(score.accuracy)} of held-out rows, against {percent(score.largest_class)} for "
        f"always guessing the largest class (AUC {score.auc:.2f})."
    )


def _without_leaks_sentence(without: WithoutLeaks) -> str:
    outcome = _VERDICTS.get(without.verdict, f"says {without.verdict}")
    return f"Without the leaks, the calibrated test {outcome}."


def _duplicates_sentence(duplicates: Duplicates) -> str:
    if not duplicates.repeated:
        return "No row repeats another." if duplicates.is_exact else "No row in a large sample repeats another."
    about = "" if duplicates.is_exact else "about "
    conflicts = "No row has a twin with another label."
    if duplicates.conflicting:
        conflicts = f"Rows that have a twin with another label: {about}{duplicates.conflicting:,}."
    repeated = f"{about}{duplicates.repeated:,}"
    return f"Rows that repeat the features of an earlier one, whatever their label: {repeated}. {conflicts}"


def _near_sentence(near: NearDuplicates) -> str:
    probed = f"Of {counted(near.probed, 'row')} held against all the others,"
    if not near.found:
        return f"{probed} none has a near-duplicate."
    verb = "has" if near.found == 1 else "have"
    return f"{probed} {near.found:,} {verb} a near-duplicate, {near.conflicting:,} of them with another label."


def _columns_sentence(health: Health) -> str:
    sentences = []
    strongest = [column.name for column in health.columns[:_COLUMNS_NAMED] if (column.explains or 0) >= _WORTH_NAMING]
    if strongest:
        sentences.append(f"The label shows most in {listed(strongest)}.")
    with_gaps = sorted((column for column in health.columns if column.empty), key=lambda column: -column.empty)
    if with_gaps:
        names = listed([column.name for column in with_gaps], _COLUMNS_NAMED)
        sentences.append(f"Cells are empty in {names} (up to {percent(with_gaps[0].empty)} of the rows).")
    return " ".join(sentences)


def _summarise(health: Health | None, background: Background) -> list[Line]:
    if health is None:
        return []
    lines = []
    if health.leaks:
        names = listed([name for leak in health.leaks for name in leak.names])
        text = f"The label is given away by {names}."
        if health.without_leaks:
            text += f" {_without_leaks_sentence(health.without_leaks)}"
        lines.append(Line("Leaks", text))
    lines.append(Line("Predictability", score_sentence(health)))
    if columns := _columns_sentence(health):
        lines.append(Line("Columns", columns))
    if health.duplicates.repeated:
        lines.append(Line("Duplicates", _duplicates_sentence(health.duplicates)))
    if health.near_duplicates and health.near_duplicates.found:
        lines.append(Line("Near-duplicates", _near_sentence(health.near_duplicates)))
    return lines


def _class_sizes(data: DataSummary) -> Picture:
    largest = list(data.classes.items()) if data.label_cut else Counter(data.classes).most_common(_CLASSES_PICTURED)
    bars = [Bar(name, rows, text=f"{rows:,} ({percent(rows / data.rows)})") for name, rows in largest]
    key = f"These are the largest {len(bars)} of {len(data.classes):,}." if len(bars) < len(data.classes) else ""
    return Picture(
        "The rows in each range of the label" if data.label_cut else "The rows of each class", "count", bars, key
    )


def _variables(health: Health | None) -> dict[str, object]:
    return {
        "score_sentence": score_sentence,
        "without_leaks_sentence": _without_leaks_sentence,
        "duplicates_sentence": _duplicates_sentence,
        "near_sentence": _near_sentence,
        "class_sizes": _class_sizes,
    }


SECTION = Section(rank=10, template="health/section.html", summarise=_summarise, variables=_variables)

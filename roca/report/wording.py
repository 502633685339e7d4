"""The sentences that the page, the artifact and the terminal share."""

import re
import shlex

from roca.report.model import Report
from roca.result import AuditResult

HEADLINES = {
    "anticausal": "This data is anticausal: the label produces the features.",
    "causal": "This data is causal: the features produce the label.",
    "inconclusive": "The audit is inconclusive: this data could be causal or anticausal.",
    "no_signal": "There is no signal: the features do not predict the label.",
}
MEANINGS = {
    "anticausal": (
        "Unlabelled data can help, because the shape of the features carries information about the classes.",
        "If the class shares move, keep the model and correct its probabilities to the new shares.",
    ),
    "causal": (
        "Unlabelled data is unlikely to help. Spend the effort on labels.",
        "If the inputs move, the model stays valid wherever it has seen such inputs. Retrain when the rule changes.",
    ),
    "inconclusive": (
        "Do not choose a correction for shift on this verdict.",
        "Try unlabelled data on a held-out set before you rely on it.",
    ),
    "no_signal": (
        "Check that the label column is the right one, and that the labels line up with their rows.",
        "A rule too intricate for the simple learners used here also gives this verdict.",
    ),
}
STATISTIC_NAMES = {
    "association": "Clusters agree with the labels",
    "gap": "The classes part where rows are sparse",
    "mixture": "The classes describe the density",
    "manifold": "The labels vary slowly across the data",
    "neighbours": "Neighbours get the same predicted label",
}
_FLAGS = {"missing_labels": "missing-label", "missing_values": "missing-value", "roles": "role"}


def p_text(p_value: float) -> str:
    return "p < 0.0001" if p_value < 1e-4 else f"p = {p_value:.2g}"


def unlabelled_data(result: AuditResult) -> str:
    check = result.semi_supervised
    if check.gain is None or check.interval is None:
        return f"This check did not run. {check.reason}"
    outcome = {"helps": "helped", "hurts": "hurt", "no_clear_gain": "made no clear difference"}[check.outcome]
    gain, low, high = (100 * value for value in (check.gain, *check.interval))
    return f"Unlabelled rows {outcome} here: {gain:+.1f} points of accuracy ({low:+.1f} to {high:+.1f})."


def summary_lines(report: Report) -> list[tuple[str, str]]:
    calibrated, paper = report.calibrated, report.paper
    share = "" if calibrated.cluster_share is None else f", cluster share {calibrated.cluster_share:.2f}"
    hedges = (f", leans {calibrated.leaning}" if calibrated.leaning else "") + (", borderline" * calibrated.borderline)
    lines = [
        ("Meaning", " ".join(MEANINGS[report.verdict])),
        ("Calibrated test", f"{calibrated.verdict} ({p_text(calibrated.p_value)}{share}){hedges}"),
        ("Paper's test", f"{paper.verdict} ({p_text(paper.p_value)}, slope {paper.slope:.4f})"),
        ("Unlabelled data", unlabelled_data(report)),
        ("Data", f"{report.dataset.rows:,} rows in {len(report.dataset.classes):,} classes{_left_out(report)}"),
    ]
    if report.comparison and report.reference:
        lines.append((f"Since version {report.reference.version}", report.comparison.summary))
    return lines + [("Warning", warning) for warning in report.warnings]


def _left_out(report: Report) -> str:
    out = report.dataset.left_out
    counts = {"row": sum(out.rows.values()), "column": len(out.columns), "file": len(out.files)}
    named = [f"{count:,} {noun}{'s' * (count > 1)}" for noun, count in counts.items() if count]
    return f"; left out {', '.join(named)}" if named else ""


def markdown(report: Report) -> str:
    gates = [(f"Gate {gate.name}", f"{gate.status}. {gate.detail}") for gate in report.gates]
    items = [f"- **{_literal(title)}:** {_literal(text)}" for title, text in summary_lines(report) + gates]
    fence = "`" * (1 + max(map(len, re.findall("`+", report.location)), default=0))
    title = f"# {_literal(report.dataset.name)}, version {report.version}"
    return "\n\n".join(
        [title, HEADLINES[report.verdict], "\n".join(items), f"Report: {fence} {report.location} {fence}"]
    )


def _literal(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]$~|#@])", r"\\\1", " ".join(text.splitlines()))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def command(report: Report) -> str:
    """The command that gives this report's numbers again."""
    flat = {"seed": report.seed}
    for key, value in report.entry.items():
        flat |= {} if key == "compare" else value if isinstance(value, dict) else {key: value}
    words = ["roca", "audit", report.dataset.source]
    for key, value in sorted(flat.items(), key=lambda item: item[0] != "label"):
        flag = _FLAGS.get(key, key.replace("_", "-"))
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
            continue
        values = [f"{k}={v}" for k, v in value.items()] if isinstance(value, dict) else value
        for item in map(str, values if isinstance(values, list) else [values]):
            words += [f"--{flag}={item}"] if item.startswith("-") else [f"--{flag}", item]
    return shlex.join(words)

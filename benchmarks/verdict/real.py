"""Real data sets in several forms, and controls made from their rows."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks.verdict import rules
from benchmarks.verdict.case import Case, Kind
from roca.runtime.seeding import stream
from roca.settings import Direction
from roca.simulate import add_label_errors
from roca.simulate.families import Simulated

LABEL = "label"
# Sets that share their rows or their maker's recipe.
_FAMILIES = {
    "monks2": "monks1",
    "monks3": "monks1",
    "gaussian_anticausal": "gaussian_causal",
    "diabetes_symptoms": "diabetes_symptoms_sylhet",
    "soybean_crop_disease": "soybean_disease",
    "loan_delinquency": "loan_interest_rate",
    "premature_birth": "birth_weight",
    "promoters": "splice",
}
# Of each form that is drawn at random.
_DRAWS = 2
# To save time, forms other than the set itself have at most so many rows.
_FORM_ROWS = 2500
_MOST_CONTROL_CLASSES = 10
_WRONG_LABELS = 0.2
_FEWER_ROWS = (150, 800)
_COLUMNS_KEPT = (0.4, 0.8)
_FEWEST_COLUMNS_TO_THIN = 8
_OTHER_CUTS = ((0.85, 0.15), (0.25, 0.25, 0.25, 0.25))
# A rare class is made where the largest one has enough rows for it to be this share, and to keep 30 of its own.
_RARE_SHARE = 0.01
_ROWS_BESIDE_A_RARE_CLASS = 3000
_NODES_OF_EACH_DIRECTION = 3
_FEWEST_GRAPH_COLUMNS = 3
_LARGEST_CLASS_OF_A_NODE = 0.95

Form = Callable[[pd.DataFrame, np.random.Generator], Simulated]


def family_of(name: str) -> str:
    return _FAMILIES.get(name, name)


def _as_it_is(table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    return table.drop(columns=LABEL), table[LABEL].to_numpy()


def _sampled(table: pd.DataFrame, rng: np.random.Generator, rows: int = _FORM_ROWS) -> Simulated:
    return _as_it_is(table.sample(min(rows, len(table)), random_state=rng), rng)


def _fewer_rows(table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    return _sampled(table, rng, int(np.clip(len(table) // 4, *_FEWER_ROWS)))


def _fewer_columns(table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    x, y = _sampled(table, rng)
    return x.sample(frac=rng.uniform(*_COLUMNS_KEPT), axis=1, random_state=rng), y


def _two_classes(table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    """Only for anticausal data, since choosing rows by their label would leave a trace in causal data."""
    shares = table[LABEL].value_counts(normalize=True)
    pair = rng.choice(shares.index, 2, replace=False, p=shares)
    return _sampled(table[table[LABEL].isin(pair)], rng)


def _wrong_labels(table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    x, y = _sampled(table, rng)
    return x, add_label_errors(x, y.astype(str), kind="symmetric", rate=_WRONG_LABELS)


def _class_shares(y: np.ndarray) -> np.ndarray:
    counts = pd.Series(y).value_counts().to_numpy()[:_MOST_CONTROL_CLASSES]
    return counts / counts.sum()


def _control(table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    x, y = _sampled(table, rng)
    return x, rules.label_by_rule(rules.as_numbers(x, rng), _class_shares(y), rng.choice(rules.UNKNOWN_MECHANISMS), rng)


def _aligned_control(table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    x, y = _sampled(table, rng)
    return x, rules.label_by_aligned_causes(rules.as_numbers(x, rng), _class_shares(y), rng)


def _rare_class(table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    """Fewer rows of a class keep anticausal data anticausal."""
    largest, second = table[LABEL].value_counts().index[:2]
    common = table[table[LABEL] == largest]
    rare = table[table[LABEL] == second].sample(round(_RARE_SHARE * len(common)), random_state=rng)
    return _as_it_is(pd.concat([common, rare]), rng)


def _rare_control(table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    x, _ = _sampled(table, rng, 2 * _ROWS_BESIDE_A_RARE_CLASS)
    shares = np.array([1 - _RARE_SHARE, _RARE_SHARE])
    return x, rules.label_by_rule(rules.as_numbers(x, rng), shares, rng.choice(rules.UNKNOWN_MECHANISMS), rng)


def _cut_elsewhere(
    outcomes: Path, shares: tuple[float, ...], table: pd.DataFrame, rng: np.random.Generator
) -> Simulated:
    labels = rules.cut(pd.read_parquet(outcomes)["y"].to_numpy(float), np.array(shares))
    return _sampled(table.assign(**{LABEL: labels}), rng)


def _only(columns: list[str], label: str, table: pd.DataFrame, rng: np.random.Generator) -> Simulated:
    return _sampled(table[columns].assign(**{LABEL: table[label]}), rng)


def _case(path: Path, kind: Kind, truth: Direction, form: Form, variant: object = None) -> Case:
    name = path.stem if variant is None else f"{path.stem}, {variant}"

    def draw() -> Simulated:
        return form(pd.read_parquet(path), stream(0, f"{kind}: {name}"))

    return Case(family_of(path.stem), name, kind, truth, draw)


def table_cases(data: Path) -> Iterator[Case]:
    for entry in pd.read_csv(data / "tabular" / "manifest.csv").itertuples():
        path = data / "tabular" / f"{entry.name}.parquet"
        truth = entry.direction
        yield _case(path, "real", truth, _as_it_is)
        yield _case(path, "real, 20% wrong labels", truth, _wrong_labels)
        if entry.rows >= 2 * _FEWER_ROWS[0]:
            yield _case(path, "real, fewer rows", truth, _fewer_rows)
        for number in range(_DRAWS):
            yield _case(path, "control", "causal", _control, number)
            if entry.features >= _FEWEST_COLUMNS_TO_THIN:
                yield _case(path, "real, fewer columns", truth, _fewer_columns, number)
        if truth == "anticausal" and entry.classes > 2:
            yield _case(path, "real, two classes", truth, _two_classes)
        if truth == "causal":
            # On anticausal rows, such a rule would only find the real classes again.
            yield _case(path, "control, aligned causes", "causal", _aligned_control)
        outcomes = data / "outcomes" / path.name
        if outcomes.exists():
            for number, shares in enumerate(_OTHER_CUTS):
                yield _case(path, "real, cut elsewhere", truth, partial(_cut_elsewhere, outcomes, shares), number)
        if entry.rows >= _ROWS_BESIDE_A_RARE_CLASS:
            yield _case(path, "real, rare class", "causal", _rare_control, "control")
        largest_class = pd.read_parquet(path, columns=[LABEL])[LABEL].value_counts().max()
        if truth == "anticausal" and largest_class >= _ROWS_BESIDE_A_RARE_CLASS:
            yield _case(path, "real, rare class", truth, _rare_class)


def mixed_cases(data: Path) -> Iterator[Case]:
    for entry in pd.read_csv(data / "mixed" / "manifest.csv").itertuples():
        path = data / "mixed" / f"{entry.name}.parquet"
        yield _case(path, "mixed", "anticausal", _as_it_is)
        yield _case(path, "mixed, causes only", "causal", partial(_only, entry.causes.split(";"), LABEL))


def graph_cases(data: Path) -> Iterator[Case]:
    """A node is caused by those that do not descend from it. A root produces its descendants."""
    for name in pd.read_csv(data / "graphs" / "manifest.csv")["name"]:
        path = data / "graphs" / f"{name}.parquet"
        table = pd.read_parquet(path)
        graph = nx.DiGraph(pd.read_csv(path.with_name(f"{name}_edges.csv")).to_numpy().tolist())
        nodes = [node for node in graph if table[node].value_counts(normalize=True).max() <= _LARGEST_CLASS_OF_A_NODE]
        roots = [node for node in nodes if not graph.in_degree(node)]
        for node in sorted(roots, key=graph.out_degree, reverse=True)[:_NODES_OF_EACH_DIRECTION]:
            effects = sorted(nx.descendants(graph, node))
            if len(effects) >= _FEWEST_GRAPH_COLUMNS:
                yield _case(path, "graph", "anticausal", partial(_only, effects, node), node)
        for node in sorted(set(nodes) - set(roots), key=lambda node: (-graph.in_degree(node), node))[
            :_NODES_OF_EACH_DIRECTION
        ]:
            others = sorted(set(graph) - nx.descendants(graph, node) - {node})
            yield _case(path, "graph", "causal", partial(_only, others, node), node)

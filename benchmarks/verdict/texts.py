"""Real texts as the default encoder's vectors, with their own labels and with labels that a rule gives."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.verdict.case import Case
from roca.embeddings.batches import embed_all
from roca.embeddings.encoders import load_encoder
from roca.embeddings.settings import EmbeddingSettings, identify
from roca.runtime.seeding import stream
from roca.settings import Direction
from roca.simulate.families import Simulated

_ROWS = 2000
# The directions are model-labelled. A topic or a mood is there before its text, and a judgement of a text comes after.
_SETS: dict[str, tuple[str, Direction]] = {
    "raters/ag_news": ("gold", "anticausal"),
    "raters/amazon_is_book": ("gold", "anticausal"),
    "untidy_streams/airline_tweets": ("label", "anticausal"),
    "raters/medical_treat": ("gold", "causal"),
    "raters/rte": ("gold", "causal"),
}
_COMMON_WORDS = 300
_LISTED_WORDS = 40

Rule = Callable[[pd.Series, np.random.Generator], pd.Series]


def _above_median(amounts: pd.Series) -> pd.Series:
    return amounts > amounts.median()


def _by_word_list(texts: pd.Series, rng: np.random.Generator) -> pd.Series:
    """As a filter does that gives points for some words."""
    words = texts.str.lower().str.findall(r"[a-z]+")
    common = [word for word, _ in Counter(words.explode().dropna()).most_common(_COMMON_WORDS)]
    points = dict(zip(rng.choice(common, _LISTED_WORDS, replace=False), rng.normal(size=_LISTED_WORDS), strict=True))
    return _above_median(words.map(lambda own: sum(points.get(word, 0) for word in set(own))))


_RULES: dict[str, Rule] = {
    "length": lambda texts, _: _above_median(texts.str.len()),
    "digits": lambda texts, _: texts.str.contains(r"\d"),
    "capitals": lambda texts, _: _above_median(texts.str.count("[A-Z]") / texts.str.len()),
    **{f"word list {number}": _by_word_list for number in range(3)},
}


def text_cases(data: Path) -> Iterator[Case]:
    encoder = load_encoder(identify("text", EmbeddingSettings()), "cpu")
    for path, (label, truth) in _SETS.items():
        name = Path(path).name
        rows = pd.read_parquet(data / f"{path}.parquet")
        rows = rows.sample(min(_ROWS, len(rows)), random_state=0)
        vectors = [embedded.vector for embedded in embed_all(encoder, rows["text"])]
        yield Case(name, name, "text", truth, partial(_labelled, vectors, rows[label]))
        for title, rule in _RULES.items():
            labels = rule(rows["text"], stream(0, f"text rule: {name}, {title}"))
            yield Case(name, f"{name}, {title}", "text, control", "causal", partial(_labelled, vectors, labels))


def _labelled(vectors: list[np.ndarray], labels: pd.Series) -> Simulated:
    return pd.DataFrame({"text": vectors}), labels.to_numpy()

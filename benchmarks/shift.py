"""How often `roca.compare` names a known change: python -m benchmarks.shift FOLDER [TRIALS]

FOLDER holds waveform, letter, dry_bean, nursery and krkp as Parquet, each with a column `label`.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict

import roca

SETS = ("waveform", "letter", "dry_bean", "nursery", "krkp")
ROWS = 2000


def numbers(frame: pd.DataFrame) -> np.ndarray:
    x = pd.get_dummies(frame.drop(columns="label")).astype(float)
    return ((x - x.mean()) / x.std()).fillna(0).to_numpy()


def projection(frame: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    x = numbers(frame)
    z = x @ rng.normal(size=x.shape[1])
    return (z - z.mean()) / z.std()


def draw(population: pd.DataFrame, rng: np.random.Generator, weights: np.ndarray | None = None) -> pd.DataFrame:
    chances = None if weights is None else weights / weights.sum()
    return population.iloc[rng.choice(len(population), ROWS, p=chances)].reset_index(drop=True)


def new_shares(population: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    counts = population["label"].value_counts()
    shares = pd.Series(rng.dirichlet(np.ones(len(counts))), counts.index)
    return draw(population, rng, population["label"].map(shares / counts).to_numpy(float))


def offset(population: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    batch, features = draw(population, rng), population.columns.drop("label")
    for name in rng.choice(features, max(1, len(features) // 4), replace=False):
        if pd.api.types.is_numeric_dtype(batch[name]):
            batch[name] = batch[name] + 0.5 * population[name].std()
        else:
            batch.loc[rng.random(ROWS) < 0.25, name] = population[name].value_counts().index[-1]
    return batch


def tilt(population: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return draw(population, rng, np.exp(0.75 * projection(population, rng)))


def flip(population: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    batch = draw(population, rng)
    z, classes = projection(batch, rng), np.sort(population["label"].unique())
    changed = (z > np.quantile(z, 0.7)) & (rng.random(ROWS) < 0.5)
    others = (np.searchsorted(classes, batch["label"]) + rng.integers(1, len(classes), ROWS)) % len(classes)
    return batch.assign(label=np.where(changed, classes[others], batch["label"]))


def by_inversion(reference: pd.DataFrame, batch: pd.DataFrame) -> pd.Series:
    """The peer: a random forest's predicted shares, corrected by its confusion matrix."""
    x, y = numbers(pd.concat([reference, batch])), reference["label"].to_numpy()
    forest = RandomForestClassifier(50, random_state=0).fit(x[:ROWS], y)
    confusion = confusion_matrix(y, cross_val_predict(forest, x[:ROWS], y), normalize="true")
    predicted = (forest.predict(x[ROWS:])[:, None] == forest.classes_).mean(axis=0)
    shares = optimize.nnls(confusion.T, predicted)[0]
    return pd.Series(shares / shares.sum(), forest.classes_)


def trial(population: pd.DataFrame, rng: np.random.Generator) -> dict[str, float]:
    def compared(old: pd.DataFrame, new: pd.DataFrame, way: str | None, labelled: bool = True) -> roca.Comparison:
        return roca.compare(old, new if labelled else new.drop(columns="label"), "label", way)

    shuffled, reference = population.sample(frac=1, random_state=rng), draw(population, rng)
    first, second = shuffled[: len(shuffled) // 2][:ROWS], shuffled[len(shuffled) // 2 :][:ROWS]
    shifted, moved = new_shares(population, rng), offset(population, rng)
    estimate = compared(reference, shifted, "anticausal", labelled=False)
    truth, reported = shifted["label"].value_counts(normalize=True), ("cause", "mechanism", "both")
    covered = [low <= truth.get(name, 0) <= high for name, (low, high) in estimate.class_share_intervals.items()]
    return {
        "Two halves, causal: false alarm": compared(first, second, "causal").change in reported,
        "Two halves, anticausal: false alarm": compared(first, second, "anticausal").change in reported,
        "Two halves, anticausal, no labels: false alarm": compared(first, second, "anticausal", False).change
        in reported,
        "New class shares: `cause`": compared(reference, shifted, "anticausal").change == "cause",
        "New class shares, no labels: `cause`": estimate.change == "cause",
        "0.5 sd offset: `mechanism`": compared(reference, moved, "anticausal").change == "mechanism",
        "0.5 sd offset, no labels: `mechanism`": compared(reference, moved, "anticausal", False).change == "mechanism",
        "Tilted inputs, causal: `cause`": compared(reference, tilt(population, rng), "causal").change == "cause",
        "Changed labels, causal: `mechanism`": compared(reference, flip(population, rng), "causal").change
        == "mechanism",
        "Class shares, L1 error": pd.Series(estimate.class_shares).sub(truth, fill_value=0).abs().sum(),
        "The same by confusion inversion": by_inversion(reference, shifted).sub(truth, fill_value=0).abs().sum(),
        "Coverage of the shares' intervals": np.mean(covered),
    }


def tiny_offset(seed: int) -> bool:
    x, y = roca.simulate.anticausal(100_000, columns=20, classes=3, seed=seed)
    x.iloc[50_000:, :5] += 0.02 * x.iloc[:, :5].std()
    data = x.assign(label=y)
    news = (data[50_000:], x[50_000:])
    return any(roca.compare(data[:50_000], new, "label", "anticausal").change != "none" for new in news)


def main(folder: str, trials: str = "20") -> None:
    table = defaultdict(dict)
    for name in SETS:
        population = pd.read_parquet(Path(folder) / f"{name}.parquet").astype({"label": str})
        # A class of two rows cannot be drawn from as a population.
        population = population.groupby("label").filter(lambda rows: len(rows) > 10)
        table[name] = pd.DataFrame([trial(population, np.random.default_rng(n)) for n in range(int(trials))]).mean()
    print(pd.DataFrame(table).assign(mean=lambda t: t.mean(axis=1)).round(3).to_string())
    print(f"A 0.02 sd offset at 50,000 rows was reported in {sum(map(tiny_offset, range(10)))} of 10 trials")


if __name__ == "__main__":
    main(*sys.argv[1:])

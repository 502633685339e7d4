"""How often `roca.compare` names a known change: python -m benchmarks.shift FOLDER [TRIALS]

FOLDER holds waveform, letter, dry_bean, nursery and krkp as Parquet, each with a column `label`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import cross_val_predict

import roca
from roca.settings import Direction

SETS = ("waveform", "letter", "dry_bean", "nursery", "krkp")
ROWS = 2000
# A class of a few rows cannot be drawn from as a population.
MIN_CLASS_ROWS = 11

# The sizes of the changes. Offsets are in standard deviations.
OFFSET = 0.5
OVERWRITTEN_SHARE = 0.25
TILT = 0.75
# Half of the rows above this quantile get another label, which is 15% of all rows.
FLIPPED_ABOVE = 0.7

# An offset that is significant with this many rows, yet too small to report.
TINY_OFFSET = 0.02
TINY_OFFSET_ROWS = 50_000
TINY_OFFSET_TRIALS = 10


def standardised_features(frame: pd.DataFrame) -> np.ndarray:
    """The features as numbers, with an indicator for each category: (rows, columns)."""
    x = pd.get_dummies(frame.drop(columns="label")).astype(float)
    return ((x - x.mean()) / x.std()).fillna(0).to_numpy()


def random_projection(frame: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
    """Each row's standardised position along a random direction: (rows,)."""
    x = standardised_features(frame)
    position = x @ rng.normal(size=x.shape[1])
    return (position - position.mean()) / position.std()


def draw(population: pd.DataFrame, rng: np.random.Generator, weights: np.ndarray | None = None) -> pd.DataFrame:
    """Draw a batch with replacement."""
    chances = None if weights is None else weights / weights.sum()
    rows = rng.choice(len(population), ROWS, p=chances)
    return population.iloc[rows].reset_index(drop=True)


def draw_with_new_shares(population: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Change P(Y), to random class shares."""
    counts = population["label"].value_counts()
    shares = pd.Series(rng.dirichlet(np.ones(len(counts))), counts.index)
    weights = population["label"].map(shares / counts).to_numpy(float)
    return draw(population, rng, weights)


def draw_with_offset(population: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Change P(X|Y) in a quarter of the columns. Numbers get an offset, and some categories become the rarest."""
    batch = draw(population, rng)
    features = population.columns.drop("label")
    for name in rng.choice(features, max(1, len(features) // 4), replace=False):
        if pd.api.types.is_numeric_dtype(batch[name]):
            batch[name] = batch[name] + OFFSET * population[name].std()
        else:
            rarest = population[name].value_counts().index[-1]
            batch.loc[rng.random(ROWS) < OVERWRITTEN_SHARE, name] = rarest
    return batch


def draw_with_tilted_inputs(population: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Change P(X), by favouring rows that lie far along a random direction."""
    weights = np.exp(TILT * random_projection(population, rng))
    return draw(population, rng, weights)


def draw_with_flipped_labels(population: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Change P(Y|X), by giving another label to half of the rows in a random region."""
    batch = draw(population, rng)
    position = random_projection(batch, rng)
    is_in_region = position > np.quantile(position, FLIPPED_ABOVE)
    is_flipped = is_in_region & (rng.random(ROWS) < 0.5)

    classes = np.sort(population["label"].unique())
    codes = np.searchsorted(classes, batch["label"])
    other_codes = (codes + rng.integers(1, len(classes), ROWS)) % len(classes)
    return batch.assign(label=np.where(is_flipped, classes[other_codes], batch["label"]))


def shares_by_inversion(reference: pd.DataFrame, batch: pd.DataFrame) -> pd.Series:
    """The peer: a random forest's predicted shares, corrected by its confusion matrix."""
    x = standardised_features(pd.concat([reference, batch]))
    old_x = x[:ROWS]
    new_x = x[ROWS:]
    old_y = reference["label"].to_numpy()

    forest = RandomForestClassifier(n_estimators=50, random_state=0).fit(old_x, old_y)
    confusion = confusion_matrix(old_y, cross_val_predict(forest, old_x, old_y), normalize="true")
    predicted_shares = (forest.predict(new_x)[:, None] == forest.classes_).mean(axis=0)
    shares, _ = optimize.nnls(confusion.T, predicted_shares)
    return pd.Series(shares / shares.sum(), forest.classes_)


def l1_error(estimate: pd.Series, truth: pd.Series) -> float:
    return estimate.sub(truth, fill_value=0).abs().sum()


def without_labels(batch: pd.DataFrame) -> pd.DataFrame:
    return batch.drop(columns="label")


def named_change(old: pd.DataFrame, new: pd.DataFrame, direction: Direction) -> str:
    return roca.compare(old, new, "label", direction).change


def reports_change(old: pd.DataFrame, new: pd.DataFrame, direction: Direction) -> bool:
    return named_change(old, new, direction) in ("cause", "mechanism", "both")


def trial(population: pd.DataFrame, rng: np.random.Generator) -> dict[str, float]:
    """Make each kind of change once. Gives a score for each row of the printed table."""
    shuffled = population.sample(frac=1, random_state=rng)
    half = len(shuffled) // 2
    first = shuffled[:half].head(ROWS)
    second = shuffled[half:].head(ROWS)

    reference = draw(population, rng)
    new_shares = draw_with_new_shares(population, rng)
    offset = draw_with_offset(population, rng)
    tilted = draw_with_tilted_inputs(population, rng)
    flipped = draw_with_flipped_labels(population, rng)

    def names(expected: str, new: pd.DataFrame, direction: Direction) -> bool:
        return named_change(reference, new, direction) == expected

    estimate = roca.compare(reference, without_labels(new_shares), "label", "anticausal")
    true_shares = new_shares["label"].value_counts(normalize=True)
    covered = [low <= true_shares.get(name, 0) <= high for name, (low, high) in estimate.class_share_intervals.items()]
    return {
        "Two halves, causal: false alarm": reports_change(first, second, "causal"),
        "Two halves, anticausal: false alarm": reports_change(first, second, "anticausal"),
        "Two halves, anticausal, no labels: false alarm": reports_change(first, without_labels(second), "anticausal"),
        "New class shares: `cause`": names("cause", new_shares, "anticausal"),
        "New class shares, no labels: `cause`": estimate.change == "cause",
        f"{OFFSET} sd offset: `mechanism`": names("mechanism", offset, "anticausal"),
        f"{OFFSET} sd offset, no labels: `mechanism`": names("mechanism", without_labels(offset), "anticausal"),
        "Tilted inputs, causal: `cause`": names("cause", tilted, "causal"),
        "Changed labels, causal: `mechanism`": names("mechanism", flipped, "causal"),
        "Class shares, L1 error": l1_error(pd.Series(estimate.class_shares), true_shares),
        "The same by confusion inversion": l1_error(shares_by_inversion(reference, new_shares), true_shares),
        "Coverage of the shares' intervals": np.mean(covered),
    }


def reports_tiny_offset(seed: int) -> bool:
    """Whether a negligible offset in 5 of 20 columns is reported, with new labels or without."""
    x, y = roca.simulate.anticausal(2 * TINY_OFFSET_ROWS, columns=20, classes=3, seed=seed)
    x.iloc[TINY_OFFSET_ROWS:, :5] += TINY_OFFSET * x.iloc[:, :5].std()
    data = x.assign(label=y)
    reference = data[:TINY_OFFSET_ROWS]
    new = data[TINY_OFFSET_ROWS:]
    return any(named_change(reference, batch, "anticausal") != "none" for batch in (new, without_labels(new)))


def read_population(path: Path) -> pd.DataFrame:
    population = pd.read_parquet(path).astype({"label": str})
    return population.groupby("label").filter(lambda rows: len(rows) >= MIN_CLASS_ROWS)


def main(folder: str, trials: str = "20") -> None:
    table = pd.DataFrame()
    for name in SETS:
        population = read_population(Path(folder) / f"{name}.parquet")
        scores = [trial(population, np.random.default_rng(seed)) for seed in range(int(trials))]
        table[name] = pd.DataFrame(scores).mean()
    table["mean"] = table.mean(axis=1)
    print(table.round(3).to_string())

    reported = sum(reports_tiny_offset(seed) for seed in range(TINY_OFFSET_TRIALS))
    print(
        f"A {TINY_OFFSET} sd offset at {TINY_OFFSET_ROWS:,} rows was reported "
        f"in {reported} of {TINY_OFFSET_TRIALS} trials"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])

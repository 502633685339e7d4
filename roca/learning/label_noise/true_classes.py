"""What the features alone say of each row's class."""

import numpy as np

from roca.learning.ensemble import fit_ensemble
from roca.learning.label_noise.judge import fit_judge
from roca.learning.training import Training, group_copies
from roca.runtime.seeding import stream
from roca.table.dataset import Dataset
from roca.table.row_hashes import hash_rows


def predict_classes(dataset: Dataset, seed: int) -> np.ndarray:
    """For the rows that count, each by learners that have not seen its label: (rows, classes)."""
    rng = stream(seed, "classes by features")
    sample = dataset.training_sample
    encoder = dataset.encoder.for_learners(sample)
    y = dataset.target.codes(sample)
    groups = group_copies(hash_rows(sample, dataset.summary.features, is_exact=True))
    training = Training(encoder.encode_by_column(sample), y, len(dataset.target.classes), groups)
    ensemble, held_out = fit_ensemble(training, rng)
    has_more_rows = dataset.summary.rows > sample.num_rows
    judge = fit_judge(held_out, y, rng, has_more_rows)
    if not has_more_rows:
        return judge.class_probabilities(held_out)
    ensemble = ensemble.only(judge.sources)
    tables = (table for part in dataset.parts for table, _ in dataset.target.tables(part))
    predicted = np.concatenate(
        [judge.class_probabilities(ensemble.predict(encoder.encode_by_column(table))) for table in tables]
    )
    predicted[dataset.training_positions] = judge.class_probabilities(held_out)
    return predicted

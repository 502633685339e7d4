"""A consensus in which the features have a say too."""

import numpy as np

from roca.crowd.dawid_skene import Consensus, fit_consensus
from roca.crowd.ratings import Ratings, fit_ratings
from roca.learning.label_noise.true_classes import predict_classes
from roca.learning.numbers.errors import fit_number_model
from roca.table.dataset import Dataset
from roca.table.items import Crowd
from roca.table.row_hashes import hash_rows
from roca.table.scan import PlaceFinder, scan_rows

# The model may be wrong, so this share of its word is replaced by the classes' shares.
_DISTRUST = 0.1


def consensus_of_items(crowd: Crowd, by_item: Dataset, seed: int) -> Consensus | Ratings:
    """For a data set that was read from the crowd's own rows. It may lack some, such as unreadable images."""
    finder = PlaceFinder(np.arange(by_item.summary.rows))
    places = scan_rows(by_item, [finder]).tallies[0].places
    return consensus_with_features(crowd, by_item, crowd.answers.item[np.searchsorted(crowd.places, places)], seed)


def consensus_with_features(crowd: Crowd, by_item: Dataset, items: np.ndarray, seed: int) -> Consensus | Ratings:
    """`by_item` is labelled by the answers alone. `items` has the crowd's item for each of its rows that count."""
    if crowd.numbers is not None:
        expected = np.full(crowd.answers.items, np.nan)
        expected[items] = _expected_numbers(by_item, seed)
        return fit_ratings(crowd.answers, crowd.numbers, expected)
    shares = crowd.consensus.probabilities.mean(axis=0)
    prior = np.tile(shares, (crowd.answers.items, 1))
    learnt = [crowd.classes.index(name) for name in by_item.target.classes]
    predicted = predict_classes(by_item, seed) * shares[learnt].sum()
    cells = np.ix_(items, np.array(learnt))
    prior[cells] += (1 - _DISTRUST) * (predicted - prior[cells])
    return fit_consensus(crowd.answers, prior)


def _expected_numbers(by_item: Dataset, seed: int) -> np.ndarray:
    model = fit_number_model(by_item, seed)
    target = by_item.target
    tables = (table for part in by_item.parts for table, _ in target.tables(part))
    features = by_item.summary.features
    scores = (model.score(table, hash_rows(table, features, is_exact=True), target.numbers(table)) for table in tables)
    return np.concatenate([each.expected for each in scores])

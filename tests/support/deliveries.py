"""Monthly deliveries of simulated trips and houses, sound until a test spoils one."""

import numpy as np
import pandas as pd

CLASSES = ["early", "late", "on_time"]


def trips(seed, rows=600, shares=(1 / 3, 1 / 3, 1 / 3), separation=2.0):
    """Anticausal: the class sets the two delays."""
    rng = np.random.default_rng(seed)
    y = rng.choice(3, rows, p=shares)
    distance = rng.lognormal(5, 0.5, rows)
    return pd.DataFrame(
        {
            "distance": distance.round(1),
            "fare": (20 + 0.3 * distance * rng.lognormal(0, 0.2, rows)).round(2),
            "temperature": rng.normal(15, 6, rows).round(1),
            "boarding": (rng.normal(size=rows) + separation * np.array([-1, 1, 0])[y]).round(3),
            "taxiing": (rng.normal(size=rows) + separation * np.array([-1, -1, 1])[y]).round(3),
            "carrier": rng.choice(["north", "south", "west"], rows, p=[0.5, 0.3, 0.2]),
            "label": np.array(CLASSES)[y],
        }
    )


def with_wrong_labels(data, is_wrong):
    following = data["label"].map(dict(zip(CLASSES, [*CLASSES[1:], CLASSES[0]], strict=True)))
    return data.assign(label=data["label"].mask(is_wrong, following))


def swapped_classes(data):
    return data.replace({"label": {"early": "late", "late": "early"}})


def in_kilometres(data):
    return data.assign(distance=data["distance"] * 1.609)


def houses(seed, rows=600):
    """Causal: the columns set the price."""
    rng = np.random.default_rng(seed)
    columns = ["area", "plot", "age", "station", "noise", "sun"]
    data = pd.DataFrame(rng.normal(50, 10, (rows, len(columns))).round(1), columns=columns)
    worth = 30 * data["area"] + 12 * data["plot"] - 9 * data["age"] - 6 * data["station"]
    return data.assign(price=(1000 + worth + rng.normal(0, 90, rows)).round(2))


def rides(month):
    """Trips with a duration, a flag, accents and ids. The store in fixtures/store-cb97ccc holds months 1 to 4."""
    rng = np.random.default_rng(100 + month)
    data = trips(month, rows=200, separation=3.0)
    data = with_wrong_labels(data, rng.random(len(data)) < 0.06)
    return data.assign(
        ride=[f"ride-{month}-{number}" for number in range(len(data))],
        wait=pd.to_timedelta(rng.integers(10, 900, len(data)), unit="s").astype("timedelta64[ns]"),
        member=rng.random(len(data)) < 0.4,
        town=rng.choice(["M\u00e1laga", "Ma\u0301laga", "Soria"], len(data), p=[0.3, 0.3, 0.4]),
    )


def answered_by_a_crowd(data, seed=0, skills=(0.95, 0.9, 0.85, 0.34, 0.34)):
    """One row for each answer, in no order. The last two labellers only guess."""
    rng = np.random.default_rng(seed)
    answers = []
    for number, skill in enumerate(skills):
        once = with_wrong_labels(data, np.ones(len(data), bool))
        wrong = once["label"].where(rng.random(len(data)) < 0.5, with_wrong_labels(once, once.index >= 0)["label"])
        label = data["label"].where(rng.random(len(data)) < skill, wrong)
        answers.append(data.assign(item=[f"t{seed}-{row}" for row in data.index], labeller=f"w{number}", label=label))
    return pd.concat(answers).sample(frac=1, random_state=seed).reset_index(drop=True)


def booked(seed, rows=400):
    """Trips whose classes lie far apart, each with an id and a labeller."""
    data = trips(seed, rows, separation=4.0)
    return data.assign(trip=[f"t{seed}-{row}" for row in range(rows)], labeller=[f"w{row % 4}" for row in range(rows)])


def with_codes(data, rows):
    """A thermometer's code for no reading, in these rows."""
    return data.assign(temperature=data["temperature"].mask(data.index.isin(rows), -999.0))

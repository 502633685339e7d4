"""Each kind of fault is named, and what only looks like one is not."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import roca
from tests.support.data import SHARED, nights
from tests.support.deliveries import in_kilometres, swapped_classes, trips, with_wrong_labels

EARLIER = [trips(seed) for seed in range(4)]
NEW = trips(9)


def compared(new, earlier=EARLIER, **options):
    return roca.compare(earlier, new, label="label", direction="anticausal", **options)


def found(comparison):
    return [(problem.kind, problem.names) for problem in comparison.problems]


def masked(column, every, value=np.nan):
    return lambda data: data.assign(**{column: data[column].mask(data.index % every > 0, value)})


FAULTS = [
    (lambda d: d.drop(columns="fare"), "missing_column", ["fare"], "`fare` is missing"),
    (masked("fare", 7), "missing_values", ["fare"], "empty in 86%"),
    (masked("carrier", 2, None), "missing_values", ["carrier"], "empty in 50%"),
    (lambda d: d.assign(fare=None), "missing_values", ["fare"], "empty in 100%"),
    (masked("fare", 2, -1), "stuck_values", ["fare"], "is -1 in 300 rows (50%)"),
    (lambda d: d.assign(temperature=0), "stuck_values", ["temperature"], "is 0 in 600 rows"),
    (lambda d: d.assign(carrier="unknown"), "stuck_values", ["carrier"], "is `unknown` in 600 rows"),
    (in_kilometres, "rescaled", ["distance"], "kilometres for miles?"),
    (lambda d: d.assign(boarding=d["boarding"] / 60), "rescaled", ["boarding"], "times its usual size"),
    (lambda d: d.assign(temperature=d["temperature"] * 1.8 + 32), "rescaled", ["temperature"], "Fahrenheit"),
    (lambda d: d.assign(fare=d["distance"], distance=d["fare"]), "swapped_columns", ["distance", "fare"], "places"),
    (swapped_classes, "swapped_classes", ["early", "late"], "change places"),
    (lambda d: with_wrong_labels(d, d.index >= 0), "swapped_classes", ["early", "on_time", "late"], "ring"),
    (lambda d: with_wrong_labels(d, d.index % 5 == 0), "label_errors", [], "more wrong labels"),
    (lambda d: d.assign(refund=d["label"].str.len() + d["fare"] / 1e3), "leak", ["refund"], "gives the label away"),
    (lambda d: d.assign(fare=d["fare"].where(d["label"] == "late")), "leak", ["fare"], "is `late`"),
    (lambda d: EARLIER[1].sample(frac=1, random_state=0), "resent", [], "All the rows were in earlier delivery 2"),
    (lambda d: pd.concat([d[:300], EARLIER[3][:300]]), "resent", [], "50% of the rows"),
    (lambda d: pd.concat([d, d[:200]]), "duplicates", [], "25% of the rows (200)"),
    (lambda d: d[:90], "row_count", [], "90 rows, where 600 are usual"),
    (lambda d: d[:3], "row_count", [], "3 rows"),
    (lambda d: d.assign(fare=d["fare"].astype(str) + " EUR"), "changed_type", ["fare"], "held numbers"),
    (lambda d: d.assign(fare=d["fare"].astype(object).mask(d.index == 7, "free")), "changed_type", ["fare"], "'free'"),
    (lambda d: d.assign(carrier=d["carrier"].factorize()[0]), "changed_type", ["carrier"], "now holds numbers"),
    (lambda d: d.assign(carrier=d["carrier"].str[0]), "new_category", ["carrier"], "`n`, `s` and `w`"),
]


@pytest.mark.parametrize(("spoil", "kind", "names", "words"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_a_fault_is_rejected_and_named_once(spoil, kind, names, words):
    result = compared(spoil(NEW))
    assert result.decision == "reject"
    assert found(result) == [(kind, names)]
    assert words in result.problems[0].sentence
    assert result.problems[0].pictures.drawn
    result.save("page.html")
    everything = result.model_dump_json().lower()
    assert "keep the model" not in everything
    assert "retrain" not in everything


@pytest.mark.parametrize(
    ("change", "kind", "names"),
    [
        (lambda d: d.assign(wind=np.random.default_rng(0).normal(size=len(d))), "new_column", ["wind"]),
        (lambda d: d.replace({"carrier": {"west": "east"}}), "new_category", ["carrier"]),
        (lambda d: d.assign(label=d["label"].mask(d.index < 8, "diverted")), "new_class", ["diverted"]),
        (lambda d: d[:200], "row_count", []),
    ],
)
def test_what_may_be_a_fault_is_reviewed(change, kind, names):
    result = compared(change(NEW))
    assert result.decision == "review"
    assert found(result) == [(kind, names)]
    assert result.advice.startswith("Check this with the vendor first")


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d,
        lambda d: d[list(reversed(d.columns))],
        lambda d: d.astype({"fare": str, "distance": "float32", "carrier": "category"}),
        lambda d: d.assign(fare=d["fare"] * 1.08),
        lambda d: d.assign(temperature=d["temperature"] + 8),
        lambda d: d.assign(exported="2026-05-01"),
    ],
)
def test_a_sound_delivery_is_accepted(change):
    result = compared(change(NEW))
    assert result.decision == "accept"
    assert result.problems == []


def test_a_column_that_follows_the_class_is_not_stuck_when_one_class_grows():
    def with_refunds(data):
        is_refunded = (data["label"] == "late") & (data.index % 3 > 0)
        return data.assign(refund=data["fare"].where(is_refunded, 0), gate=data["fare"].where(~is_refunded))

    earlier = [with_refunds(trips(seed, shares=(0.1, 0.8, 0.1))) for seed in range(4)]
    result = compared(with_refunds(trips(9, shares=(0.45, 0.1, 0.45))), earlier)
    assert {problem.kind for problem in result.problems} <= {"drift"}


def test_columns_with_like_values_are_told_apart_by_their_correlations():
    def causal(seed):
        x = pd.DataFrame(np.random.default_rng(seed).normal(size=(600, 4)), columns=list("abcd"))
        return x.assign(label=x["a"] > 0.3 * x["b"])

    new = causal(9)
    result = compared(new.assign(a=new["b"], b=new["a"]), [causal(seed) for seed in range(4)])
    assert found(result) == [("swapped_columns", ["a", "b"])]


def test_two_faults_are_both_named():
    assert found(compared(swapped_classes(in_kilometres(NEW)))) == [
        ("rescaled", ["distance"]),
        ("swapped_classes", ["early", "late"]),
    ]


def test_a_new_column_hides_neither_swapped_classes_nor_the_comparison():
    result = compared(swapped_classes(NEW).assign(wind=NEW["fare"].to_numpy()[::-1]))
    assert [kind for kind, _ in found(result)] == ["swapped_classes", "new_column"]
    assert result.change == "mechanism"
    assert result.column_differences == ["'wind' is new"]


def test_a_bad_labeller_is_named_and_is_no_feature():
    def labelled(data):
        return data.assign(annotator=np.resize(["team_a", "team_b", "team_c", "team_d"], len(data)))

    earlier = [labelled(data) for data in EARLIER]
    careless = with_wrong_labels(labelled(NEW), NEW.index % 8 == 1)
    roles = {"annotator": "labeller"}
    assert found(compared(careless, earlier, roles=roles)) == [("labeller", ["team_b"])]
    assert found(compared(labelled(NEW), earlier, roles=roles)) == []

    first = roca.audit(careless.drop(columns="label"), careless["label"], roles=roles, bootstraps=2, surrogates=39)
    assert first.decision == "review"
    assert found(first) == [("labeller", ["team_b"])]
    assert "annotator" not in first.dataset.features


def test_ids_show_repeats_that_the_values_do_not():
    earlier = [data.assign(row=data.index + 1000 * number) for number, data in enumerate(EARLIER)]
    roles = {"row": "id"}
    assert found(compared(NEW.assign(row=NEW.index + 9000), earlier, roles=roles)) == []
    assert found(compared(NEW.assign(row=NEW.index // 2 + 9000), earlier, roles=roles)) == [
        ("rule", ["row"]),
        ("duplicates", ["row"]),
    ]

    corrected = compared(earlier[-1].assign(fare=earlier[-1]["fare"] + 1), earlier, roles=roles)
    assert corrected.decision == "review"
    assert found(corrected) == [("resent", ["row"])]


def test_a_growing_table_repeats_rows_by_nature():
    whole = trips(0, 3000, separation=0.5)
    result = compared(whole, [whole[:rows] for rows in (2200, 2400, 2600, 2800)])
    assert result.decision == "accept"
    assert result.score.accuracy < 0.65, "the model must not be scored on rows that it has seen"


def test_rows_that_repeat_by_chance_are_neither_resent_nor_duplicates():
    def coarse(data):
        return data[["boarding", "taxiing", "carrier", "label"]].round()

    earlier = [coarse(data) for data in EARLIER]
    assert found(compared(coarse(NEW), earlier)) == []
    assert found(compared(earlier[2][::-1], earlier)) == [("resent", [])]


def test_counts_come_from_all_rows():
    earlier = [trips(seed, 3000) for seed in range(3)]
    new = trips(9, 3000)
    new = pd.concat([new, new[:750]], ignore_index=True)
    new.loc[2000, "carrier"] = "east"
    result = compared(new, earlier, sample_rows=100)
    assert found(result) == [("duplicates", []), ("new_category", ["carrier"])]
    assert "20% of the rows (750)" in result.problems[0].sentence
    assert "in 1 row " in result.problems[1].sentence


@pytest.mark.parametrize("count", [1, 2])
def test_without_a_usual_range_a_fault_is_only_suspected(count):
    result = compared(in_kilometres(NEW), EARLIER[:count])
    assert result.decision == "review"
    assert found(result) == [("rescaled", ["distance"])]
    assert compared(NEW, EARLIER[:count]).decision == "accept"


@pytest.mark.parametrize("spoil", [in_kilometres, swapped_classes, masked("fare", 7), lambda d: d.drop(columns="fare")])
def test_a_change_that_the_baseline_has_admitted_is_no_fault_again(spoil):
    result = compared(spoil(NEW), [*EARLIER, spoil(trips(8))])
    assert result.decision != "reject"


def test_a_delivery_without_labels_is_checked_as_far_as_it_can_be():
    sound = compared(NEW.drop(columns="label"))
    assert sound.decision == "accept"
    assert found(sound) == [("no_labels", [])]
    assert "swapped classes" in " ".join(sound.not_checked)
    assert found(compared(in_kilometres(NEW).drop(columns="label")))[0] == ("rescaled", ["distance"])


def test_earlier_deliveries_may_have_one_class_or_no_labels():
    earlier = [*EARLIER, trips(5).drop(columns="label"), trips(6, shares=(1, 0, 0))]
    result = compared(NEW, earlier)
    assert result.decision == "accept"
    assert "earlier delivery 5" not in result.baseline
    assert "earlier delivery 6" in result.baseline


@pytest.mark.parametrize(
    ("earlier", "options", "message"),
    [
        ([], {}, "is empty"),
        ([NEW.assign(label="one")], {}, "single class"),
        ([NEW.drop(columns="label")], {}, "no column 'label'"),
        (EARLIER, {"roles": {"rater": "labeller"}}, "no column 'rater'"),
        (EARLIER, {"roles": {"fare": "time", "distance": "time"}}, "only one column"),
    ],
)
def test_bad_arguments_are_refused(earlier, options, message):
    with pytest.raises(roca.InputError, match=message):
        compared(NEW, earlier, **options)


def test_a_column_keeps_its_role_in_a_smaller_delivery():
    def with_cities(seed, rows):
        return trips(seed, rows).assign(city=[f"city {n}" for n in np.random.default_rng(seed).integers(80, size=rows)])

    result = compared(with_cities(1, 100), with_cities(0, 1200))
    assert result.column_differences == []
    assert result.change == "none"


def test_a_first_delivery_is_judged_by_what_it_shows_alone():
    def audited(data):
        return roca.audit(data.drop(columns="label"), data["label"], bootstraps=2, surrogates=39)

    sound = audited(NEW)
    assert sound.decision == "accept"
    assert "no baseline" in sound.acceptance.not_checked[0]
    faulty = audited(pd.concat([NEW, NEW]).assign(refund=lambda d: d["fare"].where(d["label"] == "late"), tip=0))
    assert faulty.decision == "review"
    assert found(faulty) == [("leak", ["refund"]), ("duplicates", []), ("stuck_values", ["tip"])]


def test_the_swiss_hospital_records_no_cholesterol():
    path = SHARED / "streams/heart_by_hospital.parquet"
    if not path.exists():
        pytest.skip("the real data sets are not here")
    hospitals = {name: rows.drop(columns="period") for name, rows in pd.read_parquet(path).groupby("period")}
    swiss = hospitals.pop("Switzerland")
    for earlier in (list(hospitals.values()), list(hospitals.values())[:2]):
        result = compared(swiss, earlier)
        assert result.decision != "accept"
        assert ("stuck_values", ["chol"]) in found(result)


def test_classes_that_grew_more_alike_are_not_rejected_as_wrong_labels():
    assert compared(trips(9, separation=0.8)).decision == "review"


@settings(max_examples=12)
@given(
    way=st.sampled_from(["causal", "anticausal"]),
    features=st.sampled_from(["independent", "correlated", "skewed", "heavy_tailed", "clustered", "categorical"]),
    deliveries=st.integers(2, 6),
    rows=st.integers(40, 300),
    columns=st.integers(2, 30),
    seed=st.integers(0, 1000),
)
def test_cuts_of_one_table_are_never_rejected(way, features, deliveries, rows, columns, seed):
    *earlier, new = nights(deliveries, rows, way=way, features=features, columns=columns, seed=seed)
    assert compared(new, earlier).decision != "reject"


def test_a_column_that_counts_time_may_start_again():
    def dated(data, month):
        return data.assign(month=np.where(data.index < 3, month - 1, month), day=30 * (month - 1) + data.index % 30)

    earlier = [dated(data, month) for month, data in enumerate(EARLIER, 9)]
    assert {problem.kind for problem in compared(dated(NEW, 1), earlier).problems} <= {"drift"}
    assert found(compared(dated(EARLIER[0], 13), earlier)) == [("resent", [])]


def test_gaps_in_unlabelled_rows_count_on_both_sides():
    def half_pending(data):
        return data.assign(**{name: data[name].mask(data.index % 2 == 0) for name in ("label", "fare")})

    assert found(compared(half_pending(NEW), [half_pending(data) for data in EARLIER])) == []


def test_a_tiny_earlier_delivery_does_not_tell_what_is_usual():
    earlier = [*EARLIER, trips(7, 4).assign(fare=np.nan)]
    assert found(compared(masked("fare", 7)(NEW), earlier)) == [("missing_values", ["fare"])]


@pytest.mark.parametrize(
    ("cell", "kind"), [(None, "missing_values"), (np.zeros(4), "missing_values"), ("x", "changed_type")]
)
def test_a_broken_column_of_vectors_is_named(cell, kind):
    earlier = [data.assign(vector=list(np.random.default_rng(0).normal(size=(600, 4)))) for data in EARLIER]
    assert found(compared(NEW.assign(vector=[cell] * 600), earlier)) == [(kind, ["vector"])]


def test_a_renamed_column_is_no_leak():
    result = compared(NEW.rename(columns={"taxiing": "taxi"}))
    assert found(result) == [("missing_column", ["taxiing"]), ("new_column", ["taxi"])]
    assert "renamed to `taxi`?" in result.problems[0].sentence


def test_the_first_half_of_a_scale_is_not_other_units():
    earlier = [data.assign(month=data.index % 12 + 1) for data in EARLIER]
    assert found(compared(NEW.assign(month=NEW.index % 6 + 1), earlier)) == [("missing_range", ["month"])]


def test_where_case_is_kept_another_spelling_is_a_fault():
    new = trips(9).replace({"label": {"late": "Late"}})
    result = roca.compare([trips(1)], new, "label", "anticausal", case="keep")
    assert result.decision == "reject"
    assert "another spelling of `late`" in result.problems[0].sentence

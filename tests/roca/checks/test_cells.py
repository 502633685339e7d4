"""Faults in some of the rows are found, explained and listed. Changes in the world are not taken for them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import roca
from roca.checks.cells.spellings import find_misspellings
from roca.table.ranges import Limits
from tests.support.data import SMALL
from tests.support.deliveries import houses, trips

ROWS = 400
EARLIER = [trips(seed, ROWS) for seed in range(3)]
NEW = trips(9, ROWS)
RNG = np.random.default_rng(0)
FEW = NEW.index % 40 == 7
MANY = RNG.random(ROWS) < 0.15


def compared(new, earlier=EARLIER, **options):
    return roca.compare(earlier, new, label="label", direction="anticausal", **options)


def alarms(result):
    return [(problem.kind, problem.names[:1]) for problem in result.problems if problem.decision != "accept"]


def spoilt(column, rows, values):
    return NEW.assign(**{column: NEW[column].mask(rows, values)})


@pytest.mark.parametrize(
    ("column", "rows", "values", "decision", "words"),
    [
        ("distance", FEW, NEW["distance"] * 1000, "reject", "is 1,000 times too large in 10 rows"),
        ("fare", MANY, NEW["fare"] / 100, "reject", "is 100 times too small"),
        ("fare", MANY, -NEW["fare"], "reject", "has the wrong sign"),
        ("distance", MANY, NEW["distance"] * 2.54, "reject", "centimetres for inches?"),
        ("temperature", MANY, NEW["temperature"] + 273.15, "reject", "kelvins for Celsius?"),
        ("temperature", MANY, NEW["temperature"] + 40, "review", "too high"),
        ("temperature", FEW, NEW["temperature"] + 0.0123, "review", "has more digits than usual"),
        ("fare", MANY, NEW["fare"].round(-1), "review", "was rounded to multiples of 10"),
        ("boarding", MANY, NEW["fare"], "reject", "holds the value of `fare`"),
        ("carrier", FEW, NEW["carrier"].str[:-1] + "x", "reject", "holds other spellings"),
    ],
)
def test_damaged_cells_are_explained_and_listed(column, rows, values, decision, words):
    result = compared(spoilt(column, rows, values))
    assert alarms(result) == [("implausible_values", [column])]
    assert result.decision == decision
    assert words in result.problems[0].sentence
    flagged = result.flags["row"]
    assert rows[flagged].mean() >= 0.95
    assert len(flagged) == result.problems[0].rows >= 0.9 * rows.sum()
    assert "retrain" not in result.model_dump_json().lower()


def test_a_flag_gives_the_value_and_what_would_restore_it():
    result = compared(spoilt("distance", FEW, NEW["distance"] * 1000).set_axis(range(1000, 1000 + ROWS)))
    first = result.flags.iloc[0]
    assert list(first[["row", "kind", "column", "reason"]]) == [
        7,
        "implausible_values",
        "distance",
        "1,000 times too large",
    ]
    assert first["expected"] == pytest.approx(NEW["distance"][7])
    assert first["value"] == pytest.approx(1000 * NEW["distance"][7])
    result.save("page.html")
    assert "The flagged rows" in Path("page.html").read_text()


@pytest.mark.parametrize(
    ("new", "kind", "name", "words"),
    [
        (spoilt("fare", FEW, np.nan), "missing_values", "fare", "is empty in 2%"),
        (spoilt("fare", FEW, -999), "stuck_values", "fare", "is -999 in 10 rows"),
        (NEW.assign(fare=NEW["fare"].clip(upper=110)), "stuck_values", "fare", "was it clipped there?"),
        (NEW.assign(boarding=RNG.permutation(NEW["boarding"])), "implausible_values", "boarding", "wrong rows?"),
        (NEW[NEW["carrier"] != "west"], "missing_category", "carrier", "is `west` in no row"),
        (NEW[NEW["temperature"] < 18], "missing_range", "temperature", "in next to no row"),
        (NEW[NEW["label"] != "late"], "missing_class", "late", "is missing"),
        (spoilt("label", NEW.index >= 250, NEW["label"].shift(1)), "label_errors", "label", "were the labels shifted?"),
        (spoilt("label", NEW.index >= 340, "late"), "label_errors", "label", "is that a default?"),
    ],
)
def test_other_faults_in_some_rows_are_named(new, kind, name, words):
    result = compared(new)
    assert alarms(result) == [(kind, [name])]
    assert words in result.problems[0].sentence


@pytest.mark.parametrize("edit", [lambda old: old.round(1), lambda old: old.assign(temperature=NEW["temperature"])])
def test_a_batch_that_is_sent_again_with_edits_is_resent(edit):
    problem = compared(edit(EARLIER[1])).problems[0]
    assert (problem.kind, problem.decision) == ("resent", "reject")
    assert "earlier delivery 2" in problem.sentence


def with_context(data):
    hours = pd.Timestamp("2026-05-01") + pd.to_timedelta(np.arange(len(data)) * 37 % len(data), unit="h")
    return data.assign(annotator=np.resize(["team_a", "team_b", "team_c", "team_d"], len(data)), at=hours)


@pytest.mark.parametrize(
    ("rows", "where"),
    [
        (lambda new: (new.index >= 100) & (new.index < 130), "rows 101 to 130"),
        (lambda new: new.index % 12 == 1, "the work of `team_b`"),
        (lambda new: (new["carrier"] == "west") & (new.index % 3 == 0), "rows where `carrier` is `west`"),
        (lambda new: new["at"] < "2026-05-02", "rows where `at` is from `2026-05-01 00:00"),
        (lambda new: MANY, None),
    ],
)
def test_the_place_where_flags_gather_is_named(rows, where):
    new = with_context(NEW)
    new = new.assign(fare=new["fare"].mask(rows(new), new["fare"] * 1000))
    [problem] = compared(new, [with_context(data) for data in EARLIER], roles={"at": "time"}).problems
    assert problem.where is None if where is None else problem.where.startswith(where)


def test_two_columns_that_changed_places_in_some_rows_are_named():
    def with_year(data):
        return data.assign(year=1950 + data.index % 70)

    new = with_year(NEW).astype({"year": float})
    new.loc[MANY, ["year", "temperature"]] = new.loc[MANY, ["temperature", "year"]].to_numpy()
    result = compared(new, [with_year(data) for data in EARLIER])
    assert "has changed places with" in result.problems[0].sentence
    assert set(result.flags["row"]) == set(new.index[MANY])


def test_values_that_never_go_together_are_found():
    def with_towns(data, seed):
        postcodes = np.random.default_rng(seed).integers(30, size=len(data))
        return data.assign(postcode=[f"P{code}" for code in postcodes], town=[f"T{code // 2}" for code in postcodes])

    new = with_towns(NEW, 9)
    new = new.assign(town=new["town"].mask(FEW, new["town"].shift(1)))
    result = compared(new, [with_towns(data, seed) for seed, data in enumerate(EARLIER)])
    assert set(result.problems[0].names) == {"postcode", "town"}
    assert FEW[result.flags["row"]].all()


def hourly(seed, level):
    """A series whose level wanders, as a temperature's does."""
    wandering = np.cumsum(np.random.default_rng(seed).normal(0, 0.4, ROWS))
    return trips(seed, ROWS).assign(temperature=(level + wandering).round(1))


def test_in_a_series_a_season_is_no_fault_but_spikes_are():
    earlier = [hourly(seed, level) for seed, level in enumerate((24, 20, 13, 7))]
    winter = hourly(9, -3)
    assert compared(winter, earlier).decision == "accept"
    result = compared(winter.assign(temperature=winter["temperature"].mask(MANY, winter["temperature"] + 12)), earlier)
    assert alarms(result) == [("implausible_values", ["temperature"])]
    assert MANY[result.flags["row"]].mean() > 0.9


def test_spikes_are_found_in_a_smooth_series_but_not_in_another_order_of_its_rows():
    def with_pressure(data, seed):
        return data.assign(pressure=hourly(seed + 20, 1000)["temperature"])

    earlier = [with_pressure(hourly(seed, level), seed) for seed, level in enumerate((24, 20, 13, 7))]
    new = with_pressure(hourly(9, 15), 9)
    spiked = new.assign(temperature=new["temperature"].mask(FEW, new["temperature"] + 6))
    result = compared(spiked, earlier)
    assert alarms(result) == [("implausible_values", ["temperature"])]
    assert set(new.index[FEW]) <= set(result.flags["row"])
    assert "leaps" not in str(compared(new.sample(frac=1, random_state=0), earlier))


def test_numbers_that_were_filled_downwards_are_found_but_not_sorted_or_doubled_rows():
    result = compared(NEW.assign(boarding=NEW["boarding"].mask(FEW).ffill()))
    assert "`boarding` repeats the row above" in result.problems[0].sentence
    assert set(NEW.index[FEW]) <= set(result.flags["row"])
    assert compared(NEW.sort_values("temperature")).decision == "accept"
    prices = np.random.default_rng(0).uniform(1, 90, 100).round(2)

    def with_articles(data):
        articles = (data["distance"] * 10).astype(int) % 100
        return data.assign(article=articles.map("A{}".format), price=prices[articles])

    assert not alarms(compared(with_articles(NEW).sort_values("article"), list(map(with_articles, EARLIER))))
    assert [kind for kind, _ in alarms(compared(NEW.iloc[np.arange(ROWS) // 2]))] == ["duplicates"]


def test_a_series_is_judged_at_the_density_of_its_sample():
    def wave(seed, rows):
        noise = np.random.default_rng(seed).normal(0, 0.3, rows)
        return trips(seed, rows).assign(temperature=(50 + 10 * np.sin(np.arange(rows) / 12) + noise).round(2))

    earlier = [wave(seed, 800) for seed in range(3)]
    new = wave(9, 2400)
    assert not alarms(compared(new, earlier, sample_rows=800))
    new.loc[1000:1099, "temperature"] = new["temperature"][999]
    flagged = set(compared(new, earlier, sample_rows=800).flags["row"])
    assert flagged >= set(range(1000, 1100))
    assert len(flagged) <= 110


def with_marks(data):
    return data.assign(marks=np.random.default_rng(int(data["fare"].sum())).integers(1, 11, len(data)))


def test_numbers_just_beyond_a_scale_are_found():
    new = with_marks(NEW)
    result = compared(new.assign(marks=new["marks"].mask(FEW, 12 + new.index % 3)), list(map(with_marks, EARLIER)))
    assert not alarms(compared(new.assign(marks=new["marks"].mask(FEW, 11)), list(map(with_marks, EARLIER))))
    assert alarms(result) == [("implausible_values", ["marks"])]
    assert set(new.index[FEW]) <= set(result.flags["row"])


@pytest.mark.parametrize(
    ("column", "values"),
    [("fare", NEW["fare"] * 100), ("fare", np.nan), ("temperature", 15.0123), ("carrier", "#west")],
)
def test_a_small_delivery_need_not_have_many_damaged_rows(column, values):
    earlier = [trips(seed, 150) for seed in range(6)]
    assert compared(NEW[:150], earlier).decision == "accept"
    result = compared(spoilt(column, NEW.index % 50 == 7, values)[:150], earlier)
    assert [names for _, names in alarms(result)] == [[column]]
    assert list(result.flags["row"]) == [7, 57, 107]


def test_slips_in_short_codes_are_found_by_their_number():
    codes = np.array([first + second for first in "ABCDEF" for second in "KLMNOP"])

    def with_states(data, seed):
        return data.assign(state=codes[np.random.default_rng(seed + 50).geometric(0.2, len(data)) % len(codes)])

    earlier = [with_states(data, seed) for seed, data in enumerate(EARLIER)]
    new = with_states(NEW, 9)
    assert compared(new, earlier).decision == "accept"
    slips = [state[0] + "QRSTUVWXYZ"[row % 9] for row, state in enumerate(new["state"])]
    assert alarms(compared(new.assign(state=new["state"].mask(FEW, slips)), earlier)) == [("new_category", ["state"])]


def test_a_sum_that_starts_again_is_no_fault():
    def spent(data, months):
        return data.assign(spent=(data["fare"].to_numpy()[::-1] * months).round(2))

    earlier = [spent(trips(month, ROWS), month) for month in (9, 10, 11, 12)]
    assert compared(spent(trips(1, ROWS), 1), earlier).decision == "accept"
    assert compared(spent(trips(1, ROWS), 0.013), earlier).decision == "reject"


def test_a_column_that_starts_to_be_filled_is_no_fault():
    earlier = [data.assign(stops=np.nan) for data in EARLIER[:2]] + [EARLIER[2].assign(stops=np.where(FEW, 1, np.nan))]
    assert compared(NEW.assign(stops=RNG.poisson(0.7, ROWS)), earlier).decision == "accept"


def test_a_second_jump_is_not_excused_by_the_first():
    earlier = [*EARLIER, trips(5, ROWS).assign(distance=lambda data: data["distance"] * 10)]
    assert alarms(compared(NEW.assign(distance=NEW["distance"] * 1000), earlier)) == [("rescaled", ["distance"])]


def test_a_slow_creep_is_noted_and_then_reviewed():
    months = [
        trips(n, ROWS).assign(temperature=lambda data, n=n: (data["temperature"] + 20) * 1.1**n) for n in range(12)
    ]
    noted = compared(months[5], months[:5])
    assert [(problem.kind, problem.names, problem.decision) for problem in noted.problems] == [
        ("drift", ["temperature"], "accept")
    ]
    assert alarms(compared(months[11], months[:11])) == [("drift", ["temperature"])]


def test_a_few_absurd_values_are_found_beyond_the_sample():
    new = trips(9, 30_000)
    is_absurd = new.index % 2500 == 1
    earlier = [trips(seed, 7000) for seed in range(3)]
    result = compared(new.assign(fare=new["fare"].mask(is_absurd, new["fare"] * 1000)), earlier, sample_rows=300)
    assert result.decision == "reject"
    assert "1,000 times too large in 12 rows" in result.problems[0].sentence
    assert list(result.flags["row"]) == list(new.index[is_absurd])


def test_a_single_absurd_value_is_a_note_and_no_model_is_tried_on_it():
    result = compared(spoilt("fare", NEW.index == 3, 1e7))
    assert result.decision == "accept"
    assert list(result.flags["row"]) == [3]
    assert "Some rows were flagged" in str(result)


def test_a_first_delivery_is_held_against_its_own_bulk():
    first = NEW.assign(
        fare=NEW["fare"].mask(FEW, -NEW["fare"]),
        rooms=np.where(NEW.index % 50 == 0, 99, RNG.integers(1, 7, ROWS)),
        long_tail=RNG.lognormal(0, 2, ROWS),
        carrier=NEW["carrier"].mask(NEW.index < 5, pd.Series(["nurth", "norht", "sooth", "xouth", "southh"])),
    )
    result = roca.audit(first, label="label", **SMALL)
    assert result.decision == "review"
    assert sorted(alarms(result)) == [("implausible_values", [name]) for name in ("carrier", "fare", "rooms")]
    assert result.flags["column"].value_counts().to_dict() == {"fare": 10, "rooms": 8, "carrier": 5}


def test_an_accept_says_what_was_checked_and_what_was_not():
    def dated(data):
        return data.assign(day=pd.date_range("2026-01-01", periods=ROWS))

    result = compared(dated(NEW), [dated(data) for data in EARLIER])
    assert result.scope == (
        "400 rows with 6 features were held against 3 earlier deliveries. No rules were declared. "
        "The values of `day` were not checked."
    )
    assert "implausible values" in result.checked
    assert result.flags.empty


@given(st.integers(0, 1000), st.floats(0.1, 1.5), st.floats(1e-6, 1e9))
def test_a_long_tail_is_not_far_at_any_scale(seed, skew, scale):
    numbers = scale * np.random.default_rng(seed).lognormal(0, skew, 2000)
    assert Limits.of_own_bulk(numbers).are_far(numbers).sum() <= 2
    assert Limits.of_baseline(numbers).are_far(numbers).mean() < 0.003


@pytest.mark.parametrize(
    ("stranger", "meant"),
    [
        ("Zurch", "Zurich"),
        ("#Bern!", "Bern"),
        ("York New", "New York"),
        ("Bern_2", "Bern"),
        ("Genv", None),
        ("Gnva", "Geneva"),
        ("York", None),
        ("Basel", None),
        ("ZH", None),
    ],
)
def test_a_stranger_is_matched_only_with_a_value_that_it_nearly_is(stranger, meant):
    assert find_misspellings([stranger], ["Zurich", "Bern", "Geneva", "New York", "BE"]).get(stranger) == meant


def test_the_numbers_of_a_label_are_judged_before_they_are_cut():
    def with_code(data):
        return data.assign(price=data["price"].mask(data.index % 40 == 0, -200_000))

    *earlier, new = (houses(seed, ROWS) for seed in range(4))
    result = roca.compare(earlier, new.assign(price=new["price"].mask(FEW, new["price"] * 1000)), "price", "causal")
    assert alarms(result) == [("implausible_values", ["price"])]
    assert list(result.flags["expected"]) == pytest.approx(list(new["price"][FEW]))
    assert roca.compare([with_code(data) for data in earlier], with_code(new), "price", "causal").decision == "accept"


def test_a_repair_that_restores_no_cell_rejects_nothing():
    def polls(seed, first_margins=()):
        rng = np.random.default_rng(seed)
        margins = rng.normal(0, 15, 150).round(2)
        margins[: len(first_margins)] = first_margins
        margin = margins[np.concatenate([rng.integers(3, 150, 570), np.repeat([0, 1, 2], 10)])]
        poll = (margin + rng.normal(0, 6, len(margin))).round()
        return pd.DataFrame({"poll": poll, "asked": rng.integers(400, 1500, len(margin)), "margin": margin})

    # Three races happen to end in small whole numbers, which stay plausible when they are divided by ten.
    result = roca.compare([polls(seed) for seed in range(3)], polls(10, (1, -1, 2)), "margin", "causal")
    assert result.decision != "reject"
    assert not any("too large" in problem.sentence for problem in result.problems)


def test_columns_that_follow_exactly_from_others_are_sound():
    def derived(data, number):
        running = np.cumsum(np.random.default_rng(number).random(ROWS)) + 200 * number
        return data.assign(
            gross=(data["fare"] * 1.19).round(2), copy=data["distance"].astype("float32"), running=running
        )

    assert alarms(compared(derived(NEW, 3), [derived(data, number) for number, data in enumerate(EARLIER)])) == []


@pytest.mark.parametrize(("rows", "earlier", "decision"), [(3, 3, "accept"), (4, 3, "review"), (8, 1, "review")])
def test_a_few_far_cells_are_listed_whatever_the_baseline(rows, earlier, decision):
    result = compared(spoilt("fare", NEW.index < rows, -NEW["fare"]), EARLIER[:earlier])
    assert (result.decision, list(result.flags["row"])) == (decision, list(range(rows)))


def test_faults_in_many_columns_are_no_move_of_the_world():
    def widened(data):
        return data.assign(**{name: np.random.default_rng(len(name)).permutation(data["fare"]) for name in ("a", "bb")})

    new = widened(NEW)
    new.loc[MANY, ["a", "bb", "fare", "distance"]] *= -1
    assert len(alarms(compared(new, [widened(data) for data in EARLIER]))) == 4


def test_rows_without_a_label_may_always_have_been_different():
    def pending(data):
        is_pending = data.index % 8 == 0
        return data.assign(label=data["label"].mask(is_pending), carrier=data["carrier"].mask(is_pending, "unknown"))

    assert compared(pending(NEW), [pending(data) for data in EARLIER]).decision == "accept"

"""A table's free text is judged by its properties, as embedded text is."""

import numpy as np
import pytest

import roca
from roca.errors import InputError
from tests.support.data import SMALL, nights

pytest.importorskip("PIL")
from tests.support.items import reviews


@pytest.fixture(scope="module")
def deliveries():
    return [night.assign(note=reviews(400, seed)["text"]) for seed, night in enumerate(nights(4, columns=3))]


def spoilt(delivery, spoil, rows=range(0, 400, 10)):
    return delivery.assign(note=[spoil(text) if row in rows else text for row, text in enumerate(delivery["note"])])


def compared(deliveries, new, **keys):
    return roca.compare(deliveries[:3], new, label="label", direction="anticausal", **keys)


@pytest.mark.parametrize(
    ("spoil", "name", "finding"),
    [
        (lambda text: f"<p>{text}</p>", "markup", "hold markup"),
        (lambda text: text.replace("a", "Ã¡"), "broken_characters", "have garbled characters"),
        (lambda text: text[: text.rindex(" ") + 2], "fragment", "seem to end in mid-word"),
        (lambda text: text[:30].replace(" ", "_"), "length", "have the very same length"),
        (lambda text: f"{text} Sent from my telephone, sorry.", "ending", "have the same ending"),
        (lambda text: " ".join([text] * 3), "repetition", "repeat their own words"),
        (lambda text: None, "empty", "are empty"),
        (lambda text: f"Это {len(text)} отзыв", "script", "are in another script"),
        (lambda text: text.replace(" ", ""), "spaces", "have fewer spaces"),
    ],
)
def test_damage_is_named_once_and_its_rows_are_flagged(deliveries, spoil, name, finding):
    found = compared(deliveries, spoilt(deliveries[3], spoil))
    [problem] = found.problems
    assert (problem.kind, problem.names) == ("damaged_text", ["note", f"note.{name}"])
    assert problem.sentence.startswith(f"{problem.rows} texts in `note` (10%) {finding}")
    assert set(range(0, 400, 10)) <= set(found.flags["row"])
    assert found.decision != "accept"


def test_sound_text_is_accepted_and_counts_as_checked(deliveries):
    found = compared(deliveries, deliveries[3])
    assert (found.decision, found.problems) == ("accept", [])
    assert "damage in `note`" in found.checked
    assert "not checked" not in found.scope


def test_markup_that_every_delivery_has_is_no_damage_and_hides_none(deliveries):
    *earlier, new = (spoilt(delivery, lambda text: f"<p>{text}", range(400)) for delivery in deliveries)
    assert compared(earlier, new).problems == []
    [problem] = compared(earlier, spoilt(new, lambda text: f"{text} {text[3:]} {text[3:]}")).problems
    assert problem.names == ["note", "note.repetition"]


def test_texts_that_all_grow_a_little_are_the_worlds_change(deliveries):
    rng = np.random.default_rng(0)
    longer = spoilt(deliveries[3], lambda text: text.replace(" was ", f" was {rng.integers(10**9):x} "), range(400))
    assert all("note.length" not in problem.names for problem in compared(deliveries, longer).problems)


def test_a_first_delivery_shows_only_plain_damage_and_says_so(deliveries):
    found = roca.audit(spoilt(deliveries[0], lambda text: f"\ufffd{text}"), label="label", **SMALL)
    assert [(problem.kind, problem.decision, problem.rows) for problem in found.problems] == [
        ("damaged_text", "review", 40)
    ]
    assert "such as blur or a cut" in " ".join(found.acceptance.not_checked)


def test_rules_hold_for_properties(deliveries):
    rules = {"Note.length": {"min": 20}, "note.script": {"one_of": ["Latin"]}}
    assert compared(deliveries, deliveries[3], rules=rules).decision == "accept"
    found = compared(deliveries, spoilt(deliveries[3], lambda text: "Нет", [7]), rules=rules)
    assert found.decision == "reject"
    assert found.flags[["row", "column"]].to_numpy().tolist() == [[7, "note.length"], [7, "note.script"]]
    with pytest.raises(InputError, match=r"no column 'note\.lenght'.*note\.length"):
        compared(deliveries, deliveries[3], rules={"note.lenght": {"min": 1}})
    with pytest.raises(InputError, match="the column holds text"):
        compared(deliveries, deliveries[3], rules={"note.script": {"min": 1}})


def test_a_column_that_is_gone_is_named_and_breaks_the_rules_for_its_properties(deliveries):
    found = compared(deliveries, deliveries[3].drop(columns="note"), rules={"note.length": {"min": 1}})
    assert [problem.kind for problem in found.problems] == ["rule", "missing_column"]

"""Tell which class a person's answer means, also after a spreadsheet program has retyped it."""

import contextlib
from collections.abc import Iterable, Sequence

from roca.errors import InputError, quote_names
from roca.table.canonical import choose_spellings, spelling_key

# The answer for a row whose true class is none that the delivery has.
NO_CLASS = "none of these"
_CLASSES_NAMED = 12


def classes_meant(answers: Iterable[str], classes: Sequence[str]) -> dict[str, str]:
    """Raises an `InputError` that names the answers which are no class, or could be several."""
    meant = {
        answer: class_meant(answer, classes) or class_meant(answer, [NO_CLASS]) for answer in dict.fromkeys(answers)
    }
    unknown = [answer for answer, name in meant.items() if name is None]
    if unknown:
        raise InputError(
            f"These answers are none of the classes: {quote_names(unknown)}. "
            f"The classes are {quote_names(classes, _CLASSES_NAMED)}. For any other, answer {NO_CLASS!r}. "
            "To skip a row, leave its answer empty."
        )
    return {answer: name for answer, name in meant.items() if name is not None}


def class_meant(answer: str, classes: Sequence[str]) -> str | None:
    # An apostrophe keeps a spreadsheet from running a cell as a formula.
    for text in (answer, answer.removeprefix("'")):
        if text in classes:
            return text
    for form in (_tidy, spelling_key, _number):
        alike = [name for name in classes if form(name) == form(answer.removeprefix("'"))]
        if alike:
            return alike[0] if len(alike) == 1 else None
    # A spreadsheet may write TRUE for 1 or for yes.
    respelt = choose_spellings({answer: 1}, dict.fromkeys(classes, 1), case=None).get(answer)
    return respelt if respelt in classes else None


def _tidy(text: str) -> str:
    return spelling_key(text, "keep")


def _number(text: str) -> float | str:
    """A spreadsheet turns 07 into 7, and may write 1.5 as 1,5."""
    with contextlib.suppress(ValueError):
        return float(text.replace(",", "."))
    return text

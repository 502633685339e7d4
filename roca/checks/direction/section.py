"""How the whole data set's direction is shown. It says nothing where the delivery's own verdict says it all."""

from roca.checks.base import Background, Line, Section
from roca.checks.direction.result import DataSetDirection
from roca.findings.certainty import decided_direction, in_words


def _declaration(found: DataSetDirection) -> str:
    declared = f"You declared this data {found.declared}."
    probability = found.anticausal_probability
    if probability is None:
        return f"{declared} The data itself cannot tell."
    measured = decided_direction(probability)
    if measured is None:
        return f"{declared} The data neither confirms nor contradicts that: it is {in_words(probability)}."
    if measured == found.declared:
        return f"{declared} The data agrees: it is {in_words(probability)}."
    return f"{declared} The data disagrees: it is {in_words(probability)}. The advice follows your declaration."


def data_set_lines(found: DataSetDirection | None, background: Background) -> list[Line]:
    if found is None:
        return []
    lines = []
    if found.declared:
        lines.append(Line("Declared", _declaration(found)))
    if found.anticausal_probability is not None and found.deliveries > 1:
        words = in_words(found.anticausal_probability)
        lines.append(Line("Data set", f"Over {found.deliveries} deliveries together, this data set is {words}."))
    return lines


SECTION = Section(rank=-1, template=None, summarise=data_set_lines)

"""A column in other units: its size has changed far more than usual, and one conversion brings it back."""

from collections.abc import Collection

import numpy as np

from roca.checks.values.conversions import Conversion, find_conversion
from roca.checks.values.sizes import Sizes, has_sizes
from roca.findings.problem import Problem
from roca.study.stack import Stack
from roca.study.study import Study
from roca.text import named

# Logarithms of factors. A small one passes for a change in the world, such as a rise in prices.
_MOVED = np.log(1.1)
_SUSPECT = np.log(1.25)
_CLEAR = np.log(1.5)
_HUGE = np.log(8)
# How many usual deviations a factor lies from 1.
_MOVED_DEVIATIONS = 3
_SUSPECT_DEVIATIONS = 4.5
_CLEAR_DEVIATIONS = 8
# A fault is in a few columns. Where more have moved, the world has.
_FEW_COLUMNS = 2
_FEW_SHARE = 0.25
_MOST_SHARE = 0.5


def rescaled_columns(study: Study, faulty: Collection[str], labels_are_sound: bool) -> list[Problem]:
    """The `faulty` columns have been named already, and would only mislead about the others."""
    stack = study.compared_stack
    passed_over = {*faulty, *study.clocks}
    names = [name for name, values in stack.columns.items() if name not in passed_over and has_sizes(values, stack)]
    if not names:
        return []
    sizes = Sizes(stack, names)
    alone = sizes.alone()
    has_moved = alone.exceeds(_MOVED, _MOVED_DEVIATIONS)
    # One earlier jump makes the usual deviation large, but excuses no second one.
    is_huge = alone.exceeds(_HUGE, _SUSPECT_DEVIATIONS) | (alone.beyond_all >= _HUGE)
    found = _restore_columns(stack, names, sizes, is_huge)
    if not found:
        return []
    correlations = study.correlations(with_classes=labels_are_sound)

    problems = []
    for place, (conversion, is_far) in sorted(found.items()):
        if has_moved.sum() > max(_FEW_COLUMNS, _MOST_SHARE * len(names)) and not is_huge[place]:
            continue
        if not study.baseline.has_usual_range and not (is_far or is_huge[place]):
            # A baseline that was split at random shows none of the usual drift.
            continue
        # Columns that changed by the same factor, as all amounts of money do, are one fault.
        differs = np.abs(alone.new - alone.new[place]) > _MOVED
        few_moved = (has_moved & differs).sum() <= max(_FEW_COLUMNS - 1, _FEW_SHARE * len(names))
        # Other units leave a column's ranks as they were, and so its relation to the other columns and to the label.
        keeps_relations = not correlations.are_unusual([names[place]])
        stands_out = is_huge[place] or (is_far and has_moved[place] and few_moved and keeps_relations)
        is_clear = stands_out and conversion.keeps_shape and differs[list(found)].sum() < _FEW_COLUMNS
        sentence = f"{named(names[place])} {conversion.phrase}"
        problems.append(study.fault("rescaled", [names[place]], sentence, bool(is_clear)))
    return problems


def _restore_columns(
    stack: Stack, names: list[str], sizes: Sizes, is_huge: np.ndarray
) -> dict[int, tuple[Conversion, bool]]:
    """The conversion of each suspect column, by its place, and whether its factor is clearly unusual.

    The clearest is taken back first, since it also disturbs the columns that are related to it.
    """
    found = {}
    is_waiting = np.abs(sizes.alone().new) > _MOVED
    offsets = sizes.steadiest()
    while (is_suspect := is_waiting & (is_huge | offsets.exceeds(_SUSPECT, _SUSPECT_DEVIATIONS))).any():
        place = int(max(np.flatnonzero(is_suspect), key=lambda place: (is_huge[place], offsets.deviations[place])))
        is_waiting[place] = False
        conversion = find_conversion(stack.columns[names[place]], stack, offsets.new[place])
        if conversion and (conversion.restores or is_huge[place]):
            is_far = offsets.deviations[place] >= _CLEAR_DEVIATIONS and abs(np.log(conversion.factor)) >= _CLEAR
            found[place] = (conversion, bool(is_far))
            sizes.take_back(place, offsets.new[place])
            offsets = sizes.steadiest()
    return found

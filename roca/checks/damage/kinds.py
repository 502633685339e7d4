"""What it means when a property leaves its usual range. The signs themselves are those of `roca.checks.cells`."""

from dataclasses import dataclass
from typing import Final, Literal

from roca.media.measuring import MediaKind

# The name of one more property: how far an item's vector lies from the nearest earlier one.
DISTANCE = "distance"
LOW: Final = -1
HIGH: Final = 1


@dataclass(frozen=True)
class Damage:
    property: str
    # What the items are, have or do, as one would say it of several: "are blurred".
    finding: str
    # The tail that swells, or else values that were rare, that several rows share, or that one number has piled up on.
    shows_as: Literal[-1, 1, "rare", "recurring", "pile"]
    # Nobody would notice a difference from the median under this step, or under this share of the median.
    # For rare values, `share` is the most of the earlier items that had one.
    step: float = 0
    share: float = 0
    # Beyond this limit an item is damaged whatever is usual, so a first delivery is held to it too.
    limit: float | None = None
    # Whether other damage shows in this way too, and so may the world.
    is_vague: bool = False
    # Whether a burst of sound items can look like it, so that it never rejects a delivery.
    may_be_chance: bool = False

    def noticeable(self, median: float) -> float:
        return max(self.step, self.share * median)


# An item is flagged for the first that it has.
DAMAGES: dict[MediaKind, tuple[Damage, ...]] = {
    "image": (
        Damage("contrast", "are blank", LOW, share=0.97, limit=0.002),
        Damage("look", "repeat a few pictures, as placeholders do", "recurring"),
        Damage("size", "are smaller than usual", LOW, share=0.2),
        Damage("highlights", "are dark", LOW, share=0.45, limit=0.06),
        Damage("brightness", "are overexposed", HIGH, step=0.3),
        Damage("shadows", "are washed out", HIGH, step=0.3),
        Damage("noise", "are noisy", HIGH, step=0.03),
        Damage("sharpness", "are blurred", LOW, share=0.25),
        Damage("channels", "are saved in grey", LOW, step=1),
        Damage("colourfulness", "have lost their colour", LOW, share=0.85),
        Damage("shape", "are wider than usual", HIGH, share=0.3, is_vague=True),
        Damage("shape", "are narrower than usual", LOW, share=0.25, is_vague=True),
        Damage("flatness", "are partly blank", HIGH, step=0.1, is_vague=True),
        Damage("contrast", "have little contrast", LOW, share=0.5, is_vague=True),
        Damage("size", "are larger than usual", HIGH, share=0.9, is_vague=True),
        Damage("format", "have another file format than usual", "rare", share=0.002, is_vague=True),
        Damage("bits_per_pixel", "are compressed more than usual", LOW, share=0.15, is_vague=True),
        Damage("sharpness", "have harder edges than usual", HIGH, share=0.4, is_vague=True),
        Damage("redness", "have a red cast", HIGH, step=0.15, is_vague=True),
        Damage("redness", "have a blue cast", LOW, step=0.15, is_vague=True),
        Damage("greenness", "have a green cast", HIGH, step=0.08, is_vague=True),
        Damage("greenness", "have a purple cast", LOW, step=0.08, is_vague=True),
        Damage(DISTANCE, "are unlike any earlier one", HIGH, share=0.15, is_vague=True),
    ),
    "text": (
        Damage("empty", "are empty", HIGH, step=0.5),
        Damage("broken_characters", "have garbled characters", HIGH, step=0.5, limit=0.5),
        Damage("markup", "hold markup, such as HTML", HIGH, step=0.5, limit=0.5),
        Damage("script", "are in another script than usual", "rare", share=0.002),
        Damage("ending", "have the same ending, as boilerplate does", "recurring", may_be_chance=True),
        Damage("opening", "have the same opening, as boilerplate does", "recurring", may_be_chance=True),
        Damage("escapes", "hold escape codes", HIGH, step=0.5, may_be_chance=True),
        Damage("repetition", "repeat their own words", HIGH, step=0.1),
        Damage("length", "have the very same length, as after a cut at a limit", "pile"),
        Damage("fragment", "seem to end in mid-word", "rare", may_be_chance=True),
        Damage("spaces", "have fewer spaces than usual", LOW, share=0.5, is_vague=True),
        Damage("length", "are much shorter than usual", LOW, share=0.3),
        Damage("unfinished", "end in mid-sentence", HIGH, step=0.5, is_vague=True),
        Damage("length", "are much longer than usual", HIGH, share=0.3, is_vague=True),
        Damage("spaces", "have more spaces than usual", HIGH, share=0.25, is_vague=True),
        Damage("capitals", "have more capitals than usual", HIGH, step=0.1, is_vague=True),
        Damage("capitals", "have lost their capitals", LOW, share=0.95, is_vague=True),
        Damage("digits", "have more digits than usual", HIGH, step=0.04, is_vague=True),
        Damage("symbols", "have more symbols than usual", HIGH, step=0.05, is_vague=True),
        Damage("symbols", "have lost their punctuation", LOW, share=0.95, is_vague=True),
        Damage(DISTANCE, "are unlike any earlier one", HIGH, share=0.15, is_vague=True),
    ),
}

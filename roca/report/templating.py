"""The Jinja environment of every page. It escapes all that is not marked as markup."""

import functools
import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from roca import text
from roca.checks.change import accounts
from roca.checks.direction.section import data_set_lines
from roca.checks.labels import wording as labels
from roca.decision import section as acceptance
from roca.findings.certainty import in_words
from roca.findings.flags import first_of_each
from roca.recheck import wording as checked

_NAME = re.compile("`([^`]+)`")
# A colour never stands alone.
_SIGNS = {"accept": "✓", "passed": "✓", "review": "▲", "reject": "✕", "failed": "✕"}


def render(template: str, **variables: object) -> str:
    return text.printable(_environment().get_template(template).render(**variables), keep="\n\t")


@functools.cache
def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader("roca", folder) for folder in ("report/templates", "checks", "decision")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "number": "{:,}".format,
        "percent": "{:.1%}".format,
        "time": "{:%Y-%m-%d %H:%M} UTC".format,
        "share": text.percent,
        "readable": text.readable,
        "rounded": text.rounded,
        "p_text": text.p_text,
        "in_words": in_words,
        "names_in_bold": _names_in_bold,
    }
    environment.globals.update(
        signs=_SIGNS,
        counted=text.counted,
        listed=text.listed,
        first_of_each=first_of_each,
        data_set_lines=data_set_lines,
        acceptance=acceptance,
        labels=labels,
        checked=checked,
        wording=accounts,
    )
    return environment


def _names_in_bold(sentence: str) -> Markup:
    """Sentences put users' names between backticks. The text is escaped first, so it stays text."""
    return Markup(_NAME.sub(r"<b>\1</b>", str(escape(sentence))))

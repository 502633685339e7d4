"""The Jinja environment of every page. It escapes all that is not marked as markup."""

import functools
import re

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from roca import text
from roca.checks.change import accounts
from roca.checks.direction.section import data_set_lines
from roca.checks.labels import wording as labels
from roca.checks.verdict import section as verdicts
from roca.decision import section as acceptance
from roca.findings.certainty import THRESHOLD, in_words
from roca.findings.flags import first_of_each
from roca.recheck import wording as checked
from roca.report.command import command_for
from roca.returns import wording as returned
from roca.returns.listing import download_path
from roca.table.row_list import MAX_LISTED_ROWS

_NAME = re.compile("`([^`]+)`")
# A colour never stands alone.
_SIGNS = {"accept": "✓", "passed": "✓", "review": "▲", "reject": "✕", "failed": "✕"}


def version_page(number: int) -> str:
    """The path of the page that tells how a version stands now, from its data set's folder."""
    return f"pages/{number}.html"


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
        returned=returned,
        verdicts=verdicts,
        threshold=THRESHOLD,
        command_for=command_for,
        download_path=download_path,
        version_page=version_page,
        most_listed=MAX_LISTED_ROWS,
    )
    return environment


def _names_in_bold(sentence: str) -> Markup:
    """Sentences put users' names between backticks. The text is escaped first, so it stays text."""
    return Markup(_NAME.sub(r"<b>\1</b>", str(escape(sentence))))

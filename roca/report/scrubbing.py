"""Take single rows out of a stored page. Users' text is escaped there, so only the page's own markup can match."""

import re

# The pages of earlier releases have no marks around their rows, so these go by the markup that all pages share.
_ROWS = re.compile(
    r"<table[^>]*>\s*<tr>(<th>Content</th>|<th>Group</th>)?<th>(Row|First row|Item)</th>.*?</table>"
    r'|<div class="examples">.*?</div>'
    r'|<p class="download">.*?</p>'
    r'|<table[^>]*>(<tr><th scope="row" class="typed">[^<]*</th><td>[^<]*</td></tr>)+</table>',
    re.DOTALL,
)


def without_rows(page: str) -> str:
    """Remove the lists of rows with their ids, and every thumbnail and excerpt."""
    return _ROWS.sub('<p class="quiet">The rows that stood here were pruned.</p>', page)

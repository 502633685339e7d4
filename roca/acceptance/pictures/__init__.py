"""The new delivery against the usual ones, for the page."""

"""The list of returned rows that a version keeps for people, with their values."""

RETURNED = "returned"
# Its own columns. One of the delivery that has such a name gets an ending.
OWN_COLUMNS = ("id", "file", "row", "labeller", "reason")


def download_path(folder: str) -> str:
    """That of the list as CSV, from the data set's folder."""
    return f"rows/{folder}.{RETURNED}.csv"

"""The rules that a team declares for its columns, checked on all rows from the first delivery on."""

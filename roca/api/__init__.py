"""The public functions and their results. They work on tables in memory, with no server and no store."""

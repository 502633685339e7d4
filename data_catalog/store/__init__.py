"""The store: versions of reports, caches and pruning. docs/store.md describes its layout."""

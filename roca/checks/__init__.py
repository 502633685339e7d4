"""One folder per check. docs/architecture.md shows how to add one."""

"""How well deliveries are accepted and rejected, beside two drift monitors. docs/acceptance.md says how to run it."""

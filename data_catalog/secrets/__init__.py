"""Keep credentials out of messages, logs and reports."""

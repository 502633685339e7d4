"""Where and how work runs: executors, threads, devices and random streams."""

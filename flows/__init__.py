"""The Prefect flows and the `roca` command."""

import os
import pkgutil

# A project's own flows/ folder without an __init__.py would otherwise be hidden by this package.
__path__ = pkgutil.extend_path(__path__, __name__)

# Read when Prefect and the model hub's client are imported, so they are set before anything imports those.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

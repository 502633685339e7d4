"""The executor that is made of Prefect tasks and a Dask cluster, and what else talks to Prefect."""

import pkgutil

# A project's own tasks/ folder without an __init__.py would otherwise be hidden by this package.
__path__ = pkgutil.extend_path(__path__, __name__)

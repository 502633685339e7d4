"""The executor that is made of Prefect tasks and a Dask cluster, and what else talks to Prefect."""

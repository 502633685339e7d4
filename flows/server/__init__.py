"""All that the flows need of Prefect's server: starting one, flow runs, deployments and supervision."""

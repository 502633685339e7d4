# prefect --no-prompt deploy --all --prefect-file deploy/prefect.yaml
# The workers have RoCA installed and find the catalog at ROCA_CATALOG, so no code is pulled.
# In a project with a flows/ or tasks/ package of its own, write roca_flows for flows.audit.
name: roca
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: .

deployments:
  # Every entry, each hour. An entry with nothing new costs one listing.
  - name: all
    entrypoint: flows.audit.catalog_flow
    schedules:
      - cron: "0 * * * *"
        timezone: UTC
    # A kill can leave one of Prefect's slots taken for good. A scheduled run itself skips an entry that is being audited.
    concurrency_limit: null
    work_pool: &pool
      name: roca
      job_variables:
        env:
          PYTHONSAFEPATH: "1"

  # One entry, on request. For a schedule of its own, copy this and add `schedules` and `parameters: {source: NAME}`.
  - name: one
    entrypoint: flows.audit.audit_flow
    concurrency_limit: null
    work_pool: *pool

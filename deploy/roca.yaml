# The catalog that Compose mounts. The S3 keys come from the containers' environment.
store: s3://roca/store
scheduler: tcp://dask-scheduler:8786
datasets:
  example:
    source: s3://roca/incoming/example
    label: label
    gates:
      fail_on: reject
      no_flip: true

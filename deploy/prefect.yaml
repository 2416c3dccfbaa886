# Deployments for a work pool whose workers have narrows installed:
#   prefect work-pool create narrows --type process
#   prefect deploy --all --prefect-file deploy/prefect.yaml
#   prefect worker start --pool narrows
name: narrows
pull: []

deployments:
  - name: nightly
    entrypoint: narrows.flows.prefect.deployments.scheduled_sweep
    work_pool: {name: narrows}
    concurrency_limit: 1
    schedules:
      - {cron: "0 2 * * *", timezone: UTC}
    parameters:
      config:
        input: s3://narrows/corpus.jsonl.gz
        output: s3://narrows/store
        k: 2..20

  - name: monthly
    entrypoint: narrows.flows.prefect.deployments.scheduled_rerun
    work_pool: {name: narrows}
    concurrency_limit: 1
    schedules:
      - {cron: "0 4 1 * *", timezone: UTC}
    parameters:
      store: s3://narrows/store
      input: s3://narrows/this-month.jsonl.gz
      output: s3://narrows/monthly

name: example-shop

defaults:
  command: php worker.php
  mode: stream
  max_jobs: 1000
  max_memory: 128MB
  # Four runs in all: retries after 30 s, 60 s and 120 s, then the job is buried.
  retry: {attempts: 4, backoff: 30s, factor: 2, jitter: 0}

pools:
  emails:
    numprocs: 3
  images:
    numprocs: 2
  reports:
    numprocs: 1

# Alerting rules for Prometheus: name this file under rule_files. The limits are a start; set them to fit your jobs.
groups:
  - name: beanrow
    rules:
      - alert: BeanrowDown
        expr: last_over_time(beanrow_info[1h]) unless on (instance) beanrow_info
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "beanrow {{ $labels.name }} on {{ $labels.instance }} has stopped answering"

      - alert: BeanrowQueueDown
        expr: beanrow_queue_up == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The queue {{ $labels.queue }} is unavailable"

      - alert: BeanrowPoolDegraded
        expr: beanrow_pool_state{state="degraded"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Pool {{ $labels.pool }} is degraded; beanrow status says why"

      - alert: BeanrowLongWait
        expr: beanrow_tube_oldest_ready_seconds > 300
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "A job in {{ $labels.tube }} has waited {{ $value | humanizeDuration }}"

      - alert: BeanrowBuriedJobs
        expr: beanrow_tube_jobs{state="buried"} > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} jobs are buried in {{ $labels.tube }}; beanrow buried says why"

      - alert: BeanrowJobsFailing
        expr: >
          sum without (verdict) (rate(beanrow_jobs_total{verdict="retried"}[10m]))
          / sum without (verdict) (rate(beanrow_jobs_total[10m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the runs in pool {{ $labels.pool }} fail and are retried"

      - alert: BeanrowWorkersCrashing
        expr: increase(beanrow_worker_restarts_total{reason="crash"}[10m]) > 5
        labels: {severity: warning}
        annotations:
          summary: "Workers of pool {{ $labels.pool }} keep crashing"

      - alert: BeanrowLostLeases
        expr: increase(beanrow_job_lost_leases_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A job of pool {{ $labels.pool }} may have run twice"

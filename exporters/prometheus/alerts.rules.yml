# Each alert has a paragraph in the manual's monitoring.md. JobwardenAgentDown needs recording.rules.yml.
groups:
  - name: jobwarden-alerts
    rules:
      # The daemon has already waited for policy.strays.after.
      - alert: JobwardenZombieNode
        expr: jobwarden_node_zombie == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is busy with no job"
          runbook: monitoring.md#jobwardenzombienode

      # Another thread serves the metrics, so a daemon whose loop is stuck is still up.
      - alert: JobwardenAgentDown
        expr: instance:jobwarden_up:bool == 0 or max by (instance) (jobwarden_tick_age_seconds) > 60
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Nothing guards the jobs of {{ $labels.instance }}"
          runbook: monitoring.md#jobwardenagentdown

      - alert: JobwardenSensorDegraded
        expr: jobwarden_sensor_degraded == 1 or increase(jobwarden_sensor_lost_events_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not see all that its jobs do"
          runbook: monitoring.md#jobwardensensordegraded

      - alert: JobwardenDiscoveryBroken
        expr: jobwarden_discovery_ok == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} may have jobs that jobwarden has not found"
          runbook: monitoring.md#jobwardendiscoverybroken

      - alert: JobwardenSustainedOversubscription
        expr: jobwarden_oversubscribing_jobs > 0
        for: 30m
        labels: {severity: info}
        annotations:
          summary: "Jobs on {{ $labels.instance }} have kept too many threads busy for half an hour"
          runbook: monitoring.md#jobwardensustainedoversubscription

      # Over the whole cluster, since a bad setting reaches every node at once. Time limits are routine.
      - alert: JobwardenKillBurst
        expr: sum by (reason) (increase(jobwarden_actions_total{action="kill", reason!="time_limit"}[10m])) > 20
        labels: {severity: critical}
        annotations:
          summary: "More than 20 kills for {{ $labels.reason }} in ten minutes"
          runbook: monitoring.md#jobwardenkillburst

      - alert: JobwardenStoreTrouble
        expr: |
          jobwarden_store_ok == 0
          or increase(jobwarden_store_errors_total[10m]) > 0
          or min_over_time(jobwarden_unpublished_verdicts[30m]) > 0 and jobwarden_unpublished_verdicts offset 30m > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot store or publish verdicts"
          runbook: monitoring.md#jobwardenstoretrouble

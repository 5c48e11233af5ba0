# Cases for `promtool test rules`. Each alert fires when it should, and not on its nearest innocent neighbour.
rule_files:
  - ../../exporters/prometheus/recording.rules.yml
  - ../../exporters/prometheus/alerts.rules.yml
group_eval_order: [jobwarden-recording, jobwarden-alerts]

tests:
  - name: a zombie
    interval: 1m
    input_series:
      - {series: 'jobwarden_node_zombie{instance="n1"}', values: 0 0 1 1 0}
    alert_rule_test:
      - {alertname: JobwardenZombieNode, eval_time: 1m}
      - alertname: JobwardenZombieNode
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: n1, severity: warning}
            exp_annotations: {summary: n1 is busy with no job, runbook: "monitoring.md#jobwardenzombienode"}
      - {alertname: JobwardenZombieNode, eval_time: 4m}

  - name: a dead daemon and a stuck one, but neither a restart nor another exporter
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="dead"}', values: 1 0x30}
      - {series: 'jobwarden_build_info{job="j", instance="dead"}', values: 1 stale}
      - {series: 'jobwarden_tick_age_seconds{job="j", instance="stuck"}', values: 1+60x30}
      - {series: 'up{job="j", instance="restarted"}', values: 1 0 0 1x30}
      - {series: 'jobwarden_build_info{job="j", instance="restarted"}', values: 1 stale _ 1x30}
      - {series: 'up{job="node_exporter", instance="restarted"}', values: 0x30}
    alert_rule_test:
      - {alertname: JobwardenAgentDown, eval_time: 4m}
      - alertname: JobwardenAgentDown
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: dead, severity: critical}
            exp_annotations: {summary: Nothing guards the jobs of dead, runbook: "monitoring.md#jobwardenagentdown"}
          - exp_labels: {instance: stuck, severity: critical}
            exp_annotations: {summary: Nothing guards the jobs of stuck, runbook: "monitoring.md#jobwardenagentdown"}

  - name: a fallback to procfs and steady losses, but not one loss
    interval: 1m
    input_series:
      - {series: 'jobwarden_sensor_degraded{instance="procfs"}', values: 1x30}
      - {series: 'jobwarden_sensor_lost_events_total{instance="steady"}', values: 0+5x30}
      - {series: 'jobwarden_sensor_lost_events_total{instance="once"}', values: 0 9x30}
    alert_rule_test:
      - alertname: JobwardenSensorDegraded
        eval_time: 20m
        exp_alerts:
          - exp_labels: {instance: procfs, severity: warning}
            exp_annotations:
              {summary: procfs does not see all that its jobs do, runbook: "monitoring.md#jobwardensensordegraded"}
          - exp_labels: {instance: steady, severity: warning}
            exp_annotations:
              {summary: steady does not see all that its jobs do, runbook: "monitoring.md#jobwardensensordegraded"}

  - name: broken discovery, but not a moment of doubt
    interval: 1m
    input_series:
      - {series: 'jobwarden_discovery_ok{instance="n1"}', values: 0x10}
      - {series: 'jobwarden_discovery_ok{instance="n2"}', values: 1x4 0 0 1x4}
    alert_rule_test:
      - alertname: JobwardenDiscoveryBroken
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: n1, severity: critical}
            exp_annotations:
              summary: n1 may have jobs that jobwarden has not found
              runbook: "monitoring.md#jobwardendiscoverybroken"

  - name: half an hour of oversubscription, but not an offender that has mended
    interval: 1m
    input_series:
      - {series: 'jobwarden_oversubscribing_jobs{instance="n1"}', values: 2x40}
      - {series: 'jobwarden_oversubscribing_jobs{instance="n2"}', values: 1x20 0x20}
    alert_rule_test:
      - {alertname: JobwardenSustainedOversubscription, eval_time: 29m}
      - alertname: JobwardenSustainedOversubscription
        eval_time: 31m
        exp_alerts:
          - exp_labels: {instance: n1, severity: info}
            exp_annotations:
              summary: Jobs on n1 have kept too many threads busy for half an hour
              runbook: "monitoring.md#jobwardensustainedoversubscription"

  - name: kills that add up over nodes, but not time limits or warnings
    interval: 1m
    input_series:
      - {series: 'jobwarden_actions_total{instance="n1", action="kill", reason="stray"}', values: 0+2x12}
      - {series: 'jobwarden_actions_total{instance="n2", action="kill", reason="stray"}', values: 0+1x12}
      - {series: 'jobwarden_actions_total{instance="n1", action="kill", reason="time_limit"}', values: 0+9x12}
      - {series: 'jobwarden_actions_total{instance="n1", action="warn", reason="memory_limit"}', values: 0+9x12}
    alert_rule_test:
      - {alertname: JobwardenKillBurst, eval_time: 3m}
      - alertname: JobwardenKillBurst
        eval_time: 11m
        exp_alerts:
          - exp_labels: {reason: stray, severity: critical}
            exp_annotations:
              {summary: More than 20 kills for stray in ten minutes, runbook: "monitoring.md#jobwardenkillburst"}

  - name: a failing database and a stuck shared directory, but not a short backlog
    interval: 1m
    input_series:
      - {series: 'jobwarden_store_ok{instance="full"}', values: 0x40}
      - {series: 'jobwarden_store_errors_total{instance="full"}', values: 0+1x40}
      - {series: 'jobwarden_unpublished_verdicts{instance="stuck"}', values: 3x40}
      - {series: 'jobwarden_unpublished_verdicts{instance="busy"}', values: 0x30 5x10}
    alert_rule_test:
      - alertname: JobwardenStoreTrouble
        eval_time: 35m
        exp_alerts:
          - exp_labels: {instance: full, severity: critical}
            exp_annotations:
              {summary: full cannot store or publish verdicts, runbook: "monitoring.md#jobwardenstoretrouble"}
          - exp_labels: {instance: stuck, severity: critical}
            exp_annotations:
              {summary: stuck cannot store or publish verdicts, runbook: "monitoring.md#jobwardenstoretrouble"}

  - name: the map of nodes
    interval: 1m
    input_series:
      - {series: 'jobwarden_node_state{instance="a", state="idle"}', values: 1x9}
      - {series: 'jobwarden_node_state{instance="a", state="zombie"}', values: 0x9}
      - {series: 'jobwarden_node_state{instance="b", state="busy"}', values: 1x9}
      - {series: 'jobwarden_node_free_cpus{instance="b"}', values: 4x9}
      - {series: 'jobwarden_node_state{instance="c", state="busy"}', values: 1x9}
      - {series: 'jobwarden_node_free_cpus{instance="c"}', values: 0x9}
      - {series: 'jobwarden_node_state{instance="d", state="zombie"}', values: 1x9}
      - {series: 'jobwarden_node_state{instance="e", state="unknown"}', values: 1x9}
      - {series: 'up{instance="f"}', values: 1 0x8}
      - {series: 'jobwarden_build_info{instance="f"}', values: 1 stale}
    promql_expr_test:
      - expr: instance:jobwarden_node_state:code + 0
        eval_time: 8m
        exp_samples:
          - {labels: '{instance="a"}', value: 0}
          - {labels: '{instance="b"}', value: 1}
          - {labels: '{instance="c"}', value: 2}
          - {labels: '{instance="d"}', value: 3}
          - {labels: '{instance="e"}', value: 4}
          - {labels: '{instance="f"}', value: 5}

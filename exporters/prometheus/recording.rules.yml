# What the dashboards of a whole cluster read, so that none of them touches the series of jobs or cores.
groups:
  - name: jobwarden-recording
    rules:
      # Known by their own series and not by a job label, so any scrape configuration will do.
      - record: instance:jobwarden_up:bool
        expr: max by (instance) (up and on (job, instance) last_over_time(jobwarden_build_info[1d]))

      # 0 idle, 1 busy, 2 full, 3 zombie, 4 unknown, 5 down
      - record: instance:jobwarden_node_state:code
        expr: |
          max by (instance) (
              (jobwarden_node_state{state="idle"} == 1) * 0
            or (jobwarden_node_state{state="busy"} == 1) + ignoring (state) (jobwarden_node_free_cpus == bool 0)
            or (jobwarden_node_state{state="zombie"} == 1) * 3
            or (jobwarden_node_state{state="unknown"} == 1) * 4
          )
          or (instance:jobwarden_up:bool == 0) + 5

      - record: cluster:jobwarden_node_state:sum
        expr: sum by (state) (jobwarden_node_state)
      - record: cluster:jobwarden_node_cpus:sum
        expr: sum(jobwarden_node_cpus)
      - record: cluster:jobwarden_node_free_cpus:sum
        expr: sum(jobwarden_node_free_cpus)
      - record: cluster:jobwarden_running_jobs:sum
        expr: sum(jobwarden_running_jobs)
      - record: cluster:jobwarden_pending_jobs:sum
        expr: sum(jobwarden_pending_jobs)
      - record: cluster:jobwarden_actions:increase10m
        expr: sum by (action, reason) (increase(jobwarden_actions_total[10m]))

      - record: partition:jobwarden_partition_pending_jobs:sum
        expr: sum by (partition) (jobwarden_partition_pending_jobs)
      - record: partition:jobwarden_partition_reserved_cpus:sum
        expr: sum by (partition) (jobwarden_partition_reserved_cpus)
      - record: partition:jobwarden_partition_longest_wait_seconds:max
        expr: max by (partition) (jobwarden_partition_longest_wait_seconds)
      - record: partition:jobwarden_partition_wait_seconds:mean1h
        expr: |
          sum by (partition) (increase(jobwarden_partition_wait_seconds_total[1h]))
          / (sum by (partition) (increase(jobwarden_partition_started_jobs_total[1h])) > 0)

      - record: user:jobwarden_user_cpus:sum
        expr: sum by (user) (jobwarden_user_cpus)
      - record: user:jobwarden_user_used_cpus:sum
        expr: sum by (user) (jobwarden_user_used_cpus)
      - record: user:jobwarden_idle_cpus:sum
        expr: sum by (user) (clamp_min(jobwarden_user_cpus - jobwarden_user_used_cpus, 0))
      - record: user:jobwarden_unused_memory_bytes:sum
        expr: sum by (user) (clamp_min(jobwarden_user_memory_limit_bytes - jobwarden_user_memory_bytes, 0))
      - record: user:jobwarden_user_findings:sum
        expr: sum by (user, finding) (jobwarden_user_findings)

// Writes the four dashboards into the current directory.
import { writeFileSync } from "node:fs";
import type { DashboardBuilder } from "@grafana/grafana-foundation-sdk/dashboard";
import { board, choice, figure, graph, list, tiles } from "./panels";

const toNode = "/d/jobwarden-node?${datasource:queryparam}&${__url_time_range}&var-instance=";
const toJob = "/d/jobwarden-job?${datasource:queryparam}&${__url_time_range}&var-jobid=${__value.raw}&var-instance=";
const nodeColumn = { instance: toNode + "${__value.raw}" };

// In the order of instance:jobwarden_node_state:code.
const nodeStates: [string, string][] = [
  ["idle", "blue"],
  ["busy", "green"],
  ["full", "dark-green"],
  ["zombie", "red"],
  ["unknown", "orange"],
  ["down", "purple"],
];

function cluster(): DashboardBuilder {
  const nodes = (state: string): string => `cluster:jobwarden_node_state:sum{state="${state}"}`;
  const perNode = (metric: string): string => `max by (instance) (${metric})`;
  return board("cluster", "cluster")
    .withPanel(figure("Zombie nodes", nodes("zombie"), "none", true))
    .withPanel(figure("Nodes down", "sum(1 - instance:jobwarden_up:bool)", "none", true))
    .withPanel(figure("Idle nodes", nodes("idle")))
    .withPanel(figure("Free CPUs", "cluster:jobwarden_node_free_cpus:sum"))
    .withPanel(figure("Running jobs", "cluster:jobwarden_running_jobs:sum"))
    .withPanel(figure("Waiting jobs", "cluster:jobwarden_pending_jobs:sum"))
    .withPanel(
      tiles(
        "Nodes",
        { "{{instance}}": "instance:jobwarden_node_state:code" },
        nodeStates,
        toNode + "${__field.labels.instance}",
      ).height(14),
    )
    .withPanel(
      list(
        "Free CPUs and queues",
        {
          "Free CPUs": perNode("jobwarden_node_free_cpus"),
          CPUs: perNode("jobwarden_node_cpus"),
          Running: perNode("jobwarden_running_jobs"),
          Waiting: perNode("jobwarden_pending_jobs"),
          "Idle for": perNode("jobwarden_node_idle_seconds"),
        },
        nodeColumn,
      ).overrideByName("Idle for", [{ id: "unit", value: "s" }]),
    )
    .withPanel(
      list(
        "Strays: busy processes outside any job",
        {
          CPUs: "sum by (instance, user) (jobwarden_stray_cpus)",
          Processes: "sum by (instance, user) (jobwarden_stray_processes)",
        },
        nodeColumn,
      ),
    )
    .withPanel(
      graph("CPUs", {
        all: "cluster:jobwarden_node_cpus:sum",
        granted: "cluster:jobwarden_node_cpus:sum - cluster:jobwarden_node_free_cpus:sum",
        used: "sum(user:jobwarden_user_used_cpus:sum)",
      }),
    )
    .withPanel(
      graph("Queues by partition", {
        "{{partition}}: waiting jobs": "partition:jobwarden_partition_pending_jobs:sum",
        "{{partition}}: reserved CPUs": "partition:jobwarden_partition_reserved_cpus:sum",
      }),
    )
    .withPanel(
      graph(
        "Wait by partition",
        {
          "{{partition}}: longest now": "partition:jobwarden_partition_longest_wait_seconds:max",
          "{{partition}}: mean of the last hour's starts": "partition:jobwarden_partition_wait_seconds:mean1h",
        },
        "s",
      ),
    )
    .withPanel(graph("Nodes by state", { "{{state}}": "cluster:jobwarden_node_state:sum" }));
}

function node(): DashboardBuilder {
  const here = (metric: string): string => `${metric}{instance="$instance"}`;
  const perJob = (expr: string): string =>
    `max by (jobid, user) (${expr} and ${here("jobwarden_job_running")} == 1)`;
  const holders = `label_join(${here("jobwarden_job_core")}, "holder", " ", "jobid", "user")`;
  return board("node", "node")
    .withVariable(choice("instance", "Node", "jobwarden_build_info"))
    .withPanel(tiles("State", { node: here("instance:jobwarden_node_state:code") }, nodeStates).span(4).height(4))
    .withPanel(figure("Free CPUs", here("jobwarden_node_free_cpus")))
    .withPanel(figure("Running jobs", here("jobwarden_running_jobs")))
    .withPanel(figure("Waiting jobs", here("jobwarden_pending_jobs")))
    .withPanel(figure("Oversubscribing jobs", here("jobwarden_oversubscribing_jobs"), "none", true))
    .withPanel(figure("Sensor degraded", here("jobwarden_sensor_degraded"), "bool_yes_no", true))
    .withPanel(
      tiles(
        "Cores by job",
        {
          // The right side is empty on a free core, and with the series of jobs turned off.
          "S{{socket}} C{{core}} {{holder}}":
            `${here("jobwarden_core_allocated")} * on (core) group_left (holder) topk by (core) (1, ${holders})` +
            ` or on (core) ${here("jobwarden_core_allocated")}`,
        },
        [
          ["free", "blue"],
          ["held", "green"],
        ],
      ),
    )
    .withPanel(
      list(
        "Jobs",
        {
          "Busy threads": perJob(here("jobwarden_job_busy_threads")),
          CPUs: perJob(here("jobwarden_job_cpus")),
          Memory: perJob(here("jobwarden_job_memory_bytes")),
          Throttled: perJob(here("jobwarden_job_throttled")),
        },
        { jobid: toJob + "$instance" },
      ),
    )
    .withPanel(graph("CPUs used", { "{{jobid}} {{user}}": `rate(${here("jobwarden_job_cpu_seconds_total")}[$__rate_interval])` }))
    .withPanel(graph("Memory", { "{{jobid}} {{user}}": here("jobwarden_job_memory_bytes") }, "bytes"))
    .withPanel(graph("The daemon's tick", { tick: here("jobwarden_tick_duration_seconds") }, "s"));
}

function job(): DashboardBuilder {
  const its = (metric: string): string => `jobwarden_job_${metric}{jobid="$jobid", instance=~"$instance"}`;
  const last = (metric: string): string => `last_over_time(${its(metric)}[$__range])`;
  const rate = (metric: string): string => `sum(rate(${its(metric)}[$__rate_interval]))`;
  const peak = `sum(max_over_time(${its("memory_bytes")}[$__range]))`;
  return board("job", "job")
    .withVariable(choice("jobid", "Job", "jobwarden_job_running"))
    .withVariable(choice("instance", "Node", 'jobwarden_job_running{jobid="$jobid"}').includeAll(true).multi(true))
    .withPanel(figure("CPUs granted", `sum(${last("cpus")})`))
    .withPanel(
      figure(
        "Of those, used",
        `sum(${last("cpu_seconds_total")}) / sum(${last("cpus")} * ${last("run_time_seconds")})`,
        "percentunit",
      ),
    )
    .withPanel(figure("Memory granted", `sum(${last("memory_limit_bytes")})`, "bytes").noValue("no limit"))
    .withPanel(figure("Memory at its peak", peak, "bytes"))
    .withPanel(figure("Time limit", `max(${last("time_limit_seconds")})`, "s").noValue("no limit"))
    .withPanel(figure("Run time", `max(${last("run_time_seconds")})`, "s"))
    .withPanel(
      graph("CPUs: granted against used", {
        granted: `sum(${its("cpus")})`,
        used: rate("cpu_seconds_total"),
        "busy threads": `sum(${its("busy_threads")})`,
        "blocked threads": `sum(${its("blocked_threads")})`,
      }),
    )
    .withPanel(
      graph(
        "Memory: granted against used",
        { granted: `sum(${its("memory_limit_bytes")})`, used: `sum(${its("memory_bytes")})` },
        "bytes",
      ),
    )
    .withPanel(
      graph("Findings and actions, by nodes", {
        "found: {{finding}}": `sum by (finding) (${its("finding")})`,
        "action: {{action}}": `sum by (action) (${its("action")})`,
        "throttled now": `sum(${its("throttled")})`,
      }),
    )
    .withPanel(graph("Storage", { read: rate("read_bytes_total"), written: rate("written_bytes_total") }, "Bps"));
}

function offenders(): DashboardBuilder {
  const offences = 'finding=~"thread_oversubscription|memory_overuse|heavy_io"';
  const offending = `user:jobwarden_user_findings:sum{${offences}}`;
  // Divided by all the samples of the range, so that a user who ran for a minute does not count as for a day.
  const mean = (series: string): string =>
    `sum by (user) (sum_over_time(${series}[$__range])) / ` +
    "scalar(count_over_time(cluster:jobwarden_node_cpus:sum[$__range]))";
  return board("offenders", "offenders and waste")
    .time({ from: "now-7d", to: "now" })
    .refresh("5m")
    .withPanel(list("Offenders now", { Jobs: `sum by (user, finding) (${offending})` }))
    .withPanel(
      list("Waste, as means over the time range", {
        "Idle CPUs": mean("user:jobwarden_idle_cpus:sum"),
        "Granted CPUs": mean("user:jobwarden_user_cpus:sum"),
        "Unused memory": mean("user:jobwarden_unused_memory_bytes:sum"),
      }),
    )
    .withPanel(graph("Offending jobs, by user", { "{{user}}": `topk(10, sum by (user) (${offending}))` }))
    .withPanel(graph("CPUs granted and not used, by user", { "{{user}}": "topk(10, user:jobwarden_idle_cpus:sum)" }))
    .withPanel(
      graph("Actions in ten minutes", { "{{action}}: {{reason}}": "cluster:jobwarden_actions:increase10m > 0" }),
    )
    .withPanel(
      graph(
        "Memory granted and not used, by user",
        { "{{user}}": "topk(10, user:jobwarden_unused_memory_bytes:sum)" },
        "bytes",
      ),
    );
}

for (const built of [cluster(), node(), job(), offenders()].map((builder) => builder.build())) {
  built.panels?.forEach((panel, index) => (panel.id = index + 1));
  writeFileSync(`${built.uid}.json`, JSON.stringify(built, null, 2) + "\n");
}

// The few kinds of panel that the dashboards are made of.
import * as common from "@grafana/grafana-foundation-sdk/common";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";
import * as prometheus from "@grafana/grafana-foundation-sdk/prometheus";
import * as stat from "@grafana/grafana-foundation-sdk/stat";
import * as table from "@grafana/grafana-foundation-sdk/table";
import * as timeseries from "@grafana/grafana-foundation-sdk/timeseries";

/** Queries by the legend or the column that each gives. */
export type Queries = Record<string, string>;

const datasource: common.DataSourceRef = { type: "prometheus", uid: "${datasource}" };

function refId(index: number): string {
  return String.fromCharCode("A".charCodeAt(0) + index);
}

function targets(queries: Queries): prometheus.DataqueryBuilder[] {
  return Object.entries(queries).map(([legend, expr], index) =>
    new prometheus.DataqueryBuilder().refId(refId(index)).expr(expr).legendFormat(legend),
  );
}

function thresholds(...steps: dashboard.Threshold[]): dashboard.ThresholdsConfigBuilder {
  return new dashboard.ThresholdsConfigBuilder().mode(dashboard.ThresholdsMode.Absolute).steps(steps);
}

function link(title: string, url: string): dashboard.DashboardLinkBuilder {
  return new dashboard.DashboardLinkBuilder(title).type(dashboard.DashboardLinkType.Link).url(url);
}

export function board(uid: string, title: string): dashboard.DashboardBuilder {
  return new dashboard.DashboardBuilder(`jobwarden: ${title}`)
    .uid(`jobwarden-${uid}`)
    .tags(["jobwarden"])
    .refresh("30s")
    .time({ from: "now-6h", to: "now" })
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .link(
      new dashboard.DashboardLinkBuilder("jobwarden")
        .type(dashboard.DashboardLinkType.Dashboards)
        .tags(["jobwarden"])
        .keepTime(true),
    )
    .withVariable(new dashboard.DatasourceVariableBuilder("datasource").label("Prometheus").type("prometheus"));
}

/** A choice among the values of a label. */
export function choice(label: string, title: string, series: string): dashboard.QueryVariableBuilder {
  return new dashboard.QueryVariableBuilder(label)
    .label(title)
    .datasource(datasource)
    .query(`label_values(${series}, ${label})`)
    .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
    .sort(dashboard.VariableSort.NumericalAsc);
}

/** One number. With `alarm`, it is red from 1 up. */
export function figure(title: string, expr: string, unit = "none", alarm = false): stat.PanelBuilder {
  const red: dashboard.Threshold[] = alarm ? [{ value: 1, color: "red" }] : [];
  return new stat.PanelBuilder()
    .title(title)
    .datasource(datasource)
    .targets(targets({ [title]: expr }).map((query) => query.instant()))
    .unit(unit)
    .graphMode(common.BigValueGraphMode.None)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]))
    .thresholds(thresholds({ value: null, color: "text" }, ...red))
    .span(4)
    .height(4);
}

/** A tile for each series, with the name and colour of `states[value]`. */
export function tiles(title: string, queries: Queries, states: [string, string][], url?: string): stat.PanelBuilder {
  const options = Object.fromEntries(states.map(([text, color], index) => [index, { text, color, index }]));
  return new stat.PanelBuilder()
    .title(title)
    .description(states.map(([text, color]) => `${color}: ${text}`).join(", "))
    .datasource(datasource)
    .targets(targets(queries).map((query) => query.instant()))
    .mappings([{ type: dashboard.MappingType.ValueToText, options }])
    .colorMode(common.BigValueColorMode.Background)
    .graphMode(common.BigValueGraphMode.None)
    .textMode(common.BigValueTextMode.ValueAndName)
    .reduceOptions(new common.ReduceDataOptionsBuilder().calcs(["lastNotNull"]))
    .dataLinks(url === undefined ? [] : [link("Details", url)])
    .span(24)
    .height(10);
}

export function graph(title: string, queries: Queries, unit = "none"): timeseries.PanelBuilder {
  return new timeseries.PanelBuilder()
    .title(title)
    .datasource(datasource)
    .targets(targets(queries).map((query) => query.range()))
    .unit(unit)
    .min(0)
    .fillOpacity(10)
    .legend(
      new common.VizLegendOptionsBuilder()
        .showLegend(true)
        .displayMode(common.LegendDisplayMode.List)
        .placement(common.LegendPlacement.Bottom),
    )
    .span(12)
    .height(8);
}

/** A column for each query, all of which must have the same labels. A column of bytes ends in "memory". */
export function list(title: string, queries: Queries, links: Record<string, string> = {}): table.PanelBuilder {
  const columns = Object.keys(queries);
  const value = (index: number): string => (columns.length === 1 ? "Value" : `Value #${refId(index)}`);
  const renameByName = Object.fromEntries(columns.map((name, index) => [value(index), name]));
  const panel = new table.PanelBuilder()
    .title(title)
    .datasource(datasource)
    .targets(targets(queries).map((query) => query.instant().format(prometheus.PromQueryFormat.Table)))
    .withTransformation({ id: "merge", options: {} })
    .withTransformation({ id: "organize", options: { excludeByName: { Time: true }, renameByName } })
    .sortBy([new common.TableSortByFieldStateBuilder().displayName(columns[0]).desc(true)])
    .overrideByRegexp(".*[Mm]emory", [{ id: "unit", value: "bytes" }])
    .noValue("-")
    .span(12)
    .height(8);
  for (const [column, url] of Object.entries(links)) {
    panel.overrideByName(column, [{ id: "links", value: [{ title: "Details", url }] }]);
  }
  return panel;
}

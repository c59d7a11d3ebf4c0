import type { UsageRecord } from "../../../src/server/admin/usage.ts";
import { link, usePlace } from "../location.ts";
import { count, NONE, percent, usd } from "../text.ts";
import { choiceOf, Segments } from "../ui/controls.tsx";
import { Card, Meter, Page } from "../ui/frames.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Clipped, type Column, Table } from "../ui/table.tsx";
import { useData } from "../use-data.ts";
import { Chart, type Series } from "./chart.tsx";
import { FirstSteps } from "./first-steps.tsx";
import { Health } from "./health.tsx";
import { METRICS, type Metric } from "./metrics.ts";
import { loadReport, nameOf, RANGES, type Report, SPLITS } from "./report.ts";

export function OverviewPage() {
  const { query, setQuery } = usePlace();
  const range = choiceOf(RANGES, query.range, "month");
  const split = choiceOf(SPLITS, query.split, "model");
  const chosen: Metric = METRICS[choiceOf(METRICS, query.metric, "spend")];
  const data = useData(() => loadReport(range, split), [range, split], 30_000);

  return (
    <Page
      title="Overview"
      aside={<Segments label="Period" options={RANGES} value={range} onChange={(range) => setQuery({ range })} />}
    >
      <FirstSteps />
      <Loaded data={data}>
        {(report) =>
          report.total ? (
            <>
              <section className="card">
                <div className="tiles">
                  {Object.entries(METRICS).map(([name, metric]) => (
                    <button
                      key={name}
                      type="button"
                      aria-pressed={metric === chosen}
                      onClick={() => setQuery({ metric: name })}
                    >
                      <Figure metric={metric} report={report} />
                    </button>
                  ))}
                </div>
                <header className="heading">
                  <h2>{chosen.title}</h2>
                  <Segments label="Split" options={SPLITS} value={split} onChange={(split) => setQuery({ split })} />
                </header>
                <Chart labels={report.labels} series={seriesOf(report, chosen)} metric={chosen} />
              </section>
              <div className="pair">
                <Ranking title="Top keys" noun="Key" groups={report.keys} />
                <Ranking title="Top models" noun="Model" groups={report.models} />
              </div>
            </>
          ) : (
            <section className="card">
              <Empty title={`No requests in the last ${RANGES[range]}`}>
                Spend, errors and latency appear here. Send a request from the{" "}
                <a href={link("playground")}>playground</a>, or <a href={link("keys")}>create a key</a> for a client.
              </Empty>
            </section>
          )
        }
      </Loaded>
      <Health />
    </Page>
  );
}

function Figure({ metric, report: { total, before } }: { metric: Metric; report: Report }) {
  const value = total ? metric.of(total) : null;
  const earlier = before && metric.of(before);
  const change = value !== null && earlier ? (value - earlier) / Math.abs(earlier) : undefined;
  return (
    <>
      <span>{metric.title}</span>
      <strong>{value === null ? NONE : metric.write(value)}</strong>
      {change !== undefined && (
        <small title="Compared with the period before">
          {change < 0 ? "↓" : "↑"} {percent(Math.abs(change))}
        </small>
      )}
    </>
  );
}

function seriesOf({ parts, whole, hasRest }: Report, metric: Metric): Series[] {
  const valuesOf = (points: Report["whole"]) => points.map((usage) => (usage ? metric.of(usage) : null));
  const series = parts.map(({ name, points }, rank) => ({
    name,
    color: `var(--series-${rank + 1})`,
    values: valuesOf(points),
  }));
  if (!hasRest) return series;
  const all = valuesOf(whole);
  const rest = all.map((sum, index) => series.reduce((left, { values }) => left - (values[index] ?? 0), sum ?? 0));
  const others = rest.map((value) => (Math.abs(value) < 1e-9 ? 0 : value));
  return [
    ...series,
    { name: metric.isSum ? "Others" : "All", color: "var(--series-rest)", values: metric.isSum ? others : all },
  ];
}

function Ranking({ title, noun, groups }: { title: string; noun: string; groups: UsageRecord[] }) {
  const most = groups[0]?.cost_usd || 1;
  const columns: Column<UsageRecord>[] = [
    {
      title: noun,
      cell: (group) => (
        <a className="row-link" href={link("requests", { key_id: group.key_id, model: group.model })}>
          <Clipped text={nameOf(group)} />
        </a>
      ),
    },
    { title: "Requests", className: "number", cell: (group) => count(group.requests) },
    { title: "Errors", className: "number extra", cell: (group) => percent(group.errors / group.requests) },
    {
      title: "Spend",
      className: "number",
      cell: (group) => (
        <span className="with-meter">
          {usd(group.cost_usd)} <Meter share={group.cost_usd / most} />
        </span>
      ),
    },
  ];
  return (
    <Card title={title}>
      <Table columns={columns} rows={groups} idOf={(group) => group.key_id ?? group.model} />
    </Card>
  );
}

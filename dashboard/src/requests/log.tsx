import { useState } from "react";
import type { RequestRecord } from "../../../src/server/admin/requests.ts";
import { api } from "../api.ts";
import { link, type Query, usePlace } from "../location.ts";
import { compact, duration, moment, NONE, requestCost, totalInput } from "../text.ts";
import { Button, choiceOf, Segments, Select } from "../ui/controls.tsx";
import { Page } from "../ui/frames.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Clipped, type Column, Table } from "../ui/table.tsx";
import { useData } from "../use-data.ts";
import { Crossing, Status } from "./labels.tsx";

const OUTCOMES = { "": "All", false: "Succeeded", true: "Failed" };

const COLUMNS: Column<RequestRecord>[] = [
  {
    title: "Time",
    cell: ({ id, created_at }) => (
      <a className="row-link muted" href={link(`requests/${id}`)}>
        {moment(created_at)}
      </a>
    ),
  },
  { title: "Status", cell: ({ status, error_code }) => <Status status={status} code={error_code} /> },
  {
    title: "Model",
    cell: ({ model, attempts, error_code }) => (
      <span className="row">
        <Clipped text={model} />
        {error_code && <small className="clipped extra">{error_code}</small>}
        {attempts.length > 1 && <span className="badge extra">{attempts.length} tries</span>}
      </span>
    ),
  },
  { title: "Format", className: "extra muted", cell: (request) => <Crossing {...request} /> },
  { title: "Key", className: "extra", cell: ({ key_name, key_id }) => <Clipped text={key_name ?? key_id} /> },
  { title: "In", className: "number extra", cell: (request) => compact(totalInput(request)) },
  { title: "Out", className: "number extra", cell: ({ output_tokens }) => compact(output_tokens) },
  { title: "Latency", className: "number extra", cell: ({ duration_ms }) => duration(duration_ms) },
  {
    title: "Cost",
    className: "number",
    cell: ({ cost_usd, rates }) => (rates && cost_usd > 0 ? requestCost(cost_usd) : NONE),
  },
];

export function RequestsPage() {
  const { query, setQuery } = usePlace();
  const { key_id, model, provider, cursor } = query;
  const failed = choiceOf(OUTCOMES, query.failed, "");
  const filter = { key_id, model, provider, failed };
  const [isPaused, setPaused] = useState(false);
  const isLive = !isPaused && !cursor;
  const data = useData(() => api.requests({ ...filter, cursor }), [filter, cursor], isLive ? 2000 : 0);
  const isFiltered = Object.values(filter).some(Boolean);

  const live = (
    <Button aria-pressed={isLive} onClick={() => (cursor ? setQuery({ cursor: undefined }) : setPaused(!isPaused))}>
      <span className={isLive ? "dot good" : "dot"}>{isLive ? "Live" : "Paused"}</span>
    </Button>
  );
  return (
    <Page title="Requests" aside={live}>
      <div className="toolbar">
        <Segments
          label="Outcome"
          options={OUTCOMES}
          value={failed}
          onChange={(failed) => setQuery({ failed, cursor: undefined })}
        />
        <Filters query={query} onChange={(changes) => setQuery({ ...changes, cursor: undefined })} />
        <form action={(form) => location.assign(link(`requests/${encodeURIComponent(String(form.get("id")).trim())}`))}>
          <input
            type="search"
            name="id"
            required
            aria-label="Open a request by its id"
            placeholder="Open a request id"
          />
        </form>
      </div>
      <Loaded data={data}>
        {({ data: rows, next_cursor }) => (
          <>
            <section className="card">
              {rows.length > 0 ? (
                <Table columns={COLUMNS} rows={rows} idOf={({ id }) => id} />
              ) : isFiltered ? (
                <Empty title="No request matches">
                  <a href={link("requests")}>Clear the filters</a>
                </Empty>
              ) : (
                <Empty title="No requests yet">
                  Each appears here as it ends. Send one from the <a href={link("playground")}>playground</a>.
                </Empty>
              )}
            </section>
            <div className="row end">
              {cursor && (
                <a className="button" href={link("requests", filter)}>
                  Newest
                </a>
              )}
              {next_cursor && (
                <a
                  className="button"
                  href={link("requests", { ...filter, cursor: next_cursor })}
                  onClick={() => scrollTo(0, 0)}
                >
                  Older
                </a>
              )}
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** Offers the keys, models and providers that have been used. */
function Filters({ query, onChange }: { query: Record<string, string | undefined>; onChange(changes: Query): void }) {
  const { value } = useData(() =>
    Promise.all([api.usage({ group_by: "key", limit: 200 }), api.usage({ group_by: "model,provider", limit: 500 })]),
  );
  const [keys = [], models = []] = value ?? [];
  const filters = [
    { name: "key_id", label: "Key", options: keys.map(({ key_id, key_name }) => [key_id, key_name ?? key_id]) },
    { name: "model", label: "Model", options: models.map(({ model }) => [model, model]) },
    { name: "provider", label: "Provider", options: models.map(({ provider }) => [provider, provider]) },
  ];
  return filters.map(({ name, label, options }) => (
    <Select
      key={name}
      label={label}
      options={Object.fromEntries([["", `Any ${label.toLowerCase()}`], ...options.filter(([id]) => id)])}
      value={query[name] ?? ""}
      onChange={(chosen) => onChange({ [name]: chosen })}
    />
  ));
}

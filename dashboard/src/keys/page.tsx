import { useState } from "react";
import type { IssuedKeyRecord, KeyRecord } from "../../../src/server/admin/key-records.ts";
import { api } from "../api.ts";
import { link } from "../location.ts";
import { compact, plural, usd, utcDate, utcDay } from "../text.ts";
import { Button, Search, Segments } from "../ui/controls.tsx";
import { Meter, Page } from "../ui/frames.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Clipped, type Column, Table } from "../ui/table.tsx";
import { useData } from "../use-data.ts";
import { Confirmation, Secret } from "./dialogs.tsx";
import { KeyForm } from "./form.tsx";

const STATUSES = { "": "All", active: "Active", expired: "Expired", revoked: "Revoked" };
const NEARLY_SPENT = 0.8;

type Task =
  | { action: "create" }
  | { action: "edit" | "rotate" | "revoke"; key: KeyRecord }
  | { action: "show"; key: IssuedKeyRecord };

export function KeysPage() {
  const [query, setQuery] = useState<{ search: string; status: keyof typeof STATUSES; cursor?: string }>({
    search: "",
    status: "",
  });
  const [task, setTask] = useState<Task>();
  const data = useData(() => api.keys(query), query, 10_000);
  const { search, status, cursor } = query;
  const finish = (issued?: IssuedKeyRecord) => {
    setTask(issued && { action: "show", key: issued });
    data.reload();
  };
  const close = () => finish();

  return (
    <Page
      title="Keys"
      aside={
        <Button className="primary" onClick={() => setTask({ action: "create" })}>
          Create key
        </Button>
      }
    >
      <div className="toolbar">
        <Segments
          label="Status"
          options={STATUSES}
          value={status}
          onChange={(status) => setQuery({ search, status })}
        />
        <Search label="Search keys" value={search} onChange={(search) => setQuery({ search, status })} />
      </div>
      <Loaded data={data}>
        {({ data: keys, total, next_cursor }) => (
          <>
            <section className="card">
              {keys.length > 0 ? (
                <Table columns={columnsOf(setTask)} rows={keys} idOf={({ id }) => id} />
              ) : search || status ? (
                <Empty title="No key matches" />
              ) : (
                <Empty title="No keys yet">
                  Give each person or app a key of its own, to see what it spends and to limit it.
                </Empty>
              )}
            </section>
            <div className="row end">
              {total > 0 && <span className="muted">{plural(total, "key")}</span>}
              {cursor && <Button onClick={() => setQuery({ search, status })}>Newest</Button>}
              {next_cursor && <Button onClick={() => setQuery({ search, status, cursor: next_cursor })}>Older</Button>}
            </div>
          </>
        )}
      </Loaded>
      {task?.action === "create" && <KeyForm onClose={close} save={(fields) => api.createKey(fields).then(finish)} />}
      {task?.action === "edit" && (
        <KeyForm given={task.key} onClose={close} save={(fields) => api.changeKey(task.key.id, fields).then(close)} />
      )}
      {task?.action === "show" && <Secret issued={task.key} onClose={close} />}
      {task?.action === "rotate" && (
        <Confirmation title="Rotate key" onClose={close} confirm={() => api.rotateKey(task.key.id).then(finish)}>
          <strong>{task.key.name}</strong> gets a new secret, and the old one stops working. It keeps its limits, spend
          and stored state.
        </Confirmation>
      )}
      {task?.action === "revoke" && (
        <Confirmation title="Revoke key" onClose={close} confirm={() => api.revokeKey(task.key.id).then(close)}>
          <strong>{task.key.name}</strong> stops working, and this cannot be undone. Its requests stay in the log.
        </Confirmation>
      )}
    </Page>
  );
}

function columnsOf(start: (task: Task) => void): Column<KeyRecord>[] {
  return [
    { title: "Name", cell: (key) => <Name record={key} /> },
    { title: "Budget", cell: (key) => <Budget record={key} /> },
    { title: "Limits", className: "extra muted", cell: (key) => <Clipped text={limitsOf(key)} /> },
    { title: "Total spend", className: "number extra", cell: (key) => usd(key.spent_usd) },
    {
      title: "Actions",
      className: "actions",
      cell: (key) =>
        key.status !== "revoked" &&
        (["edit", "rotate", "revoke"] as const).map((action) => (
          <Button
            key={action}
            className="quiet small"
            aria-label={`${action} ${key.name}`}
            onClick={() => start({ action, key })}
          >
            {action}
          </Button>
        )),
    },
  ];
}

function Name({ record: { id, name, status, key_prefix } }: { record: KeyRecord }) {
  return (
    <div className="two-lines">
      <span className="row">
        <a href={link("requests", { key_id: id })}>
          <Clipped text={name} />
        </a>
        {status !== "active" && <span className="badge">{STATUSES[status]}</span>}
      </span>
      <code className="muted">{key_prefix}…</code>
    </div>
  );
}

function Budget({ record: { budget_usd, period_spent_usd, budget_resets_at } }: { record: KeyRecord }) {
  if (budget_usd === null) return <span className="muted">No budget</span>;
  const share = budget_usd > 0 ? period_spent_usd / budget_usd : 1;
  return (
    <div className="budget">
      <span className="row">
        {usd(period_spent_usd)} of {usd(budget_usd)}
        {budget_resets_at && <small className="push extra">resets {utcDay(budget_resets_at)}</small>}
      </span>
      <Meter share={share} tone={share >= 1 ? "bad" : share >= NEARLY_SPENT ? "warn" : ""} />
    </div>
  );
}

function limitsOf({ models, rpm, tpm, expires_at }: KeyRecord): string {
  const limits = [
    rpm && `${compact(rpm)} rpm`,
    tpm && `${compact(tpm)} tpm`,
    expires_at && `until ${utcDate(expires_at)}`,
    models?.join(", "),
  ];
  return limits.filter(Boolean).join(" · ") || "None";
}

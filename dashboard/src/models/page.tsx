import { useState } from "react";
import type { ModelRecord } from "../../../src/server/admin/gateway.ts";
import { api } from "../api.ts";
import { link } from "../location.ts";
import { compact, FORMAT_LABELS, NONE, plural, price, utcDate } from "../text.ts";
import { Search, Segments } from "../ui/controls.tsx";
import { Page } from "../ui/frames.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Clipped, type Column, Table } from "../ui/table.tsx";
import { useData } from "../use-data.ts";

const KINDS = { all: "All", reasoning: "Reasoning", embedding: "Embedding" };
const STAGE_TONES = { active: "", preview: "accent", deprecated: "warn", retired: "bad" };

const tokens = (limit: number | null) => (limit === null ? NONE : compact(limit));
const labels = (formats: ModelRecord["client_formats"]) => formats.map((format) => FORMAT_LABELS[format]).join(", ");

const COLUMNS: Column<ModelRecord>[] = [
  { title: "Model", cell: (model) => <Name {...model} /> },
  {
    title: "Provider",
    className: "extra",
    cell: ({ providers, upstream_formats }) => (
      <div className="two-lines">
        <Clipped text={providers.join(", ")} />
        <small>speaks {labels(upstream_formats)}</small>
      </div>
    ),
  },
  {
    title: "Accepts",
    className: "extra muted",
    cell: ({ kind, client_formats }) =>
      kind === "embedding"
        ? "Embeddings"
        : client_formats.length === Object.keys(FORMAT_LABELS).length
          ? "All formats"
          : labels(client_formats),
  },
  { title: "Context", className: "number extra", cell: (model) => tokens(model.context_window) },
  { title: "Max output", className: "number extra", cell: (model) => tokens(model.max_output_tokens) },
  { title: "Input", className: "number", cell: ({ pricing }) => <Price pricing={pricing} of="input" /> },
  { title: "Cached", className: "number extra", cell: ({ pricing }) => <Price pricing={pricing} of="cache_read" /> },
  { title: "Output", className: "number", cell: ({ pricing }) => <Price pricing={pricing} of="output" /> },
];

export function ModelsPage() {
  const data = useData(api.models);
  const [search, setSearch] = useState("");
  const [kind, setKind] = useState<keyof typeof KINDS>("all");
  const words = search.toLowerCase().split(/\s+/);
  const matches = (model: ModelRecord) => {
    const text = [model.id, model.name, model.stage, ...model.aliases, ...model.providers].join(" ").toLowerCase();
    const isOfKind = { all: true, reasoning: model.reasons, embedding: model.kind === "embedding" }[kind];
    return isOfKind && words.every((word) => text.includes(word));
  };
  return (
    <Page title="Models" aside={<span className="muted">Prices in USD per million tokens</span>}>
      <div className="toolbar">
        <Segments label="Kind" options={KINDS} value={kind} onChange={setKind} />
        <Search label="Search models" value={search} onChange={setSearch} />
      </div>
      <Loaded data={data}>
        {(all) => {
          const models = all.filter(matches);
          return (
            <>
              <section className="card">
                {models.length > 0 ? (
                  <Table columns={COLUMNS} rows={models} idOf={({ id }) => id} />
                ) : (
                  <Empty title="No model matches" />
                )}
              </section>
              <div className="row end muted">{plural(models.length, "model")}</div>
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Name({ id, name, kind, aliases, stage, retires_on, replacement }: ModelRecord) {
  const notes = [
    name !== id && name,
    aliases.length > 0 && `also ${aliases.join(", ")}`,
    retires_on && `${stage === "retired" ? "retired" : "retires"} ${utcDate(retires_on)}`,
    replacement && `use ${replacement}`,
  ];
  return (
    <div className="two-lines">
      <span className="row">
        <a href={kind === "embedding" ? undefined : link("playground", { model: id })}>
          <Clipped text={id} />
        </a>
        {stage !== "active" && <span className={`badge ${STAGE_TONES[stage]}`}>{stage}</span>}
      </span>
      <small className="wraps">{notes.filter(Boolean).join(" · ")}</small>
    </div>
  );
}

function Price({ pricing, of }: { pricing: ModelRecord["pricing"]; of: "input" | "output" | "cache_read" }) {
  const amount = pricing?.[of];
  if (amount === undefined) return NONE;
  return (
    <div className="two-lines">
      {price(amount)}
      {pricing?.tiers?.map(
        ({ above_input_tokens: above, [of]: dearer }) =>
          dearer !== undefined && (
            <small key={above} className="extra" title={`Above ${compact(above)} input tokens`}>
              {price(dearer)}
              {of === "input" && ` past ${compact(above)}`}
            </small>
          ),
      )}
    </div>
  );
}

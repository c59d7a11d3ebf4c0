import type { RequestRecord } from "../../../src/server/admin/requests.ts";
import { count, NONE, price, requestCost, usd } from "../text.ts";
import { Card } from "../ui/frames.tsx";
import { Empty } from "../ui/states.tsx";
import { type Column, Table } from "../ui/table.tsx";

interface Bucket {
  name: string;
  amount: number;
  /** USD per million. */
  rate: number | undefined;
}

const USUAL_TIERS = ["standard", "default"];

const COLUMNS: Column<Bucket>[] = [
  { title: "Bucket", cell: ({ name }) => name },
  { title: "Count", className: "number", cell: ({ amount }) => count(amount) },
  {
    title: "Per million",
    className: "number muted extra",
    cell: ({ rate }) => (rate === undefined ? NONE : price(rate)),
  },
  {
    title: "Cost",
    className: "number",
    cell: ({ amount, rate }) => (rate === undefined ? NONE : requestCost((amount * rate) / 1e6)),
  },
];

export function Charges(request: RequestRecord) {
  const { rates, reasoning_tokens, cache_savings_usd, service_tier } = request;
  const output = reasoning_tokens > 0 ? `Output, with ${count(reasoning_tokens)} of reasoning` : "Output";
  const buckets = [
    { name: "Input", amount: request.input_tokens, rate: rates?.input },
    { name: "Cache read", amount: request.cache_read_tokens, rate: rates?.cache_read },
    { name: "Cache write", amount: request.cache_write_5m_tokens, rate: rates?.cache_write_5m },
    { name: "Cache write, 1 hour", amount: request.cache_write_1h_tokens, rate: rates?.cache_write_1h },
    { name: output, amount: request.output_tokens, rate: rates?.output },
    { name: "Web searches", amount: request.web_searches, rate: rates ? rates.web_search_per_1k * 1000 : undefined },
  ].filter(({ amount }) => amount > 0);
  const notes = (
    <>
      {service_tier && !USUAL_TIERS.includes(service_tier) && <span className="badge">{service_tier} tier</span>}
      {request.estimated && <span className="badge warn">Estimated</span>}
      {cache_savings_usd > 0 && <span className="badge good">Caching saved {usd(cache_savings_usd)}</span>}
    </>
  );
  return (
    <Card title="Tokens" aside={notes}>
      {buckets.length > 0 ? (
        <Table columns={COLUMNS} rows={buckets} idOf={({ name }) => name} />
      ) : (
        <Empty title="Nothing was used or charged" />
      )}
    </Card>
  );
}

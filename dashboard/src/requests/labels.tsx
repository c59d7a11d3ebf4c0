import type { RequestRecord } from "../../../src/server/admin/requests.ts";
import { FORMAT_LABELS } from "../text.ts";
import { Icon } from "../ui/icon.tsx";

export function Status({ status, code }: { status: number | undefined; code?: string | null }) {
  const tone = !code && status && status < 400 ? "good" : status && status >= 400 && status < 500 ? "warn" : "bad";
  return (
    <span className={`badge ${tone}`} title={code ?? undefined}>
      {status ?? "No answer"}
    </span>
  );
}

export function Crossing({ client_format, upstream_format }: RequestRecord) {
  return (
    <span className="crossing">
      {FORMAT_LABELS[client_format]}
      {upstream_format && upstream_format !== client_format && (
        <>
          <Icon name="arrow" /> {FORMAT_LABELS[upstream_format]}
        </>
      )}
    </span>
  );
}

import { useMemo, useState } from "react";
import type { Adjustment } from "../../../src/conversation/adjustments.ts";
import type { Format } from "../../../src/conversation/format.ts";
import { FORMAT_LABELS, plural } from "../text.ts";
import { Button, CodeBlock, Segments } from "../ui/controls.tsx";
import { Card } from "../ui/frames.tsx";
import { Empty } from "../ui/states.tsx";
import { align, type Body } from "./align.ts";
import { parse } from "./lines.ts";
import { SectionView } from "./section.tsx";

interface Side {
  format: Format;
  text: string | null;
}

interface Props {
  received: Side;
  sent: Side;
  channel: string | null;
  adjustments: readonly Adjustment[];
  remark?: string;
}

const VIEWS = { aligned: "Aligned", raw: "Raw" };
const TURNS_AT_FIRST = 6;

/** The client's request beside the one that the provider gets. */
export function Comparison({ received, sent, channel, adjustments, remark }: Props) {
  const [view, setView] = useState<keyof typeof VIEWS>("aligned");
  const left = useBody(received);
  const right = useBody(sent);
  const canAlign = left && right;
  const aside = canAlign && (
    <>
      {view === "aligned" && (
        <span className="legend extra">
          <span className="only-received">Only in the client's</span>
          <span className="only-sent">Only upstream</span>
        </span>
      )}
      <Segments label="View" options={VIEWS} value={view} onChange={setView} />
    </>
  );
  return (
    <Card title="Translation" aside={aside}>
      <Adjustments adjustments={adjustments} />
      {remark && <p className="inset muted">{remark}</p>}
      <div className="sides titles">
        <div>
          From the client <span className="badge">{FORMAT_LABELS[received.format]}</span>
        </div>
        <div>
          To the provider <span className="badge">{FORMAT_LABELS[sent.format]}</span>
          <code className="muted clipped extra">{channel}</code>
        </div>
      </div>
      {canAlign && view === "aligned" ? (
        <Aligned received={left} sent={right} adjustments={adjustments} />
      ) : (
        <div className="sides raw">
          <Raw body={left} />
          <Raw body={right} />
        </div>
      )}
    </Card>
  );
}

function useBody({ format, text }: Side): Body | undefined {
  return useMemo(() => (text === null ? undefined : { format, value: parse(text) }), [format, text]);
}

function Raw({ body }: { body: Body | undefined }) {
  return body ? <CodeBlock text={JSON.stringify(body.value, undefined, 2)} /> : <Empty title="No body to show" />;
}

function Aligned({ received, sent, adjustments }: { received: Body; sent: Body; adjustments: Props["adjustments"] }) {
  const sections = useMemo(() => align(received, sent), [received, sent]);
  const [showsAll, setShowsAll] = useState(false);
  const turns = sections.filter(({ isTurn }) => isTurn);
  const hidden = showsAll ? 0 : Math.max(turns.length - TURNS_AT_FIRST, 0);
  const show = (some: typeof sections) =>
    some.map((section) => <SectionView key={section.id} section={section} adjustments={adjustments} />);
  return (
    <>
      {show(sections.filter(({ isTurn }) => !isTurn))}
      {hidden > 0 && (
        <div className="fold">
          <Button className="small" onClick={() => setShowsAll(true)}>
            Show {plural(hidden, "earlier turn")}
          </Button>
        </div>
      )}
      {show(turns.slice(hidden))}
    </>
  );
}

export function Adjustments({ adjustments }: Pick<Props, "adjustments">) {
  if (adjustments.length === 0) return null;
  return (
    <ul className="adjustments" aria-label="Adjustments">
      {adjustments.map(({ kind, field, change }) => (
        <li key={field + change}>
          <span className="badge warn">{kind === "hint" ? "Adjusted" : "Repaired"}</span> <code>{field}</code>
          <span className="muted">{change}</span>
        </li>
      ))}
    </ul>
  );
}

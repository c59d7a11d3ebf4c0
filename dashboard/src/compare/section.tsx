import { useMemo, useState } from "react";
import type { Adjustment } from "../../../src/conversation/adjustments.ts";
import { count, plural } from "../text.ts";
import type { Section } from "./align.ts";
import type { Leaf } from "./lines.ts";
import { type TracedLine, trace } from "./trace.ts";

const LINES_AT_FIRST = 60;
const CHARACTERS_AT_FIRST = 240;
/** Of a signature or of base64, the start says enough. */
const OPAQUE_AT_FIRST = 32;

/** One part of the request on both sides. Pointing at a value lights up where it went. */
export function SectionView({ section, adjustments }: { section: Section; adjustments: readonly Adjustment[] }) {
  const [received, sent] = useMemo(() => trace(section.received, section.sent, adjustments), [section, adjustments]);
  const [lit, setLit] = useState<string[]>([]);
  const [showsAll, setShowsAll] = useState(false);
  const longest = Math.max(received.length, sent.length);
  const differences = differencesOf(received, sent);
  const side = (name: "received" | "sent", lines: TracedLine[]) => (
    <div className={`json ${name}`} data-side={name === "sent" ? "Provider" : "Client"}>
      {(showsAll ? lines : lines.slice(0, LINES_AT_FIRST)).map((line) => (
        <LineView key={line.id} line={line} isLit={line.traces.some((each) => lit.includes(each))} onPoint={setLit} />
      ))}
    </div>
  );
  return (
    <details className="section" open={section.isTurn || longest <= LINES_AT_FIRST || differences !== ""}>
      <summary>
        {section.title} <small>{differences || "Every value crossed"}</small>
      </summary>
      <div className="sides" onPointerLeave={() => setLit([])}>
        {side("received", received)}
        {side("sent", sent)}
      </div>
      {!showsAll && longest > LINES_AT_FIRST && (
        <div className="fold">
          <button type="button" className="button small" onClick={() => setShowsAll(true)}>
            Show {plural(longest - LINES_AT_FIRST, "more line")}
          </button>
        </div>
      )}
    </details>
  );
}

function differencesOf(received: TracedLine[], sent: TracedLine[]): string {
  const [ours, theirs] = [received, sent].map((lines) => lines.filter(({ fate }) => fate === "alone").length);
  const parts = [ours && `${ours} only in the client's`, theirs && `${theirs} only upstream`];
  return parts.filter(Boolean).join(", ");
}

function LineView({ line, isLit, onPoint }: { line: TracedLine; isLit: boolean; onPoint(traces: string[]): void }) {
  const { depth, lead, leaf, tail, fate, note, traces } = line;
  return (
    <div
      className={`line ${fate}${isLit ? " lit" : ""}`}
      style={{ paddingLeft: `${depth * 2 + 5}ch` }}
      onPointerEnter={() => onPoint(fate === "crossed" ? traces : [])}
    >
      {lead}
      {leaf !== undefined && <Value leaf={leaf} />}
      {tail}
      {note && <em>{note}</em>}
    </div>
  );
}

function Value({ leaf }: { leaf: Leaf }) {
  const [isWhole, setWhole] = useState(false);
  if (typeof leaf !== "string") return <span className="value">{JSON.stringify(leaf)}</span>;
  const limit = /^[\w+/=.:;,-]{80}/.test(leaf) ? OPAQUE_AT_FIRST : CHARACTERS_AT_FIRST;
  if (isWhole || leaf.length <= limit) return <span className="value">"{leaf}"</span>;
  return (
    <span className="value">
      "{leaf.slice(0, limit)}
      <button type="button" onClick={() => setWhole(true)}>
        {count(leaf.length - limit)} more
      </button>
      "
    </span>
  );
}

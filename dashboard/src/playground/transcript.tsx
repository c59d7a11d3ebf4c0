import { useEffect, useRef } from "react";
import { link } from "../location.ts";
import { duration } from "../text.ts";
import { Empty, Problem } from "../ui/states.tsx";
import type { Block } from "./formats/format.ts";
import type { Round } from "./use-conversation.ts";

export function Transcript({ rounds }: { rounds: Round[] }) {
  const view = useRef<HTMLDivElement>(null);
  useEffect(() => {
    if (rounds.length > 0) view.current?.scrollTo(0, view.current.scrollHeight);
  }, [rounds]);
  return (
    <div className="transcript" role="log" ref={view}>
      {rounds.length === 0 && <Empty title="Any format, any model">Ask about the weather to see a tool call.</Empty>}
      {rounds.map((round) => (
        <RoundView key={round.number} {...round} />
      ))}
    </div>
  );
}

// biome-ignore-start lint/suspicious/noArrayIndexKey: these lists only grow at the end
function RoundView({ said, model, blocks, error, ending, ms, cost, requestId }: Round) {
  return (
    <>
      {said.map(({ from, text }, index) => (
        <div key={index} className="said">
          {from && <small>Result of {from}</small>}
          {text}
        </div>
      ))}
      {blocks.map((block, index) => (
        <BlockView key={index} {...block} />
      ))}
      <Problem error={error} />
      {ending && <span className="dot warn">The reply ended early: {ending}</span>}
      {ms === undefined ? (
        <span className="dot working muted">Streaming</span>
      ) : (
        requestId && (
          <small className="receipt">
            {model} · {duration(ms)} · {cost !== undefined && `$${cost} · `}
            <a href={link(`requests/${requestId}`)}>View in the log</a>
          </small>
        )
      )}
    </>
  );
}
// biome-ignore-end lint/suspicious/noArrayIndexKey: as above

function BlockView({ kind, name, text }: Block) {
  return (
    <div className={`block ${kind}`}>
      {kind === "reasoning" && <small>Reasoning</small>}
      {kind === "call" && <strong>{name} </strong>}
      {text}
    </div>
  );
}

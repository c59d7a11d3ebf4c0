import type { ChannelRecord } from "../../../src/server/admin/gateway.ts";
import { api } from "../api.ts";
import { count, moment, plural } from "../text.ts";
import { Card } from "../ui/frames.tsx";
import { Loaded } from "../ui/states.tsx";
import { useData } from "../use-data.ts";

const TONES = { healthy: "good", cooling: "warn", waiting: "bad" };
const isTroubled = ({ state }: ChannelRecord) => state !== "healthy";

export function Health() {
  const data = useData(api.channels, null, 5000);
  return (
    <Card title="Channel health">
      <Loaded data={data}>
        {(channels) =>
          [...Map.groupBy(channels, ({ provider }) => provider)].map(([name, own]) => (
            <Provider key={name} name={name} channels={own} />
          ))
        }
      </Loaded>
    </Card>
  );
}

function Provider({ name, channels }: { name: string; channels: ChannelRecord[] }) {
  const troubled = channels.filter(isTroubled);
  const tone = troubled.length === 0 ? "good" : troubled.length < channels.length ? "warn" : "bad";
  return (
    <details className="provider">
      <summary>
        <span className={`dot ${tone}`}>{name}</span>
        <span className="muted">
          {troubled.length > 0
            ? `${count(troubled.length)} of ${plural(channels.length, "channel")} held back: ${troubled[0]?.cause}`
            : `${plural(channels.length, "channel")} healthy`}
        </span>
      </summary>
      <ul>
        {[...troubled, ...channels.filter((channel) => !isTroubled(channel))].map(
          ({ id, model, state, until, cause }) => (
            <li key={`${model} ${id}`}>
              <code className={`dot ${TONES[state]}`}>{id}</code>
              <span className="muted">{until ? `${state} until ${moment(until)}, after ${cause}` : state}</span>
            </li>
          ),
        )}
      </ul>
    </details>
  );
}

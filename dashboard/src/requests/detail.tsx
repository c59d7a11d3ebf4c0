import type { RequestRecord } from "../../../src/server/admin/requests.ts";
import { api, Refusal } from "../api.ts";
import { Adjustments, Comparison } from "../compare/comparison.tsx";
import { link } from "../location.ts";
import { duration, moment, NONE } from "../text.ts";
import { CodeBlock } from "../ui/controls.tsx";
import { Card, Page } from "../ui/frames.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { Clipped } from "../ui/table.tsx";
import { useData } from "../use-data.ts";
import { Charges } from "./charges.tsx";
import { Crossing, Status } from "./labels.tsx";

export function RequestPage({ id }: { id: string }) {
  const data = useData(() => api.request(id));
  const title = (
    <>
      <a className="muted" href={link("requests")}>
        Requests
      </a>{" "}
      <span className="slash">/</span> <code>{id}</code>
    </>
  );
  return (
    <Page title={title} aside={data.value && <span className="muted">{moment(data.value.created_at)}</span>}>
      <Loaded data={data}>
        {(request) => (
          <>
            {request.error_code && (
              <div className="problem">
                <span>
                  <strong>{request.error_code}</strong> {request.error_message}
                </span>
              </div>
            )}
            <Facts {...request} />
            <div className="pair">
              <Attempts {...request} />
              <Charges {...request} />
            </div>
            <Bodies {...request} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Facts(request: RequestRecord) {
  const { model, model_asked, key_id, key_name } = request;
  const facts = {
    Status: <Status status={request.status} code={request.error_code} />,
    Key: (
      <a href={link("requests", { key_id })}>
        <Clipped text={key_name ?? key_id} />
      </a>
    ),
    ...(model_asked !== model && { "Asked for": <Clipped text={model_asked} /> }),
    Model: <Clipped text={model} />,
    Format: <Crossing {...request} />,
    Kind: request.streamed ? `${request.kind}, streamed` : request.kind,
    "First token": duration(request.first_token_ms),
    Latency: duration(request.duration_ms),
    Cost: request.rates ? `$${request.cost_usd_exact}` : NONE,
  };
  return (
    <dl className="card facts">
      {Object.entries(facts).map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Attempts({ attempts, duration_ms, first_token_ms }: RequestRecord) {
  const share = (ms: number) => `${Math.min(ms / (duration_ms || 1), 1) * 100}%`;
  const steps = attempts.map((attempt, index) => ({
    ...attempt,
    number: index + 1,
    start: attempts.slice(0, index).reduce((sum, { ms }) => sum + ms, 0),
  }));
  return (
    <Card title="Attempts" aside={first_token_ms !== null && <small className="first-token-key">First token</small>}>
      {steps.length === 0 && <Empty title="No provider was called" />}
      <ol className="attempts">
        {steps.map(({ number, channel, status, code, ms, start }) => (
          <li key={number}>
            <div className="row">
              <Status status={status} code={code} />
              <code className="clipped" title={channel}>
                {channel}
              </code>
              <span className="muted">{code}</span>
              <span className="push">{duration(ms)}</span>
            </div>
            <span className={code ? "meter bad" : "meter"} aria-hidden="true">
              <i style={{ marginLeft: share(start), width: share(ms) }} />
              {first_token_ms !== null && number === steps.length && <b style={{ left: share(first_token_ms) }} />}
            </span>
          </li>
        ))}
      </ol>
    </Card>
  );
}

function Bodies({ id, client_format, upstream_format, channel, adjustments }: RequestRecord) {
  const data = useData(async () => {
    const unlessAbsent = (error: unknown) =>
      error instanceof Refusal && error.status === 404 ? null : Promise.reject(error);
    return Promise.all([api.bodies(id).catch(unlessAbsent), api.status()]);
  });
  return (
    <Loaded data={data}>
      {([bodies, status]) =>
        bodies ? (
          <Comparison
            received={{ format: client_format, text: bodies.received }}
            sent={{ format: upstream_format ?? client_format, text: bodies.sent }}
            channel={channel}
            adjustments={adjustments}
            remark={bodies.shortened ? "This request was too large to keep whole." : undefined}
          />
        ) : (
          <Card title="Translation">
            <Adjustments adjustments={adjustments} />
            <div className="inset stack tight">
              <p className="muted">
                {status.capture_bodies
                  ? `This request's bodies are not held. Those of generations are kept for ${status.capture_retention_hours} hours.`
                  : "To see each request beside the one sent upstream, turn on body capture in the settings. It stores prompts."}
              </p>
              {!status.capture_bodies && <CodeBlock text={"log:\n  capture_bodies: true"} />}
            </div>
          </Card>
        )
      }
    </Loaded>
  );
}

import { api } from "../api.ts";
import { link } from "../location.ts";
import { CodeBlock } from "../ui/controls.tsx";
import { Card } from "../ui/frames.tsx";
import { useData } from "../use-data.ts";

const FROM_ENVIRONMENT = `export ANTHROPIC_API_KEY=...
export OPENAI_API_KEY=...
export GEMINI_API_KEY=...`;

const FROM_FILE = `providers:
  local:
    type: openai-compatible
    base_url: http://localhost:11434/v1`;

/** Shown while the demo is the only provider. */
export function FirstSteps() {
  const { value } = useData(api.status);
  if (!value?.providers.every(({ type }) => type === "demo")) return null;
  return (
    <Card
      title="Add a provider"
      aside={
        <a className="button" href={link("playground")}>
          Try the demo model
        </a>
      }
    >
      <div className="inset stack">
        <p className="muted">
          No provider is set, so only an offline demo model answers. There are two ways to add one.
        </p>
        <div className="pair">
          <div className="stack tight">
            <p>Set any of these keys, and start the gateway again.</p>
            <CodeBlock text={FROM_ENVIRONMENT} />
          </div>
          <div className="stack tight">
            <p>
              Or list providers in <code>dragoman.yaml</code>, for clouds and local servers too.
            </p>
            <CodeBlock text={FROM_FILE} />
          </div>
        </div>
      </div>
    </Card>
  );
}

import { useState } from "react";
import { api } from "../api.ts";
import { Comparison } from "../compare/comparison.tsx";
import { CodeBlock, Segments } from "../ui/controls.tsx";
import { Card } from "../ui/frames.tsx";
import { Loaded } from "../ui/states.tsx";
import { useData } from "../use-data.ts";
import { type Sample, SNIPPETS } from "./snippets.ts";

const LANGUAGES: Record<keyof typeof SNIPPETS, string> = { curl: "curl", typescript: "TypeScript", python: "Python" };

/** A request's translation, and the code that makes it. */
export function Inspector(request: Omit<Sample, "base">) {
  const { format, model } = request;
  const [language, setLanguage] = useState<keyof typeof SNIPPETS>("curl");
  const order = { format, model, stream: true, body: JSON.stringify(request.body) };
  const data = useData(
    async () => ({ received: { format, text: order.body }, preview: await api.translate(order) }),
    order,
  );
  const base = new URL(".", location.href).href.slice(0, -1);
  return (
    <>
      <Loaded data={data}>
        {({ received, preview: { upstream_format, sent, channel, adjustments } }) => (
          <Comparison
            received={received}
            sent={{ format: upstream_format, text: sent }}
            channel={channel}
            adjustments={adjustments}
          />
        )}
      </Loaded>
      <Card
        title="Code"
        aside={<Segments label="Language" options={LANGUAGES} value={language} onChange={setLanguage} />}
      >
        <div className="inset">
          <CodeBlock text={SNIPPETS[language]({ ...request, base })} />
        </div>
      </Card>
    </>
  );
}

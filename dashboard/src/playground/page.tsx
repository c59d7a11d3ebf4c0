import { useState } from "react";
import type { Format } from "../../../src/conversation/format.ts";
import { api, session } from "../api.ts";
import { usePlace } from "../location.ts";
import { FORMAT_LABELS } from "../text.ts";
import { Button, choiceOf, Segments, Select } from "../ui/controls.tsx";
import { Page } from "../ui/frames.tsx";
import { Icon } from "../ui/icon.tsx";
import { Loaded, Problem } from "../ui/states.tsx";
import { useData } from "../use-data.ts";
import { AnswerForm, QuestionForm } from "./composer.tsx";
import type { Answer } from "./formats/format.ts";
import { CLIENTS } from "./formats/index.ts";
import { Inspector } from "./inspector.tsx";
import { type Draft, FIRST_DRAFT, Settings, setupOf } from "./settings.tsx";
import { Transcript } from "./transcript.tsx";
import { type Round, useConversation } from "./use-conversation.ts";

import { useKept } from "./use-kept.ts";

const SAMPLE_QUESTION = "What is the weather in Lisbon?";

export function PlaygroundPage() {
  const { query, setQuery } = usePlace();
  const data = useData(async () => (await api.models()).filter(({ kind }) => kind !== "embedding").map(({ id }) => id));
  const [draft, setDraft] = useKept("settings", FIRST_DRAFT);
  const format = choiceOf(FORMAT_LABELS, query.format, "chat");
  const model = query.model ?? data.value?.[0] ?? "";
  const route = data.value && (
    <>
      <Segments
        label="Client format"
        options={FORMAT_LABELS}
        value={format}
        onChange={(format) => setQuery({ format })}
      />
      <Icon name="arrow" />
      <Select
        label="Model"
        options={Object.fromEntries(data.value.map((id) => [id, id]))}
        value={model}
        onChange={(model) => setQuery({ model })}
      />
    </>
  );
  return (
    <Page title="Playground" aside={route}>
      <Loaded data={data}>
        {() => <Conversation key={format} format={format} model={model} draft={draft} onDraft={setDraft} />}
      </Loaded>
    </Page>
  );
}

function Conversation({
  format,
  model,
  draft,
  onDraft,
}: {
  format: Format;
  model: string;
  draft: Draft;
  onDraft(draft: Draft): void;
}) {
  const client = CLIENTS[format];
  const { rounds, history, calls, isBusy, send, stop, clear } = useConversation(format);
  const [text, setText] = useState("");
  const setup = setupOf(model, draft);
  const isValid = !(setup instanceof Error);
  const canSend = isValid && !isBusy;
  const say = async (said: Round["said"], items: object[]) =>
    canSend && send(setup, draft.key.trim() || session.key(), said, items);
  const ask = async () => {
    if (!canSend) return;
    setText("");
    if (!(await say([{ text }], [client.question(text)]))) setText((typed) => typed || text);
  };
  const answer = (answers: Answer[]) =>
    say(
      answers.map(({ call, text }) => ({ from: call.name, text })),
      client.results(answers),
    );

  // The last request sent, or while a message is being written, the one that it would make.
  const last = rounds.at(-1);
  const inspected =
    last && !text
      ? last
      : isValid && { model, body: client.body(setup, [...history, client.question(text || SAMPLE_QUESTION)]) };
  const buttons = (
    <div className="row end">
      {isBusy ? (
        <Button onClick={stop}>Stop</Button>
      ) : (
        rounds.length > 0 && (
          <Button className="quiet" onClick={clear}>
            Start over
          </Button>
        )
      )}
      <Button type="submit" className="primary" disabled={!canSend}>
        Send
      </Button>
    </div>
  );
  return (
    <>
      <div className="playground">
        <section className="card conversation" aria-label="Conversation">
          <Transcript rounds={rounds} />
          {calls.length > 0 ? (
            <AnswerForm key={history.length} calls={calls} submit={answer}>
              {buttons}
            </AnswerForm>
          ) : (
            <QuestionForm takesFocus={rounds.length > 0} text={text} onChange={setText} submit={ask}>
              {buttons}
            </QuestionForm>
          )}
        </section>
        <Settings draft={draft} onChange={onDraft} />
      </div>
      {!isValid && <Problem error={setup} />}
      {inspected && <Inspector format={format} model={inspected.model} body={inspected.body} />}
    </>
  );
}

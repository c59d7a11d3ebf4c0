import { type KeyboardEvent, type ReactNode, useState } from "react";
import { Field, focus } from "../ui/controls.tsx";
import type { Answer, Block } from "./formats/format.ts";

interface FormProps {
  submit(): void;
  /** The buttons. */
  children: ReactNode;
}

function Form({ submit, children }: FormProps) {
  return (
    <form
      className="composer stack tight"
      onSubmit={(event) => {
        event.preventDefault();
        submit();
      }}
    >
      {children}
    </form>
  );
}

interface QuestionProps extends FormProps {
  text: string;
  onChange(text: string): void;
  takesFocus: boolean;
}

export function QuestionForm({ takesFocus, text, onChange, submit, children }: QuestionProps) {
  const sendOnEnter = (event: KeyboardEvent<HTMLTextAreaElement>) => {
    if (event.key !== "Enter" || event.shiftKey || event.nativeEvent.isComposing) return;
    event.preventDefault();
    event.currentTarget.form?.requestSubmit();
  };
  return (
    <Form submit={submit}>
      <textarea
        ref={takesFocus ? focus : undefined}
        aria-label="Message"
        placeholder="Write a message. Enter sends it."
        rows={2}
        required
        value={text}
        onChange={({ target }) => onChange(target.value)}
        onKeyDown={sendOnEnter}
      />
      {children}
    </Form>
  );
}

export function AnswerForm({
  calls,
  submit,
  children,
}: {
  calls: Block[];
  submit(answers: Answer[]): void;
  children: ReactNode;
}) {
  const [texts, setTexts] = useState(calls.map(() => ""));
  return (
    <Form submit={() => submit(calls.map((call, index) => ({ call, text: texts[index] ?? "" })))}>
      {calls.map((call, index) => (
        <Field key={call.id ?? index} label={`Result of ${call.name} ${call.text.slice(0, 80)}`}>
          <input
            ref={index === 0 ? focus : undefined}
            required
            placeholder="What the tool returns"
            value={texts[index]}
            onChange={({ target }) => setTexts(texts.with(index, target.value))}
          />
        </Field>
      ))}
      {children}
    </Form>
  );
}

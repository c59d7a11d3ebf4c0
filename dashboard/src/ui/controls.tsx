import { type ComponentProps, type ReactNode, useState } from "react";

export function Button({ className = "", ...rest }: ComponentProps<"button">) {
  return <button type="button" className={`button ${className}`} {...rest} />;
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ReactNode }) {
  return (
    <div className="field">
      {/* biome-ignore lint/a11y/noLabelWithoutControl: the control is the child */}
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

interface ChoiceProps<Value extends string> {
  label: string;
  /** Each value with its words. */
  options: Record<Value, string>;
  value: Value;
  onChange(value: NoInfer<Value>): void;
}

export function Segments<Value extends string>({ label, options, value, onChange }: ChoiceProps<Value>) {
  return (
    <fieldset className="segments" aria-label={label}>
      {(Object.keys(options) as Value[]).map((option) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {options[option]}
        </button>
      ))}
    </fieldset>
  );
}

/** A value that is not among the options, such as one from a link, is offered too. */
export function Select({ label, options, value, onChange }: ChoiceProps<string>) {
  const all = Object.hasOwn(options, value) ? options : { ...options, [value]: value };
  return (
    <select aria-label={label} value={value} onChange={({ target }) => onChange(target.value)}>
      {Object.entries(all).map(([option, words]) => (
        <option key={option} value={option}>
          {words}
        </option>
      ))}
    </select>
  );
}

/** The option that a URL names, or the usual one. */
export function choiceOf<Value extends string>(
  options: Record<Value, unknown>,
  given: string | undefined,
  usual: NoInfer<Value>,
): Value {
  return given && Object.hasOwn(options, given) ? (given as Value) : usual;
}

export function Search({ label, value, onChange }: { label: string; value: string; onChange(text: string): void }) {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onChange={({ target }) => onChange(target.value)}
    />
  );
}

function CopyButton({ text }: { text: string }) {
  const [outcome, setOutcome] = useState<string>();
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text);
      setOutcome("Copied");
    } catch {
      // Browsers offer the clipboard only over HTTPS and on localhost.
      setOutcome("Select the text to copy it");
    }
    setTimeout(setOutcome, 2000, undefined);
  };
  return (
    <Button className="small" aria-live="polite" onClick={copy}>
      {outcome ?? "Copy"}
    </Button>
  );
}

export function CodeBlock({ text }: { text: string }) {
  return (
    <div className="code-block">
      <pre>{text}</pre>
      <CopyButton text={text} />
    </div>
  );
}

/** As a `ref`, gives a control the focus when it appears. */
export function focus(control: HTMLElement | null) {
  control?.focus({ preventScroll: true });
}

import { type ChangeEvent, useState } from "react";
import type { KeyRecord } from "../../../src/server/admin/key-records.ts";
import { Button, Field } from "../ui/controls.tsx";
import { Dialog } from "../ui/frames.tsx";
import { Problem } from "../ui/states.tsx";
import { useAction } from "../use-data.ts";

const PERIODS: Record<KeyRecord["budget_period"], string> = {
  total: "In total",
  day: "Each day",
  week: "Each week",
  month: "Each month",
};

type Draft = ReturnType<typeof draftOf>;

function draftOf(key: KeyRecord | undefined) {
  return {
    name: key?.name ?? "",
    budget_usd: String(key?.budget_usd ?? ""),
    budget_period: String(key?.budget_period ?? "total"),
    rpm: String(key?.rpm ?? ""),
    tpm: String(key?.tpm ?? ""),
    models: key?.models?.join(", ") ?? "",
    grants: key?.grants.join(", ") ?? "",
    expires_at: key?.expires_at?.slice(0, 10) ?? "",
  };
}

/** Only what was changed is sent, since the form shows some values less exactly than the gateway holds them. */
function changesOf(draft: Draft, before: Draft): object {
  const changed = Object.entries(draft).filter(([name, text]) => text !== before[name as keyof Draft]);
  return Object.fromEntries(changed.map(([name, text]) => [name, text.trim() ? fieldOf(name, text.trim()) : null]));
}

function fieldOf(name: string, text: string): unknown {
  if (name === "models" || name === "grants") return text.split(/[\s,]+/).filter(Boolean);
  return name === "rpm" || name === "tpm" ? Number(text) : text;
}

interface Props {
  given?: KeyRecord;
  save(fields: object): Promise<void>;
  onClose(): void;
}

export function KeyForm({ given, save, onClose }: Props) {
  const [draft, setDraft] = useState(draftOf(given));
  const { run, isBusy, error } = useAction();
  const bind = (name: keyof Draft) => ({
    value: draft[name],
    onChange: ({ target }: ChangeEvent<HTMLInputElement | HTMLSelectElement>) =>
      setDraft({ ...draft, [name]: target.value }),
  });
  return (
    <Dialog title={given ? "Edit key" : "Create a key"} onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          run(() => save(changesOf(draft, draftOf(given))));
        }}
      >
        <Field label="Name">
          <input required maxLength={200} placeholder="Who or what uses it" {...bind("name")} />
        </Field>
        <div className="halves">
          <Field label="Budget in USD">
            <input inputMode="decimal" placeholder="No limit" {...bind("budget_usd")} />
          </Field>
          <Field label="Period">
            <select {...bind("budget_period")}>
              {Object.entries(PERIODS).map(([period, words]) => (
                <option key={period} value={period}>
                  {words}
                </option>
              ))}
            </select>
          </Field>
          <Field label="Requests a minute">
            <input type="number" min={1} placeholder="No limit" {...bind("rpm")} />
          </Field>
          <Field label="Tokens a minute">
            <input type="number" min={1} placeholder="No limit" {...bind("tpm")} />
          </Field>
        </div>
        <Field label="Models" hint="Separated by commas. A final * matches any ending, as in claude-*.">
          <input placeholder="All" {...bind("models")} />
        </Field>
        <div className="halves">
          <Field label="Grants" hint="Vector stores, containers, buckets.">
            <input placeholder="None" {...bind("grants")} />
          </Field>
          <Field label="Expires" hint="As the day starts, in UTC.">
            <input type="date" {...bind("expires_at")} />
          </Field>
        </div>
        <Problem error={error} />
        <div className="row end">
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" className="primary" disabled={isBusy}>
            {given ? "Save" : "Create"}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

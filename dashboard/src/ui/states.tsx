import type { ReactNode } from "react";
import type { Data } from "../use-data.ts";
import { Button } from "./controls.tsx";

export function Problem({ error, retry }: { error: Error | undefined; retry?(): void }) {
  if (!error) return null;
  return (
    <div className="problem" role="alert">
      <span>{error.message}</span>
      {retry && (
        <Button className="small" onClick={retry}>
          Try again
        </Button>
      )}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

/** Shows the data once it is there, and until then a placeholder or what went wrong. */
export function Loaded<T>({ data, children }: { data: Data<T>; children(value: T): ReactNode }) {
  return (
    <>
      <Problem error={data.error} retry={data.reload} />
      {data.value !== undefined && children(data.value)}
      {data.value === undefined && !data.error && <div className="loading" role="status" aria-label="Loading" />}
    </>
  );
}

import type { ReactNode } from "react";
import type { IssuedKeyRecord } from "../../../src/server/admin/key-records.ts";
import { Button, CodeBlock } from "../ui/controls.tsx";
import { Dialog } from "../ui/frames.tsx";
import { Problem } from "../ui/states.tsx";
import { useAction } from "../use-data.ts";

export function Secret({ issued, onClose }: { issued: IssuedKeyRecord; onClose(): void }) {
  return (
    <Dialog title="Copy the secret" onClose={onClose}>
      <p>
        This is the only time that the secret of <strong>{issued.name}</strong> is shown. It works in all four formats.
      </p>
      <CodeBlock text={issued.key} />
      <div className="row end">
        <Button className="primary" onClick={onClose}>
          Done
        </Button>
      </div>
    </Dialog>
  );
}

interface ConfirmationProps {
  title: string;
  confirm(): Promise<void>;
  onClose(): void;
  children: ReactNode;
}

export function Confirmation({ title, confirm, onClose, children }: ConfirmationProps) {
  const { run, isBusy, error } = useAction();
  return (
    <Dialog title={title} onClose={onClose}>
      <p>{children}</p>
      <Problem error={error} />
      <div className="row end">
        <Button onClick={onClose}>Cancel</Button>
        <Button className="danger" disabled={isBusy} onClick={() => run(confirm)}>
          {title}
        </Button>
      </div>
    </Dialog>
  );
}

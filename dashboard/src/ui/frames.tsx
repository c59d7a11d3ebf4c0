import type { ReactNode } from "react";
import { IconButton } from "./icon.tsx";

interface FrameProps {
  title: ReactNode;
  /** Shown opposite the title. */
  aside?: ReactNode;
  children: ReactNode;
}

export function Page({ title, aside, children }: FrameProps) {
  return (
    <>
      <header className="heading">
        <h1>{title}</h1>
        <div className="row">{aside}</div>
      </header>
      {children}
    </>
  );
}

export function Card({ title, aside, children }: FrameProps) {
  return (
    <section className="card">
      <header className="heading">
        <h2>{title}</h2>
        <div className="row">{aside}</div>
      </header>
      {children}
    </section>
  );
}

export function Dialog({ title, onClose, children }: { title: string; onClose(): void; children: ReactNode }) {
  return (
    <dialog ref={showModal} aria-label={title} onClose={onClose}>
      <h2>{title}</h2>
      {children}
      <IconButton icon="close" label="Close" onClick={onClose} />
    </dialog>
  );
}

function showModal(dialog: HTMLDialogElement | null) {
  const opener = document.activeElement;
  dialog?.showModal();
  return () => {
    // The rest of the page takes no focus until the dialog is gone.
    if (opener instanceof HTMLElement) queueMicrotask(() => opener.focus());
  };
}

export function Meter({ share, tone = "" }: { share: number; tone?: string }) {
  return (
    <span className={`meter ${tone}`} aria-hidden="true">
      <i style={{ width: `${Math.min(share, 1) * 100}%` }} />
    </span>
  );
}

import { useState } from "react";
import { request, session } from "./api.ts";
import logo from "./logo.svg";
import { Field, focus } from "./ui/controls.tsx";
import { Problem } from "./ui/states.tsx";
import { useAction } from "./use-data.ts";

export function SignIn() {
  const [key, setKey] = useState("");
  const { run, isBusy, error } = useAction();
  const signIn = async () => {
    await request("admin/status", key.trim());
    session.set(key.trim());
  };
  return (
    <main className="sign-in">
      <form className="stack" action={() => run(signIn)}>
        <img src={logo} alt="" width={40} height={40} />
        <h1>Sign in to Dragoman</h1>
        <Field label="Admin key">
          <input type="password" required value={key} onChange={({ target }) => setKey(target.value)} ref={focus} />
        </Field>
        <Problem error={error} />
        <button type="submit" className="button primary" disabled={isBusy}>
          Sign in
        </button>
        <p className="muted">
          The key was printed on the first start, or is <code>admin_key</code> in your settings. If it is lost, run{" "}
          <code>dragoman keys reset-admin</code>.
        </p>
      </form>
    </main>
  );
}

import { useEffect, useSyncExternalStore } from "react";
import { api, session } from "./api.ts";
import { KeysPage } from "./keys/page.tsx";
import { link, usePlace } from "./location.ts";
import logo from "./logo.svg";
import { ModelsPage } from "./models/page.tsx";
import { OverviewPage } from "./overview/page.tsx";
import { PlaygroundPage } from "./playground/page.tsx";
import { RequestPage } from "./requests/detail.tsx";
import { RequestsPage } from "./requests/log.tsx";
import { SignIn } from "./sign-in.tsx";
import { switchTheme } from "./theme.ts";
import { Icon, IconButton } from "./ui/icon.tsx";
import { useData } from "./use-data.ts";

const PAGES = [
  { path: "overview", title: "Overview", Page: OverviewPage },
  { path: "requests", title: "Requests", Page: RequestsPage },
  { path: "keys", title: "Keys", Page: KeysPage },
  { path: "models", title: "Models", Page: ModelsPage },
  { path: "playground", title: "Playground", Page: PlaygroundPage },
] as const;

export function App() {
  return useSyncExternalStore(session.subscribe, session.key) ? <Shell /> : <SignIn />;
}

function Shell() {
  const { page, id } = usePlace();
  const current = PAGES.find(({ path }) => path === page) ?? PAGES[0];
  useEffect(() => {
    document.title = `${id ?? current.title} · Dragoman`;
    scrollTo(0, 0);
  }, [current, id]);

  return (
    <div className="shell">
      <aside>
        <a className="brand" href={link("overview")}>
          <img src={logo} alt="" width={22} height={22} /> Dragoman
        </a>
        <nav aria-label="Pages">
          {PAGES.map(({ path, title }) => (
            <a key={path} href={link(path)} aria-current={path === current.path ? "page" : undefined}>
              <Icon name={path} /> {title}
            </a>
          ))}
        </nav>
        <footer>
          <Pulse />
          <IconButton icon="theme" label="Switch between light and dark" onClick={switchTheme} />
          <IconButton icon="signOut" label="Sign out" onClick={() => session.set(null)} />
        </footer>
      </aside>
      <main>{id && page === "requests" ? <RequestPage key={id} id={id} /> : <current.Page />}</main>
    </div>
  );
}

function Pulse() {
  const { value, error } = useData(api.status, null, 10_000);
  if (error) return <span className="dot bad">Unreachable</span>;
  if (!value) return <span className="dot">Connecting</span>;
  return value.ready ? <span className="dot good">Running</span> : <span className="dot bad">Database down</span>;
}

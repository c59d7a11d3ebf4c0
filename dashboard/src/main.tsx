import { createRoot } from "react-dom/client";
import { App } from "./app.tsx";
import { applyTheme } from "./theme.ts";
import "./styles/base.css";
import "./styles/layout.css";
import "./styles/controls.css";
import "./styles/data.css";
import "./styles/overview.css";
import "./styles/compare.css";
import "./styles/playground.css";

applyTheme();
const root = document.getElementById("root");
if (root) createRoot(root).render(<App />);

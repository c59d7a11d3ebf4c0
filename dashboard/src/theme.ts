const STORED_AS = "dragoman-theme";

/** Until a theme is chosen, the system's applies. */
export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(STORED_AS) ?? "system";
}

export function switchTheme(): void {
  const chosen = localStorage.getItem(STORED_AS);
  const isDark = chosen ? chosen === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem(STORED_AS, isDark ? "light" : "dark");
  applyTheme();
}

const PATHS = {
  overview: "M3 13.5v-5M8 13.5v-11M13 13.5v-8",
  requests: "M2.5 4h11M2.5 8h11M2.5 12h7",
  keys: "M7.6 8.4 13.5 2.5M11.5 4.5l2 2M8.5 10.5a3 3 0 1 1-6 0 3 3 0 0 1 6 0",
  models: "M8 1.8 13.5 5v6L8 14.2 2.5 11V5ZM2.5 5 8 8l5.5-3M8 8v6",
  playground: "M4.5 2.8v10.4L13 8Z",
  theme: "M13.5 9.5A5.8 5.8 0 0 1 6.5 2.5a5.8 5.8 0 1 0 7 7",
  signOut: "M6 2.5H3v11h3M10.5 5l3 3-3 3M13.5 8h-7",
  arrow: "M3 8h10M9.5 4.5 13 8l-3.5 3.5",
  close: "m4 4 8 8M12 4l-8 8",
};

type Name = keyof typeof PATHS;

export function Icon({ name }: { name: Name }) {
  return (
    <svg className="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function IconButton({ icon, label, onClick }: { icon: Name; label: string; onClick(): void }) {
  return (
    <button type="button" className="button quiet square" aria-label={label} title={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

// Icons, and the button that shows one.

const PATHS = {
  crew: "M6 3a2.2 2.2 0 100 4.4A2.2 2.2 0 006 3zM1.8 13a4.2 3.8 0 018.4 0M10.5 3.2a2.2 2.2 0 010 4M12 9.7a4 3.8 0 012.2 3.3",
  diff: "M8 2.5v6M5 5.5h6M5 12.5h6",
  download: "M8 2.5v7.5M5 7.2l3 3 3-3M3 13h10",
  inbox: "M2 9l2-5.5h8L14 9v3.5H2zM2 9h3.5l1 1.5h3l1-1.5H14",
  key: "M5 6a2.7 2.7 0 100 5.4A2.7 2.7 0 005 6zM7 6.8L12.5 2.5M10.3 4.3l1.7 2",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M4 6l4 4 4-4",
  expand: "M9.5 2.5h4v4M6.5 13.5h-4v-4M13.5 2.5l-4 4M2.5 13.5l4-4",
  fit: "M2.5 6V3H6M10 3h3.5v3M13.5 10v3H10M6 13H2.5v-3",
  grid: "M2.5 2.5h4.5v4.5H2.5zM9 2.5h4.5v4.5H9zM2.5 9h4.5v4.5H2.5zM9 9h4.5v4.5H9z",
  bell: "M4 11V7a4 4 0 018 0v4l1 1H3zM7 14h2",
  keyboard: "M1.5 4h13v8h-13zM4.5 6.8h.01M7 6.8h.01M9.3 6.8h.01M11.5 6.8h.01M5 9.5h6",
  history: "M2.5 8a5.5 5.5 0 101.8-4.1L2.5 5.5M2.5 2.5v3h3M8 5v3.2l2 1.3",
  list: "M6 4h7.5M6 8h7.5M6 12h7.5M2.7 4h.01M2.7 8h.01M2.7 12h.01",
  logo: "M3.5 4.5L7 8l-3.5 3.5M9 11.5h3.5",
  moon: "M13 9.5A5.5 5.5 0 016.5 3 5.5 5.5 0 1013 9.5z",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  pin: "M6 2.5h4l-.5 4 2.5 3H4l2.5-3zM8 9.5V14",
  play: "M5 3l8 5-8 5z",
  plus: "M8 3v10M3 8h10",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9zM10.5 10.5l3 3",
  sun: "M8 5.5a2.5 2.5 0 100 5 2.5 2.5 0 000-5zM8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  up: "M4 10l4-4 4 4",
};
type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: IconName;
  label: string;
  pressed?: boolean;
  /** A small pane in the grid does without it. */
  minor?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, pressed, minor, onClick }: IconButtonProps) {
  return (
    <button
      type="button"
      class={`quiet square ${minor ? "minor" : ""}`}
      title={label}
      aria-label={label}
      aria-pressed={pressed}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

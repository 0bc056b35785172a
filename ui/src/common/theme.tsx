import { computed, effect, signal } from "@preact/signals";
import { IconButton } from "./controls";
import { matches } from "./media";
import { recall, remember } from "./storage";

const systemIsDark = matches("(prefers-color-scheme: dark)");
const chosen = signal(recall("theme"));

export const theme = computed(() =>
  (chosen.value ? chosen.value === "dark" : systemIsDark.value) ? "dark" : "light",
);
effect(() => void (document.documentElement.dataset.theme = theme.value));

export function ThemeButton() {
  const other = theme.value === "dark" ? "light" : "dark";
  const choose = () => remember("theme", (chosen.value = other));
  return (
    <IconButton icon={other === "dark" ? "moon" : "sun"} label={`Use the ${other} theme`} onClick={choose} />
  );
}

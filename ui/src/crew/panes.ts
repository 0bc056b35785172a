// The crew's parts of the page's state.

import { computed } from "@preact/signals";
import { part } from "../daemon/pageState";

const ACTIVITIES = {
  idle: { state: "idle", text: "Idle" },
  working: { state: "running", text: "Working" },
  blocked: { state: "asking", text: "Blocked" },
  unknown: { state: "idle", text: "Unknown" },
};

export const rosters = part("rosters");
export const panes = part("panes");

export const paneOf = (name: string) => panes.value.find(({ pane }) => pane === name);

export function crewActivity(name: string): { state: string; text: string } | undefined {
  const pane = paneOf(name);
  if (!pane) return undefined;
  const { state, text } = ACTIVITIES[pane.state];
  return { state, text: `${pane.label} · ${text}` };
}

export const blockedPanes = computed(() =>
  panes.value
    .filter(({ state }) => state === "blocked")
    .map(({ pane, question, options }) => {
      const asked = question?.split("\n").findLast((line) => line.includes("?")) ?? "A dialog is open.";
      const message = `${asked} ${options?.join(" / ") ?? ""}`;
      return { key: `${pane}:${question}`, session: pane, message };
    }),
);

// The crew's parts of the page's state.

import { computed } from "@preact/signals";
import { part, sessions } from "../daemon/pageState";
import { call } from "../daemon/requests";
import type { CrewPane } from "../daemon/types";

const ACTIVITIES = {
  idle: { state: "idle", text: "Idle" },
  working: { state: "running", text: "Working" },
  blocked: { state: "asking", text: "Blocked" },
  unknown: { state: "idle", text: "Unknown" },
};

export const rosters = part("rosters");

export const allPanes = part("panes");
export const livePanes = computed(() => allPanes.value.filter(({ state }) => state !== "exited"));
/** A plain session may have taken the name since. */
export const exitedPanes = computed(() =>
  allPanes.value.filter(
    ({ state, pane }) => state === "exited" && !sessions.value.some(({ name }) => name === pane),
  ),
);

export const paneOf = (name: string) => livePanes.value.find(({ pane }) => pane === name);

export const dismiss = ({ workspace, pane }: CrewPane) => call("DismissFromPage", { workspace, pane });

export function crewActivity(name: string): { state: string; text: string } | undefined {
  const pane = paneOf(name);
  if (!pane || pane.state === "exited") return undefined;
  const { state, text } = ACTIVITIES[pane.state];
  return { state, text: `${pane.label} · ${text}` };
}

export function exitActivity({ label, reason, exit_code }: CrewPane): { state: string; text: string } {
  return { state: exit_code ? "failed" : "ended", text: `${label} · ${reason ?? "Exited"}` };
}

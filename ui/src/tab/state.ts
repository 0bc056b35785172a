// What this tab is showing, and the actions that several parts of it share.

import { computed, effect, signal } from "@preact/signals";
import { connection, sessions } from "../daemon/pageState";
import { call } from "../daemon/requests";
import type { Run, Session, Status } from "../daemon/types";

export interface Order {
  workspace: string;
  session: string | null;
  like: string | null;
}

/** A focused session that has ended is shown as its replay. */
export type View =
  | { kind: "grid" }
  | { kind: "focus"; name: string }
  | { kind: "replay"; name: string; run?: Run }
  | { kind: "opening"; order: Order };

const PROBLEM_MS = 8000;
export const HALF_LINE = "Half a line holds the keyboard: enter it or clear it";

export const view = signal<View>(viewInAddress());
/** The session whose terminal should get the browser's focus. Its pane clears this. */
export const typeInto = signal<string | undefined>(undefined);
export const dialog = signal<"open" | "keys" | { stop: Session } | null>(null);
export const problem = signal("");
export const ended = signal<Status[]>([]);

function viewInAddress(): View {
  const name = new URLSearchParams(location.hash.slice(1)).get("session");
  return name ? { kind: "focus", name } : { kind: "grid" };
}

export function show(next: View): void {
  view.value = next;
  const fragment = "name" in next ? `#session=${encodeURIComponent(next.name)}` : "";
  history.replaceState(null, "", location.pathname + fragment);
}

let problemTimer: number | undefined;

/** Shows `text` for a while. An empty one takes the last away. */
export function showProblem(text: string): void {
  problem.value = text;
  clearTimeout(problemTimer);
  problemTimer = setTimeout(() => (problem.value = ""), PROBLEM_MS);
}

/** Sends a request. A refusal is shown to the person, and the result is then undefined. */
export async function perform<T = null>(verb: string, fields: object): Promise<T | undefined> {
  try {
    return await call<T>(verb, fields);
  } catch (error) {
    showProblem((error as Error).message);
    return undefined;
  }
}

export async function handBack(session: Session, note = ""): Promise<void> {
  if (session.half_line) showProblem(HALF_LINE);
  await perform("HandBack", { session: session.name, note });
}

const roll = computed(() => connection.value === "live" && sessions.value.map((each) => each.id).join());
effect(() => {
  if (roll.value === false) return;
  let current = true;
  void call<Status[]>("ListSessions", { ended: true }).then(
    (all) =>
      current &&
      (ended.value = all
        .filter((each) => each.state === "ended")
        .sort((a, b) => b.started_at - a.started_at)),
    () => {}, // the page's state says that the connection is lost
  );
  return () => void (current = false);
});
